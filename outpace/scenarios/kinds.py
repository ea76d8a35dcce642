"""From a request's `scenarios` to its source. A new kind of source is a case here."""

from collections.abc import Callable
from functools import partial

from outpace.data.panel import Panel
from outpace.errors import InvalidRequestError
from outpace.scenarios.historical import HistoricalSource
from outpace.scenarios.history import History
from outpace.scenarios.models import ParametricSource
from outpace.scenarios.source import ScenarioSource
from outpace.specs.data import DataSelection
from outpace.specs.rcnn import RcnnRequest
from outpace.specs.scenarios import Resampled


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
    if request.signals or request.data != DataSelection(assets=request.data.assets):
        raise InvalidRequestError(
            "Parametric scenarios use no data set, so leave out dataset, start, end and signals.",
            "/data",
        )
    if not isinstance(request.regularisation, str):
        raise InvalidRequestError(
            "A model's means are given, not estimated; leave this out.", "/regularisation"
        )
    simulated = ParametricSource.simulated_panel(settings, request.rebalances_per_year or 12)
    return simulated, partial(ParametricSource, settings)
