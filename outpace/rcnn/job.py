"""The `rcnn` job, from a plan to a result."""

from collections.abc import Callable, Sequence

from outpace.policies.rcnn import RcnnPolicy
from outpace.progress import Progress
from outpace.rcnn import holdout as holdouts
from outpace.rcnn.constant_mix import fit_constant_mix
from outpace.rcnn.evaluation import Fit, evaluate
from outpace.rcnn.histories import History, Split
from outpace.rcnn.plan import Plan
from outpace.rcnn.problem import Problem
from outpace.rcnn.training import train
from outpace.specs.base import Processor
from outpace.specs.policies import RcnnTerms
from outpace.specs.rcnn_result import Evaluation, Holdout, RcnnResult, Verdict

_NOISY = 0.05


def run_rcnn(
    plan: Plan, device: Processor, progress: Progress, keep: Callable[[RcnnPolicy], str]
) -> RcnnResult:
    """`keep` takes a policy to be stored, and returns the id that it will have."""
    if isinstance(plan.holdout, Split):
        holdout = _hold_out(plan, plan.holdout, device, progress.part(0, 0.5, "holdout"))
        verdict, progress = (
            holdouts.judge(holdout, plan.holdout.later.panel.span),
            progress.part(0.5, 1, "all history"),
        )
    else:
        holdout, verdict = None, holdouts.untested(plan.holdout)
    fit = _fit(plan, plan.history, plan.block_size, device, progress.part(0, 0.85, "training"))
    resampled = evaluate(
        fit, None, plan.request.scenarios.test_paths, progress.part(0.85, 1, "testing")
    )
    policy = _as_policy(plan, fit)
    return RcnnResult(
        verdict=verdict,
        warnings=_warnings(plan, verdict, holdout or resampled),
        policy=keep(policy),
        opening_weights=_opening_weights(plan, policy),
        device=device,
        holdout=holdout,
        resampled=resampled,
    )


def train_policies(
    plans: Sequence[Plan], device: Processor, progress: Progress
) -> list[RcnnPolicy]:
    """The policy that each job would store, with none of its tests."""
    return [
        _as_policy(plan, _fit(plan, plan.history, plan.block_size, device, Progress()))
        for plan in progress.over(plans)
    ]


def _fit(
    plan: Plan, history: History, block_size: float, device: Processor, progress: Progress
) -> Fit:
    request = plan.request
    problem = Problem.pose(plan, history, block_size, device)
    mix = fit_constant_mix(problem)
    trained = train(problem, mix, request.scenarios.train_paths, request.training.steps, progress)
    return Fit(problem, trained, mix)


def _hold_out(plan: Plan, split: Split, device: Processor, progress: Progress) -> Holdout:
    fit = _fit(plan, split.earlier, split.block_size, device, progress.part(0, 0.8, "training"))
    tested = evaluate(
        fit, split.later, plan.request.scenarios.test_paths, progress.part(0.8, 0.9, "testing")
    )
    return holdouts.add_gains(fit, split.later, tested, progress.part(0.9, 1, "intervals"))


def _opening_weights(plan: Plan, policy: RcnnPolicy) -> dict[str, float]:
    """The first purchase, from cash, with any signals at their latest values."""
    funding, date = plan.funding, plan.funding.first_funded
    money = funding.unit * min(funding.opening + funding.flows[date], 1)
    state = {"time": plan.times[date], "wealth": money, "benchmark_wealth": money}
    state |= {"holdings": {}, "signals": plan.history.latest_signals}
    return policy.allocate({"states": [state]}).allocations[0].weights


def _as_policy(plan: Plan, fit: Fit) -> RcnnPolicy:
    request, strategy = plan.request, fit.trained.strategy
    terms = RcnnTerms(
        assets=list(fit.problem.assets),
        benchmark=dict(sorted(plan.benchmark.items())),
        horizon_years=request.horizon_years,
        rebalances_per_year=plan.rebalances_per_year,
        periods_per_year=plan.history.panel.periods_per_year,
        initial_wealth=request.initial_wealth,
        constraints=request.constraints,
        money_unit=plan.funding.unit,
        cash_flows=request.cash_flows,
        costs=request.costs,
        objective=request.objective,
        signals=list(plan.history.signals.assets),
        signal_lag=request.signal_lag,
        sees_holdings=plan.architecture.sees_holdings,
        network=request.network,
        trained_on=fit.problem.trained_on,
    )
    return RcnnPolicy(
        terms,
        strategy.parameters.cpu().numpy(),
        plan.times,
        strategy.rollout.calendar,
        fit.problem.signal_scaling,
        plan.architecture.region,
    )


def _warnings(plan: Plan, verdict: Verdict, leading: Evaluation) -> list[str]:
    warnings = [] if verdict.status == "clear_gain" else [verdict.summary]
    span = leading.tested_on
    if (
        span
        and (years := span.periods / plan.history.panel.periods_per_year)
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
        warnings.append(
            f"Simulation error is {leading.objective_stderr / abs(leading.objective):.0%} of the "
            "objective, which rests on rare paths; raise scenarios.test_paths."
        )
    return warnings + list(plan.history.panel.notes)
