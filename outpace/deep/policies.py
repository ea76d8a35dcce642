"""What a `deep_portfolio` job stores: weights that can be held, and maps that cannot."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from outpace.deep.payoff import ReluNetwork
from outpace.errors import ConflictError
from outpace.orders import valued, with_orders
from outpace.policy_file import Tensors, layer_tensors, layers_in, pack
from outpace.specs.parsing import parse
from outpace.specs.policies import (
    Allocation,
    AllocationRequest,
    Allocations,
    ConstantTerms,
    PayoffTerms,
)


@dataclass(frozen=True)
class ConstantPolicy:
    terms: ConstantTerms

    def allocate(self, request: AllocationRequest | Mapping[str, Any]) -> Allocations:
        """The same weights at every state."""
        answer, allocations = Allocation(weights=self.terms.weights, outside_training=False), []
        for at, state in enumerate(parse(AllocationRequest, request).states):
            valued(state, f"/states/{at}")
            allocations.append(with_orders(answer, state, {}, f"/states/{at}"))
        return Allocations(allocations=allocations)

    def to_bytes(self) -> bytes:
        weights = [self.terms.weights[name] for name in self.terms.assets]
        return pack(self.terms, {"weights": np.array(weights)})

    @classmethod
    def restore(cls, terms: object, tensors: Tensors) -> "ConstantPolicy":
        return cls(ConstantTerms.model_validate(terms))


@dataclass(frozen=True, eq=False)
class PayoffMap:
    """`network` takes one period's returns, in the order of `terms.inputs`, to its payoff."""

    terms: PayoffTerms
    network: ReluNetwork

    def allocate(self, request: AllocationRequest | Mapping[str, Any]) -> Allocations:
        raise ConflictError(
            "This is a nonlinear payoff on the same period's returns, and has no weights to hold. "
            "Ask the policy under `tradable` in the job's result."
        )

    def to_bytes(self) -> bytes:
        return pack(self.terms, layer_tensors(self.network.layers))

    @classmethod
    def restore(cls, terms: object, tensors: Tensors) -> "PayoffMap":
        return cls(PayoffTerms.model_validate(terms), ReluNetwork(layers_in(tensors)))
