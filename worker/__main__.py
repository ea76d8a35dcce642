"""Entry point of the processes that `outpace serve` and `outpace worker` start."""

import sys

from app.logs import configure_logging
from app.settings import read_settings

settings = read_settings()
configure_logging(settings)
match sys.argv[1:]:
    case ["runner", descriptor]:
        from worker import runner

        runner.serve(int(descriptor))
    case ["embedded"]:
        from worker import embedded

        embedded.serve(settings)
    case ["check"]:
        from worker import presence

        sys.exit(None if presence.is_live_here(settings) else "No worker on this host is alive.")
    case ["distributed"] if settings.broker_url:
        from worker import distributed

        distributed.serve(settings, settings.broker_url.get_secret_value())
    case _:
        sys.exit("Set OUTPACE_BROKER_URL. Without a broker, `outpace serve` runs its own worker.")
