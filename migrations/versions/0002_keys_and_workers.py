"""API keys, live workers, idempotency keys, the training loss, and the policies that jobs use."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("loss", sa.Double))
    op.add_column("jobs", sa.Column("idempotency_key", sa.Text))
    op.add_column("jobs", sa.Column("request_digest", sa.Text))
    op.create_index(
        "ix_jobs_owner_idempotency_key", "jobs", ["owner", "idempotency_key"], unique=True
    )
    op.create_table(
        "keys",
        sa.Column("owner", sa.Text, primary_key=True),
        sa.Column("digest", sa.Text, unique=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_table(
        "workers",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("queue", sa.Text, primary_key=True),
        sa.Column("lease_ends", sa.Double, nullable=False),
    )
    uses = op.create_table(
        "policy_uses",
        sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id"), primary_key=True),
        sa.Column("policy_id", sa.Text, sa.ForeignKey("policies.id"), primary_key=True),
    )
    op.create_index("ix_policy_uses_policy_id", "policy_uses", ["policy_id"])
    op.bulk_insert(uses, [{"job_id": job, "policy_id": policy} for job, policy in _uses()])


def _uses() -> set[tuple[str, str]]:
    jobs = sa.table("jobs", sa.column("id"), sa.column("kind"), sa.column("request", sa.JSON))
    backtests = sa.select(jobs.c.id, jobs.c.request).where(jobs.c.kind == "backtest")
    return {
        (job, strategy["policy"])
        for job, request in op.get_bind().execute(backtests)
        for strategy in request["strategies"].values()
        if strategy["type"] == "policy"
    }
