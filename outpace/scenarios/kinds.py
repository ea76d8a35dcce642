"""From a request's `scenarios` to its source. A new kind of source is a case here."""

from collections.abc import Callable
from functools import partial

from outpace.data.panel import Panel
from outpace.errors import InvalidRequestError
from outpace.scenarios.custom import CustomSource
from outpace.scenarios.historical import HistoricalSource
from outpace.scenarios.history import History
from outpace.scenarios.models import ParametricSource
from outpace.scenarios.source import ScenarioSource
from outpace.specs.rcnn import RcnnRequest
from outpace.specs.scenarios import CustomScenarios, Resampled


def open_scenarios(
    request: RcnnRequest, panel: Panel | None
) -> tuple[Panel, Callable[[History], ScenarioSource]]:
    """The table to select assets and rows from, and what makes the source of that selection."""
    settings = request.scenarios
    if isinstance(settings, Resampled):
        if panel is None:
            raise InvalidRequestError(
                "Name a data set, or use parametric scenarios.", "/data/dataset"
            )
        return panel, partial(HistoricalSource.of, settings)
    if not request.data.has_only_assets():
        raise InvalidRequestError(
            "A model's scenarios use no data set, so leave out dataset, start and end.", "/data"
        )
    if not isinstance(request.regularisation, str):
        raise InvalidRequestError(
            "A model's means are given, not estimated; leave this out.", "/regularisation"
        )
    if request.built_in_signals:
        raise InvalidRequestError("Built-in signals need a data set.", "/built_in_signals")
    if isinstance(settings, CustomScenarios):
        panel = CustomSource.simulated_panel(settings, request.horizon_years, request.signals or [])
        return panel, partial(CustomSource, settings, request.signal_lag)
    if request.signals:
        raise InvalidRequestError(
            "Parametric scenarios have no signals; leave them out.", "/signals"
        )
    panel = ParametricSource.simulated_panel(settings, request.rebalances_per_year or 12)
    return panel, partial(ParametricSource, settings)
