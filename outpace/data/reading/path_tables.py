"""Reads the tables of a scenario set, which have a row for each path and period.

A set has millions of rows, so it comes as a run of tables, and only their numbers are kept.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from outpace.data.dates import measured_rate
from outpace.data.panel import MOST_CELLS, require_size
from outpace.data.reading import words
from outpace.data.reading.columns import Part, find_column
from outpace.data.reading.date_forms import read_dates
from outpace.data.reading.figures import Figures, read_values
from outpace.data.reading.grid import Floats, Grid, HeadedGrid, Indices, as_cells, matches
from outpace.data.reading.headers import Heading, read_headings
from outpace.data.reading.numbers import Kind, decimal_mark, is_number, kinds_of, read_numbers
from outpace.data.reading.rows import date_cells
from outpace.data.reading.timeline import Timeline
from outpace.data.remarks import Remark
from outpace.errors import InvalidDataError, name_some
from outpace.specs.data import ReadOptions

_COUNTERS = {"step", "timestep", "timeindex", "t", "years", "quarters", "months"}
"""With the words for a date, the names of a column that says which period a row is."""
_RATES = {"year": 1, "quarter": 4, "month": 12, "week": 52}
_LEAST_YEAR = 1600


@dataclass(frozen=True)
class PathFigures:
    """`figures` has its paths end to end, in the order of their `labels`, and no dates.

    Attributes:
        periods_per_year: As the column of periods shows it, if it does.
    """

    figures: Figures
    labels: list[str]
    periods_per_year: float | None


@dataclass(frozen=True)
class _Columns:
    """The positions of a set's columns. Several of `times`, such as year and month, make one."""

    headings: list[Heading]
    path: int
    times: list[int]
    figures: list[int]
    unread: list[int]

    @classmethod
    def of(cls, table: HeadedGrid, options: ReadOptions, file_name: str | None) -> "_Columns":
        headings, sample = read_headings(table, [], file_name), table.grid.sample(50)
        names = {at: each.name for at, each in enumerate(headings)}
        path = find_column(names, str(options.path_column), "path_column")[0]
        others = [at for at in names if at != path and names[at]]
        times = [
            at for at in others if _names_periods(names[at]) and names[at] not in options.signals
        ]
        dated = [at for at in others if sample.test(date_cells, columns=[at]).all()]
        spare = {*times, *dated}
        if options.date_column:
            dated = find_column(names, options.date_column, "date_column")
        times = dated[:1] or sorted(times, key=lambda at: _rate_of(names[at]) or np.inf)
        wanted = {*options.columns, *options.signals, *options.benchmarks}
        kinds = sample.test(kinds_of)
        figures = [
            at
            for at in others
            if at not in {*spare, *times}
            and (names[at] in wanted or not (options.columns or (kinds[:, at] == Kind.TEXT).all()))
        ]
        if not figures:
            raise InvalidDataError(
                f"Beside the paths and periods, the table has no column of numbers to read. It has "
                f"{words.name_choices(names.values())}."
            )
        return cls(
            headings, path, times, figures, [at for at in others if at not in {*figures, *times}]
        )

    def require_names(self, grid: Grid) -> None:
        """Refuses a cell under no name, except in the first column, which may be pandas' index."""
        named = {at for at, each in enumerate(self.headings) if each.name}
        for at in sorted(set(range(1, grid.width)) - named):
            if (filled := matches(grid.cells([at]), ".")).any():
                raise InvalidDataError(
                    f"Row {grid.rows[filled.argmax()] + 1} has a cell in column {at + 1}, which "
                    "needs a name. If numbers have commas, separate the columns with semicolons."
                )

    def names(self, columns: list[int]) -> list[str]:
        return [self.headings[at].name for at in columns]


@dataclass
class _Labels:
    """The different texts of one column, and which of them each row has, over all the tables."""

    texts: dict[str, int] = field(default_factory=dict)
    codes: list[NDArray[np.int32]] = field(default_factory=list)

    def add(self, grid: Grid, column: int, name: str) -> None:
        texts, codes = grid.distinct(column)
        if "" in texts:
            row = grid.rows[(codes == texts.index("")).argmax()] + 1
            raise InvalidDataError(f"Row {row} has nothing in {name}. Fill it in on every row.")
        known = [self.texts.setdefault(text, len(self.texts)) for text in texts]
        self.codes.append(np.array(known, np.int32)[codes])

    def numbers(self) -> Floats | None:
        """Each text as a number, if they all are."""
        cells = as_cells([*self.texts])
        if not is_number(kinds_of(cells)).all():
            return None
        grid = Grid.of_places(cells, np.arange(len(cells))[:, None])
        return read_numbers(grid, [0], "comma" if "," in "".join(self.texts) else "point").values[
            :, 0
        ]


