"""Logs go to standard error: one JSON object a line, or plain text on a terminal."""

import json
import logging
import sys
from datetime import UTC, datetime

from app.settings import Settings


class JsonLines(logging.Formatter):
    """Formats a record as one JSON object. Log with `extra={"job": id}` to add the job's id."""

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "process": record.process,
            "message": record.getMessage(),
        }
        entry |= {name: vars(record)[name] for name in ("job", "attempt") if name in vars(record)}
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry)


def configure_logging(settings: Settings) -> None:
    """Sends this process's logs and warnings to standard error, in the configured format."""
    handler = logging.StreamHandler()
    plain = settings.log_format == "text" if settings.log_format else sys.stderr.isatty()
    text = logging.Formatter("%(asctime)s %(levelname)s %(message)s")
    handler.setFormatter(text if plain else JsonLines())
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.captureWarnings(True)
    for package in ("app", "worker"):
        logging.getLogger(package).setLevel(logging.INFO)
