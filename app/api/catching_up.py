"""Brings what earlier versions stored up to date, while the API already serves it."""

import logging
from collections.abc import Callable
from io import BytesIO

from app.api.processes import Call, Exchange, RequestProcesses
from app.store import datasets, results
from app.store.database import Database, cause_of
from outpace.errors import OutpaceError

log = logging.getLogger(__name__)


def catch_up(database: Database, processes: RequestProcesses) -> None:
    """Each row is done in a request process, so none can stop the API, whatever it holds."""
    try:
        with database() as session:
            due = [(datasets.bring_up_to_date, id) for id in datasets.outdated(session)]
            due += [(results.reencode, id) for id in results.in_plain_json(session)]
    except Exception as error:
        log.warning("Older rows stay as they are until the next start: %s", cause_of(error))
        return
    for update, id in due:
        try:
            processes.run(Call(_update, (update, id)), BytesIO())
        except OutpaceError as error:
            if processes.closed:
                return
            log.warning("%s stays as it is until the next start: %s", id, error.detail)


def _update(exchange: Exchange, update: Callable[[Database, str], None], id: str) -> None:
    update(exchange.database, id)
