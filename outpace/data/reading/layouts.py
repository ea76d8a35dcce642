"""Finds the assets in a table: a column each, a ticker in each row, or several fields each."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from outpace.data.reading import words
from outpace.data.reading.columns import Part, find_column, parts_of
from outpace.data.reading.date_forms import month_numbers
from outpace.data.reading.figures import Figures, long_figures, wide_figures
from outpace.data.reading.grid import Table, matches
from outpace.data.reading.headers import are_fields
from outpace.data.reading.numbers import proven_mark, read_numbers
from outpace.data.reading.tickers import find_tickers, label_columns, reused_tickers
from outpace.data.reading.timeline import Timeline, read_timeline
from outpace.data.reading.words import Field, name_choices
from outpace.data.remarks import Remark
from outpace.errors import InvalidDataError, name_some
from outpace.specs.data import ReadOptions

_NO_DIVIDENDS = "These columns are not marked as adjusted, so dividends may be left out of returns"
_EVENT = r"(?i)^[\d.,:/]+ +(dividend|stock split|capital gain)s?$"

Layout = tuple[Figures, list[int], list[Remark]]
"""The figures, the columns that went into them, and notes on the choice."""


def read_table(table: Table, options: ReadOptions, name: str | None) -> Iterator[Figures]:
    """One result for each column of dates, with a note that names every column not read.

    `name` is the file's, for an asset that the table does not name.
    """
    for part in map(_without_events, parts_of(table, options, name)):
        figures, used, notes = _read_part(part, options, name)
        for at in sorted({*part.figures, *part.texts, *part.spare} - {*used}):
            place = part.headings[at].name or f"column {at + 1}"
            notes.append(Remark("These columns were left out", False, place))
        yield replace(figures, remarks=(*part.remarks, *figures.remarks, *notes))


def _read_part(part: Part, options: ReadOptions, name: str | None) -> Layout:
    timeline = read_timeline(part.grid, part.time, options)
    labels = label_columns(part, options.asset_column)
    tickers = find_tickers(part, timeline, labels, stated=bool(options.asset_column))
    if tickers:
        part = replace(part, figures=[at for at in part.figures if at not in labels])
    if len(part.figures) >= 12 and (months := _month_columns(part, timeline)):
        default = "price" if options.values == "prices" else "return"
        return _by_month(part, timeline, months, options.asset or name or default, options)
    _require_names(part)
    names = part.names(part.figures)
    one_value = options.value_column or are_fields(names) or [*map(words.plain, names)] == ["value"]
    if tickers and (len(tickers.names) > 1 or (one_value and not options.signals)):
        at = _value_column(part, part.figures, options)
        only = tickers.names[0] if len(tickers.names) == 1 else ""
        notes = [*reused_tickers(part, tickers), _choice_note(part, at, only)]
        return long_figures(part, timeline, at, tickers, options), [at, tickers.position], notes
    assets, notes = _wide_assets(part, options, name)
    return wide_figures(part, timeline, assets, options), [*assets], notes


def _without_events(part: Part) -> Part:
    """Quotes copied from a web page have rows such as "0.24 Dividend" among them."""
    if len(part.figures) < 2 or part.texts or not are_fields(part.names(part.figures)):
        return part
    events = matches(part.grid.cells(part.figures[:1]), _EVENT)
    if not events.any() or events.all():
        return part
    rows = name_some(map(str, part.grid.rows[events] + 1))
    note = Remark(f"These rows announce dividends or splits, and were left out: {rows}.", False)
    return replace(part, grid=part.grid[~events], remarks=(*part.remarks, note))


def _month_columns(part: Part, timeline: Timeline) -> list[int]:
    """Those of January to December, in a table with a row for each year."""
    if timeline.dates is None or (timeline.dates != timeline.dates.astype("datetime64[Y]")).any():
        return []
    found = {month_numbers().get(words.plain(part.headings[at].name)): at for at in part.figures}
    return [found[month] for month in range(1, 13)] if len(found.keys() - {None}) == 12 else []


def _by_month(
    part: Part, years: Timeline, months: list[int], asset: str, options: ReadOptions
) -> Layout:
    """One monthly series. The empty months before and after its life are dropped."""
    table = wide_figures(part, years, dict.fromkeys(months, asset), options)
    dates = np.asarray(table.dates, "datetime64[M]")[:, None] + np.arange(12)
    known = np.flatnonzero(~np.isnan(table.values))
    life = slice(known[0], known[-1] + 1) if len(known) else slice(None)
    values, days = table.values.reshape(-1, 1)[life], dates.ravel()[life].astype("datetime64[D]")
    return replace(table, values=values, assets=[asset], dates=days), months, []


def _wide_assets(
    part: Part, options: ReadOptions, name: str | None
) -> tuple[dict[int, str], list[Remark]]:
    """The asset in each column to read, by its position; and notes on the fields chosen."""
    headings, wanted = part.headings, {*options.signals, *options.columns, *options.benchmarks}
    every = {at: headings[at].name for at in part.figures}
    listed = {at: heading for at, heading in every.items() if heading in wanted}
    groups: dict[str, list[int]] = {}
    for at in [at for at in every if at not in listed]:
        groups.setdefault(headings[at].asset, []).append(at)
    has_fields = are_fields([*every.values()])
    if options.columns and not any(groups) and (listed or not (has_fields or options.value_column)):
        return listed, []
    is_one_asset = has_fields or _are_quotes(part, groups.get("", []), options)
    if not (any(groups) or is_one_asset or options.value_column):
        return every, []
    assets, notes = {}, []
    for asset, columns in groups.items():
        at = _value_column(part, columns, options)
        is_field = is_one_asset or words.field_of(every[at])
        assets[at] = asset or (is_field and name) or every[at]
        notes.append(_choice_note(part, at, assets[at]))
    return assets | listed, notes


def _require_names(part: Part) -> None:
    """Refuses a table with no column of numbers, or with one that has no name."""
    if not part.figures:
        first = part.grid[:1].texts(part.texts[:1])[0]
        example = "".join(f" Row {part.grid.rows[0] + 1} holds {text[:40]!r}." for text in first)
        raise InvalidDataError(f"The table has no column of numbers.{example}")
    for at in part.figures:
        # A long table's one column of figures needs no name.
        if not part.headings[at].name and (len(part.figures) > 1 or not part.texts):
            row = part.grid.rows[matches(part.grid.cells([at]), ".").argmax()]
            raise InvalidDataError(
                f"Row {row + 1} has a number in column {at + 1}, which needs a name. If the rows "
                "do not fit the header because numbers have commas, quote them or separate the "
                "columns with semicolons."
            )


def _choice_note(part: Part, at: int, asset: str) -> Remark:
    heading = part.headings[at].name
    if words.field_of(heading) not in (Field.CLOSE, Field.PRICE, Field.PRICE_RETURN):
        return Remark("The figures are from the column", False, heading or str(at + 1))
    place = heading if asset in ("", heading) else f"{heading} of {asset}"
    return Remark(_NO_DIVIDENDS, True, place, asset or None)


def _value_column(part: Part, columns: list[int], options: ReadOptions) -> int:
    """Among one asset's fields: the adjusted close, else the close; or the return."""
    fields = {at: words.field_of(part.headings[at].name) for at in columns}
    wanted, other = (words.PRICES, words.RETURNS)[:: 1 if options.values == "prices" else -1]
    if options.value_column:
        found = find_column(part.headings, options.value_column, "value_column", columns)
    else:
        best = min((field for field in fields.values() if field in wanted), default=None)
        found = [at for at in columns if len(columns) == 1 or (best and fields[at] == best)]
    if len(found) == 1:
        return found[0]
    choices = name_choices(part.names(columns))
    if len({*part.names(found)}) < len(found):
        raise InvalidDataError(f"More than one column is named {part.headings[found[0]].name}.")
    if not found and (held := [at for at in columns if fields[at] in other]):
        values = "returns" if options.values == "prices" else "prices"
        raise InvalidDataError(
            f"values is {options.values}, but the table holds {values}, in "
            f"{part.headings[held[0]].name}. Say values={values}, or name a column of "
            f"{options.values} with value_column: {choices}.",
            "/values",
        )
    assets = "" if part.texts else " If these are assets, list them in columns."
    raise InvalidDataError(
        f"Say which column holds the {options.values} with value_column: {choices}.{assets}",
        "/value_column",
    )


def _are_quotes(part: Part, columns: list[int], options: ReadOptions) -> bool:
    """Whether columns with unknown names are one asset's open, high, low and close.

    Some names may be known. Or else a high and a low enclose two columns that keep crossing.
    """
    if options.values != "prices" or not 4 <= len(columns) <= 10:
        return False
    known = {
        words.plain(name)
        for name in part.names(columns)
        if words.field_of(name) and not name.isupper()
    }
    if len(known) > 1 and known != {"high", "low"}:
        return True
    mark = options.decimal_mark or proven_mark(part.grid, columns) or "point"
    prices = read_numbers(part.grid[:250], columns, mark).values.T
    above = (prices[:, None] > prices).mean(axis=2)
    encloses = (above > 0.3) & (above.T == 0)
    for one, other in np.argwhere((above > 0.2) & (above.T > 0.2) & (len(part.grid) >= 10)):
        highs, lows = encloses[:, one] & encloses[:, other], encloses[one] & encloses[other]
        # The open or the close is now and then the high or low itself, as no other asset would be.
        touches = (prices[highs | lows][:, None] == prices[[one, other]]).any()
        if highs.any() and lows.any() and touches:
            return True
    return False
