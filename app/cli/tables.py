"""Data sets, jobs, policies and allocations, for a person."""

from collections.abc import Iterable
from datetime import datetime

import yaml

from app.cli import terminal
from outpace.client.client import Policy
from outpace.errors import name_some
from outpace.specs.data import DatasetSummary
from outpace.specs.policies import Allocations
from outpace.specs.service import Dataset, Job, JobStatus

_MOST_ASSETS = 30


def describe_data(data: DatasetSummary) -> str:
    frequency = f"{data.periods_per_year:g} a year" if data.frequency == "other" else data.frequency
    span = f" from {data.start} to {data.end}" if data.start else ""
    names = name_some([*data.assets, *data.benchmarks] or data.signals)
    return f"{names}: {data.periods:,} periods, {frequency},{span}".rstrip(",")


def show_dataset(data: Dataset) -> None:
    terminal.say(f"Data set {data.id}" + (f" ({data.name})" if data.name else ""), "bold")
    terminal.say(describe_data(data))
    terminal.say()
    rows = [
        [name, _percent(each.annual_return), _percent(each.volatility), f"{each.periods:,}"]
        + [str(label or "") for label in (each.start, each.end)]
        for name, each in data.statistics.items()
    ]
    head = ["Asset", "Annual return", "Volatility", "Periods", "From", "To"]
    terminal.table(head, rows[:_MOST_ASSETS])
    if rest := rows[_MOST_ASSETS:]:
        terminal.say(f"--json has the other {len(rest):,}.")
    if data.benchmarks:
        terminal.say(f"Benchmarks: {name_some(data.benchmarks)}")
    if data.signals:
        terminal.say(f"Signals: {name_some(data.signals)}")
    terminal.warnings(data.notes, "Note")


def show_fields(resource: Job | Policy) -> None:
    fields = resource.model_dump(mode="json", exclude_none=True, exclude={"links"})
    for line in yaml.safe_dump(fields, sort_keys=False, allow_unicode=True).splitlines():
        terminal.say(line)


def list_datasets(datasets: Iterable[Dataset]) -> None:
    rows = (
        [
            each.id,
            each.name or name_some(each.assets),
            each.frequency,
            each.start or "",
            each.end or "",
        ]
        for each in datasets
    )
    terminal.table(["Id", "Name", "Frequency", "From", "To"], rows, words=5)


def list_jobs(jobs: Iterable[Job]) -> None:
    rows = (
        [each.id, each.kind, _status(each), _when(each.created_at), _took(each)] for each in jobs
    )
    terminal.table(["Id", "Kind", "Status", "Submitted", "Took"], rows, words=4)


def list_policies(policies: Iterable[Policy]) -> None:
    rows = ([each.id, each.kind, each.job, _when(each.created_at)] for each in policies)
    terminal.table(["Id", "Kind", "Job", "Made"], rows, words=4)


def show_allocations(answer: Allocations) -> None:
    for number, each in enumerate(answer.allocations, 1):
        if len(answer.allocations) > 1:
            terminal.say(f"State {number}", "bold")
        orders = each.orders
        rows = (
            [name, _percent(each.weights.get(name, 0), 2)]
            + ([] if orders is None else [f"{orders.get(name, 0):+,}"])
            for name in each.weights | (orders or {})
        )
        terminal.table(["Asset", "Weight"] + ([] if orders is None else ["Shares to trade"]), rows)
        if each.cash_left is not None:
            terminal.say(f"Cash left: {each.cash_left:,.2f}")
        if each.outside_training:
            edge = "Training saw no such state. These are the weights at the edge of what it saw."
            terminal.warnings([edge])


def _percent(value: float | None, digits: int = 1) -> str:
    return "" if value is None else f"{value:z,.{digits}%}"


def _status(job: Job) -> str:
    return f"running {job.progress:.0%}" if job.status == JobStatus.RUNNING else job.status


def _when(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


def _took(job: Job) -> str:
    if not (job.started_at and job.finished_at):
        return ""
    return f"{(job.finished_at - job.started_at).total_seconds():,.1f} s"
