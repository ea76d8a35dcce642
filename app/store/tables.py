"""The tables. A change here needs a revision in `migrations/versions`."""

import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from pydantic_core import from_json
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
    select,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, column_property, declared_attr, mapped_column

LOCAL_OWNER = "local"
Document = dict[str, Any]


def now() -> datetime:
    """The time in UTC, by this machine's clock."""
    return datetime.now(UTC)


def new_id() -> str:
    """A random id, which cannot be guessed."""
    return secrets.token_hex(12)


class UtcTime(TypeDecorator[datetime]):
    """SQLite drops the zone, and PostgreSQL answers in the session's."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Any) -> datetime | None:
        if value is None:
            return None
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)


class JsonText(TypeDecorator[Document]):
    """JSON that is written as text, which no database parses, and is read as plain data."""

    impl = Text
    cache_ok = True

    def process_result_value(self, value: str | None, dialect: Any) -> Document | None:
        return None if value is None else dict(from_json(value))


class Lines(TypeDecorator[list[str]]):
    """Names, each between two line breaks, so that plain SQL can look for one."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: list[str] | None, dialect: Any) -> str:
        return "".join(f"\n{name}\n" for name in value or ())

    def process_result_value(self, value: str | None, dialect: Any) -> list[str]:
        return [name for name in (value or "").split("\n") if name]


@dataclass(frozen=True)
class Blob:
    """A large value in the table of chunks: its name there, and its size in bytes."""

    name: str
    size: int


class BaseRow(DeclarativeBase):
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


class Resource(BaseRow):
    """`id` is what users see; `number` is the order of creation."""

    __abstract__ = True

    number: Mapped[int] = mapped_column(
        BigInteger().with_variant(Integer, "sqlite"), primary_key=True, sort_order=-1
    )
    id: Mapped[str] = mapped_column(unique=True, default=new_id, sort_order=-1)
    owner: Mapped[str | None] = mapped_column(sort_order=-1)
    created_at: Mapped[datetime] = mapped_column(default=now, sort_order=-1)


class HoldsBlob(BaseRow):
    """A row with one large value, which `app.store.blobs` reads, writes and deletes."""

    __abstract__ = True

    blob_name: Mapped[str]
    blob_size: Mapped[int] = mapped_column(BigInteger)

    @property
    def blob(self) -> Blob:
        return Blob(self.blob_name, self.blob_size)

    @blob.setter
    def blob(self, blob: Blob) -> None:
        self.blob_name, self.blob_size = blob.name, blob.size


class ChunkRow(BaseRow):
    """One piece of a blob. They are numbered from 0."""

    __tablename__ = "chunks"

    blob: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    content: Mapped[bytes]


class DiscardRow(BaseRow):
    """A blob that no row holds. Its chunks are deleted once it is due."""

    __tablename__ = "discards"

    blob: Mapped[str] = mapped_column(primary_key=True)
    due: Mapped[float] = mapped_column(default=0.0)
    """Seconds since 1970 on the database's clock."""


class DatasetRow(Resource, HoldsBlob):
    """The blob is the panel's file. A sample has no owner, and everyone sees it."""

    __tablename__ = "datasets"

    name: Mapped[str | None]
    summary: Mapped[Document] = mapped_column(deferred=True)


class RequestRow(BaseRow):
    """A job's request as JSON. It is apart from the job, whose row each heartbeat rewrites."""

    __tablename__ = "requests"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id"), primary_key=True)
    filled: Mapped[Document] = mapped_column(JsonText)
    """With every default filled in. This is what runs."""
    sent: Mapped[str | None]
    """Only the fields that were sent. Null for a job from before 0.3.0."""


class JobRow(Resource):
    """A job's state and labels. Its request and its result have rows of their own."""

    __tablename__ = "jobs"
    __table_args__ = (
        Index(None, "status", "queue", "owner", "parent_id", "number"),
        Index(None, "owner", "number"),
        Index(None, "owner", "name", "number"),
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
    error: Mapped[Document | None]
    loss: Mapped[float | None]
    idempotency_key: Mapped[str | None]
    request_digest: Mapped[str | None]
    """Of the request as it was sent with that key, before its defaults were filled in."""
    request_size: Mapped[int] = mapped_column(default=0)
    """Characters in the filled-in request."""
    name: Mapped[str | None]
    tags: Mapped[list[str]] = mapped_column(Lines, default=list)
    verdict: Mapped[Document | None]

    @declared_attr
    def request(cls) -> Mapped[Document]:  # noqa: N805
        """The filled-in request as plain data, loaded on first use."""
        filled = select(RequestRow.filled).where(RequestRow.job_id == cls.id)
        return column_property(filled.scalar_subquery(), deferred=True)


class ResultRow(HoldsBlob):
    """The blob is the result's outline and then its numbers, as `app.store.outlines` has them."""

    __tablename__ = "results"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id"), primary_key=True)
    code_version: Mapped[str]
    outline_size: Mapped[int | None] = mapped_column(BigInteger)
    """In bytes. Null where the blob is still plain JSON, from before 0.3.0."""


class PolicyRow(Resource, HoldsBlob):
    """The blob is the policy's file."""

    __tablename__ = "policies"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id"), index=True)
    terms: Mapped[Document] = mapped_column(deferred=True)


class PolicyUseRow(BaseRow):
    """A backtest names a policy, which must therefore stay."""

    __tablename__ = "policy_uses"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id"), primary_key=True)
    policy_id: Mapped[str] = mapped_column(ForeignKey("policies.id"), primary_key=True, index=True)


class DatasetUseRow(BaseRow):
    """A backtest names a scenario set beside its own data set, which must therefore stay."""

    __tablename__ = "dataset_uses"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id"), primary_key=True)
    dataset_id: Mapped[str] = mapped_column(ForeignKey("datasets.id"), primary_key=True, index=True)


class AllocationRow(Resource, HoldsBlob):
    """The blob is one JSON object, with the fields of the request and those of the answer."""

    __tablename__ = "allocations"
    __table_args__ = (Index(None, "policy_id", "number"),)

    policy_id: Mapped[str] = mapped_column(ForeignKey("policies.id"))
    code_version: Mapped[str]


class KeyRow(BaseRow):
    """An owner's API key. A revoked one keeps its row, so that the service stays closed."""

    __tablename__ = "keys"

    owner: Mapped[str] = mapped_column(primary_key=True)
    digest: Mapped[str | None] = mapped_column(unique=True)
    """SHA-256 of the key; null once it is revoked."""
    created_at: Mapped[datetime] = mapped_column(default=now)


class WorkerRow(BaseRow):
    """A worker that serves a queue. It counts as alive until its lease ends."""

    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    queue: Mapped[str] = mapped_column(primary_key=True)
    lease_ends: Mapped[float]


class TurnRow(BaseRow):
    """When an owner's sweep, or its single jobs together, last had a job taken from a queue."""

    __tablename__ = "turns"

    queue: Mapped[str] = mapped_column(primary_key=True)
    owner: Mapped[str] = mapped_column(primary_key=True)
    sweep: Mapped[str] = mapped_column(primary_key=True)
    """The sweep's id, or an empty text for the single jobs."""
    turn: Mapped[int] = mapped_column(BigInteger)
