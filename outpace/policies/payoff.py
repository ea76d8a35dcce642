"""A deep portfolio map: a payoff on one period's returns, which has no weights to hold."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from outpace.errors import ConflictError
from outpace.policies.file import Tensors, layer_tensors, layers_in, pack
from outpace.policies.protocols import Returns
from outpace.policies.relu_network import ReluNetwork
from outpace.specs.policies import AllocationRequest, Allocations, PayoffTerms


@dataclass(frozen=True, eq=False)
class PayoffMap:
    """`network` takes one period's returns, in the order of `terms.inputs`, to its payoff."""

    terms: PayoffTerms
    network: ReluNetwork

    def allocate(
        self, request: AllocationRequest | Mapping[str, Any], data: Returns = None
    ) -> Allocations:
        """Always refuses, because a payoff has no weights."""
        raise ConflictError(
            "This is a nonlinear payoff on the same period's returns, and has no weights to hold. "
            "Ask the policy under `tradable` in the job's result."
        )

    def to_bytes(self) -> bytes:
        """The file that `outpace.load_policy` reads."""
        return pack(self.terms, layer_tensors(self.network.layers))

    @classmethod
    def restore(cls, terms: object, tensors: Tensors) -> "PayoffMap":
        """The policy, from the terms and tensors of its file."""
        return cls(PayoffTerms.model_validate(terms), ReluNetwork(layers_in(tensors)))
