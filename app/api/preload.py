"""Imported by the process that request processes are forked from, so that each starts warm."""

import gc

import app.api.application  # noqa: F401
import outpace.report.backtest  # noqa: F401
from outpace.jobs.warm_up import warm_up_api

warm_up_api()
# A large request makes many objects, and each full collection would also walk every module's.
gc.freeze()
gc.set_threshold(50_000)
