"""Rebalancing dates, as numbers of periods since the start."""

import math

import numpy as np
from numpy.typing import NDArray

from outpace.data.dates import is_daily, same_frequency
from outpace.errors import InvalidRequestError


def periods_in(years: float, frequency: float, pointer: str) -> int:
    """The whole number of periods that a horizon takes.

    A measured rate, such as 243 days a year, divides no horizon evenly, so it may be further off.
    """
    periods, is_round = round(years * frequency), frequency <= 52 and frequency == round(frequency)
    if not math.isclose(periods, years * frequency, rel_tol=0.01 if is_round else 0.05):
        raise InvalidRequestError(
            f"A horizon of {years:g} years is {years * frequency:.3g} periods; make it a whole "
            f"number of them, such as {max(periods, 1) / frequency:.4g} years.",
            pointer,
        )
    return periods


def trades_a_year(asked: float | None, frequency: float) -> float:
    """How often a fund rebalances: `frequency` if `asked` means every period, else `asked`.

    None means every period. So does 252 or 52, whatever the market's own count of days or weeks.
    Data with seven days a week needs 365.
    """
    if asked is None:
        return frequency
    fewest = 0 if not is_daily(frequency) else 360 if frequency >= 360 else min(frequency, 200)
    return frequency if same_frequency(asked, frequency) and asked >= fewest else asked


def evenly_spaced(periods: int, spacing: float) -> NDArray[np.int64]:
    """Each date falls on the nearest period, so monthly on weekly data is every 4 or 5 weeks."""
    starts = np.floor(np.arange(0, periods, spacing) + 0.5).astype(np.int64)
    return starts[starts < periods]
