"""The Python client of the service. It loads neither torch nor numba, and pandas only on demand."""

from outpace.client.client import Client
from outpace.client.errors import (
    JobCancelledError,
    JobFailedError,
    ServiceError,
    UnfinishedError,
    UnreachableError,
)
from outpace.client.finished import Finished

__all__ = [
    "Client",
    "Finished",
    "JobCancelledError",
    "JobFailedError",
    "ServiceError",
    "UnfinishedError",
    "UnreachableError",
]
