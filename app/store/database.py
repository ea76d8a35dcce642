"""Connecting to SQLite or PostgreSQL, and bringing the schema up to date."""

from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from filelock import FileLock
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
from sqlalchemy.orm import Session, sessionmaker

_MIGRATION_LOCK = 0x6F7574706163
_SQLITE_PRAGMAS = "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"
_CLOCKS = {
    "sqlite": "((julianday('now') - 2440587.5) * 86400)",
    "postgresql": "extract(epoch from clock_timestamp())",
}

Database = sessionmaker[Session]
"""`with database.begin() as session` is one transaction."""


def connect(url: URL) -> Engine:
    if url.get_backend_name() != "sqlite":
        return create_engine(url, pool_pre_ping=True, hide_parameters=True)
    Path(str(url.database)).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    engine = create_engine(url, connect_args={"timeout": 60}, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        for pragma in _SQLITE_PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    return engine


def open_database(engine: Engine) -> Database:
    migrate(engine)
    return sessionmaker(engine, expire_on_commit=False)


def migrate(engine: Engine) -> None:
    """All or nothing, and safe when several processes start at once."""
    if engine.dialect.name == "sqlite":
        # A file lock, because the first switch to WAL does not wait for SQLite's own.
        with FileLock(f"{engine.url.database}.lock"):
            _upgrade(engine, "BEGIN IMMEDIATE")
    else:
        _upgrade(engine, f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")


def _upgrade(engine: Engine, opening: str) -> None:
    with engine.begin() as connection:
        connection.execute(text(opening))
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "migrations:.")
        command.upgrade(config, "head")


def clock(session: Session) -> ColumnElement[float]:
    """Seconds since 1970 by the database, so that workers' clocks need not agree."""
    return literal_column(_CLOCKS[session.get_bind().dialect.name], Double)
