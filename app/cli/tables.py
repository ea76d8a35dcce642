"""Data sets, jobs, policies and allocations, for a person."""

from collections.abc import Iterable
from datetime import datetime
from itertools import compress
from typing import Any

import yaml

from app.cli import terminal
from outpace.client.client import Policy
from outpace.errors import name_some
from outpace.specs.data import DatasetSummary
from outpace.specs.policies import Allocations, MandateStatus
from outpace.specs.service import Dataset, Job, JobStatus

_MOST_ASSETS = 30

_POSITIONS = {
    "below_p05": "below the 5th percentile",
    "p05_to_p20": "5th to 20th percentile",
    "p20_to_p80": "20th to 80th percentile",
    "p80_to_p95": "80th to 95th percentile",
    "above_p95": "above the 95th percentile",
}


def describe_data(data: DatasetSummary) -> str:
    """One line on the columns, the periods and the span."""
    frequency = f"{data.periods_per_year:g} a year" if data.frequency == "other" else data.frequency
    span = f" from {data.start} to {data.end}" if data.start else ""
    names = name_some([*data.assets, *data.benchmarks] or data.signals)
    paths = f"{data.paths:,} paths of " if data.paths else ""
    return f"{names}: {paths}{data.periods:,} periods, {frequency},{span}".rstrip(",")


def show_dataset(data: Dataset) -> None:
    """Prints what was understood of a data set, with each asset's figures."""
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


def as_yaml(fields: dict[str, Any]) -> str:
    """YAML that `outpace submit` reads back the same, with every special character escaped."""
    return yaml.safe_dump(fields, sort_keys=False, allow_unicode=True)


def show_fields(resource: Job | Policy) -> None:
    """Prints every field that has a value."""
    fields = resource.model_dump(mode="json", exclude_none=True, exclude={"links"})
    for line in as_yaml(fields).splitlines():
        terminal.say(line)


def list_datasets(datasets: Iterable[Dataset]) -> None:
    """Prints a row for each data set."""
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
    """Prints a row for each job, without the columns that are empty in all."""
    head = ["Id", "Name", "Kind", "Status", "Data set", "Verdict", "Tags", "Submitted", "Took"]
    rows = [
        [
            each.id,
            each.name or "",
            each.kind,
            _status(each),
            each.dataset_name or each.dataset or "",
            each.verdict.headline if each.verdict else "",
            ", ".join(each.tags),
            _when(each.created_at),
            _took(each),
        ]
        for each in jobs
    ]
    used = [any(column) for column in zip(*rows, strict=True)] or [True] * len(head)
    head, *rows = (list(compress(row, used)) for row in (head, *rows))
    terminal.table(head, rows, words=len(head))


def list_policies(policies: Iterable[Policy]) -> None:
    """Prints a row for each policy."""
    rows = ([each.id, each.kind, each.job, _when(each.created_at)] for each in policies)
    terminal.table(["Id", "Kind", "Job", "Made"], rows, words=4)


def show_allocations(answer: Allocations) -> None:
    """Prints each state's weights, and any orders."""
    for number, each in enumerate(answer.allocations, 1):
        if len(answer.allocations) > 1:
            terminal.say(f"State {number}", "bold")
        if each.mandate:
            _show_mandate(each.mandate)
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


def _show_mandate(status: MandateStatus) -> None:
    since = f", up to {status.as_of}" if status.periods else ""
    rows = [["Years since the start", f"{status.time:.4g}{since}"]]
    money = {
        "Cash flow due now": status.cash_flow,
        "Paid in so far": status.paid_in,
        "Taken out so far": status.paid_out or None,
        "Wealth": status.wealth,
        "Benchmark's wealth": status.benchmark_wealth,
    }
    rows += [[name, f"{value:z,.2f}"] for name, value in money.items() if value is not None]
    forecasts = {
        "Wealth": status.wealth_forecast,
        "Over the benchmark's": status.wealth_ratio_forecast,
    }
    for name, each in forecasts.items():
        if each:
            reach = f"5th to 95th: {each.p05:,.2f} to {each.p95:,.2f}"
            rows.append([f"{name}, in its forecast", f"{_POSITIONS[each.position]} ({reach})"])
    terminal.table(["", ""], rows, 2)
    if not status.rebalances_now:
        terminal.warnings(["This is not one of the policy's rebalancing dates."])


def _percent(value: float | None, digits: int = 1) -> str:
    return "" if value is None else f"{value:z,.{digits}%}"


def _status(job: Job) -> str:
    if job.queue_position:
        return f"queued, number {job.queue_position:,}"
    return f"running {job.progress:.0%}" if job.status == JobStatus.RUNNING else job.status


def _when(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


def _took(job: Job) -> str:
    if not (job.started_at and job.finished_at):
        return ""
    return f"{(job.finished_at - job.started_at).total_seconds():,.1f} s"
