"""Finds the assets in a table: a column each, a ticker in each row, or several fields each."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from outpace.data.reading import words
from outpace.data.reading.columns import Part, find_column, parts_of
from outpace.data.reading.date_forms import month_columns
from outpace.data.reading.figures import Figures, read_figures
from outpace.data.reading.grid import HeadedGrid, matches
from outpace.data.reading.headers import are_fields
from outpace.data.reading.numbers import decimal_mark, read_numbers
from outpace.data.reading.tickers import Tickers, find_tickers, label_columns, reused_tickers
from outpace.data.reading.words import Field
from outpace.data.remarks import Remark
from outpace.errors import InvalidDataError
from outpace.specs.data import ReadOptions

_NO_DIVIDENDS = "These columns are not marked as adjusted, so dividends may be left out of returns"


def read_table(table: HeadedGrid, options: ReadOptions, name: str | None) -> Iterator[Figures]:
    """One result for each column of dates, with a note that names every column not read.

    `name` is the file's, for an asset that the table does not name.
    """
    for part in parts_of(table, options, name):
        unread = {*part.figures, *part.texts, *part.spare}
        if tickers := find_tickers(part, labels := label_columns(part)):
            part = replace(part, figures=[at for at in part.figures if at not in labels])
        dates = part.timeline.dates
        is_yearly = dates is not None and (dates == dates.astype("datetime64[Y]")).all()
        if months := month_columns(part.names(part.figures)) if is_yearly else []:
            names = options.asset, name, *options.signals, str(options.values).removesuffix("s")
            assets, notes = dict.fromkeys(months, next(filter(None, names))), list[Remark]()
        elif tickers := _if_long(part, tickers):
            at = _value_column(part, part.figures)
            assets = {at: tickers.names[0] if len(tickers.names) == 1 else ""}
            notes = [*reused_tickers(part, tickers), _choice_note(part, at, assets[at])]
            unread.remove(tickers.position)
        else:
            assets, notes = _wide_assets(part, name)
        figures = read_figures(part, assets, None if months else tickers)
        for at, heading in part.names(sorted(unread - {*assets})).items():
            notes.append(
                Remark("These columns were left out", False, heading or f"column {at + 1}")
            )
        figures = replace(figures, remarks=(*figures.remarks, *notes))
        yield _as_one_series(figures) if months else figures


def _as_one_series(years: Figures) -> Figures:
    """Unfolds a column for each month. The empty months before and after its life are dropped."""
    months = np.asarray(years.dates, "datetime64[M]")[:, None] + np.arange(12)
    known = np.flatnonzero(~np.isnan(years.values))
    life = slice(known[0], known[-1] + 1) if len(known) else slice(None)
    values, dates = years.values.reshape(-1, 1)[life], months.ravel()[life].astype("datetime64[D]")
    return replace(years, values=values, assets=years.assets[:1], dates=dates)


def _if_long(part: Part, tickers: Tickers | None) -> Tickers | None:
    """`tickers`, unless they are one name beside several series. Refuses figures with no name."""
    names, options = part.names(part.figures), part.options
    if not names:
        first = part.grid[:1].texts(part.texts[:1])[0]
        example = "".join(f" Row {part.grid.rows[0] + 1} holds {text[:40]!r}." for text in first)
        raise InvalidDataError(f"The table has no column of numbers.{example}")
    # A long table's one column of figures needs no name.
    if (unnamed := [at for at in names if not names[at]]) and (len(names) > 1 or not part.texts):
        row = part.grid.rows[matches(part.grid.cells(unnamed[:1]), ".").argmax()]
        raise InvalidDataError(
            f"Row {row + 1} has a number in column {unnamed[0] + 1}, which needs a name. If the "
            "rows do not fit the header because numbers have commas, quote them or separate the "
            "columns with semicolons."
        )
    is_lone = [*map(words.plain, names.values())] == ["value"]
    has_one = not options.signals and (
        options.value_column or is_lone or are_fields(names.values())
    )
    return tickers if tickers and (len(tickers.names) > 1 or has_one) else None


def _wide_assets(part: Part, name: str | None) -> tuple[dict[int, str], list[Remark]]:
    """The asset in each column to read, by its position; and notes on the fields chosen."""
    options, every = part.options, part.names(part.figures)
    wanted = {*options.signals, *options.columns, *options.benchmarks}
    listed = {at: heading for at, heading in every.items() if heading in wanted}
    groups: dict[str, list[int]] = {}
    for at in [at for at in every if at not in listed]:
        groups.setdefault(part.headings[at].asset, []).append(at)
    has_fields = are_fields(every.values())
    if options.columns and not any(groups) and (listed or not (has_fields or options.value_column)):
        return listed, []
    is_one_asset = has_fields or _are_quotes(part, groups.get("", []))
    if not (any(groups) or is_one_asset or options.value_column):
        return every, []
    assets = {}
    for asset, columns in groups.items():
        at = _value_column(part, columns)
        assets[at] = asset or ((is_one_asset or words.field_of(every[at])) and name) or every[at]
    return assets | listed, [_choice_note(part, *each) for each in assets.items()]


def _choice_note(part: Part, at: int, asset: str) -> Remark:
    heading = part.headings[at].name
    if words.field_of(heading) not in (Field.CLOSE, Field.PRICE, Field.PRICE_RETURN):
        return Remark("The figures are from the column", False, heading or str(at + 1))
    place = heading if asset in ("", heading) else f"{heading} of {asset}"
    return Remark(_NO_DIVIDENDS, True, place, asset or None)


def _value_column(part: Part, columns: list[int]) -> int:
    """Among one asset's fields: the adjusted close, else the close; or the return."""
    names, values = part.names(columns), part.options.values
    fields = {at: words.field_of(name) for at, name in names.items()}
    wanted, other = (words.PRICES, words.RETURNS)[:: 1 if values == "prices" else -1]
    best = min((field for field in fields.values() if field in wanted), default=None)
    found = [at for at in columns if best and fields[at] == best]
    if len(columns) == 1 and fields[columns[0]] in (None, *words.RETURNS):
        found = columns  # An index level may be headed Total Return.
    if part.options.value_column:
        found = find_column(names, part.options.value_column, "value_column")
    if len(found) == 1:
        return found[0]
    if len({names[at] for at in found}) < len(found):
        raise InvalidDataError(f"More than one column is named {names[found[0]]}.")
    choice = (
        f"which column holds the {values} with value_column: {words.name_choices(names.values())}."
    )
    if not found and (held := [names[at] for at in columns if fields[at] in other]):
        kind = "returns" if values == "prices" else "prices"
        cause = f"values is {values}, but the table holds {kind}, in {held[0]}."
        raise InvalidDataError(f"{cause} Say values={kind}, or {choice}", "/values")
    otherwise = "" if part.texts else " If these are assets, list them in columns."
    raise InvalidDataError(f"Say {choice}{otherwise}", "/value_column")


def _are_quotes(part: Part, columns: list[int]) -> bool:
    """Whether columns, some or all of whose names are unknown, are one asset's fields.

    An open and a close lie between a high and a low and now and then equal them, as no assets do.
    """
    if part.options.values != "prices" or not 4 <= len(columns) <= 10:
        return False
    names = [name for name in part.names(columns).values() if not name.isupper()]
    known = {words.plain(name) for name in names if words.field_of(name)}
    mark = decimal_mark(part.grid, columns, [], part.options)
    prices = read_numbers(part.grid[:250], columns, mark).values
    gaps = prices[:, :, None] - prices[:, None]
    gaps = gaps[(gaps == 0).mean(axis=(1, 2)) < 0.9]  # Indices may all start at 100.
    bounds = ~(gaps < 0).any(axis=0) & ((gaps > 0).sum(axis=0) >= 5) & (gaps == 0).any(axis=0)
    is_enclosed = bounds.any(axis=0) & bounds.any(axis=1)
    return (len(known) > 1 and known != {"high", "low"}) or bool(is_enclosed.sum() > 1)
