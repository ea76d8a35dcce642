"""Trained policies, and asking one for weights."""

import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from outpace.specs.base import Money, Name, PositiveMoney, Spec
from outpace.specs.data import Span
from outpace.specs.mandate import Amount, CashFlows, Constraints, Costs
from outpace.specs.objectives import Objective
from outpace.specs.rcnn import BuiltInSignal, Network


class RcnnTerms(Spec):
    """What a policy was trained to do."""

    kind: Literal["rcnn"] = "rcnn"
    """`rcnn`: a network whose weights depend on the fund's state."""
    assets: list[str]
    """In the order of the network's outputs."""
    benchmark: dict[str, float]
    """Its constant weights, by column."""
    horizon_years: float
    """Length of the mandate, in years."""
    rebalances_per_year: float
    """How often it trades."""
    periods_per_year: float
    """Periods of the data in a year."""
    initial_wealth: float
    """Money at the start, in any unit."""
    initial_weights: dict[str, float] | None = None
    """What the fund holds at the start; null if it starts in cash."""
    money_unit: float
    """The initial wealth plus all contributions; the network counts money in multiples of it."""
    cash_flows: CashFlows
    """Money paid in or taken out."""
    constraints: Constraints
    """Limits on the weights."""
    costs: Costs
    """Trading costs and fees, in basis points."""
    objective: Objective
    """What the policy minimises."""
    signals: list[str]
    """In the order of the network's inputs."""
    signal_lag: int
    """Periods by which the signals come before the return."""
    built_in_signals: list[BuiltInSignal] = Field([])
    """The signals that it makes from past returns. As inputs they follow `signals`."""
    sees_holdings: bool
    """Whether it needs the holdings, as one trained with trading costs or `max_turnover` does."""
    no_trade_bands: bool = False
    """Whether it trades only the holdings that lie outside a band about the weight it aims at."""
    time_only: bool = False
    """Whether it is a glide path, whose aims depend on the time and on nothing else."""
    network: Network
    """The size of the network."""
    trained_on: Span | None
    """The periods that it was fitted on."""


class ConstantTerms(Spec):
    """Weights to hold at every state, fitted to follow an index."""

    kind: Literal["constant"] = "constant"
    """`constant`: the same weights at every state."""
    assets: list[str]
    """The stocks that it holds, largest first."""
    weights: dict[str, float]
    """By asset, as decimals that sum to 1."""
    index: str
    """The column that it follows."""
    periods_per_year: float
    """Periods of the data in a year."""
    trained_on: Span
    """The periods that it was fitted on."""


class PayoffTerms(Spec):
    """A deep portfolio map: a payoff on the same period's returns, which has no weights to hold."""

    kind: Literal["payoff"] = "payoff"
    """`payoff`: a function of one period's returns, which cannot be held."""
    inputs: list[str]
    """In the order of the first layer's columns."""
    index: str
    """The column that it follows."""
    periods_per_year: float
    """Periods of the data in a year."""
    trained_on: Span
    """The periods that it was fitted on."""


class State(Spec):
    """Where a fund stands just before it trades."""

    time: float | None = Field(None, ge=0)
    """Years since the mandate began. An `rcnn` policy needs it, and the wealth."""
    wealth: Money | None = None
    """With the date's cash flow. With `prices`, it is worked out from the cash and holdings."""
    benchmark_wealth: Money | None = None
    """What the same money would be worth now in the benchmark. Needed where there is a `beta`."""
    holdings: dict[Name, Amount] | None = None
    """What is held before trading, as weights or in money. The rest of the wealth is cash.

    Needed by a policy trained with trading costs or a turnover limit; {} is all cash. With
    `prices`, these are numbers of shares.
    """
    signals: dict[Name, float] | None = None
    """Each signal's value `signal_lag` periods before the coming one; at a lag of 1, the latest."""
    prices: dict[Name, PositiveMoney] | None = None
    """Of one share. Give them to get orders."""
    cash: Amount | None = None
    """Money that is not invested. Without `prices`, it is in the same unit as `holdings`."""
    lot_sizes: dict[Name, Annotated[int, Field(ge=1, le=10**9)]] | None = None
    """Shares in a lot, by default 1. Positions end as whole lots."""

    @model_validator(mode="after")
    def _orders_have_prices(self) -> Self:
        cash_alone = self.cash is not None and self.holdings is None
        if self.prices is None and (cash_alone or self.lot_sizes):
            raise ValueError("lot_sizes, and cash without holdings, also need prices")
        return self


