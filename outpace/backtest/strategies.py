"""Each kind of strategy as a list of rules, and the row from which each applies."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Protocol, cast

from outpace.backtest import allocators, rules
from outpace.backtest.money import Mandate
from outpace.backtest.replay import Replay, Trader
from outpace.backtest.timing import on_calendar
from outpace.data.gaps import Uses
from outpace.data.panel import Panel
from outpace.errors import InvalidRequestError, name_some
from outpace.mandate.limits import require_held
from outpace.policies.protocols import DynamicPolicy, Policy
from outpace.progress import Progress
from outpace.scenarios.signals import Signals
from outpace.specs import backtest as spec
from outpace.specs.backtest_rules import StateRule
from outpace.specs.data import Span

FEWEST_PERIODS = 24
MOST_REFITS = 2000

Rule = dict[str, float] | DynamicPolicy
"""Weights, or a policy that is asked for them."""


@dataclass(frozen=True)
class BacktestData:
    """The data set up to the test's end, and the row at which the test starts.

    Every column outside `data.assets` is marked as a benchmark, so no fit holds one by default.
    """

    panel: Panel
    start: int
    seed: int

    @property
    def tested(self) -> Panel:
        """The rows of the test itself."""
        return self.panel.rows(self.start, len(self.panel))


@dataclass(frozen=True)
class TradingRules:
    """A strategy as rules. `fit` gives them, and rule k is known after `known_at[k]` rows.

    A rule that is fitted is bound to those rows and no others, so it cannot look ahead.

    Attributes:
        assets: All that it may hold.
        watched: Other columns of returns that it follows.
        own_frequency: How often an RCNN trades, which is how it was trained.
        mandate: The horizon, money and costs that an RCNN is trained with.
        buys_and_holds: Whether it keeps its first purchase, and never rebalances.
        trades_on_new_rule: Whether a new rule is a trade even between rebalancing dates.
        trained_on: The periods that a stored policy was trained on.
        fitted_on: Those before the test that its first rule is fitted on.
        data_frequency: The periods a year of the data that an RCNN is trained on.
        trader: For a rule that depends on the state, and so has nothing to fit: starts it on some
            paths, with weights in the order of the names that it is given.
        lookback: How many past periods that rule reads, given the periods in a year.
        core_seconds: A rough estimate of what `fit` takes.
        warnings: What the result should say of how it is fitted.
    """

    assets: list[str]
    known_at: Sequence[int]
    fit: Callable[[Progress], Sequence[Rule]]
    watched: list[str] = field(default_factory=list)
    signals: Signals = field(default_factory=Signals)
    own_frequency: float | None = None
    mandate: Mandate | None = None
    buys_and_holds: bool = False
    trades_on_new_rule: bool = False
    trained_on: Span | None = None
    fitted_on: Span | None = None
    data_frequency: float | None = None
    trader: Callable[[Replay, list[str]], Trader] | None = None
    lookback: Callable[[float], int] = field(default=lambda _: 0)
    core_seconds: float = 0
    warnings: Sequence[str] = ()


class Trainer(Protocol):
    """How a walk-forward refits one kind of job. `outpace.jobs` supplies these."""

    def uses(self, job: Any) -> Uses:
        """The columns that `job` reads."""

    def plan_refits(self, job: Any, windows: Sequence[Panel], known_at: list[int]) -> TradingRules:
        """Checks `job` against every window at once, so a bad one is refused before any is run."""


@dataclass(frozen=True)
class Finder:
    """Finds a stored policy or a data set by its id, and a trainer by the kind of its job."""

    policy: Callable[[str], Policy]
    trainer: Callable[[str], Trainer]
    dataset: Callable[[str | None], Panel | None]


def warm_up_rows(given: spec.Strategy, frequency: float) -> int:
    """How many rows the first fit or window needs, which a default start leaves before the test."""
    if isinstance(given, spec.Allocator | spec.WalkForward):
        years = getattr(given, "window_years", None) or 3
        return max(round(years * frequency), FEWEST_PERIODS + 1)
    return rules.lookback(given, frequency) if isinstance(given, StateRule) else 0


def read_strategy(given: spec.Strategy, data: BacktestData, find: Finder) -> TradingRules:
    """Turns one of a request's strategies into rules. Nothing is fitted yet."""
    if isinstance(given, StateRule):
        trader, lookback = partial(rules.trader, given), partial(rules.lookback, given)
        return TradingRules(given.assets, [0], lambda _: [], trader=trader, lookback=lookback)
    match given:
        case spec.Fixed():
            return replace(fixed(given.weights), buys_and_holds=given.type == "buy_and_hold")
        case spec.Schedule():
            return _schedule(given, data)
        case spec.Stored():
            return _stored(find.policy(given.policy))
        case spec.Allocator():
            return _allocated(given, data, [data.start], _windows(data, [data.start], None))
    rows = (
        data.start + on_calendar(data.tested, given.refits_per_year, "/refits_per_year")
    ).tolist()
    if len(rows) > MOST_REFITS:
        raise InvalidRequestError(f"That is {len(rows):,} refits; the limit is {MOST_REFITS:,}.")
    windows = _windows(data, rows, given.window_years)
    if given.job is None:
        assert given.allocator
        return _allocated(given.allocator, data, rows, windows)
    job = given.job.model_copy(update={"seed": data.seed} if given.job.seed is None else {})
    refits = find.trainer(job.kind).plan_refits(job, windows, rows)
    hindsight = "each of its refits is given the same assumptions, which were not known then."
    return replace(
        refits,
        fitted_on=windows[0].span,
        data_frequency=data.panel.periods_per_year if refits.mandate else None,
        warnings=[hindsight] if getattr(job, "assumptions", None) else [],
    )


