"""The tables. A change here needs a revision in `migrations/versions`."""

import secrets
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    DateTime,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Text,
    TypeDecorator,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

LOCAL_OWNER = "local"
Document = dict[str, Any]


def now() -> datetime:
    return datetime.now(UTC)


def new_id() -> str:
    return secrets.token_hex(12)


class UtcTime(TypeDecorator[datetime]):
    """SQLite drops the zone, and PostgreSQL answers in the session's."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Any) -> datetime | None:
        if value is None:
            return None
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)


class Table(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
        }
    )
    type_annotation_map = {  # noqa: RUF012
        str: Text,
        float: Double,
        bytes: LargeBinary,
        datetime: UtcTime,
        Document: JSON(none_as_null=True),
    }


class Resource(Table):
    """`id` is what users see; `number` is the order of creation."""

    __abstract__ = True

    number: Mapped[int] = mapped_column(
        BigInteger().with_variant(Integer, "sqlite"), primary_key=True, sort_order=-1
    )
    id: Mapped[str] = mapped_column(unique=True, default=new_id, sort_order=-1)
    owner: Mapped[str | None] = mapped_column(sort_order=-1)
    created_at: Mapped[datetime] = mapped_column(default=now, sort_order=-1)


class DatasetRow(Resource):
    """A sample has no owner, and everyone sees it."""

    __tablename__ = "datasets"

    name: Mapped[str | None]
    summary: Mapped[Document]
    content: Mapped[bytes] = mapped_column(deferred=True)


class JobRow(Resource):
    __tablename__ = "jobs"
    __table_args__ = (
        Index(None, "status", "queue", "owner", "parent_id", "number"),
        Index(None, "owner", "number"),
        Index(None, "owner", "idempotency_key", unique=True),
    )

    kind: Mapped[str]
    queue: Mapped[str]
    parent_id: Mapped[str | None] = mapped_column(ForeignKey("jobs.id"), index=True)
    dataset_id: Mapped[str | None] = mapped_column(ForeignKey("datasets.id"), index=True)
    status: Mapped[str]
    progress: Mapped[float] = mapped_column(default=0.0)
    stage: Mapped[str | None]
    attempt: Mapped[int] = mapped_column(default=0)
    crashes: Mapped[int] = mapped_column(default=0)
    lease_ends: Mapped[float | None]
    """Seconds since 1970 on the database's clock."""
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]
    request: Mapped[Document]
    error: Mapped[Document | None]
    loss: Mapped[float | None]
    idempotency_key: Mapped[str | None]
    request_digest: Mapped[str | None]
    """Of the request as it was sent with that key, before its defaults were filled in."""


class ResultRow(Table):
    """Apart from the job, so that polling never reads it."""

    __tablename__ = "results"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id"), primary_key=True)
    content: Mapped[str]
    """JSON, served as it is."""
    code_version: Mapped[str]


class PolicyRow(Resource):
    __tablename__ = "policies"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id"), index=True)
    terms: Mapped[Document]
    weights: Mapped[bytes] = mapped_column(deferred=True)


class PolicyUseRow(Table):
    """A backtest names a policy, which must therefore stay."""

    __tablename__ = "policy_uses"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id"), primary_key=True)
    policy_id: Mapped[str] = mapped_column(ForeignKey("policies.id"), primary_key=True, index=True)


class AllocationRow(Resource):
    __tablename__ = "allocations"
    __table_args__ = (Index(None, "policy_id", "number"),)

    policy_id: Mapped[str] = mapped_column(ForeignKey("policies.id"))
    code_version: Mapped[str]
    request: Mapped[Document]
    answer: Mapped[Document]


class KeyRow(Table):
    """An owner's API key. A revoked one keeps its row, so that the service stays closed."""

    __tablename__ = "keys"

    owner: Mapped[str] = mapped_column(primary_key=True)
    digest: Mapped[str | None] = mapped_column(unique=True)
    """SHA-256 of the key; null once it is revoked."""
    created_at: Mapped[datetime] = mapped_column(default=now)


class WorkerRow(Table):
    """A worker's promise to take jobs from a queue, which holds until its lease ends."""

    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    queue: Mapped[str] = mapped_column(primary_key=True)
    lease_ends: Mapped[float]


class TurnRow(Table):
    """When an owner's sweep, or its single jobs together, last had a job taken from a queue."""

    __tablename__ = "turns"

    queue: Mapped[str] = mapped_column(primary_key=True)
    owner: Mapped[str] = mapped_column(primary_key=True)
    sweep: Mapped[str] = mapped_column(primary_key=True)
    """The sweep's id, or an empty text for the single jobs."""
    turn: Mapped[int] = mapped_column(BigInteger)