class LiveMandate(Spec):
    """A mandate that is under way. The returns since its start give the rest of the state."""

    start: Name | int
    """When the money was invested: 2024-01 for the beginning of that month, or a day.

    For returns with no dates, the number of the mandate's first one, counting from 1.
    """
    end: Name | int | None = None
    """The last period to count, in the same form. By default the last of the returns."""
    cash_flows: CashFlows | None = None
    """What is really paid in and out. By default the policy's, in proportion to the start."""


class AllocationRequest(Spec):
    """Ask a policy what to hold."""

    states: list[State] = Field([State()], min_length=1, max_length=100_000)
    """The situations to give weights for. A `mandate` with none has followed the policy."""
    initial_wealth: PositiveMoney | None = None
    """What the mandate began with, in the money of `states`. By default, the policy's own."""
    mandate: LiveMandate | None = None
    """Works out the time, the benchmark's wealth and the cash flows, from the past returns."""
    past_returns: dict[Name, list[Annotated[float, Field(ge=-1, le=1e6)]]] | None = None
    """Each asset's returns up to now, oldest first, as decimals.

    A `mandate` needs those since its start, and built-in signals need the last year's.
    """
    past_dates: list[datetime.date] | None = None
    """The date of each of the past returns."""
    dataset: Name | None = None
    """Id of a data set to use in place of `past_returns`. Its columns can also give the signals."""


Position = Literal["below_p05", "p05_to_p20", "p20_to_p80", "p80_to_p95", "above_p95"]


class ForecastRange(Spec):
    """A figure of a live fund, among its percentiles on the job's `resampled` paths."""

    actual: float
    """The fund's own figure."""
    position: Position
    """The percentiles that it lies between."""
    p05: float
    """The 5th percentile."""
    p20: float
    """The 20th percentile."""
    p50: float
    """The median."""
    p80: float
    """The 80th percentile."""
    p95: float
    """The 95th percentile."""


class MandateStatus(Spec):
    """Where a live mandate stands. Money includes the cash flow that is due now."""

    time: float
    """Years since the start."""
    periods: int
    """Returns since the start."""
    as_of: str | int | None
    """The date or number of the last of them; null before the first."""
    rebalances_now: bool
    """Whether this is one of the policy's rebalancing dates, which count from the start."""
    next_rebalancing: float | None
    """The next of those dates, in years since the start; null if there is none."""
    cash_flow: float
    """The contribution that is due now, or a withdrawal if negative."""
    paid_in: float
    """The initial wealth and the contributions so far."""
    paid_out: float
    """The withdrawals so far, as planned."""
    wealth: float | None
    """The state's, or else that of a fund that has followed the policy and paid its costs."""
    benchmark_wealth: float | None
    """What the same money is worth in the benchmark."""
    wealth_forecast: ForecastRange | None = None
    """Null for other cash flows than the policy's, and for a policy that holds no forecast."""
    wealth_ratio_forecast: ForecastRange | None = None
    """The same for wealth over the benchmark's."""


class Allocation(Spec):
    """What to hold at one state."""

    weights: dict[str, float]
    """By asset, as decimals that sum to 1."""
    outside_training: bool
    """Training saw no such state at this time; the weights are those at the edge of what it saw."""
    orders: dict[str, int] | None = None
    """Shares to buy, or to sell if negative, where the state has prices."""
    cash_left: float | None = None
    """After those orders and the policy's trading costs."""
    mandate: MandateStatus | None = None
    """What was worked out, where the request has a `mandate`."""


class Allocations(Spec):
    """A policy's answers."""

    allocations: list[Allocation]
    """One for each state, in order."""
