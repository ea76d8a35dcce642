"""Configuration, from `OUTPACE_*` environment variables."""

from pathlib import Path
from typing import Literal
from urllib.parse import parse_qs, urlsplit

from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

_PREFIX = "OUTPACE_"


class Settings(BaseSettings):
    """Every setting of the API and the workers. docs/deployment.md describes each."""

    model_config = SettingsConfigDict(
        env_prefix=_PREFIX, env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    home: Path = Path("~/.outpace")
    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    first_key: SecretStr | None = Field(None, min_length=32)
    log_format: Literal["json", "text"] | None = None

    queues: Literal["cpu", "gpu", "cpu,gpu"] | None = None
    worker_slots: int = Field(1, ge=1)
    threads: int | None = Field(None, ge=1)
    lease_seconds: float = Field(15, ge=1)
    job_seconds: float = Field(24 * 3600, gt=0)
    job_memory_bytes: int | None = Field(None, ge=1)

    max_body_bytes: int = Field(2**30, ge=1)
    max_core_hours: float = Field(24, gt=0)
    max_queued_jobs: int = Field(10_000, ge=1)
    requests_per_second: float = Field(200, gt=0)

    @field_validator("database_url")
    @classmethod
    def _is_a_url(cls, url: SecretStr | None) -> SecretStr | None:
        try:
            make_url(url.get_secret_value() if url else "sqlite://")
        except (ArgumentError, ValueError):  # Their messages may quote the password.
            raise ValueError("Write it as postgresql://user:password@host/database") from None
        return url

    @field_validator("broker_url")
    @classmethod
    def _says_whether_to_verify(cls, url: SecretStr | None) -> SecretStr | None:
        """Celery would take a misspelt `ssl_cert_reqs` to mean that any certificate will do."""
        query = parse_qs(urlsplit(url.get_secret_value() if url else "").query)
        known = {"required", "optional", "none", "CERT_REQUIRED", "CERT_OPTIONAL", "CERT_NONE"}
        if not known.issuperset(query.get("ssl_cert_reqs", [])):
            raise ValueError("ssl_cert_reqs must be required or none")
        return url

    @property
    def database(self) -> URL:
        """The URL of PostgreSQL if one is set, else that of the SQLite file in `home`."""
        if self.database_url is None:
            return URL.create(
                "sqlite", database=str(self.home.expanduser().resolve() / "outpace.db")
            )
        url = make_url(self.database_url.get_secret_value())
        is_postgres = url.drivername in ("postgres", "postgresql")
        return url.set(drivername="postgresql+psycopg") if is_postgres else url

    def as_environment(self) -> dict[str, str]:
        """These settings for a child process."""
        return {
            _PREFIX + name.upper(): value.get_secret_value()
            if isinstance(value, SecretStr)
            else str(value)
            for name, value in self
            if value is not None
        }


def read_settings() -> Settings:
    """For a command, which ends with one line if a setting is wrong."""
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        raise SystemExit(f"{_PREFIX}{str(first['loc'][0]).upper()}: {first['msg']}") from None
