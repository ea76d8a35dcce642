"""Data sets, and the part of one that a job uses."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from outpace.specs.base import Name, Names, Spec

Frequency = Literal[
    "daily", "weekly", "fortnightly", "monthly", "quarterly", "half-yearly", "yearly", "other"
]


def _is_for_files(encoding: str) -> str:
    if any(word in encoding.lower() for word in ("punycode", "idna", "escape")):
        raise ValueError("Give the encoding of a text file, such as cp1251 or gbk")
    return encoding


class ReadOptions(Spec):
    """Usually `values` is enough. Where a file is unclear, the error names the option to add."""

    values: Literal["returns", "prices"] | None = None
    """What the numbers are. Required, except for JSON whose key says it."""
    unit: Literal["decimal", "percent"] | None = None
    """Unit of returns. Left out, they are decimals, and a column that plainly is not is refused."""
    return_type: Literal["simple", "log"] | None = None
    """Logarithmic returns are converted. Left out, they are simple, unless a name says log."""
    periods_per_year: float | None = Field(None, ge=0.1, le=366)
    """Rows in a year. Read from the dates, and needed where there are none."""
    signals: list[Name] = Field([])
    """Columns that are neither prices nor returns. They are kept as they are, and never held."""
    benchmarks: list[Name] = Field([])
    """Columns such as an index or a liability, which are held only if `data.assets` names them."""
    columns: list[Name] = Field([])
    """The only assets to read, beside the signals and benchmarks. By default, all."""
    asset: Name | None = None
    """Name for the one asset in a file. By default, the file's name, else the data set's."""
    table: Name | None = None
    """Which of several tables, sheets or archived files to read: its name, or its number from 1."""
    header: bool = True
    """Whether a row names the columns. With false, they are numbered from 1."""
    date_column: Name | None = None
    """The column of dates, or of a scenario set's periods, where that is unclear."""
    asset_column: Name | None = None
    """In a long table, the column that says which asset a row is about."""
    path_column: Name | None = None
    """Reads a scenario set: the column that says which simulated path a row belongs to."""
    value_column: Name | None = None
    """In a long or an open-high-low-close table, the column to read."""
    date_order: Literal["day_first", "month_first", "year_first"] | None = None
    """How to read 01/02/03, where the whole column does not settle it."""
    time_zone: Name | None = None
    """The market's zone, such as Asia/Tokyo. Times in UTC or with an offset get its days."""
    decimal_mark: Literal["point", "comma"] | None = None
    """How to read 1.234 and 1,234, where the whole table does not settle it."""
    encoding: Annotated[Name, AfterValidator(_is_for_files)] | None = None
    """Encoding of text that is neither Unicode nor Western European, such as cp1251 or gbk."""


class Derivation(Spec):
    """The steps, in order: combine, add the risk-free return, compound, deflate."""

    combine: Literal["join", "append"] = "join"
    """`join` sets columns side by side. `append` adds later rows; rows in both must agree."""
    periods_per_year: float | None = Field(None, ge=0.1, le=366)
    """A lower frequency to compound to, such as 12. Needed to join data of several frequencies."""
    deflate_by: Name | None = None
    """A price index column, such as the CPI. Returns become real, and the column is left out."""
    risk_free: Name | None = None
    """A column of risk-free returns to add to excess returns, which makes them funded."""
    excess: Names | None = None
    """The columns that `risk_free` is added to. By default, the others of its data set."""


class DeriveRequest(Derivation):
    """Makes a new data set from stored ones."""

    datasets: Names = Field(max_length=1000)
    """Ids of the data sets to start from. Several are combined as `combine` says."""
    name: Name | None = None
    """A label of your own."""


class Span(Spec):
    """A run of rows. `start` and `end` are dates, or row numbers from 1 where there are none."""

    start: str | int
    """The first period."""
    end: str | int
    """The last period."""
    periods: int
    """The number of rows from `start` to `end`."""


class AssetStatistics(Spec):
    """Over the periods in which the asset has a return. A figure is null where it has too few."""

    annual_return: float | None
    """Compound return a year, as a decimal."""
    volatility: float | None
    """Annualised standard deviation."""
    periods: int
    """How many returns it has."""
    start: str | int | None
    """Date of its first return; a row number for undated data."""
    end: str | int | None
    """Date of its last return."""


class DatasetSummary(Spec):
    """What was understood of the data."""

    assets: list[str]
    """The columns that a job may hold by default."""
    benchmarks: list[str] = Field([])
    """The columns of returns that are held only if a job's `data.assets` names them."""
    signals: list[str]
    """The columns that are neither prices nor returns."""
    paths: int | None = None
    """How many paths a scenario set has; null for a history."""
    periods: int
    """The number of rows of returns; in a scenario set, on each path."""
    start: str | None
    """Date of the first return; null for undated data."""
    end: str | None
    """Date of the last return."""
    periods_per_year: float
    """Rows in a year: as the dates show, such as 252 or 243 for daily data, unless it was given."""
    frequency: Frequency = "other"
    """`periods_per_year` in a word."""
    notes: list[str]
    """What was noticed or changed in reading."""
    statistics: dict[str, AssetStatistics] = Field({})
    """By column of returns. An absurd figure shows a wrong `values`, `unit` or frequency."""


class ReturnsTable(Spec):
    """A data set's returns and signals, a list for each column."""

    dates: list[str] | None
    """The date of each row, as 2001-07-31; null for undated data."""
    returns: dict[str, list[float | None]]
    """Simple decimal returns by asset; null marks a gap."""
    paths: int | None = Field(None, exclude_if=lambda paths: paths is None)
    """Only for a scenario set: how many equally long paths lie end to end in each list."""


class DataSelection(Spec):
    """The data set that a job runs on, and which of its columns and rows."""

    dataset: Name | None = None
    """Id of a data set. Required, except with parametric scenarios or a DataFrame."""
    assets: Names | None = None
    """What may be held. By default, every column that is not a signal or a benchmark."""
    start: str | int | None = None
    """First period, inclusive: 2001, 2001-07 or 2001-07-31; a row number for undated data."""
    end: str | int | None = None
    """Last period, inclusive, in the form of `start`."""
    gaps: Literal["refuse", "trim_dates", "drop_assets"] = "refuse"
    """Where returns are missing: keep the longest run of complete dates, or the complete assets."""
    carry_prices: bool = True
    """An asset keeps its last price on closed days. False matters only on data from before 0.3."""

    def has_only_assets(self) -> bool:
        """Whether it names no data set, dates or rule for gaps."""
        return (self.dataset, self.start, self.end, self.gaps) == (None, None, None, "refuse")
