"""Outpace finds the strategy that best beats a benchmark, and says how well it holds up."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from outpace.client import Client
    from outpace.data.library import derive, read
    from outpace.data.panel import Panel
    from outpace.errors import OutpaceError
    from outpace.jobs.running import Outcome, run
    from outpace.policies.kinds import load_policy

__version__ = "0.3.0"
__all__ = ["Client", "Outcome", "OutpaceError", "Panel", "derive", "load_policy", "read", "run"]

_HOMES = {
    "Client": "client",
    "Outcome": "jobs.running",
    "OutpaceError": "errors",
    "load_policy": "policies.kinds",
    "run": "jobs.running",
    "Panel": "data.panel",
    "derive": "data.library",
    "read": "data.library",
}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that the specs and the command line load without the numerics."""
    if name not in _HOMES:
        raise AttributeError(f"module 'outpace' has no attribute {name!r}")
    return getattr(import_module(f"outpace.{_HOMES[name]}"), name)
