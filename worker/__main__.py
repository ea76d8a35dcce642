"""Entry point of the processes that `outpace serve` and `outpace worker` start."""

import sys

from app.settings import Settings, configure_logging

configure_logging()
match sys.argv[1:], Settings():
    case ["runner", descriptor], _:
        from worker import runner

        runner.serve(int(descriptor))
    case ["embedded"], settings:
        from worker import embedded

        embedded.serve(settings)
    case ["distributed"], Settings(broker_url=url) as settings if url:
        from worker import distributed

        distributed.serve(settings, url.get_secret_value())
    case _:
        sys.exit("Set OUTPACE_BROKER_URL. Without a broker, `outpace serve` runs its own worker.")
