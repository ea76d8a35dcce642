"""Turns in the queue."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "turns",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("queue", "owner", "sweep")),
        sa.Column("turn", sa.BigInteger, nullable=False),
    )
    op.drop_index("ix_jobs_status_queue_number", "jobs")
    columns = ["status", "queue", "owner", "parent_id", "number"]
    op.create_index("_".join(["ix_jobs", *columns]), "jobs", columns)
