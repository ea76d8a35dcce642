"""Each kind of strategy as a list of rules, and the row from which each applies."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from outpace.backtest import allocators
from outpace.backtest.timing import on_calendar
from outpace.data.panel import Panel
from outpace.deep import plan as deep
from outpace.errors import InvalidRequestError, name_some
from outpace.mandate.limits import require_held
from outpace.policies.constant import ConstantPolicy
from outpace.policies.kinds import Policy
from outpace.policies.rcnn import RcnnPolicy
from outpace.rcnn import plan as rcnn
from outpace.specs import backtest as spec
from outpace.specs.data import Span
from outpace.specs.rcnn import RcnnRequest
from outpace.specs.scenarios import Resampled

FEWEST_PERIODS = 24
MOST_REFITS = 2000

Rule = dict[str, float] | RcnnPolicy
"""Weights, or a policy that is asked for them."""


@dataclass(frozen=True)
class Setting:
    """The data set up to the test's end, the row at which the test starts, and what may be held."""

    panel: Panel
    start: int
    assets: list[str]
    seed: int

    @property
    def tested(self) -> Panel:
        return self.panel.rows(self.start, len(self.panel))


@dataclass(frozen=True)
class Strategy:
    """`rules[k]()` gives the rule that is known after `known_at[k]` rows of the data set.

    A rule that is fitted is bound to those rows and no others, so it cannot look ahead.

    Attributes:
        assets: All that it may hold.
        watched: Other columns of returns that it follows.
        own_frequency: How often an RCNN trades, which is how it was trained.
        only_horizon: The horizon of one that starts from no money, and so cannot start again.
        holds_on: Whether it never rebalances.
        trades_on_news: Whether a new rule is a trade even between rebalancing dates.
    """

    assets: list[str]
    known_at: Sequence[int]
    rules: Sequence[Callable[[], Rule]]
    watched: list[str] = field(default_factory=list)
    signals: list[str] = field(default_factory=list)
    signal_lag: int = 0
    own_frequency: float | None = None
    only_horizon: float | None = None
    holds_on: bool = False
    trades_on_news: bool = False
    trained_on: Span | None = None


def warm_up_rows(given: spec.Strategy, frequency: float) -> int:
    """The rows that it wants before a test whose start was left open."""
    if isinstance(given, spec.Allocator | spec.WalkForward):
        years = getattr(given, "window_years", None) or 3
        return max(round(years * frequency), FEWEST_PERIODS + 1)
    return 0


def read_strategy(
    given: spec.Strategy, setting: Setting, find: Callable[[str], Policy]
) -> Strategy:
    match given:
        case spec.Fixed():
            return replace(fixed(given.weights), holds_on=given.type == "buy_and_hold")
        case spec.Schedule():
            return _schedule(given, setting)
        case spec.Stored():
            return _stored(find(given.policy), setting)
        case spec.Allocator():
            return _allocated(
                given, setting, [setting.start], _pasts(setting, [setting.start], None)
            )
    rows = (
        setting.start + on_calendar(setting.tested, given.refits_per_year, "/refits_per_year")
    ).tolist()
    if len(rows) > MOST_REFITS:
        raise InvalidRequestError(f"That is {len(rows):,} refits; the limit is {MOST_REFITS:,}.")
    pasts = _pasts(setting, rows, given.window_years)
    if given.job is None:
        assert given.allocator
        return _allocated(given.allocator, setting, rows, pasts)
    return _trained(given.job, setting, rows, pasts)


def fixed(weights: dict[str, float]) -> Strategy:
    return Strategy(list(weights), [0], [lambda: weights])


def _schedule(given: spec.Schedule, setting: Setting) -> Strategy:
    panel, entries = setting.panel, {}
    for label in sorted(
        given.weights,
        key=lambda label: label.zfill(12) if label.isdigit() and panel.dates is None else label,
    ):
        bound = int(label) if panel.dates is None and label.isdigit() else label
        entries[panel.locate(bound, "/weights", past=True)] = given.weights[label]
    if min(entries) > setting.start:
        raise InvalidRequestError(
            f"The test's first period is {setting.tested.span.start}, and no weights are dated "
            "before it. Add some, or set data.start later."
        )
    rows = sorted(entries)
    assets = sorted({name for weights in given.weights.values() for name in weights})
    return Strategy(
        assets, rows, [partial(entries.__getitem__, row) for row in rows], trades_on_news=True
    )


