"""Starts the API, unless that would leave it open to the network."""

import gc
import logging
import signal
from contextlib import suppress

import uvicorn

from app.api.access import is_loopback
from app.api.application import create_api
from app.settings import Settings
from app.store import keys
from app.store.database import exiting_on_database_errors, open_for_command
from app.store.datasets import install_samples
from app.store.space import enable_shrinking

log = logging.getLogger(__name__)


def serve(settings: Settings, host: str, port: int) -> None:
    """Runs the API until it is told to stop."""
    database = open_for_command(settings.database)
    with exiting_on_database_errors():
        if settings.first_key:
            keys.install_first(database, settings.first_key.get_secret_value())
        with database() as session:
            has_keys = bool(keys.every_key(session))
        install_samples(database)
    if not has_keys and not is_loopback(host):
        raise SystemExit(
            f"Anyone who can reach {host} could read and change everything, because there is no "
            "API key. Make one with `outpace keys create local`, or set OUTPACE_FIRST_KEY."
        )
    enable_shrinking(database)
    api = create_api(settings, database, has_keys, lambda: server.should_exit)
    server = uvicorn.Server(
        uvicorn.Config(
            api,
            host,
            port,
            access_log=False,
            log_config=None,
            timeout_keep_alive=75,  # Past the 60 s for which proxies reuse a connection.
            timeout_graceful_shutdown=20,
        )
    )
    gc.freeze()  # Or each full collection would stop the polls to walk every module's objects.
    log.info("Serving on http://%s:%d", f"[{host}]" if ":" in host else host, port)
    # The server raises the signal again once it has stopped. This way Python still cleans up.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        server.run()
