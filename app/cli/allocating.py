"""The command that asks a policy what to hold."""

from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli.command import TakesState, given_fields
from app.cli.options import ON_A_SERVICE, AsJson, connect

commands = typer.Typer()


@commands.command(cls=TakesState, rich_help_panel=ON_A_SERVICE)
def allocate(
    context: typer.Context,
    policy: Annotated[
        str, typer.Argument(help="A policy's id, or a .safetensors file, which needs no service.")
    ],
    states: Annotated[
        Path | None,
        typer.Argument(help="One state or several, as YAML or JSON, in place of the flags."),
    ] = None,
    initial_wealth: Annotated[
        float | None,
        typer.Option(metavar="NUMBER", help="What the mandate began with, in the state's money."),
    ] = None,
    start: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="When a live mandate began. Needs --dataset."),
    ] = None,
    end: Annotated[
        str | None, typer.Option(metavar="DATE", help="The mandate's last period to count.")
    ] = None,
    dataset: Annotated[
        str | None,
        typer.Option(
            metavar="ID",
            help="The returns up to now: a data set's id or, for a policy in a file, a file.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Ask a policy for the weights to hold now, and for orders."""
    from app.cli import tables, terminal
    from app.cli.delivery import POLICY_SUFFIX
    from app.cli.documents import read_states
    from app.cli.failures import naming_flags
    from outpace.errors import InvalidRequestError
    from outpace.specs.policies import State

    flags = given_fields(context)
    if states and flags:
        raise InvalidRequestError("Give the state in a file or as flags, not both.")
    with naming_flags([] if states else ["initial_wealth", *State.model_fields], "/states/0"):
        request = dict(read_states(states)) if states else {"states": [_state(flags)]}
        request |= {} if initial_wealth is None else {"initial_wealth": initial_wealth}
        request |= {} if dataset is None else {"dataset": dataset}
        span = {"start": start, "end": end}
        if given := {name: _label(each) for name, each in span.items() if each}:
            request["mandate"] = dict(request.get("mandate") or {}) | given
        if policy.lower().endswith(POLICY_SUFFIX):
            answer = _ask_file(Path(policy), request)
        else:
            answer = connect(context).allocate(policy, request)
    (terminal.json if as_json else tables.show_allocations)(answer)


def _ask_file(path: Path, request: dict[str, Any]) -> Any:
    """With no service to hold it, the data set is a sample or a file."""
    import outpace
    from outpace.data.samples import SAMPLES

    policy, dataset = outpace.load_policy(path.expanduser().read_bytes()), request.get("dataset")
    if dataset is None or dataset in SAMPLES:
        return policy.allocate(request)
    signals = getattr(policy.terms, "signals", [])
    return policy.allocate(request, outpace.read(dataset, values="returns", signals=signals))


def _label(text: str) -> str | int:
    """A date, or a row's number. A year is read rightly as either."""
    return int(text) if text.isdecimal() else text


def _state(flags: dict[str, Any]) -> dict[str, Any]:
    return {
        field: given if isinstance(given, str) else _by_name(field, given)
        for field, given in flags.items()
    }


def _by_name(field: str, entries: list[str]) -> dict[str, str]:
    """From NAME=NUMBER. A name may hold an equals sign, as Yahoo's GC=F does."""
    from outpace.errors import InvalidRequestError

    figures: dict[str, str] = {}
    for entry in entries:
        if entry == "{}":
            continue
        name, _, figure = entry.rpartition("=")
        if not name or name in figures:
            cause = f"{name} is given twice" if name else f"Write NAME=NUMBER, not {entry!r}"
            raise InvalidRequestError(f"{cause}.", f"/{field}")
        figures[name] = figure
    return figures
