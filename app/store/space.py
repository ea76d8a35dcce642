"""Giving the space of deleted values back. PostgreSQL's own autovacuum does the last step there."""

import logging
import shutil

from sqlalchemy import text
from sqlalchemy.orm import Session

from app.store import blobs
from app.store.database import Database

log = logging.getLogger(__name__)


def free_space(database: Database) -> None:
    """Deletes every discarded blob, and lets SQLite's file shrink.

    The checkpoint also lets SQLite write its log over again from the start, so that small changes,
    such as a deletion or a job's failure, still go through when the disk is full.
    """
    with database() as session:
        while blobs.delete_discarded(session):
            session.commit()
        if _is_sqlite(session):
            session.execute(text("PRAGMA wal_checkpoint"))


def disk_is_full(session: Session) -> bool:
    """Whether SQLite's disk has no room left. Workers may then be unable to record even that."""
    path = session.get_bind().engine.url.database
    return _is_sqlite(session) and not shutil.disk_usage(str(path)).free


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
