"""A trained policy: what it answers, and the form in which it is stored."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from outpace.errors import InvalidRequestError
from outpace.policy_file import Tensors, layer_tensors, layers_in, pack
from outpace.rcnn import calendar as calendars
from outpace.rollout.cpu import allocate
from outpace.rollout.layout import Architecture, Floats
from outpace.specs.parsing import parse
from outpace.specs.policies import Allocation, AllocationRequest, Allocations, RcnnTerms

_ROUNDING = 1e-6  # Slack for times and features that differ from training's in their last digits.


@dataclass(frozen=True, eq=False)
class RcnnPolicy:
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
        asked: AllocationRequest = parse(AllocationRequest, request)
        states = np.array([(s.time, s.wealth, s.benchmark_wealth) for s in asked.states])
        late = np.flatnonzero(states[:, 0] > self.terms.horizon_years + _ROUNDING)
        if len(late):
            raise InvalidRequestError(
                f"Time {states[late[0], 0]:g} is past the horizon of {self.terms.horizon_years:g} "
                "years. Time counts years since the mandate began.",
                f"/states/{late[0]}/time",
            )
        money = states[:, 1:].T / (asked.initial_wealth or self.terms.initial_wealth)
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
        tensors = {
            f"calendar.{name}": self.calendar[:, at] for name, at in calendars.COLUMNS.items()
        }
        layers = layer_tensors(self.architecture.layers(self.parameters))
        return pack(self.terms, tensors | layers | {"times": self.times})

    @classmethod
    def restore(cls, terms: object, tensors: Tensors) -> "RcnnPolicy":
        calendar = np.empty((len(tensors["times"]), len(calendars.COLUMNS)))
        for name, column in calendars.COLUMNS.items():
            calendar[:, column] = tensors[f"calendar.{name}"]
        parameters = np.concatenate(layers_in(tensors), axis=None)
        return cls(RcnnTerms.model_validate(terms), parameters, tensors["times"], calendar)
