"""The commands for API keys. They work on the database, so run them where the service runs."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

commands = typer.Typer(help="Make, list and revoke API keys.", no_args_is_help=True)

Owner = Annotated[
    str, typer.Argument(help="Whose key it is. `local` owns what was stored without keys.")
]


@contextmanager
def _transaction() -> Iterator["Session"]:
    """Ends only once every running API would know of a change."""
    from app.settings import read_settings
    from app.store.database import exiting_on_database_errors, open_for_command
    from app.store.keys import REREAD_SECONDS
    from outpace.errors import OutpaceError

    database = open_for_command(read_settings().database)
    try:
        with exiting_on_database_errors(), database.begin() as session:
            yield session
    except OutpaceError as error:
        raise SystemExit(error.detail) from None
    time.sleep(REREAD_SECONDS)


@commands.command()
def create(
    name: Owner,
    replace: Annotated[bool, typer.Option("--replace", help="Revoke their present key.")] = False,
) -> None:
    """Print a new key, which is not shown again. From then on, every request needs one."""
    from app.store import keys

    with _transaction() as session:
        key = keys.create(session, name, replace)
    typer.echo(key)


@commands.command()
def revoke(name: Owner) -> None:
    """End a key. What it stored stays, and a new key of the same name sees it."""
    from app.store import keys

    with _transaction() as session:
        keys.revoke(session, name)


@commands.command("list")
def list_keys() -> None:
    """Show each key's name, its date and whether it is live."""
    from app.store import keys

    with _transaction() as session:
        for row in keys.every_key(session):
            typer.echo(
                f"{row.owner}\t{row.created_at:%Y-%m-%d}\t{'live' if row.digest else 'revoked'}"
            )
