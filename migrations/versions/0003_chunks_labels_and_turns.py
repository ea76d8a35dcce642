"""Large values in chunks, requests apart from jobs, names, tags, verdicts, and turns in the queue.

Values are moved byte for byte and never parsed, so nothing in one can stop the migration.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_CHUNK_BYTES = 2**20


def upgrade() -> None:
    op.create_table(
        "turns",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("queue", "owner", "sweep")),
        sa.Column("turn", sa.BigInteger, nullable=False),
    )
    _change_jobs()
    op.create_table(
        "dataset_uses",
        sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id"), primary_key=True),
        sa.Column("dataset_id", sa.Text, sa.ForeignKey("datasets.id"), primary_key=True),
    )
    op.create_index("ix_dataset_uses_dataset_id", "dataset_uses", ["dataset_id"])
    op.create_table(
        "discards",
        sa.Column("blob", sa.Text, primary_key=True),
        sa.Column("due", sa.Double, nullable=False),
    )
    chunks = op.create_table(
        "chunks",
        sa.Column("blob", sa.Text, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    if _on_postgres():  # Numbers hardly compress, and trying is slow.
        op.execute("ALTER TABLE chunks ALTER content SET STORAGE EXTERNAL")
    _move_to_chunks(chunks, "datasets", "id", {"content": "binary"})
    _move_to_chunks(chunks, "policies", "id", {"weights": "binary"})
    _move_to_chunks(chunks, "results", "job_id", {"content": "text"})
    _move_to_chunks(chunks, "allocations", "id", {"request": "text", "answer": "text"})
    op.add_column("results", sa.Column("outline_size", sa.BigInteger))


def _on_postgres() -> bool:
    return op.get_bind().dialect.name == "postgresql"


def _add_required(table: str, name: str, kind: Any, default: str) -> None:
    op.add_column(table, sa.Column(name, kind, nullable=False, server_default=default))


def _change_jobs() -> None:
    op.create_table(
        "requests",
        sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id"), primary_key=True),
        sa.Column("filled", sa.Text, nullable=False),
        sa.Column("sent", sa.Text),
    )
    op.execute("INSERT INTO requests (job_id, filled) SELECT id, CAST(request AS TEXT) FROM jobs")
    op.drop_column("jobs", "request")
    _add_required("jobs", "request_size", sa.Integer, "0")
    op.add_column("jobs", sa.Column("name", sa.Text))
    _add_required("jobs", "tags", sa.Text, "")
    op.add_column("jobs", sa.Column("verdict", sa.JSON))
    op.execute(
        "UPDATE jobs SET request_size = "
        "(SELECT length(filled) FROM requests WHERE job_id = jobs.id)"
    )
    op.execute(
        "UPDATE jobs SET dataset_id = "
        "(SELECT CASE count(DISTINCT run.dataset_id) WHEN 1 THEN min(run.dataset_id) END "
        "FROM jobs AS run WHERE run.parent_id = jobs.id) WHERE kind = 'sweep'"
    )
    op.drop_index("ix_jobs_status_queue_number", "jobs")
    for columns in ["status", "queue", "owner", "parent_id", "number"], ["owner", "name", "number"]:
        op.create_index("_".join(["ix_jobs", *columns]), "jobs", columns)


def _move_to_chunks(chunks: sa.Table, table: str, key: str, columns: dict[str, str]) -> None:
    """Makes one blob of each row's `columns`, named by its key. Two JSON objects become one."""
    _add_required(table, "blob_name", sa.Text, "")
    _add_required(table, "blob_size", sa.BigInteger, "0")
    connection = op.get_bind()
    # Emptied as it goes, because PostgreSQL keeps the space of a column that is only dropped.
    emptied = ", ".join(f"{column} = '0'" for column in columns)
    finish = f"UPDATE {table} SET blob_name = :id, blob_size = :size, {emptied} WHERE {key} = :id"
    for id in connection.scalars(sa.text(f"SELECT {key} FROM {table}")).all():
        parts = [_fetch(table, key, id, column, form) for column, form in columns.items()]
        if len(parts) == 2:
            parts = [parts[0][:-1], memoryview(b","), parts[1][1:]]
        pieces = (
            part[at : at + _CHUNK_BYTES]
            for part in parts
            for at in range(0, len(part), _CHUNK_BYTES)
        )
        for number, piece in enumerate(pieces):
            connection.execute(chunks.insert(), {"blob": id, "number": number, "content": piece})
        connection.execute(sa.text(finish), {"id": id, "size": sum(map(len, parts))})
    for column in columns:
        op.drop_column(table, column)


def _fetch(table: str, key: str, id: str, column: str, form: str) -> memoryview:
    """In binary, since PostgreSQL cannot send a value whose hex form is past 1 GB."""
    driver: Any = op.get_bind().connection.driver_connection
    if _on_postgres():
        value = column if form == "binary" else f"convert_to({column}::text, 'UTF8')"
        found = driver.execute(f"SELECT {value} FROM {table} WHERE {key} = %s", [id], binary=True)
    else:
        found = driver.execute(f"SELECT CAST({column} AS BLOB) FROM {table} WHERE {key} = ?", [id])
    return memoryview(found.fetchone()[0])
