"""A finished job as one HTML file that opens offline."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, cast

from outpace.report.deep import deep_report
from outpace.report.document import Report
from outpace.report.html import as_html
from outpace.report.rcnn import rcnn_report
from outpace.report.sweep import sweep_report
from outpace.specs.backtest import BacktestRequest
from outpace.specs.backtest_result import BacktestResult
from outpace.specs.deep import DeepRequest
from outpace.specs.deep_result import DeepResult
from outpace.specs.kinds import JobRequest, JobResult
from outpace.specs.rcnn import RcnnRequest
from outpace.specs.rcnn_result import RcnnResult
from outpace.specs.sweep import SweepRequest, SweepResult

if TYPE_CHECKING:  # Loading a policy loads numba, which a command that prints a result can spare.
    from outpace.policies.protocols import Policy
    from outpace.policies.rcnn import RcnnPolicy

__all__ = ["compose", "render"]


def render(
    request: JobRequest,
    result: JobResult,
    policies: Mapping[str, "Policy"] | None = None,
    *,
    data_name: str | None = None,
) -> str:
    """The report's HTML. Save it as UTF-8.

    Args:
        request: With its defaults filled in, as a job or an `Outcome` has it.
        result: The job's result.
        policies: By id. Only an `rcnn` result's own is used, for the map of its weights.
        data_name: What to call the data. By default, the data set's id.
    """
    return as_html(compose(request, result, policies or {}), request, data_name)


def compose(request: JobRequest, result: JobResult, policies: Mapping[str, "Policy"]) -> Report:
    """What the report says, before any layout."""
    match request, result:
        case RcnnRequest(), RcnnResult():
            own = cast("RcnnPolicy | None", policies.get(result.policy))
            return rcnn_report(request, result, own)
        case SweepRequest(), SweepResult():
            return sweep_report(request, result)
        case DeepRequest(), DeepResult():
            return deep_report(request, result)
        case BacktestRequest(), BacktestResult():
            from outpace.report.backtest import backtest_report  # It alone needs scipy.

            return backtest_report(request, result)
    raise ValueError(f"The request is of the kind {request.kind}, and the result of {result.kind}")
