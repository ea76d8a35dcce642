"""The request of a `backtest` job."""

from typing import Annotated, Literal, Self

from pydantic import Field, TypeAdapter, WrapValidator, model_validator

from outpace.specs.backtest_paths import Historical, Mode, OwnPaths, Stress
from outpace.specs.backtest_rules import Rebalanced, StateRule
from outpace.specs.base import (
    Labelled,
    Money,
    Name,
    Names,
    Seed,
    Weights,
    by_shape,
)
from outpace.specs.data import DataSelection
from outpace.specs.deep import DeepRequest, View
from outpace.specs.mandate import CashFlows, Costs
from outpace.specs.rcnn import RcnnRequest

YearlyRate = Annotated[float, Field(gt=-1, le=1)]
DEFAULT_WEALTH = 100.0


class Fixed(Rebalanced):
    """`constant` restores the weights at each rebalancing date; `buy_and_hold` never does."""

    type: Literal["constant", "buy_and_hold"]
    """`constant`: rebalance to the weights. `buy_and_hold`: buy them once, and let them drift."""
    weights: Weights
    """The weight of each asset, as decimals that sum to 1."""

    @model_validator(mode="after")
    def _rebalances_only_if_constant(self) -> Self:
        if self.type == "buy_and_hold" and self.rebalances_per_year:
            raise ValueError("buy_and_hold never rebalances; leave rebalances_per_year out")
        return self


class Schedule(Rebalanced):
    """Weights that you give for each of some dates."""

    type: Literal["schedule"]
    """`schedule`: trade to new weights on given dates."""
    weights: dict[Name, Weights] = Field(min_length=1, max_length=20_000)
    """By date, or row number for undated data. Each is decided at the end of that period."""


class Stored(Rebalanced):
    """A policy that an earlier job stored."""

    type: Literal["policy"]
    """`policy`: follow a policy that a job has stored."""
    policy: Name
    """Id of the stored policy."""


class Allocator(Rebalanced):
    """One of skfolio's. On its own, it is fitted once, on the rows before the start."""

    type: Literal["minimum_variance", "markowitz", "black_litterman", "risk_parity", "hrp"]
    """Least variance; mean-variance, without or with views; or equal risk, flat or by cluster."""
    assets: Names | None = None
    """What it may hold. By default, `data.assets`."""
    max_long: float = Field(1, ge=1, le=10)
    """Cap on the sum of long weights. `risk_parity` and `hrp` take only 1, which is long-only."""
    max_weight: float | None = Field(None, gt=0, le=10)
    """Cap on any one weight, as a decimal."""
    risk_aversion: float = Field(3, gt=0, le=1000)
    """`markowitz` and `black_litterman` maximise the mean less half of this times the variance."""
    views: list[View] = Field([], max_length=100)
    """For `black_litterman`, whose prior holds equal weights."""

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        if bool(self.views) != (self.type == "black_litterman"):
            raise ValueError("black_litterman needs views, and no other type takes them")
        if self.max_long > 1 and self.type in ("risk_parity", "hrp"):
            raise ValueError(f"{self.type} is long-only; leave max_long out")
        return self


Trainable = Annotated[RcnnRequest | DeepRequest, Field(discriminator="kind")]


class WalkForward(Rebalanced):
    """Refits an allocator or a job on the past, again and again."""

    type: Literal["walk_forward"]
    """`walk_forward`: refit at intervals, each time on the past alone."""
    allocator: Allocator | None = None
    """The allocator to refit, in place of `job`."""
    job: Trainable | None = None
    """An `rcnn` request, or a `deep_portfolio` one with one size. It takes the backtest's data."""
    window_years: float | None = Field(None, gt=0, le=200)
    """A rolling window. By default the window expands from the data set's first row."""
    refits_per_year: float = Field(1, ge=0.01, le=366)
    """How often it is refitted."""

    @model_validator(mode="after")
    def _has_one_thing_to_fit(self) -> Self:
        if (self.allocator is None) == (self.job is None):
            raise ValueError("Give either allocator or job")
        if self.allocator and self.allocator.rebalances_per_year:
            raise ValueError("Give rebalances_per_year beside the allocator, not inside it")
        if self.job and not self.job.data.has_only_assets():
            raise ValueError("The job takes the backtest's data; of its data, give only assets")
        return self