def _stored(policy: Policy, setting: Setting) -> Strategy:
    if isinstance(policy, ConstantPolicy):
        return replace(fixed(policy.terms.weights), trained_on=policy.terms.trained_on)
    if not isinstance(policy, RcnnPolicy):
        raise InvalidRequestError("This is a payoff, not weights; use the `tradable` policy.")
    terms, frequency = policy.terms, setting.panel.periods_per_year
    # A model has no frequency of its own, so any data that can be traded often enough will do.
    if terms.trained_on and terms.periods_per_year != frequency:
        raise InvalidRequestError(
            f"The policy was trained on {terms.periods_per_year:g} periods a year, and this "
            f"data has {frequency:g}."
        )
    return Strategy(
        terms.assets,
        [0],
        [lambda: policy],
        list(terms.benchmark),
        terms.signals,
        terms.signal_lag,
        terms.rebalances_per_year,
        None if terms.initial_wealth else terms.horizon_years,
        trained_on=terms.trained_on,
    )


def _pasts(setting: Setting, rows: list[int], years: float | None) -> list[Panel]:
    window = round(years * setting.panel.periods_per_year) if years else None
    needed = max(window or 0, FEWEST_PERIODS)
    if window and window < FEWEST_PERIODS:
        raise InvalidRequestError(f"A fit needs a window of {FEWEST_PERIODS} periods or more.")
    if rows[0] < needed:
        raise InvalidRequestError(
            f"The first fit needs {needed} periods before data.start, and there are {rows[0]}. "
            "Start later."
        )
    return [setting.panel.rows(row - window if window else 0, row) for row in rows]


def _allocated(
    given: spec.Allocator, setting: Setting, rows: list[int], pasts: list[Panel]
) -> Strategy:
    assets = sorted(given.assets or setting.assets)
    setting.panel.require_returns(assets, "/assets")
    require_held([name for view in given.views for name in view.weights], assets, "/views")
    if (given.max_weight or 1) * len(assets) < 1:
        raise InvalidRequestError(f"At that max_weight, {name_some(assets)} do not sum to 1.")
    setting.panel.rows(rows[0] - len(pasts[0]), rows[-1]).columns(assets).require_no_gaps()

    def fit(past: Panel) -> Rule:
        return allocators.allocate(given, past.columns(assets))

    return Strategy(assets, rows, [partial(fit, past) for past in pasts], trades_on_news=True)


def _trained(
    job: spec.Trainable, setting: Setting, rows: list[int], pasts: list[Panel]
) -> Strategy:
    """Plans every refit now, so that a bad one is refused before any is run."""
    changes: dict[str, object] = {"seed": setting.seed if job.seed is None else job.seed}
    if not isinstance(job, RcnnRequest):
        if len(job.sizes or []) != 1 or job.calibration_periods or job.calibration_end:
            raise InvalidRequestError("Give exactly one size, and no calibration window.")
        job = job.model_copy(update=changes)
        plans = [deep.make_plan(job, past) for past in pasts]
        return Strategy(
            plans[0].stocks, rows, [partial(_fit_deep, plan) for plan in plans], trades_on_news=True
        )
    if not isinstance(job.scenarios, Resampled):
        raise InvalidRequestError(
            "A model has nothing to refit; train it once and test the policy."
        )
    job = job.model_copy(update=changes | {"holdout_fraction": 0})
    refits = [rcnn.make_plan(job, past) for past in pasts]
    first = refits[0]
    return Strategy(
        list(first.history.panel.assets[: first.architecture.assets]),
        rows,
        [partial(_fit_rcnn, plan) for plan in refits],
        list(first.benchmark),
        list(first.history.signals.assets),
        job.signal_lag,
        first.rebalances_per_year,
        None if job.initial_wealth else job.horizon_years,
    )


def _fit_rcnn(plan: rcnn.Plan) -> Rule:
    from outpace.rcnn.job import train_policy  # Imports torch.

    return train_policy(plan)


def _fit_deep(plan: deep.Plan) -> Rule:
    from outpace.deep.job import fit_current  # Imports torch.

    return plan.by_name(np.asarray(fit_current(plan)[0]))
