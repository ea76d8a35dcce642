"""The data that a job gets: its policy for gaps applied, and only the warnings that concern it."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from outpace.data.closures import with_stored_closures_carried
from outpace.data.panel import Panel
from outpace.data.remarks import SPANS_GAP, Remark
from outpace.data.sharing import shared
from outpace.errors import InvalidRequestError, name_some
from outpace.specs.data import DataSelection

_DROPPED = "These assets have gaps, and were left out, which favours survivors"
_USE_PATHS = (
    'Train on it with an rcnn job that has "scenarios": {"type": "paths"}, or test on it with a '
    'backtest that has "mode": {"type": "paths"}.'
)


@dataclass(frozen=True)
class Uses:
    """What a job reads of its data set.

    Attributes:
        named: Columns that it cannot do without, such as its benchmark.
        universe: Whether it chooses among all of `data.assets`.
        reach: How many rows before `data.start` it looks at.
        paths: Whether it runs on a scenario set, and not on a history.
    """

    named: Collection[str]
    universe: bool = True
    reach: int = 0
    paths: bool = False


@shared
def settle(data: DataSelection, panel: Panel, uses: Uses) -> tuple[DataSelection, Panel]:
    """Applies `data.gaps`, and returns the selection and the panel to plan the job on.

    The panel keeps only the warnings on what the job uses. Unknown names and any gaps that are left
    are for the plan to refuse.
    """
    if uses.paths:
        return data, _scenario_set(data, panel, uses)
    panel.require_history(_USE_PATHS, "/data/dataset")
    if data.carry_prices:
        panel = with_stored_closures_carried(panel)
    panel = with_spanning_returns_as_gaps(panel)
    wanted = {*uses.named, *((data.assets or panel.holdable) if uses.universe else ())}
    used = [name for name in panel.assets if name in wanted]
    chosen = panel.between(data.start, data.end)
    start = chosen.first_row - panel.first_row
    rows = range(max(start - uses.reach, 0), start + len(chosen))
    panel = _with_warnings(panel, wanted, rows)
    if data.gaps == "refuse" or not (missing := np.isnan(panel.columns(used).returns))[rows].any():
        return data, panel
    if data.gaps == "trim_dates":
        return _trimmed(data, panel, used, rows, start)
    return _without(
        data, panel, {used[at] for at in np.flatnonzero(missing[rows].any(axis=0))}, uses, rows
    )


def with_spanning_returns_as_gaps(panel: Panel) -> Panel:
    """A return that reaches back over a gap is no one period's, so it cannot be set beside one."""
    spanning = [each for each in panel.remarks if each.text == SPANS_GAP]
    if panel.dates is None or not spanning:
        return panel
    returns = panel.returns.copy()
    row_of = {day: row for row, day in enumerate(panel.dates.astype(str).tolist())}
    column_of = {name: column for column, name in enumerate(panel.assets)}
    for each in spanning:
        if each.at in row_of and each.asset in column_of:
            returns[row_of[each.at], column_of[each.asset]] = np.nan
    remarks = tuple(each for each in panel.remarks if each.text != SPANS_GAP)
    return replace(panel, returns=returns, remarks=remarks)


def rate_between(panel: Panel, data: DataSelection) -> float:
    """Periods a year from `data.start` to `data.end`, where the calendar may be another."""
    chosen = panel.between(data.start, data.end)
    first = np.array([chosen.first_row - panel.first_row])
    return float(panel.rates(first, first + len(chosen) - 1)[0])


def _scenario_set(data: DataSelection, panel: Panel, uses: Uses) -> Panel:
    if not panel.paths:
        raise InvalidRequestError(
            "The type paths needs a scenario set, and the data is one history. Upload the paths "
            "with path_column, or use the type bootstrap.",
            "/data/dataset",
        )
    if (data.start, data.end) != (None, None):
        raise InvalidRequestError(
            "Each path of a scenario set is used from its first period, so leave out start and "
            "end; the horizon sets the last period.",
            "/data",
        )
    return _with_warnings(panel, {*uses.named, *(data.assets or panel.holdable)}, range(len(panel)))


def _with_warnings(panel: Panel, wanted: Collection[str], rows: range) -> Panel:
    first, last = panel.label(rows[0]), panel.label(rows[-1])
    kept = [
        remark for remark in panel.remarks if remark.warns and remark.is_about(wanted, first, last)
    ]
    return replace(panel, remarks=tuple(kept))


def _trimmed(
    data: DataSelection, panel: Panel, used: list[str], rows: range, start: int
) -> tuple[DataSelection, Panel]:
    """The run of complete rows that has the most from `start` on; of two as long, the later."""
    seen = panel.rows(rows.start, rows.stop).columns(used)
    complete = ~np.isnan(seen.returns).any(axis=1)
    edges = np.flatnonzero(np.diff(complete, prepend=False, append=False)) + rows.start
    runs = [
        (int(stop - max(first, start)), int(first), int(stop))
        for first, stop in edges.reshape(-1, 2)
    ]
    length, first, stop = max(runs, default=(0, 0, 0))
    if length <= 0:
        raise InvalidRequestError(
            f"No period has every return: {seen.describe_gaps()}. Set data.gaps to drop_assets, or "
            "list fewer in data.assets.",
            "/data/gaps",
        )
    kept = panel.rows(first, stop)
    note = (
        f"The dates were trimmed to {kept.span.start} to {kept.span.end}, {len(kept):,} of "
        f"{len(rows):,} periods, because of gaps in {seen.describe_gaps()}."
    )
    # A start that was cut away is left to the job again, which may need rows before it.
    data = data.model_copy(update={"start": None}) if first >= start else data
    return data, kept.remarking(Remark(note))


def _without(
    data: DataSelection, panel: Panel, gapped: set[str], uses: Uses, rows: range
) -> tuple[DataSelection, Panel]:
    dropped = gapped - set(uses.named)
    assets = [name for name in data.assets or panel.holdable if name not in dropped]
    if not assets:
        raise InvalidRequestError(
            f"Every asset has gaps: {name_some(sorted(dropped))}. Set data.gaps to trim_dates.",
            "/data/gaps",
        )
    places = panel.rows(rows.start, rows.stop).columns(sorted(dropped)).gap_places()
    remarks = [Remark(_DROPPED, True, place) for place in places]
    kept = panel.columns([name for name in panel.assets if name not in dropped])
    return data.model_copy(update={"assets": data.assets and assets}), kept.remarking(*remarks)