Strategy = Annotated[
    Fixed | Schedule | Stored | Allocator | WalkForward | StateRule, Field(discriminator="type")
]
_NO_WEIGHTS = Annotated[dict[Name, float], Field(max_length=0)]
WeightsOrCash = Annotated[
    Weights | _NO_WEIGHTS,
    WrapValidator(lambda given, _: given if given == {} else _WEIGHTS.validate_python(given)),
]
_WEIGHTS: TypeAdapter[dict[str, float]] = TypeAdapter(Weights)


class BacktestRequest(Labelled):
    """Compare strategies on history."""

    kind: Literal["backtest"]
    """`backtest`: compare strategies on history."""
    data: DataSelection = DataSelection()
    """Fits may use the rows before `start`. By default the test starts once they have enough."""
    strategies: dict[Name, Strategy] = Field(min_length=1, max_length=50)
    """What to compare, by names of your own."""
    benchmark: Weights | None = None
    """Constant weights by column. It gets the cash flows and pays no costs."""
    initial_wealth: Money | None = None
    """Money at the start, in any unit. By default 100, or the policy's whose flows are taken."""
    initial_weights: WeightsOrCash | None = None
    """What is held before the first trade; {} is cash. By default its RCNNs', or else cash."""
    rebalances_per_year: float | None = Field(None, ge=0.01, le=366)
    """By default every period. 1, 2, 4, 12 and 52 follow the calendar. An RCNN keeps its own."""
    execution_lag: int = Field(0, ge=0, le=100)
    """Periods from a decision to its trade. The opening purchase has none."""
    costs: Costs | None = None
    """Trading costs and fees, in basis points. By default those that its RCNNs are trained with."""
    cash_flows: CashFlows | None = None
    """Money paid in or taken out. By default its RCNNs', in proportion to `initial_wealth`."""
    risk_free: Annotated[YearlyRate | Name, by_shape(YearlyRate, Name, (str,))] = 0
    """A yearly rate, or the name of a column. It moves ratios and never wealth."""
    confidence: float = Field(0.95, ge=0.5, lt=1)
    """The confidence level of the value at risk and the CVaR."""
    mode: Mode = Historical()
    """Which paths to test on, beside the history as it was."""
    stress: dict[Name, Stress] = Field({}, max_length=20)
    """Episodes, other assumptions and scenario sets to run every strategy on, by your names."""
    seed: Seed | None = None
    """Fixes every random draw. By default one is picked, and shown in the job's request."""

    @property
    def benchmark_column(self) -> str | None:
        """The benchmark's name, if it is a single column."""
        names = [name for name, weight in (self.benchmark or {}).items() if weight]
        return names[0] if len(names) == 1 else None

    @property
    def has_history(self) -> bool:
        """False where `data.dataset` is a scenario set."""
        mode = self.mode
        return not isinstance(mode, OwnPaths) or mode.dataset not in (None, self.data.dataset)

    @property
    def scenario_set_ids(self) -> set[str]:
        """Those of the data sets that it names beside `data.dataset`."""
        named = (each for each in [self.mode, *self.stress.values()] if isinstance(each, OwnPaths))
        return {each.dataset for each in named if each.dataset} - {self.data.dataset}

    @property
    def policy_ids(self) -> set[str]:
        """Those of the stored policies that it tests."""
        return {each.policy for each in self.strategies.values() if isinstance(each, Stored)}

    @property
    def refitted_jobs(self) -> list[Trainable]:
        """The jobs that its walk-forwards refit."""
        walks = (each for each in self.strategies.values() if isinstance(each, WalkForward))
        return [each.job for each in walks if each.job]
