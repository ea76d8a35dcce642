"""A rough estimate of a job's computing, good to a factor of a few: enough to refuse the absurd.

The constants are set from the timings of `benchmarks.shapes` and `benchmarks.deep_speed`.
"""

from itertools import pairwise

from outpace.data.panel import Panel
from outpace.specs.backtest import BacktestRequest, WalkForward
from outpace.specs.deep import DeepRequest
from outpace.specs.rcnn import RcnnRequest
from outpace.specs.scenarios import Parametric

_PATHS_PER_TRAINING_STEP = 1400
"""The batch, with the losing starts and the constant mix spread over the steps."""
_FORWARD_SHARE = 0.4
_SECONDS_PER_PARAMETER = 0.05e-9
_SECONDS_PER_ASSET = 1.2e-9
_SECONDS_PER_DRAWN_RETURN = 0.5e-9
_SECONDS_PER_RETURN_AND_FIT = 0.5e-6


def core_seconds(
    request: RcnnRequest | DeepRequest | BacktestRequest, panel: Panel | None
) -> float:
    """For a request whose defaults are filled in. Only training is counted."""
    if isinstance(request, RcnnRequest):
        fits = 2 if request.holdout_fraction and panel else 1
        return fits * _rcnn_fit(request, panel, request.scenarios.test_paths)
    assert panel
    if isinstance(request, DeepRequest):
        return _deep(request, panel)
    years = len(panel.between(request.data.start, request.data.end)) / panel.periods_per_year
    return sum(
        max(years * each.refits_per_year, 1) * _refit(each.job, request, panel)
        for each in request.strategies.values()
        if isinstance(each, WalkForward) and each.job
    )


def _refit(job: RcnnRequest | DeepRequest, backtest: BacktestRequest, panel: Panel) -> float:
    data = job.data if job.data.assets else backtest.data
    if isinstance(job, RcnnRequest):
        return _rcnn_fit(job.model_copy(update={"data": data}), panel, test_paths=0)
    return _deep(job.model_copy(update={"data": data, "resamples": 0}), panel) / 2


def _rcnn_fit(request: RcnnRequest, panel: Panel | None, test_paths: int) -> float:
    if isinstance(request.scenarios, Parametric):
        assets, frequency = len(request.scenarios.assets), request.rebalances_per_year or 12
    else:
        assert panel
        assets, frequency = len(request.data.assets or panel.holdable), panel.periods_per_year
    widths = [3 + len(request.signals or ()), *request.network.hidden, assets]
    parameters = sum(inputs * outputs for inputs, outputs in pairwise(widths))
    decision = parameters * _SECONDS_PER_PARAMETER + assets * _SECONDS_PER_ASSET
    year = (request.rebalances_per_year or min(12, frequency)) * decision
    year += frequency * assets * _SECONDS_PER_DRAWN_RETURN
    paths = request.training.steps * _PATHS_PER_TRAINING_STEP + test_paths * _FORWARD_SHARE
    return paths * request.horizon_years * year


def _deep(request: DeepRequest, panel: Panel) -> float:
    stocks = len(request.data.assets or panel.holdable)
    fits = (request.resamples + 2) * len(request.sizes or range(5))
    return stocks * (request.calibration_periods or len(panel)) * fits * _SECONDS_PER_RETURN_AND_FIT
