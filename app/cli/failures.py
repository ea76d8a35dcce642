"""An error as a few lines in the command's own terms, and an exit code."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from enum import IntEnum

import typer

from app.cli import terminal
from outpace.errors import FieldProblem, InvalidRequestError, OutpaceError, Problem, name_some


class Exit(IntEnum):
    """docs/cli.md lists these."""

    OTHER = 1
    BAD_INPUT = 2
    NOT_FOUND = 3
    CONFLICT = 4
    JOB_FAILED = 5
    JOB_CANCELLED = 6
    UNFINISHED = 7
    UNAVAILABLE = 8
    NOT_ALLOWED = 9


_BY_TYPE = {
    "urn:outpace:job-failed": Exit.JOB_FAILED,
    "urn:outpace:diverged": Exit.JOB_FAILED,
    "urn:outpace:job-cancelled": Exit.JOB_CANCELLED,
    "urn:outpace:unfinished": Exit.UNFINISHED,
    "about:blank": Exit.UNAVAILABLE,
}
_BY_STATUS = {
    status: code
    for code, statuses in {
        Exit.BAD_INPUT: (400, 413, 422),
        Exit.NOT_FOUND: (404,),
        Exit.CONFLICT: (409,),
        Exit.UNAVAILABLE: (429, 503),
        Exit.NOT_ALLOWED: (401, 403),
    }.items()
    for status in statuses
}
_ROUTES = re.compile(r"\bGET /(jobs|datasets|policies)\b(?!/)")


@contextmanager
def reporting_failures(as_json: bool) -> Iterator[None]:
    """Turns a failure into a message and an exit code, in place of a traceback."""
    try:
        with _file_errors():
            yield
    except OutpaceError as error:
        problem = error.problem
        if as_json:
            typer.echo(problem.model_dump_json(ensure_ascii=True), err=True)
        else:
            terminal.errors(_lines(problem))
        code = _BY_TYPE.get(problem.type) or _BY_STATUS.get(problem.status, Exit.OTHER)
        raise typer.Exit(code) from None


@contextmanager
def _file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.filename is None:
            raise
        raise InvalidRequestError(f"{error.filename}: {error.strerror}.") from None


@contextmanager
def naming_flags(fields: Collection[str], within: str = "") -> Iterator[None]:
    """Makes errors speak of `--date-order day_first`, where the service says date_order=day_first.

    `within` is the pointer to where `fields` lie in the request.
    """
    try:
        yield
    except OutpaceError as error:
        pointed = {each.pointer: _field(each.pointer, within, fields) for each in error.errors}
        error.detail = _with_flags(error.detail, fields)
        error.errors = [
            FieldProblem(
                pointer=_flag(field) if (field := pointed[each.pointer]) else each.pointer,
                detail=_with_flags(each.detail, fields),
            )
            for each in error.errors
        ]
        raise


def _field(pointer: str, within: str, fields: Collection[str]) -> str | None:
    name = pointer.removeprefix(within).lstrip("/").partition("/")[0]
    return name if name in fields else None


def _flag(field: str) -> str:
    return "--" + field.replace("_", "-")


def _with_flags(text: str, fields: Collection[str]) -> str:
    """A name that is also a plain word, such as `table`, counts only before an equals sign."""

    def reword(found: re.Match[str]) -> str:
        name, equals = found[1], found[2] or ""
        if name not in fields or not (equals or "_" in name):
            return found[0]
        return _flag(name) + (" " if equals == "=" else "")

    return re.sub(r"(?<![\w.'/-])([a-z_]+)\b(=true\b|=)?", reword, text)


def _lines(problem: Problem) -> list[str]:
    """A line for each field at fault, where `detail` says no more than they do."""
    lines = [_located(each) for each in problem.errors]
    itemised = problem.errors and problem.detail.startswith(("/", "The body: "))
    if not itemised and [each.detail for each in problem.errors] != [problem.detail]:
        lines = [problem.detail]
    shown = name_some(lines, "\0").split("\0")
    return [_ROUTES.sub(r"`outpace list \1`", line) for line in shown]


def _located(error: FieldProblem) -> str:
    parts = [part.replace("~1", "/").replace("~0", "~") for part in error.pointer.split("/")]
    place = ".".join(filter(None, parts))
    named = not place or (place.startswith("--") and place in error.detail)
    return error.detail if named else f"{place}: {error.detail}"


def require_files_for(options: Collection[str]) -> None:
    """Called where no file was named, so that no flag is silently ignored."""
    if options:
        flags = name_some(map(_flag, options))
        raise InvalidRequestError(f"Name the data files to read with {flags}.")
