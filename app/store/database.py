"""Connecting to SQLite or PostgreSQL, and bringing the schema up to date."""

from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from filelock import FileLock
from pydantic_core import from_json, to_json
from sqlalchemy import (
    URL,
    ColumnElement,
    Double,
    Engine,
    create_engine,
    event,
    literal_column,
    text,
)
from sqlalchemy.exc import InterfaceError, InternalError, OperationalError
from sqlalchemy.orm import Session, sessionmaker

_MIGRATION_LOCK = 0x6F7574706163
# Larger pages store a data set a third sooner. An existing file keeps the size that it has.
_SQLITE_PRAGMAS = "page_size=16384", "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"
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

CONNECTIONS = 16
UNAVAILABLE = OperationalError, InterfaceError, InternalError
"""The errors after which the same transaction may yet succeed."""

Database = sessionmaker[Session]
"""`with database.begin() as session` is one transaction."""


def connect(url: URL, idle_seconds: float = 600) -> Engine:
    """PostgreSQL ends a transaction left idle for `idle_seconds`, as by a frozen process."""
    options: dict[str, Any] = {"pool_size": CONNECTIONS, "max_overflow": 0, "hide_parameters": True}
    if url.get_backend_name() == "sqlite":
        Path(str(url.database)).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        options["connect_args"] = {"timeout": 60}
        opening = [f"PRAGMA {pragma}" for pragma in _SQLITE_PRAGMAS]
    else:
        timeouts = {
            name: each for name, each in _POSTGRES_TIMEOUTS.items() if name not in url.query
        }
        options |= {"pool_pre_ping": True, "pool_use_lifo": True, "connect_args": timeouts}
        opening = [f"SET idle_in_transaction_session_timeout = {round(idle_seconds * 1000)}"]
    engine = create_engine(url, json_serializer=_to_json, json_deserializer=from_json, **options)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        for statement in opening:
            connection.execute(statement)
        connection.commit()

    return engine


def _to_json(document: object) -> str:
    return to_json(document).decode()


def open_database(engine: Engine) -> Database:
    migrate(engine)
    return sessionmaker(engine, expire_on_commit=False)


def open_for_command(url: URL) -> Database:
    """Ends the command with one line if the database cannot be reached."""
    try:
        return open_database(connect(url))
    except (*UNAVAILABLE, OSError) as error:
        raise SystemExit(f"Cannot open the database: {getattr(error, 'orig', error)}") from None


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
        command.upgrade(config, "head")


def clock(session: Session) -> ColumnElement[float]:
    """Seconds since 1970 by the database, so that workers' clocks need not agree."""
    return literal_column(_CLOCKS[session.get_bind().dialect.name], Double)
