"""Configuration, from `OUTPACE_*` environment variables."""

import logging
from pathlib import Path

from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict
from sqlalchemy import URL, make_url

_PREFIX = "OUTPACE_"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_ignore_empty=True, frozen=True)

    home: Path = Path("~/.outpace")
    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    worker_slots: int = Field(1, ge=1)
    threads: int | None = Field(None, ge=1)
    lease_seconds: float = Field(15, ge=1)
    max_body_bytes: int = Field(2**29, ge=1)

    @property
    def database(self) -> URL:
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


def configure_logging() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    for package in ("app", "worker"):
        logging.getLogger(package).setLevel(logging.INFO)
