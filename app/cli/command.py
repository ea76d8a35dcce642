"""What the commands share: flags that come from a spec, and how a failure ends."""

import inspect
from collections.abc import Callable
from functools import cached_property
from pkgutil import resolve_name
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Literal, Union, get_args, get_origin

import typer
from typer.core import TyperCommand

_FIELDS = "outpace.fields"


class Command(TyperCommand):
    """Has a flag for each field of `spec`, which loads only when the command is used."""

    spec: ClassVar[str | None] = None
    panel: ClassVar[str] = ""

    @cached_property
    def _flags(self) -> list[Any]:
        return _flags_of(resolve_name(self.spec), self.panel) if self.spec else []

    def get_params(self, ctx: Any) -> list[Any]:
        return super().get_params(ctx) + self._flags

    def invoke(self, ctx: Any) -> Any:
        from app.cli.failures import reporting_failures

        given = {flag.name: ctx.params.pop(flag.name) for flag in self._flags}
        ctx.meta[_FIELDS] = {
            name: each for name, each in given.items() if each not in (None, [], ())
        }
        with reporting_failures(as_json=ctx.params.get("as_json", False)):
            return super().invoke(ctx)


class ReadsFiles(Command):
    """A command with a flag for each reading option."""

    spec, panel = "outpace.specs.data:ReadOptions", "Reading the files"


class Derives(Command):
    """A command with a flag for each step of deriving a data set."""

    spec, panel = "outpace.specs.data:Derivation", "Steps"


class TakesState(Command):
    """A command with a flag for each field of a policy's state."""

    spec, panel = "outpace.specs.policies:State", "One state"


def given_fields(context: typer.Context) -> dict[str, Any]:
    """The spec's fields whose flags were used, as text that the spec has yet to check."""
    fields: dict[str, Any] = context.meta[_FIELDS]
    return fields


def _flags_of(spec: Any, panel: str) -> list[Any]:
    """Typer makes options from a function's signature, so one is written for the spec."""

    def fields() -> None: ...

    parameters = [
        inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=_option(field, panel)
        )
        for name, field in spec.model_fields.items()
    ]
    function: Callable[..., None] = fields
    function.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    function.__annotations__ = {each.name: each.annotation for each in parameters}
    holder = typer.Typer(add_completion=False)
    holder.command()(function)
    return typer.main.get_command(holder).params


def _option(field: Any, panel: str) -> Any:
    kind = _bare(field.annotation)
    shape = get_origin(kind)
    about = " ".join((field.description or "").replace("`", "").split())
    if shape in (list, dict):
        metavar = "NAME" if shape is list else "NAME=NUMBER"
        option = typer.Option(help=f"{about} Repeatable.", metavar=metavar, rich_help_panel=panel)
        return Annotated[list[str] | None, option]
    if shape is Literal:
        about = f"{about} One of: {', '.join(get_args(kind))}."
    metavar = "NUMBER" if kind in (int, float) else "TEXT"
    return Annotated[str | None, typer.Option(help=about, metavar=metavar, rich_help_panel=panel)]


def _bare(kind: Any) -> Any:
    """Without its `| None` and its constraints."""
    if get_origin(kind) in (Annotated, Union, UnionType):
        return _bare(next(each for each in get_args(kind) if each is not NoneType))
    return kind
