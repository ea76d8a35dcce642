"""From a request's `scenarios` to its source. A new kind of source is a case here."""

from collections.abc import Callable
from functools import partial

from outpace.data.panel import Panel
from outpace.errors import InvalidRequestError
from outpace.scenarios.assumptions import guides
from outpace.scenarios.custom import CustomSource
from outpace.scenarios.diffusion import with_assumptions
from outpace.scenarios.historical import HistoricalSource
from outpace.scenarios.history import History
from outpace.scenarios.models import ParametricSource
from outpace.scenarios.source import ScenarioSource
from outpace.scenarios.uploaded import UploadedSource
from outpace.specs.rcnn import RcnnRequest
from outpace.specs.scenarios import CustomScenarios, Resampled, UploadedPaths


def open_scenarios(
    request: RcnnRequest, panel: Panel | None
) -> tuple[Panel, Callable[[History], ScenarioSource]]:
    """The table to select assets and rows from, and what makes the source of that selection."""
    settings, assumptions = request.scenarios, request.assumptions
    if isinstance(settings, Resampled):
        panel = _required(panel, "Name a data set, or use parametric scenarios.")
        return panel, partial(HistoricalSource.of, settings, assumptions, panel)
    if not isinstance(request.regularisation, str):
        raise InvalidRequestError(
            "Only a history's means are estimated, and can be shrunk; leave this out.",
            "/regularisation",
        )
    if assumptions and assumptions.standard_errors:
        raise InvalidRequestError(
            "Standard errors work only with the bootstrap of a history; leave them out.",
            "/assumptions/standard_errors",
        )
    if isinstance(settings, UploadedPaths):
        return UploadedSource.open(request, _required(panel, "Name a scenario set."))
    if not request.data.has_only_assets():
        raise InvalidRequestError(
            "A model's scenarios use no data set, so leave out dataset, start and end.", "/data"
        )
    if request.built_in_signals:
        raise InvalidRequestError("Built-in signals need a data set.", "/built_in_signals")
    if isinstance(settings, CustomScenarios):
        if assumptions:
            raise InvalidRequestError(
                "Your simulator sets its own returns; leave this out.", "/assumptions"
            )
        panel = CustomSource.simulated_panel(settings, request.horizon_years, request.signals or [])
        return panel, partial(CustomSource, settings, request.signal_lag)
    if request.signals:
        raise InvalidRequestError(
            "Parametric scenarios have no signals; leave them out.", "/signals"
        )
    model = with_assumptions(settings, assumptions)
    panel = ParametricSource.simulated_panel(model, request.rebalances_per_year or 12)
    return panel, partial(ParametricSource, settings, model)


def further_columns(request: RcnnRequest, panel: Panel, used: list[str]) -> list[str]:
    """The columns that a source needs beside those `used`: stated ones, which the others follow."""
    if request.assumptions is None or not request.scenarios.uses_data:
        return []
    return guides(panel, request.assumptions, used)


def _required(panel: Panel | None, advice: str) -> Panel:
    if panel is None:
        raise InvalidRequestError(advice, "/data/dataset")
    return panel
