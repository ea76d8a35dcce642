"""Brings what earlier versions stored up to date, while the API already serves it."""

import logging
from collections.abc import Callable
from io import BytesIO

from app.api.processes import Call, Exchange, RequestProcesses
from app.store import datasets, results
from app.store.database import Database
from outpace.errors import OutpaceError

log = logging.getLogger(__name__)


def catch_up(database: Database, processes: RequestProcesses) -> None:
    """Each row is done in a request process, so none can stop the API, whatever it holds."""
    for find, update in (
        (datasets.outdated, datasets.bring_up_to_date),
        (results.in_plain_json, results.reencode),
    ):
        with database() as session:
            ids = find(session)
        for id in ids:
            try:
                processes.run(Call(_update, (update, id)), BytesIO())
            except OutpaceError as error:
                log.warning("%s stays as it was stored, until the next start: %s", id, error.detail)


def _update(exchange: Exchange, update: Callable[[Database, str], None], id: str) -> None:
    update(exchange.database, id)
