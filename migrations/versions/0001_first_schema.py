"""Data sets, jobs, results, policies and allocations."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _required(name: str, *details: Any) -> sa.Column[Any]:
    return sa.Column(name, *details, nullable=False)


def _create_resource(table: str, *columns: sa.Column[Any]) -> None:
    op.create_table(
        table,
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("owner", sa.Text),
        _required("created_at", sa.DateTime(timezone=True)),
        *columns,
    )


def _index(table: str, *columns: str) -> None:
    op.create_index("_".join(["ix", table, *columns]), table, list(columns))


def upgrade() -> None:
    _create_resource(
        "datasets",
        sa.Column("name", sa.Text),
        _required("summary", sa.JSON),
        _required("content", sa.LargeBinary),
    )
    _create_resource(
        "jobs",
        _required("kind", sa.Text),
        _required("queue", sa.Text),
        sa.Column("parent_id", sa.Text, sa.ForeignKey("jobs.id")),
        sa.Column("dataset_id", sa.Text, sa.ForeignKey("datasets.id")),
        _required("status", sa.Text),
        _required("progress", sa.Double),
        sa.Column("stage", sa.Text),
        _required("attempt", sa.Integer),
        _required("crashes", sa.Integer),
        sa.Column("lease_ends", sa.Double),
        sa.Column("started_at", sa.DateTime(timezone=True)),
        sa.Column("finished_at", sa.DateTime(timezone=True)),
        _required("request", sa.JSON),
        sa.Column("error", sa.JSON),
    )
    op.create_table(
        "results",
        sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id"), primary_key=True),
        _required("content", sa.Text),
        _required("code_version", sa.Text),
    )
    _create_resource(
        "policies",
        _required("job_id", sa.Text, sa.ForeignKey("jobs.id")),
        _required("terms", sa.JSON),
        _required("weights", sa.LargeBinary),
    )
    _create_resource(
        "allocations",
        _required("policy_id", sa.Text, sa.ForeignKey("policies.id")),
        _required("code_version", sa.Text),
        _required("request", sa.JSON),
        _required("answer", sa.JSON),
    )
    _index("jobs", "status", "queue", "number")
    _index("jobs", "owner", "number")
    _index("jobs", "parent_id")
    _index("jobs", "dataset_id")
    _index("policies", "job_id")
    _index("allocations", "policy_id", "number")
