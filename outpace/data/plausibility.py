"""Refuses figures that contradict what they were said to be.

Whole columns are judged, so that one true 150% period passes.
"""

import re
from collections.abc import Collection
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from outpace.data.panel import Panel
from outpace.data.remarks import EXCESS, Remark
from outpace.errors import InvalidDataError, name_some
from outpace.specs.data import ReadOptions

_SAMPLED_ROWS = 500
_TINY = "These returns barely move, and may be decimals that unit=percent divided again"
_GROSS = "These prices keep returning to one level, and may be returns, or 1 plus returns"
_PATH_NAME = re.compile(r"(path|scen(ario)?|sim(ulation)?|trial)(\b|_)", re.IGNORECASE)
_EXCESS_NAME = re.compile(r"[-_ ]rf$|excess", re.IGNORECASE)


def check_returns(panel: Panel, with_sign: Collection[str], options: ReadOptions) -> list[Remark]:
    """Refuses returns that look like percentages or prices, and warns of lesser doubts.

    The assets in `with_sign` had percent signs, so their size is not judged.
    """
    held = ~np.isin(panel.assets, panel.signals)
    lowest, highest = panel.extremes
    if np.isinf([lowest, highest]).any():
        panel.refuse_cells(np.isinf(panel.returns), "is not a finite number.")
    sample = _sample(panel)
    judged = held & ~np.isin(panel.assets, list(with_sign)) & (options.unit != "decimal")
    doubted = judged & (_moves_too_much(sample, panel) | _gains_too_steadily(sample, panel))
    if doubted.any():
        raise _too_large(panel, doubted, held, options)
    if (lowest[held] < -1).any():
        advice = "" if options.unit else " For percentages, say unit=percent."
        wrong = (panel.returns < -1) & held
        panel.refuse_cells(wrong, f"is a loss of over 100%.{advice}", "/unit" if advice else None)
    doubts = [
        Remark(EXCESS, True, name, name)
        for name in panel.return_columns
        if _EXCESS_NAME.search(name)
    ]
    if options.unit == "percent" and _are_tiny(sample[:, judged], panel):
        doubts += [Remark(_TINY, True, name, name) for name in compress(panel.assets, judged)]
    return doubts


def check_prices(panel: Panel, levels: NDArray[np.float64], options: ReadOptions) -> list[Remark]:
    """Refuses prices that look like returns, and warns of those that look like 1 plus returns.

    `panel` holds the returns that the prices imply, and `levels` the prices' extremes.
    """
    held, sample = ~np.isin(panel.assets, panel.signals), _sample(panel)
    enough = (~np.isnan(sample)).sum(axis=0) >= 12
    if options.unit is None and (doubted := held & enough & _moves_too_much(sample, panel)).any():
        raise InvalidDataError(
            f"The numbers in {name_some(compress(panel.assets, doubted))} jump about too much "
            "to be prices. Say values=returns; list them in signals, or leave them out of "
            "columns; or say unit=decimal if they are prices.",
            "/values",
        )
    # Returns plus one stay near 1, so as prices each move undoes about half of the one before.
    lowest, highest = levels
    doubts = []
    for column in np.flatnonzero(held & enough & (lowest < 1) & (lowest > 0.3) & (highest < 2)):
        moves = np.nan_to_num(panel.returns[:, column])
        if moves[1:] @ moves[:-1] < -0.35 * (moves @ moves):
            doubts.append(Remark(_GROSS, True, panel.assets[column], panel.assets[column]))
    return doubts


def _sample(panel: Panel) -> NDArray[np.float64]:
    """Every row of a table of ordinary size, and evenly spaced rows of a huge one."""
    step = min(panel.returns.size // 1_000_000, len(panel) // _SAMPLED_ROWS)
    return panel.returns[:: max(step, 1)]


def _moves_too_much(sample: NDArray[np.float64], panel: Panel) -> NDArray[np.bool_]:
    """Whether most moves are larger than any asset's usual one. Fewer rows prove less."""
    sizes, months = np.abs(sample), 12 / panel.periods_per_year
    known, moving = (~np.isnan(sizes)).sum(axis=0), (sizes > 0).sum(axis=0)
    shortest = np.where(moving >= 50, 0.2, 1)
    limit = 0.25 * np.maximum(months, shortest) ** 0.5
    # A few rows of a late starter may be a true run of large moves, and one or two rows anything.
    limit = np.where((known < 3) | (known < min(12, len(sample) / 2)), np.maximum(limit, 2), limit)
    counted = np.where(moving >= 50, moving, known)
    return np.asarray(2 * (sizes > limit).sum(axis=0) > counted)


def _gains_too_steadily(sample: NDArray[np.float64], panel: Panel) -> NDArray[np.bool_]:
    """A bill in percent is small in size, but all but never loses, and earns at an absurd rate."""
    known = (~np.isnan(sample)).sum(axis=0)
    losses, gains = (sample < 0).sum(axis=0), (sample > 0.6 / panel.periods_per_year).sum(axis=0)
    long = known >= 60
    return np.asarray((known >= 12) & (losses <= long * known / 20) & ((2 + long) * gains > known))


def _are_tiny(sample: NDArray[np.float64], panel: Panel) -> bool:
    """Only cash moves so little, and cash does not often lose."""
    known = (~np.isnan(sample)).sum(axis=0)
    risky = (known >= 12) & ((sample < 0).sum(axis=0) > known / 5)
    small = (np.abs(sample) > 0.005 / panel.periods_per_year**0.5).sum(axis=0) < known / 10
    return bool(risky.any() and small.all())


def _too_large(
    panel: Panel, doubted: NDArray[np.bool_], held: NDArray[np.bool_], options: ReadOptions
) -> InvalidDataError:
    """Leads with the likeliest fix: a few columns of levels among returns are signals."""
    names = [*compress(panel.assets, doubted)]
    if not panel.paths and (paths := [*filter(_PATH_NAME.match, names)]):
        return InvalidDataError(
            f"{paths[0]} seems to number simulated paths. If so, say path_column={paths[0]}; if "
            "not, leave it out of columns.",
            "/path_column",
        )
    lowest, highest = panel.extremes[:, doubted]
    levels = bool((lowest > 0).all() and (highest > 3).all())
    fixes = {
        "/unit": "unit=percent if they are percentages",
        "/values": "values=prices if they are prices",
        "/signals": f"signals={names[0]}, and so on, for a column that is neither",
    }
    pointer = "/values" if doubted[held].all() else "/signals"
    if options.unit:
        del fixes["/unit"]
    elif not levels:
        pointer = "/unit"
    return InvalidDataError(
        f"The numbers in {name_some(names)} are too large for {options.unit or 'decimal'} returns. "
        f"Say {'; '.join([fixes.pop(pointer), *fixes.values()])}"
        + ("." if options.unit else "; or unit=decimal if they are right."),
        pointer,
    )