def fixed(weights: dict[str, float]) -> TradingRules:
    """The same weights throughout."""
    return TradingRules(list(weights), [0], lambda _: [weights])


def _schedule(given: spec.Schedule, data: BacktestData) -> TradingRules:
    panel, entries = data.panel, {}
    for label in sorted(
        given.weights,
        key=lambda label: label.zfill(12) if label.isdigit() and panel.dates is None else label,
    ):
        bound = int(label) if panel.dates is None and label.isdigit() else label
        entries[panel.locate(bound, "/weights", past=True)] = given.weights[label]
    if min(entries) > data.start:
        raise InvalidRequestError(
            f"The test's first period is {data.tested.span.start}, and no weights are dated "
            "before it. Add some, or set data.start later."
        )
    rows = sorted(entries)
    assets = sorted({name for weights in given.weights.values() for name in weights})
    return TradingRules(
        assets, rows, lambda _: [entries[row] for row in rows], trades_on_new_rule=True
    )


def _stored(policy: Policy) -> TradingRules:
    if policy.terms.kind == "constant":
        return replace(fixed(policy.terms.weights), trained_on=policy.terms.trained_on)
    if policy.terms.kind == "payoff":
        raise InvalidRequestError("This is a payoff, not weights; use the `tradable` policy.")
    terms = policy.terms
    return TradingRules(
        terms.assets,
        [0],
        lambda _: [cast(DynamicPolicy, policy)],
        list(terms.benchmark),
        Signals.of(terms, terms.assets),
        terms.rebalances_per_year,
        terms,
        trained_on=terms.trained_on,
        # A model has no frequency of its own, so any data that can be traded often enough will do.
        data_frequency=terms.periods_per_year if terms.trained_on else None,
    )


def _windows(data: BacktestData, rows: list[int], years: float | None) -> list[Panel]:
    window = round(years * data.panel.periods_per_year) if years else None
    needed = max(window or 0, FEWEST_PERIODS)
    if window and window < FEWEST_PERIODS:
        raise InvalidRequestError(f"A fit needs a window of {FEWEST_PERIODS} periods or more.")
    if rows[0] < needed:
        raise InvalidRequestError(
            f"The first fit needs {needed} periods before data.start, and there are {rows[0]}. "
            "Start later."
        )
    return [data.panel.rows(row - window if window else 0, row) for row in rows]


def _allocated(
    given: spec.Allocator, data: BacktestData, rows: list[int], windows: list[Panel]
) -> TradingRules:
    assets = sorted(given.assets or data.panel.holdable)
    data.panel.require_returns(assets, "/assets")
    require_held([name for view in given.views for name in view.weights], assets, "/views")
    if (given.max_weight or 1) * len(assets) < 1:
        raise InvalidRequestError(f"At that max_weight, {name_some(assets)} do not sum to 1.")
    data.panel.rows(rows[0] - len(windows[0]), rows[-1]).columns(assets).require_no_gaps()

    def fit(progress: Progress) -> list[Rule]:
        return [allocators.allocate(given, past.columns(assets)) for past in progress.over(windows)]

    work = sum(allocators.core_seconds(len(past), len(assets)) for past in windows)
    warnings = []
    if short := sum(allocators.is_short(len(past), len(assets)) for past in windows):
        warnings.append(
            f"{short} of its {len(windows)} fits had no more periods than its {len(assets)} "
            "assets, so their correlations were shrunk (Ledoit-Wolf)."
        )
    return TradingRules(
        assets,
        rows,
        fit,
        trades_on_new_rule=True,
        fitted_on=windows[0].span,
        core_seconds=work,
        warnings=warnings,
    )
