"""A policy that holds the same weights at every state."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from outpace.errors import InvalidRequestError
from outpace.policies.file import Tensors, pack
from outpace.policies.orders import valued, with_orders
from outpace.policies.protocols import Returns
from outpace.specs.parsing import parse
from outpace.specs.policies import Allocation, AllocationRequest, Allocations, ConstantTerms


@dataclass(frozen=True)
class ConstantPolicy:
    """Fixed weights, such as a tracker's."""

    terms: ConstantTerms

    def allocate(
        self, request: AllocationRequest | Mapping[str, Any], data: Returns = None
    ) -> Allocations:
        """The same weights at every state."""
        answer, allocations = Allocation(weights=self.terms.weights, outside_training=False), []
        asked: AllocationRequest = parse(AllocationRequest, request)
        if asked.mandate:
            raise InvalidRequestError("Constant weights have no mandate to follow.", "/mandate")
        for at, state in enumerate(asked.states):
            valued(state, f"/states/{at}")
            allocations.append(with_orders(answer, state, {}, f"/states/{at}"))
        return Allocations(allocations=allocations)

    def to_bytes(self) -> bytes:
        """The file that `outpace.load_policy` reads."""
        weights = [self.terms.weights[name] for name in self.terms.assets]
        return pack(self.terms, {"weights": np.array(weights)})

    @classmethod
    def restore(cls, terms: object, tensors: Tensors) -> "ConstantPolicy":
        """The policy, from the terms and tensors of its file."""
        return cls(ConstantTerms.model_validate(terms))
