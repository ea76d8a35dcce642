"""Finds the assets in a table: a column each, a ticker in each row, or several fields each."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow.compute as pc

from outpace.data.reading import identities, words
from outpace.data.reading.figures import Figures, Series, read_figures
from outpace.data.reading.grid import Grid, Table, is_text, mask, spread, take, trimmed
from outpace.data.reading.headers import Heading, are_fields, read_headings
from outpace.data.reading.numbers import Kind, is_number, kinds_of, proven_mark, read_numbers
from outpace.data.reading.timeline import (
    in_order,
    is_counter,
    is_whole,
    read_timeline,
    time_columns,
    with_whole_dates,
)
from outpace.data.reading.words import Field, name_choices
from outpace.data.remarks import Remark
from outpace.errors import InvalidDataError
from outpace.specs.data import ReadOptions

_NO_DIVIDENDS = "These columns are not marked as adjusted, so dividends may be left out of returns"
_ODD_FIGURE = r"^\W*\d+[.,]\d+[^.]*$|^\W*\d+ ?[a-z]{1,4}$|^-?(?i:inf|infinity)$"
_UNUSED = "These columns hold no prices or returns, and were left out"


@dataclass(frozen=True)
class _Part:
    """A table, or one of those that stand side by side in it.

    Attributes:
        time: The column of dates, if there is one.
        figures: The columns of numbers; `texts` are the others.
        name: What to call an asset that the table does not name.
    """

    table: Table
    headings: list[Heading]
    time: int | None
    figures: list[int]
    texts: list[int]
    name: str | None

    def names(self, columns: Sequence[int]) -> list[str]:
        return [self.headings[at].name for at in columns]


def read_table(table: Table, options: ReadOptions, name: str | None) -> list[Figures]:
    """One result for each column of dates."""
    table = with_whole_dates(_with_row_names(table))
    times = time_columns(table)
    headings = read_headings(table, times)
    worded = _text_columns(table)
    mark = options.decimal_mark or proven_mark(
        [column for at, column in enumerate(table.columns) if at not in times]
    )
    results = []
    for time, columns in _blocks(headings, times, options):
        own = table if len(times) < 2 or time is None else _without_empty_rows(table, time, columns)
        used = [at for at in columns if not _is_spare(own, at, headings[at], time, worded)]
        figures, texts = (
            [at for at in used if at not in worded],
            [at for at in used if at in worded],
        )
        results.append(_read_part(_Part(own, headings, time, figures, texts, name), options, mark))
    return results


def _with_row_names(table: Table) -> Table:
    """R writes no name, and no separator, for the column of dates."""
    *names, last = table.header[-1]
    if last or not all(names) or not names or words.means_date(names[0]) or len(table.header) > 1:
        return table
    cells = Grid(table.columns[-1:]).texts([0])[0] if is_text(table.columns[-1]) else ["."]
    return replace(table, header=[["", *names]]) if "." in cells[0] else table


def _find(headings: list[Heading], name: str, option: str, among: Sequence[int]) -> list[int]:
    names = {at: headings[at].name for at in among}
    found = [at for at in among if names[at] == name]
    found = found or [at for at in among if names[at].casefold() == name.casefold()]
    if not found:
        raise InvalidDataError(
            f"{option} is {name!r}, and must be one of: {name_choices(names.values())}.",
            f"/{option}",
        )
    return found


def _blocks(
    headings: list[Heading], times: list[int], options: ReadOptions
) -> list[tuple[int | None, list[int]]]:
    """Each column of dates, with the columns that it dates."""
    everything = range(len(headings))
    names = [re.sub(r"[._ ]?\d+$", "", headings[at].name).casefold() for at in times]
    stops = [*times[1:], len(headings)]
    spaced = all(stop - at > 1 for at, stop in zip(times, stops, strict=False))
    if len(times) > 1 and spaced and len({*names} - {""}) <= 1:
        return [
            (at, [*range(at + 1 if at != times[0] else 0, stop)])
            for at, stop in zip(times, stops, strict=True)
        ]
    if options.date_column:
        chosen = _find(headings, options.date_column, "date_column", everything)[:1]
    else:
        chosen = [at for at, name in zip(times, names, strict=True) if name == "date"] or times
    long = any(words.asset_rank(each.name) is not None for each in headings)
    between = len(times) > 1 and times[-1] - times[0] >= len(times) and spaced and not long
    if len(chosen) > 1 or (between and not options.date_column):
        listed = name_choices(headings[at].name for at in times)
        raise InvalidDataError(
            f"Several columns hold dates. Say which to use with date_column: {listed}.",
            "/date_column",
        )
    return [(chosen[0] if chosen else None, [at for at in everything if at not in times + chosen])]


def _without_empty_rows(table: Table, time: int, columns: list[int]) -> Table:
    """Tables that stand side by side end at different rows."""
    own = [table.columns[at] for at in (time, *columns)]
    filled = np.any(
        [
            mask(pc.not_equal(trimmed(each), "")) if is_text(each) else ~np.isnan(each)
            for each in own
        ],
        axis=0,
    )
    if np.all(filled):
        return table
    kept, rows = [*table.columns], np.flatnonzero(filled)
    for at in time, *columns:
        kept[at] = take(kept[at], rows)
    return replace(table, columns=kept, rows=table.rows[filled], floats=None)


def _text_columns(table: Table) -> dict[int, bool]:
    """The columns that are not figures, and whether each is empty."""
    texts = [at for at, column in enumerate(table.columns) if is_text(column)]
    if not texts:
        return {}
    sample = Grid([table.columns[at] for at in texts]).cells(spread(len(table.rows), 12))
    found = {}
    for at in np.compress(~is_number(kinds_of(sample)).reshape(len(texts), -1).any(axis=1), texts):
        cells = trimmed(pc.unique(table.columns[at]))
        kinds = kinds_of(cells)
        # Cells such as "1.2x" are figures in a form that is unknown, and must be refused as such.
        odd = mask(pc.match_substring_regex(cells, _ODD_FIGURE))
        lettered = (kinds == Kind.MISSING).all() and mask(pc.utf8_is_alpha(cells)).all()
        letters = lettered and words.asset_rank(table.header[-1][at]) is not None
        if not (is_number(kinds) | odd).any() and (
            Kind.TEXT in kinds or letters or not kinds.any()
        ):
            found[int(at)] = not kinds.any()
    return {at: empty for at, empty in found.items() if not (empty and table.header[-1][at])}


def _is_spare(
    table: Table, at: int, heading: Heading, time: int | None, worded: dict[int, bool]
) -> bool:
    """An empty column with no name, row numbers, or a part of the date beside the whole."""
    if at == time or (worded.get(at) and not heading.name):
        return True
    if time is None or at in worded:
        return False
    if words.is_date_word(heading.name) and not heading.name.isupper() and is_whole(table, at):
        return True
    return at < time and (is_counter(table, at) or (at == 0 and not heading.name))


def _read_part(part: _Part, options: ReadOptions, mark: str | None) -> Figures:
    table = part.table
    if not len(table.rows):
        raise InvalidDataError("One of the columns of dates is empty.")
    timeline = in_order(len(table.rows))
    if part.time is not None:
        timeline = read_timeline(table.columns[part.time], table.rows, options.date_order)
    read = partial(read_figures, table, timeline, options=options, mark=mark)
    if options.asset_column:
        candidates = _find(
            part.headings, options.asset_column, "asset_column", part.figures + part.texts
        )
    else:
        candidates = [at for at in sorted(part.figures + part.texts) if _may_name_assets(part, at)]
    names = dict(zip(candidates, part.names(candidates), strict=True))
    owners = identities.find_owners(table, timeline, names, stated=bool(options.asset_column))
    if owners is None or (len(owners.names) == 1 and not _has_one_value(part, names, options)):
        series = [
            *_wide(
                replace(part, figures=[at for at in part.figures if not owners or at not in names]),
                options,
                mark,
            )
        ]
        unused = [Remark(_UNUSED, False, name) for name in part.names(part.texts) if name]
        return read(series, remarks=[*table.remarks, *unused])
    part = replace(part, figures=[at for at in part.figures if at not in names])
    _require_names(part)
    at = _value_column(part, part.figures, options)
    remarks = [*table.remarks, *owners.remarks, *identities.splices(table, owners, part.headings)]
    only = _series(part, at, owners.names[0] if len(owners.names) == 1 else "")
    return read([only], remarks=remarks, owners=owners)


def _may_name_assets(part: _Part, at: int) -> bool:
    if at in part.texts:
        return True
    cells = part.table.columns[at][:20]
    whole = is_text(cells) and Kind.NUMBER not in kinds_of(trimmed(cells))
    return whole and words.asset_rank(part.headings[at].name) is not None


def _has_one_value(part: _Part, labels: dict[int, str], options: ReadOptions) -> bool:
    names = part.names([at for at in part.figures if at not in labels])
    lone = len(names) == 1 and words.plain(names[0]) == "value"
    return not options.signals and (lone or bool(options.value_column) or are_fields(names))


def _wide(part: _Part, options: ReadOptions, mark: str | None) -> Iterator[Series]:
    _require_names(part)
    wanted = {*options.signals, *options.columns}
    own = [at for at in part.figures if part.headings[at].name in wanted]
    rest = [at for at in part.figures if at not in own]
    named = any(part.headings[at].asset for at in rest)
    fielded = named or options.value_column or are_fields(part.names(part.figures))
    if not fielded or (options.columns and own and not named) or not rest:
        if not options.columns:
            _refuse_unnamed_fields(part, rest, options, mark)
        chosen = [at for at in part.figures if at in own or not options.columns]
        yield from (_series(part, at, part.headings[at].name, False) for at in chosen)
        return
    groups: dict[str | None, list[int]] = {}
    for at in rest:
        groups.setdefault(part.headings[at].asset, []).append(at)
    for asset, columns in groups.items():
        at = _value_column(part, columns, options)
        heading = part.headings[at].name
        yield _series(part, at, asset or (words.field_of(heading) and part.name) or heading)
    yield from (_series(part, at, part.headings[at].name, False) for at in own)


def _require_names(part: _Part) -> None:
    """Of the columns of numbers, of which there must be one."""
    if not part.figures:
        example = "".join(
            f" Row {part.table.rows[0]} of {part.headings[at].name} holds "
            f"{part.table.columns[at][0].as_py()[:40]!r}."
            for at in part.texts[:1]
        )
        raise InvalidDataError(f"The table has no column of numbers.{example}")
    for at in part.figures:
        # A long table's one column of figures needs no name.
        if not part.headings[at].name and (len(part.figures) > 1 or not part.texts):
            values = read_numbers(part.table.columns[at], "point").values
            raise InvalidDataError(
                f"Row {part.table.rows[np.argmax(~np.isnan(values))]} has a number in column "
                f"{at + 1}, which needs a name. If the rows do not fit the header because numbers "
                "have commas, quote them or separate the columns with semicolons."
            )


def _series(part: _Part, at: int, asset: str, is_field: bool = True) -> Series:
    heading = part.headings[at]
    remarks = [Remark("The figures are from the column", False, heading.name)] * is_field
    if is_field and words.field_of(heading.name) in (Field.CLOSE, Field.PRICE, Field.PRICE_RETURN):
        place = f"{heading.name} of {asset}" if asset not in ("", heading.name) else heading.name
        remarks = [Remark(_NO_DIVIDENDS, True, place, asset or None)]
    return Series(asset, heading.name, part.table.columns[at], heading.in_percent, tuple(remarks))


def _value_column(part: _Part, columns: list[int], options: ReadOptions) -> int:
    """Among one asset's fields: the adjusted close, else the close; or the return."""
    if not columns:
        _require_names(replace(part, figures=[]))
    fields = {at: words.field_of(part.headings[at].name) for at in columns}
    wanted, other = (words.PRICES, words.RETURNS)[:: 1 if options.values == "prices" else -1]
    if options.value_column:
        found = _find(part.headings, options.value_column, "value_column", columns)
    else:
        best = min((field for field in fields.values() if field in wanted), default=None)
        found = [at for at in columns if fields[at] == best and (best or len(columns) == 1)]
    if len(found) == 1:
        return found[0]
    names = part.names(columns)
    if len({*part.names(found)}) < len(found):
        raise InvalidDataError(f"More than one column is named {part.headings[found[0]].name}.")
    if not found and (held := [at for at in columns if fields[at] in other]):
        values = "returns" if options.values == "prices" else "prices"
        raise InvalidDataError(
            f"values is {options.values}, but the table holds {values}, in "
            f"{part.headings[held[0]].name}. Say values={values}, or name a column of "
            f"{options.values} with value_column: {name_choices(names)}.",
            "/values",
        )
    raise InvalidDataError(
        f"Say which column holds the {options.values} with value_column: {name_choices(names)}.",
        "/value_column",
    )


def _refuse_unnamed_fields(
    part: _Part, columns: list[int], options: ReadOptions, mark: str | None
) -> None:
    """In any language, a high and a low enclose an open and a close that keep crossing."""
    if options.values != "prices" or not 4 <= len(columns) <= 10 or len(part.table.rows) < 10:
        return
    prices = np.array(
        [read_numbers(part.table.columns[at][:250], mark or "point").values for at in columns]
    )
    above = (prices[:, None] > prices).mean(axis=2)
    encloses = (above > 0.3) & (above.T == 0)
    for one, other in np.argwhere((above > 0.2) & (above.T > 0.2)):
        highs, lows = encloses[:, one] & encloses[:, other], encloses[one] & encloses[other]
        # The open or the close is now and then the high or low itself, as no other asset would be.
        touches = (prices[highs | lows][:, None] == prices[[one, other]]).any()
        if highs.any() and lows.any() and touches:
            raise InvalidDataError(
                "The columns look like one asset's open, high, low and close. Name the close with "
                f"value_column: {name_choices(part.names(columns))}. If they are assets, list them "
                "in columns.",
                "/value_column",
            )
