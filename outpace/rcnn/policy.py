"""A trained policy: what it answers, and the form in which it is stored."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import safetensors.numpy

from outpace.errors import InvalidDataError, InvalidRequestError
from outpace.rcnn import calendar as calendars
from outpace.rollout.cpu import allocate
from outpace.rollout.layout import Architecture, Floats
from outpace.specs.parsing import parse
from outpace.specs.policies import Allocation, AllocationRequest, Allocations, RcnnTerms

FORMAT = 1
_ROUNDING = 1e-6  # Slack for times and features that differ from training's in their last digits.


@dataclass(frozen=True, eq=False)
class Policy:
    """Maps time, wealth and benchmark wealth to weights.

    `times` holds the rebalancing dates and the horizon, in years, and `calendar` a row for each.
    """

    terms: RcnnTerms
    parameters: Floats
    times: Floats
    calendar: Floats

    @cached_property
    def architecture(self) -> Architecture:
        hidden, max_long = tuple(self.terms.network.hidden), self.terms.constraints.max_long
        return Architecture.of_policy(len(self.terms.assets), hidden, max_long)

    def allocate(self, request: AllocationRequest | Mapping[str, Any]) -> Allocations:
        """The weights at each state, from the same kernel that trained them, in float64."""
        request = parse(AllocationRequest, request)
        states = np.array([(s.time, s.wealth, s.benchmark_wealth) for s in request.states])
        late = np.flatnonzero(states[:, 0] > self.terms.horizon_years + _ROUNDING)
        if len(late):
            raise InvalidRequestError(
                f"Time {states[late[0], 0]:g} is past the horizon of {self.terms.horizon_years:g} "
                "years. Time counts years since the mandate began.",
                f"/states/{late[0]}/time",
            )
        money = states[:, 1:].T / (request.initial_wealth or self.terms.initial_wealth)
        dates = calendars.rows_at(self.calendar, self.times, states[:, 0], _ROUNDING)
        held, weights = allocate(self.architecture, self.parameters, dates, *money)
        free, _ = allocate(self.architecture, self.parameters, calendars.unlimited(dates), *money)
        outside = np.abs(held - free).max(axis=0) > _ROUNDING
        names = sorted(self.terms.assets)
        by_state = weights[np.argsort(self.terms.assets)].T.tolist()
        return Allocations(
            allocations=[
                Allocation(weights=dict(zip(names, each, strict=True)), outside_training=flag)
                for each, flag in zip(by_state, outside.tolist(), strict=True)
            ]
        )

    def to_bytes(self) -> bytes:
        """A safetensors file that holds the whole policy; docs/policies.md gives the layout."""
        header = json.dumps({"format": FORMAT, "terms": self.terms.model_dump(mode="json")})
        tensors = {"header": np.frombuffer(header.encode(), np.uint8), "times": self.times}
        for name, column in calendars.COLUMNS.items():
            tensors[f"calendar.{name}"] = self.calendar[:, column]
        for index, layer in enumerate(self.architecture.layers(self.parameters)):
            tensors[f"layers.{index}.weight"] = layer[:, :-1]
            tensors[f"layers.{index}.bias"] = layer[:, -1]
        return safetensors.numpy.save({name: each.copy() for name, each in tensors.items()})

    @classmethod
    def from_bytes(cls, content: bytes) -> "Policy":
        try:
            tensors = safetensors.numpy.load(content)
            header = json.loads(tensors["header"].tobytes())
        except (safetensors.SafetensorError, KeyError) as error:
            raise InvalidDataError(f"This is not a file of policy weights ({error}).") from None
        if header.get("format") != FORMAT:
            raise InvalidDataError("These weights come from a newer Outpace; upgrade to read them.")
        terms = RcnnTerms.model_validate(header["terms"])
        layers = [
            np.column_stack([tensors[f"layers.{index}.weight"], tensors[f"layers.{index}.bias"]])
            for index in range(len(terms.network.hidden) + 1)
        ]
        calendar = np.empty((len(tensors["times"]), len(calendars.COLUMNS)))
        for name, column in calendars.COLUMNS.items():
            calendar[:, column] = tensors[f"calendar.{name}"]
        return cls(terms, np.concatenate(layers, axis=None), tensors["times"], calendar)
