"""A rough estimate of a job's computing, good to a factor of a few: enough to refuse the absurd.

The constants are set from the timings of `benchmarks.shapes`, `deep_speed` and `backtests`.
"""

from outpace.backtest.distribution import chunk_size
from outpace.backtest.plan import BacktestPlan
from outpace.deep.plan import DeepPlan
from outpace.rcnn.plan import Plan
from outpace.scenarios.source import Split

_PATHS_PER_TRAINING_STEP = 1400
"""The batch, with the losing starts and the constant mix spread over the steps."""
_PATHS_PER_REFIT = 25_000
_FORWARD_SHARE = 0.4
_SECONDS_PER_PARAMETER = 0.05e-9
_SECONDS_PER_ASSET = 1.2e-9
_SECONDS_PER_DRAWN_RETURN = 0.5e-9
_SECONDS_PER_RETURN_AND_FIT = 0.5e-6
_SECONDS_PER_PERIOD, _SECONDS_PER_HOLDING = 50e-9, 5e-9
_RULE_SECONDS, _POLICY_SECONDS = (40e-6, 0.1e-6), (500e-6, 1e-6)
"""To ask a rule or an RCNN for weights: once for a chunk of paths, and then for each path."""


def rcnn_training(plan: Plan) -> float:
    """Core-seconds to train one policy, without testing it."""
    return plan.steps * _PATHS_PER_TRAINING_STEP * _rcnn_path(plan)


def rcnn_job(plan: Plan) -> float:
    """Core-seconds to train and test the policy, again for the holdout, and for the refits."""
    testing = plan.request.scenarios.test_paths * _FORWARD_SHARE * _rcnn_path(plan)
    refits = plan.refits * _PATHS_PER_REFIT * _rcnn_path(plan)
    fits = 1 + isinstance(plan.holdout, Split) + plan.request.glide_path
    budgeted = 1 if plan.request.constraints.max_turnover is None else 3
    return budgeted * (fits * (rcnn_training(plan) + testing) + refits)


def _rcnn_path(plan: Plan) -> float:
    """One path, forwards and back."""
    network, periods = plan.architecture, int(plan.dates[-1])
    step = network.parameter_count * _SECONDS_PER_PARAMETER + network.assets * _SECONDS_PER_ASSET
    return (len(plan.dates) - 1) * step + periods * network.assets * _SECONDS_PER_DRAWN_RETURN


def deep_fit(plan: DeepPlan) -> float:
    """Core-seconds to fit a portfolio of each size once."""
    return len(plan.stocks) * len(plan.calibration) * len(plan.sizes) * _SECONDS_PER_RETURN_AND_FIT


def deep_job(plan: DeepPlan) -> float:
    """Core-seconds for the fits on the calibration rows, on each resample and on all the rows."""
    return (plan.request.resamples + 2) * deep_fit(plan)


def backtest_job(plan: BacktestPlan) -> float:
    """Core-seconds to fit each strategy, and to run it on the history and all other paths."""
    total = 0.0
    for each in filter(None, [*plan.strategies.values(), plan.benchmark]):
        rules = each.rules
        asking = _POLICY_SECONDS if rules.mandate else _RULE_SECONDS if rules.trader else (0, 0)
        period = _SECONDS_PER_PERIOD + len(rules.assets) * _SECONDS_PER_HOLDING
        total += rules.core_seconds
        for paths, timetable in each.timetables.items():
            chunks = -(-paths.count // chunk_size(paths, len(plan.columns)))
            total += len(timetable.trades) * (chunks * asking[0] + paths.count * asking[1])
            total += (1 + timetable.flows.any()) * paths.count * paths.periods * period
    return total
