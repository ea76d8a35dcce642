"""Rebalancing dates, as numbers of periods since the start."""

import math

import numpy as np
from numpy.typing import NDArray

from outpace.errors import InvalidRequestError


def periods_in(years: float, frequency: float, pointer: str) -> int:
    periods = round(years * frequency)
    if not math.isclose(periods, years * frequency, rel_tol=0.01):
        raise InvalidRequestError(
            f"A horizon of {years:g} years is {years * frequency:.3g} periods; make it a whole "
            f"number of them, such as {max(periods, 1) / frequency:.4g} years.",
            pointer,
        )
    return periods


def evenly_spaced(periods: int, spacing: float) -> NDArray[np.int64]:
    """Each date falls on the nearest period, so monthly on weekly data is every 4 or 5 weeks."""
    starts = np.floor(np.arange(0, periods, spacing) + 0.5).astype(np.int64)
    return starts[starts < periods]
