"""Alembic's entry point. The service hands it a connection; the `alembic` command does not."""

from alembic import context
from sqlalchemy import Connection

from app.settings import Settings
from app.store.database import connect
from app.store.tables import BaseRow


def run(connection: Connection) -> None:
    context.configure(connection, target_metadata=BaseRow.metadata, render_as_batch=True)
    with context.begin_transaction():
        context.run_migrations()


if given := context.config.attributes.get("connection"):
    run(given)
else:
    with connect(Settings().database).begin() as opened:
        run(opened)