def read_path_tables(
    tables: Iterable[tuple[HeadedGrid, str | None]], options: ReadOptions
) -> PathFigures:
    """From tables that all have the same columns, each with the name of its file."""
    columns, values, labels = None, np.empty((0, 0)), list[_Labels]()
    signed, notes = set[str](), dict[Remark, None]()
    for table, file_name in tables:
        if columns is None:
            columns, header = _Columns.of(table, options, file_name), table.header
            labels = [_Labels() for _ in range(1 + len(columns.times))]
            mark = decimal_mark(table.grid, columns.figures, columns.figures, options)
            options = options.model_copy(update={"decimal_mark": mark})
        elif table.header != header:
            raise InvalidDataError("The files of one scenario set must have the same columns.")
        grid, assets = table.grid, columns.names(columns.figures)
        columns.require_names(grid)
        if (rows := len(values) + len(grid)) * len(assets) > MOST_CELLS:
            raise InvalidDataError(f"The scenario set holds over {MOST_CELLS:,} figures.")
        for own, at in zip(labels, [columns.path, *columns.times], strict=True):
            own.add(grid, at, columns.headings[at].name)
        part = Part(grid, columns.headings, Timeline(grid.rows, 0), options, columns.figures)
        piece, with_sign = read_values(part, columns.figures, np.isin([assets], options.signals))
        values.resize((rows, len(assets)), refcheck=False)  # In place, to save memory.
        values[rows - len(piece) :] = piece
        signed.update(np.compress(with_sign, assets).tolist())
        notes |= dict.fromkeys(table.remarks)
    assert columns, "A file has a table, or is refused"
    unread = [
        Remark("These columns were left out", False, n) for n in columns.names(columns.unread)
    ]
    pa.default_memory_pool().release_unused()
    names, paths = _in_order(labels[0])
    periods, rate = _periods(labels[1:], columns.names(columns.times), paths, options)
    if (np.diff(places := _places(paths, periods, names)) != 1).any():
        for column in values.T:
            column[places] = column.copy()
    figures = Figures(values, assets, None, (*notes, *unread), frozenset(signed))
    return PathFigures(figures, names, rate)


def _names_periods(name: str) -> bool:
    return words.means_date(name, strictly=True) or (words.plain(name) in _COUNTERS and name != "T")


def _rate_of(name: str) -> int | None:
    return _RATES.get(words.plain(name).removesuffix("s"))


def _in_order(paths: _Labels) -> tuple[list[str], Indices]:
    """The paths' labels, sorted so that the order of the rows changes nothing; and each row's."""
    texts, numbers = [*paths.texts], paths.numbers()
    order = np.argsort(texts if numbers is None else numbers, kind="stable")
    return [texts[at] for at in order], np.argsort(order)[np.concatenate(paths.codes)]


def _periods(
    times: list[_Labels], names: list[str], paths: Indices, options: ReadOptions
) -> tuple[Indices, float | None]:
    """Each row's period, counted from 0, and the periods in a year if the columns show them.

    With no column of periods, the rows of each path are taken to be in order.
    """
    periods, rate = np.zeros(len(paths), np.intp), None
    if not times:
        counts = np.bincount(paths)
        starts = np.repeat(counts.cumsum() - counts, counts)
        periods[np.argsort(paths, kind="stable")] = np.arange(len(paths)) - starts
    for own, name in zip(times, names, strict=True):
        ranks, rate = _ranked(own, name, options)  # The last column is the finest.
        periods = periods * len(ranks) + ranks[np.concatenate(own.codes)]
        if len(times) > 1:
            periods = np.unique(periods, return_inverse=True)[1]
    return periods, rate


def _ranked(times: _Labels, name: str, options: ReadOptions) -> tuple[Indices, float | None]:
    """The place of each of a column's texts in time, and the periods a year that they show."""
    texts, numbers = [*times.texts], times.numbers()
    require_size(len(texts), 1)
    if numbers is None or (numbers.min() >= _LEAST_YEAR and (numbers % 1 == 0).all()):
        days = read_dates(texts, options.date_order, options.time_zone)[0]
        if np.isnat(days).any():
            raise InvalidDataError(
                f"{name} holds {texts[np.isnat(days).argmax()][:40]!r}, which is neither a date "
                "nor a period's number. If another column has those, name it with date_column.",
                "/date_column",
            )
        dates, ranks = np.unique(days, return_inverse=True)
        steps, rate = np.diff(dates).astype(float), measured_rate(dates)
        leeway = 0.2 if rate is None or rate <= 52 else np.inf  # Markets close on some days.
    else:
        distinct, ranks = np.unique(numbers, return_inverse=True)
        steps, leeway = np.diff(distinct), 0.2
        # Fractions count years, unless the column is named for another unit.
        unit = _rate_of(name) or (1 if (distinct % 1).any() else None)
        rate = round(unit / steps.mean(), 1) if unit and len(steps) else None
    if len(steps) and (uneven := np.abs(steps / np.median(steps) - 1) > leeway).any():
        before, after = (texts[(ranks == uneven.argmax() + more).argmax()] for more in (0, 1))
        raise InvalidDataError(
            f"{name} goes from {before} to {after}, which is not its usual step. All the periods "
            "must be equally long."
        )
    return ranks, rate


def _places(paths: Indices, periods: Indices, labels: list[str]) -> Indices:
    """Each row's place when the paths lie end to end. Refuses a missing or a repeated row."""
    length, counts = int(periods.max()) + 1, np.bincount(paths)
    require_size(length, 1)
    places = paths * length + periods
    ordered = np.sort(places)
    if (repeats := ordered[1:][ordered[1:] == ordered[:-1]]).size:
        path, period = divmod(int(repeats[0]), length)
        raise InvalidDataError(
            f"Path {labels[path]} has more than one row for its period {period + 1}. A scenario "
            "set has a row for each path and period, and a column for each asset."
        )
    if (short := np.flatnonzero(counts < length)).size:
        listed = name_some(f"path {labels[at]} has {counts[at]:,}" for at in short[:9])
        raise InvalidDataError(f"Every path needs all {length:,} periods, but {listed}.")
    return places
