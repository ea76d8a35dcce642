"""Giving the space of deleted values back. PostgreSQL's own autovacuum does the last step there."""

import logging

from sqlalchemy import text
from sqlalchemy.orm import Session

from app.store import blobs
from app.store.database import Database

log = logging.getLogger(__name__)


def free_space(database: Database) -> None:
    """Deletes every discarded blob, and lets SQLite's file shrink."""
    freed = False
    with database() as session:
        while blobs.delete_discarded(session):
            session.commit()
            freed = True
        if freed and _is_sqlite(session):
            session.execute(text("PRAGMA wal_checkpoint"))


def enable_shrinking(database: Database) -> None:
    """Makes an SQLite file shrink as rows are deleted. That takes one rewrite of the file."""
    with database() as session:
        if not _is_sqlite(session) or session.scalar(text("PRAGMA auto_vacuum")):
            return
        try:
            for statement in "PRAGMA auto_vacuum=FULL", "VACUUM", "PRAGMA wal_checkpoint":
                session.execute(text(statement))
        except Exception as error:  # Such as too little room for the copy. The next start retries.
            log.warning("The database's file cannot be made to shrink yet: %s", error)


def _is_sqlite(session: Session) -> bool:
    return session.get_bind().dialect.name == "sqlite"
