"""Finds the assets in a table: a column each, a ticker in each row, or several fields each."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from outpace.data.reading import identities, words
from outpace.data.reading.figures import Figures, read_figures
from outpace.data.reading.grid import Table, as_texts, is_text, matches, take, trimmed
from outpace.data.reading.headers import are_fields
from outpace.data.reading.numbers import Kind, kinds_of, read_numbers
from outpace.data.reading.parts import Part, find_column, parts_of
from outpace.data.reading.series import Series
from outpace.data.reading.timeline import in_order, read_timeline
from outpace.data.reading.words import Field, name_choices
from outpace.data.remarks import Remark
from outpace.errors import InvalidDataError, name_some
from outpace.specs.data import ReadOptions

_NO_DIVIDENDS = "These columns are not marked as adjusted, so dividends may be left out of returns"
_EVENT = r"(?i)^\s*[\d.,:/]+ +(dividend|stock split|capital gain)s?\s*$"
_UNUSED = "These columns hold no prices or returns, and were left out"


def read_table(table: Table, options: ReadOptions, name: str | None) -> list[Figures]:
    """One result for each column of dates. `name` is for an asset that the table does not name."""
    return [_read_part(part, options) for part in parts_of(table, options, name)]


def _read_part(part: Part, options: ReadOptions) -> Figures:
    part = _without_events(part)
    table = part.table
    timeline = in_order(len(table.rows))
    if part.time is not None:
        timeline = read_timeline(table.columns[part.time], table.rows, options.date_order)
    read = partial(read_figures, table, timeline, options=options, mark=part.mark)
    labels = _label_columns(part, options.asset_column)
    owners = identities.find_owners(table, timeline, labels, stated=bool(options.asset_column))
    if owners:
        part = replace(part, figures=[at for at in part.figures if at not in labels])
    _require_names(part)
    if owners is None or (len(owners.names) == 1 and not _has_one_value(part, options)):
        unused = [Remark(_UNUSED, False, name) for name in part.names(part.texts) if name]
        return read([*_wide(part, options)], remarks=[*table.remarks, *unused])
    at = _value_column(part, part.figures, options)
    remarks = [*table.remarks, *identities.splices(table, owners, part.headings)]
    only = _series(part, at, owners.names[0] if len(owners.names) == 1 else "")
    return read([only], remarks=remarks, owners=owners)


def _without_events(part: Part) -> Part:
    """Quotes copied from a web page have rows such as "0.24 Dividend" among them."""
    table = part.table
    if not part.figures or not is_text(first := table.columns[part.figures[0]]):
        return part
    events = matches(first, _EVENT)
    if not events.any() or events.all() or not are_fields(part.names(part.figures)):
        return part
    kept, left = np.flatnonzero(~events), name_some(map(str, table.rows[events]))
    note = Remark(f"These rows announce dividends or splits, and were left out: {left}.", False)
    quotes = replace(
        table,
        columns=[take(column, kept) for column in table.columns],
        rows=table.rows[kept],
        remarks=(*table.remarks, note),
    )
    return replace(part, table=quotes)


def _label_columns(part: Part, stated: str | None) -> dict[int, str]:
    """Those that may say which asset a row is about: text, or whole numbers called an id."""
    if stated:
        found = find_column(part.headings, stated, "asset_column", part.figures + part.texts)
    else:
        ids = [at for at in part.figures if words.may_be_numbered(part.headings[at].name)]
        starts = {at: trimmed(as_texts(part.table.columns[at][:20])) for at in ids}
        found = sorted(part.texts + [at for at in ids if Kind.NUMBER not in kinds_of(starts[at])])
    return dict(zip(found, part.names(found), strict=True))


def _has_one_value(part: Part, options: ReadOptions) -> bool:
    names = part.names(part.figures)
    lone = len(names) == 1 and words.plain(names[0]) == "value"
    return not options.signals and (lone or bool(options.value_column) or are_fields(names))


def _wide(part: Part, options: ReadOptions) -> Iterator[Series]:
    wanted = {*options.signals, *options.benchmarks, *options.columns}
    own = [at for at in part.figures if part.headings[at].name in wanted]
    rest = [at for at in part.figures if at not in own]
    named = any(part.headings[at].asset for at in rest)
    fielded = named or options.value_column or are_fields(part.names(part.figures))
    if not fielded or (options.columns and own and not named) or not rest:
        if not options.columns:
            _refuse_unnamed_fields(part, rest, options)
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


def _require_names(part: Part) -> None:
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


def _series(part: Part, at: int, asset: str, is_field: bool = True) -> Series:
    heading = part.headings[at]
    remarks = [Remark("The figures are from the column", False, heading.name)] * is_field
    if is_field and words.field_of(heading.name) in (Field.CLOSE, Field.PRICE, Field.PRICE_RETURN):
        place = f"{heading.name} of {asset}" if asset not in ("", heading.name) else heading.name
        remarks = [Remark(_NO_DIVIDENDS, True, place, asset or None)]
    return Series(asset, heading.name, part.table.columns[at], heading.in_percent, tuple(remarks))


def _value_column(part: Part, columns: list[int], options: ReadOptions) -> int:
    """Among one asset's fields: the adjusted close, else the close; or the return."""
    fields = {at: words.field_of(part.headings[at].name) for at in columns}
    wanted, other = (words.PRICES, words.RETURNS)[:: 1 if options.values == "prices" else -1]
    if options.value_column:
        found = find_column(part.headings, options.value_column, "value_column", columns)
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


def _refuse_unnamed_fields(part: Part, columns: list[int], options: ReadOptions) -> None:
    """In any language, a high and a low enclose an open and a close that keep crossing."""
    if options.values != "prices" or not 4 <= len(columns) <= 10 or len(part.table.rows) < 10:
        return
    prices = np.array(
        [read_numbers(part.table.columns[at][:250], part.mark or "point").values for at in columns]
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
