"""The command that does a job in its own process."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from app.cli.command import ReadsFiles, given_fields
from app.cli.options import AsCsv, AsJson, DataFiles, JobFile, PolicyFile, ReportFile

if TYPE_CHECKING:
    from outpace.data.panel import Panel
    from outpace.jobs.running import Outcome
    from outpace.policies.protocols import Policy
    from outpace.specs.kinds import JobRequest

commands = typer.Typer()


@commands.command(cls=ReadsFiles, rich_help_panel="With no service")
def run(
    context: typer.Context,
    job_file: JobFile,
    files: DataFiles = None,
    report: ReportFile = None,
    policy: PolicyFile = None,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Do a job on local files or a sample, and show the result."""
    from app.cli import terminal
    from app.cli.delivery import Delivery
    from app.cli.documents import read_job

    request, delivery = read_job(job_file), Delivery(as_json, as_csv, report, policy)
    delivery.check(request.kind)
    panel = _read_data(request, files or [], given_fields(context))
    outcome = _carry_out(request, panel)

    def save_report(path: Path) -> None:
        from outpace.errors import name_some
        from outpace.report import render

        name = name_some(each.name for each in files or []) or None
        html = render(outcome.request, outcome.result, outcome.policies, data_name=name)
        path.write_text(html, "utf-8", newline="")

    delivery.deliver(
        outcome.request, outcome.result, save_report, lambda id: outcome.policies[id].to_bytes()
    )
    if _single(request).seed is None:
        terminal.note(f"To repeat this result, add `seed: {_single(outcome.request).seed}`.")


def _carry_out(request: "JobRequest", panel: "Panel | None") -> "Outcome":
    from outpace.client.client import on_dataset
    from outpace.client.progress_bar import progress_bar

    with progress_bar("loading the libraries") as bar:
        from outpace.compute.compiling import telling_of_compiles
        from outpace.jobs import running

        request = request if panel is None else on_dataset(request, None)
        with telling_of_compiles(bar) as listener:
            named, sets = _read_policies(request), _read_scenario_sets(request)
            return running.run(
                request, panel, policies=named, scenario_sets=sets, progress=listener
            )


def _single(request: "JobRequest") -> Any:
    return request.job if request.kind == "sweep" else request


def _read_data(request: "JobRequest", files: list[Path], options: dict[str, Any]) -> "Panel | None":
    import outpace
    from app.cli import tables, terminal
    from app.cli.failures import naming_flags, require_files_for
    from outpace.data.samples import SAMPLES
    from outpace.errors import InvalidRequestError, name_some
    from outpace.specs.data import ReadOptions

    if not files:
        require_files_for(options)
        job = _single(request)
        simulated = job.kind == "rcnn" and not job.scenarios.uses_data
        if job.data.dataset not in SAMPLES and not simulated:
            raise InvalidRequestError(
                "Name the data files after the job's file, or set data.dataset to a sample: "
                f"{name_some(SAMPLES)}. For a data set on a service, use `outpace submit`."
            )
        return None
    with naming_flags(ReadOptions.model_fields):
        panel: Panel = outpace.read(files, **options)
    summary = panel.summary()
    for line in f"Read {tables.describe_data(summary)}.", *summary.notes:
        terminal.note(line)
    return panel


def _read_policies(request: "JobRequest") -> "dict[str, Policy]":
    """With no service to hold them, a backtest's policies are files that `--policy` saved."""
    from outpace.policies.kinds import load_policy

    names = request.policy_ids if request.kind == "backtest" else set()
    return {name: load_policy(Path(name).expanduser().read_bytes()) for name in names}


def _read_scenario_sets(request: "JobRequest") -> "dict[str, Panel]":
    """Likewise, a scenario set beside a backtest's history is a file. The flags are not for it."""
    import outpace
    from outpace.errors import InvalidDataError, InvalidRequestError

    sets = {}
    for name in request.scenario_set_ids if request.kind == "backtest" else ():
        try:
            sets[name] = outpace.read(Path(name).expanduser(), values="returns", path_column="path")
        except (InvalidDataError, InvalidRequestError) as error:
            raise InvalidDataError(
                f"The scenario set {name} needs decimal returns, a column called path, and one of "
                "dates or called year, quarter, month or week. To read it with options, upload it "
                f"and use `outpace submit`. {error.detail}"
            ) from None
    return sets
