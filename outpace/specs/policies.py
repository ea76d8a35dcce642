"""Trained policies, and asking one for weights."""

from typing import Literal

from pydantic import Field

from outpace.specs.base import Money, PositiveMoney, Spec
from outpace.specs.data import Span
from outpace.specs.rcnn import Constraints, Network, Objective


class RcnnTerms(Spec):
    """What a policy was trained to do."""

    kind: Literal["rcnn"] = "rcnn"
    assets: list[str]
    """In the order of the network's outputs."""
    benchmark: dict[str, float]
    horizon_years: float
    rebalances_per_year: float
    periods_per_year: float
    initial_wealth: float
    constraints: Constraints
    objective: Objective
    network: Network
    trained_on: Span


class ConstantTerms(Spec):
    """Weights to hold at every state, fitted to follow an index."""

    kind: Literal["constant"] = "constant"
    assets: list[str]
    weights: dict[str, float]
    index: str
    periods_per_year: float
    trained_on: Span


class PayoffTerms(Spec):
    """A deep portfolio map: a payoff on the same period's returns, which has no weights to hold."""

    kind: Literal["payoff"] = "payoff"
    inputs: list[str]
    """In the order of the first layer's columns."""
    index: str
    periods_per_year: float
    trained_on: Span


class State(Spec):
    time: float = Field(ge=0)
    """Years since the mandate began."""
    wealth: Money
    benchmark_wealth: Money
    """What the initial wealth would be worth now in the benchmark."""


class AllocationRequest(Spec):
    states: list[State] = Field(min_length=1, max_length=100_000)
    initial_wealth: PositiveMoney | None = None
    """What the mandate began with, in the money of `states`. By default, the policy's own."""


class Allocation(Spec):
    weights: dict[str, float]
    outside_training: bool
    """Training saw no such state at this time; the weights are those at the edge of what it saw."""


class Allocations(Spec):
    allocations: list[Allocation]
