"""Connecting to SQLite or PostgreSQL, and bringing the schema up to date."""

import logging
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from filelock import FileLock
from pydantic_core import from_json, to_json
from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Double,
    Engine,
    create_engine,
    event,
    inspect,
    literal_column,
    select,
    text,
)
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import InterfaceError, InternalError, OperationalError, SQLAlchemyError
from sqlalchemy.orm import Session, sessionmaker

from app.store.tables import BaseRow
from outpace import __version__
from outpace.errors import DiskFullError, OutpaceError, name_some

log = logging.getLogger(__name__)

_MIGRATION_LOCK = 0x6F7574706163
# Larger pages store a data set a third sooner. An existing file keeps the size that it has.
_SQLITE_PRAGMAS = (
    "page_size=16384",
    "journal_mode=WAL",
    f"journal_size_limit={2**24}",
    "synchronous=FULL",
    "foreign_keys=ON",
)
_CLOCKS = {
    "sqlite": "((julianday('now') - 2440587.5) * 86400)",
    "postgresql": "extract(epoch from clock_timestamp())",
}

# So that a host which vanishes fails a call within seconds, and does not hang it.
_POSTGRES_TIMEOUTS = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 2,
    "tcp_user_timeout": 20_000,
}

# SQLite's result codes, and PostgreSQL's SQLSTATEs. A quota shows in SQLite as a failed write.
_DISK_FULL = sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE, "53100"
_DAMAGED = (
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_CORRUPT_INDEX,
    sqlite3.SQLITE_NOTADB,
    "XX001",
    "XX002",
)

CONNECTIONS = 16
UNAVAILABLE = OperationalError, InterfaceError, InternalError
"""The errors after which the same transaction may yet succeed."""

Database = sessionmaker[Session]
"""`with database.begin() as session` is one transaction."""


class UnusableDatabaseError(OutpaceError):
    """The database is damaged, or a later version has migrated it. Trying again cannot help."""

    slug, title = "unusable-database", "The database cannot be used"


def connect(url: URL, idle_seconds: float = 600) -> Engine:
    """An engine that raises `DiskFullError` and `UnusableDatabaseError` for those causes.

    PostgreSQL ends a transaction left idle for `idle_seconds`, as by a frozen process. Nothing
    outlasts a transaction there, neither a setting nor a prepared statement, because a pooler such
    as PgBouncer may give each transaction another session.
    """
    options: dict[str, Any] = {"pool_size": CONNECTIONS, "max_overflow": 0, "hide_parameters": True}
    options |= {"json_serializer": _to_json, "json_deserializer": from_json}
    if url.get_backend_name() == "sqlite":
        Path(str(url.database)).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        engine = create_engine(url, connect_args={"timeout": 60}, **options)
        event.listen(engine, "connect", _set_pragmas)
    else:
        timeouts = {
            name: each for name, each in _POSTGRES_TIMEOUTS.items() if name not in url.query
        }
        options["connect_args"] = timeouts | {"prepare_threshold": None}
        engine = create_engine(url, pool_pre_ping=True, pool_use_lifo=True, **options)
        patience = f"SET LOCAL idle_in_transaction_session_timeout = {round(idle_seconds * 1000)}"
        event.listen(engine, "begin", lambda connection: connection.exec_driver_sql(patience))
    event.listen(engine, "handle_error", _name_the_cause)
    return engine


def _set_pragmas(connection: sqlite3.Connection, _: Any) -> None:
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
    connection.commit()


def _name_the_cause(context: ExceptionContext) -> None:
    error = context.original_exception
    code = getattr(error, "sqlite_errorcode", None) or getattr(error, "sqlstate", None)
    if code in _DISK_FULL:
        raise DiskFullError(
            "The disk that holds the database is full, or cannot be written. Free some space on "
            "it, or delete jobs and data sets, and then try again."
        )
    if code in _DAMAGED:
        raise _damaged(cause_of(error))


def _damaged(evidence: str) -> UnusableDatabaseError:
    return UnusableDatabaseError(f"The database is damaged ({evidence}). Restore it from a backup.")


def cause_of(error: BaseException) -> str:
    """An error as one line, without the statement that met it."""
    cause = getattr(error, "orig", None) or error
    return str(cause).strip().partition("\n")[0] or type(cause).__name__


def _to_json(document: object) -> str:
    return to_json(document).decode()


def open_database(engine: Engine) -> Database:
    """Brings the schema up to date, and returns the source of transactions."""
    migrate(engine)
    return sessionmaker(engine, expire_on_commit=False)


@contextmanager
def exiting_on_database_errors() -> Iterator[None]:
    """Ends a command with one line if the database is out of reach, full, damaged or too new."""
    try:
        yield
    except (DiskFullError, UnusableDatabaseError) as error:
        raise SystemExit(error.detail) from None
    except (SQLAlchemyError, OSError) as error:
        raise SystemExit(f"Cannot use the database: {cause_of(error)}") from None


def open_for_command(url: URL, idle_seconds: float = 600) -> Database:
    """Opens the database, or ends the command with one line that says why it cannot."""
    with exiting_on_database_errors():
        return open_database(connect(url, idle_seconds))


def wait_for_database(url: URL, idle_seconds: float) -> Database:
    """As `open_for_command`, but waits for a database that is out of reach."""
    with exiting_on_database_errors():
        engine = connect(url, idle_seconds)
        while True:
            try:
                return open_database(engine)
            except UNAVAILABLE as error:
                log.warning("Waiting for the database: %s", cause_of(error))
                time.sleep(2)


def migrate(engine: Engine) -> None:
    """All or nothing, and safe when several processes start at once."""
    if engine.dialect.name == "sqlite":
        # A file lock, because the first switch to WAL does not wait for SQLite's own.
        with FileLock(f"{engine.url.database}.lock"):
            _upgrade(engine, "BEGIN IMMEDIATE")
    else:
        patience = "SET LOCAL idle_in_transaction_session_timeout = '10min'"
        _upgrade(engine, f"{patience}; SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")


def _upgrade(engine: Engine, opening: str) -> None:
    with engine.begin() as connection:
        connection.execute(text(opening))
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "migrations:.")
        _require_known_schema(connection, config)
        command.upgrade(config, "head")
        _require_tables(connection)


def _require_tables(connection: Connection) -> None:
    """Damage past a table's first row is named when it is met; looking for it would take long."""
    if missing := set(BaseRow.metadata.tables) - set(inspect(connection).get_table_names()):
        raise _damaged(f"it lacks the tables {name_some(sorted(missing))}")
    for table in BaseRow.metadata.tables.values():
        connection.execute(select(1).select_from(table).limit(1))


def _require_known_schema(connection: Connection, config: Config) -> None:
    known = {each.revision for each in ScriptDirectory.from_config(config).walk_revisions()}
    if unknown := set(MigrationContext.configure(connection).get_current_heads()) - known:
        raise UnusableDatabaseError(
            f"The database has schema {name_some(unknown)}, from a newer Outpace than this one "
            f"({__version__}). Upgrade Outpace, or restore a backup that this version made."
        )


def clock(session: Session) -> ColumnElement[float]:
    """Seconds since 1970 by the database, so that workers' clocks need not agree."""
    return literal_column(_CLOCKS[session.get_bind().dialect.name], Double)
