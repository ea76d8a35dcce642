"""The `rcnn` job, from a plan to a result."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from outpace.policies.forecast import Forecast
from outpace.policies.rcnn import RcnnPolicy
from outpace.progress import Progress
from outpace.rcnn import glide_path
from outpace.rcnn.evaluation import evaluate
from outpace.rcnn.futures import assumed_figures, paths_used
from outpace.rcnn.holdout import hold_out
from outpace.rcnn.plan import Plan
from outpace.rcnn.problem import ControlProblem
from outpace.rcnn.refits import expected_gain
from outpace.rcnn.training import Fit, train
from outpace.rcnn.verdict import Future, judge, untested
from outpace.scenarios.source import Split
from outpace.specs.base import Processor
from outpace.specs.policies import RcnnTerms
from outpace.specs.rcnn_result import Evaluation, RcnnResult, Verdict

_NOISY = 0.05
_HELD = 0.05
_OVER_BUDGET = 1.05
_BEFORE_GLIDE_PATH = 0.85


def run_rcnn(
    plan: Plan, device: Processor, progress: Progress, keep: Callable[[RcnnPolicy], str]
) -> RcnnResult:
    """Trains and tests the policy. `keep` takes it to be stored, and returns its id."""
    split, whole = plan.holdout, progress
    progress = whole.part(0, _BEFORE_GLIDE_PATH if plan.request.glide_path else 1)
    sources = [plan.source]
    if isinstance(split, Split) and split.earlier is not plan.source:
        sources.insert(0, split.earlier)
    problems = [ControlProblem.of(plan, source, device) for source in sources]
    fits = train(problems, progress.part(0, 0.55, "training"))
    fit = fits[-1]
    resampled = evaluate(fit, plan.source, progress.part(0.55, 0.6, "testing"))
    holdout, expected = None, None
    if isinstance(split, Split):
        holdout = hold_out(fits[0], split.later, progress.part(0.6, 0.7, "holdout"))
    if plan.refits:
        expected = expected_gain(fit, progress.part(0.7, 1, "refits"))
    assumed, assumption_warnings = assumed_figures(fit)
    future = Future(plan.request.assumptions, assumed, paths_used(plan))
    verdict = (
        judge(expected, holdout, resampled, future)
        if expected or holdout
        else untested(str(split), future)
    )
    policy, glide = replace(_as_policy(fit), forecast=Forecast.of(resampled.quantiles)), None
    if plan.request.glide_path:
        network = glide_path.train_glide_path(fit, whole.part(_BEFORE_GLIDE_PATH, 1, "glide path"))
        glide = glide_path.describe(fit, network, keep(glide_path.as_policy(network, policy)))
    whole.report(1)
    return RcnnResult(
        verdict=verdict,
        warnings=_holds_its_benchmark(plan, resampled)
        + _over_budget(plan, resampled)
        + _warnings(plan, verdict, holdout or resampled)
        + assumption_warnings,
        policy=keep(policy),
        opening_weights=_opening_weights(plan, policy),
        device=device,
        expected_gain=expected,
        assumed=assumed,
        scenario_set=future.paths,
        holdout=holdout,
        resampled=resampled,
        glide_path=glide,
    )


def train_policies(
    plans: Sequence[Plan], device: Processor, progress: Progress
) -> list[RcnnPolicy]:
    """The policies that these jobs would store, with none of their tests."""
    problems = [ControlProblem.of(plan, plan.source, device) for plan in plans]
    return [_as_policy(fit) for fit in train(problems, progress)]


def _opening_weights(plan: Plan, policy: RcnnPolicy) -> dict[str, float]:
    """The weights after the first trade, with any signals at their latest values."""
    funding, date = plan.funding, plan.funding.first_funded
    money = funding.unit * min(funding.opening + funding.flows[date], 1)
    state = {"time": plan.times[date], "wealth": money, "benchmark_wealth": money}
    state |= {"signals": plan.source.sample.latest_signals, "holdings": {}}
    if held := plan.request.initial_weights:
        state |= {"holdings": held, "cash": funding.flows[0] / funding.opening}
    return policy.allocate({"states": [state]}).allocations[0].weights


def _as_policy(fit: Fit) -> RcnnPolicy:
    plan, request, network = fit.problem.plan, fit.problem.plan.request, fit.network
    terms = RcnnTerms(
        assets=list(fit.problem.assets),
        benchmark=dict(sorted(plan.benchmark.items())),
        horizon_years=request.horizon_years,
        rebalances_per_year=plan.rebalances_per_year,
        periods_per_year=plan.source.sample.panel.periods_per_year,
        initial_wealth=request.initial_wealth,
        initial_weights=request.initial_weights,
        constraints=request.constraints,
        money_unit=plan.funding.unit,
        cash_flows=request.cash_flows,
        costs=request.costs,
        objective=request.objective,
        signals=list(plan.signals.columns),
        built_in_signals=list(plan.signals.built_in),
        signal_lag=request.signal_lag,
        sees_holdings=plan.architecture.banded,
        no_trade_bands=plan.architecture.banded,
        network=request.network,
        trained_on=fit.problem.source.span,
    )
    return RcnnPolicy(
        terms,
        network.parameters.cpu().numpy(),
        plan.times,
        network.rollout.calendar,
        fit.problem.layout.signal_scaling,
        plan.architecture.region,
    )


def _holds_its_benchmark(plan: Plan, resampled: Evaluation) -> list[str]:
    columns = [name for name, weight in plan.benchmark.items() if weight]
    weights = resampled.quantiles.weights
    if len(columns) > 1 or columns[0] not in weights or len(weights) == 1:
        return []
    held = weights[columns[0]].p50
    if (share := sum(held) / len(held)) < _HELD:
        return []
    return [
        f"The policy holds its own benchmark, {columns[0]}: typically {share:.0%} of the fund. If "
        "that is an index or a liability that cannot be bought, leave it out of data.assets, or "
        "mark it with benchmarks= on upload."
    ]


def _over_budget(plan: Plan, resampled: Evaluation) -> list[str]:
    budget = plan.request.constraints.max_turnover
    if budget is None or resampled.turnover <= _OVER_BUDGET * budget:
        return []
    return [
        f"Turnover is {resampled.turnover:.1%} a year, over the limit of {budget:.1%}. Cash flows "
        "and trades back inside the limits on the weights count towards it, and cannot be put off."
    ]


def _warnings(plan: Plan, verdict: Verdict, leading: Evaluation) -> list[str]:
    warnings = [] if verdict.status == "clear_gain" else [verdict.summary]
    span = leading.tested_on
    if (
        span
        and (years := span.periods / plan.source.sample.panel.periods_per_year)
        < plan.request.horizon_years
    ):
        warnings.append(
            f"The test paths last {plan.request.horizon_years:g} years but are drawn from only "
            f"{years:.1f}, so each repeats that history and compounds its luck."
        )
    if leading.ruin_probability > 0:
        warnings.append(
            f"The fund runs out of money on {leading.ruin_probability:.3%} of test paths."
        )
    if leading.objective_stderr > _NOISY * abs(leading.objective) > 0:
        cure = "upload more paths" if plan.source.paths else "raise scenarios.test_paths"
        warnings.append(
            f"Simulation error is {leading.objective_stderr / abs(leading.objective):.0%} of the "
            f"objective, which rests on rare paths; {cure}."
        )
    return warnings + list(plan.source.sample.panel.notes)
