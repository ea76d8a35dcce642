"""Dates as people write them. The order of day and month is settled from the whole column."""

import re
from collections.abc import Sequence
from datetime import date
from functools import cache, lru_cache

import numpy as np
from babel.dates import get_day_names, get_month_names

from outpace.data.dates import Dates, infer_frequency
from outpace.data.reading.grid import Floats, Indices
from outpace.data.reading.time_zones import Reading, clock_of, local_days
from outpace.data.reading.words import plain
from outpace.data.remarks import Remark
from outpace.errors import InvalidDataError

_ORDERS = "day_first", "month_first", "year_first"
_LANGUAGES = "en en_GB de de_AT fr es it pt nl sv da nb fi pl cs sk hu ro tr el ru uk id"

NUMERIC_DATE = re.compile(r"(1[6-9]|2[01])\d\d((0[1-9]|1[0-2])(\d\d)?)?", re.ASCII)
_ISO = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_TIME = re.compile(r"[ t,:]+\d\d?:\d\d.*|(?<=\d{8})[ t]\d{4,6}z?$|(?<=\d)(z|[+-]\d\d:\d\d)$")
_FILLER = re.compile(r"(?<=\d)(st|nd|rd|th)\b|\b(of|de)\b|[年月日년월일]")
_PERIOD_START = re.compile(r"^\d{4}-\d\d-\d\d/(?=\d{4}-)")
_TOKEN = re.compile(r"[0-9]+|[^\W\d_]+")
# 01.2020, or 2020.01 as a number, which makes October 2020.1.
_MONTH_WITH_POINT = re.compile(r"[01]\d\.[12]\d{3}|[12]\d{3}\.([01]\d|1)")
_NUMBERED_QUARTER = re.compile(r"(1[6-9]|2[01])\d\d[.:]?[1-4]")
_YEAR_LAST = re.compile(r"(\d\d?)(\d\d)((?:19|20)\d\d)", re.ASCII)
_NUMERAL = re.compile(r"-?[0-9]{1,19}(\.[0-9]+)?(e\+[01]\d)?")
_ALLOWED = re.compile(r"[\w ./,'-]{5,40}")
_GROUPED = re.compile(r"[\d,.']*[,'][\d,.']*|\d+[ .]\d+|-.*|.*-")

Forms = tuple[tuple[int, int, int], ...]
"""Year, month and day in each of `_ORDERS`. A year under 100 lacks its century."""
_NO_DATE = (0, 0, 0)


@cache
def _months() -> dict[str, int]:
    """The months by their names, in full or short, from the Unicode locale data."""
    names = {
        plain(name): month
        for language in _LANGUAGES.split()
        for context in ("format", "stand-alone")
        for width in ("wide", "abbreviated")
        for month, name in get_month_names(width, context, language).items()
    }
    # Spreadsheets cut names to three letters, and have their own way with the German March.
    cut = {name[:3]: month for name, month in names.items() if not name.startswith("jui")}
    return cut | names | {"mrz": 3, "maerz": 3}


@cache
def _weekdays() -> set[str]:
    names = (get_day_names("wide", locale=language).values() for language in _LANGUAGES.split())
    return {plain(name)[:length] for week in names for name in week for length in range(2, 14)}


def month_columns(names: dict[int, str]) -> list[int]:
    """The positions of January to December among `names`, if all twelve are there."""
    found = {_months().get(plain(name)): at for at, name in names.items() if len(names) >= 12}
    return [found[month] for month in range(1, 13)] if len(found.keys() - {None}) == 12 else []


def is_date(text: str) -> bool:
    """Whether it has the form of a date and of no number. The calendar may yet refuse it."""
    return _forms(text[:80]) is not None


def read_dates(texts: Sequence[str], order: str | None, zone: str | None = None) -> Reading:
    """`texts` are distinct, and in the file's order. `order` and `zone` are the options'."""
    if all(map(_NUMBERED_QUARTER.fullmatch, texts)) and (len(texts) > 4 or texts[0].isdigit()):
        texts = [f"{text[:4]}q{text[-1]}" for text in texts]
    elif all(map(_MONTH_WITH_POINT.fullmatch, texts)):
        texts = [text.ljust(7, "0").replace(".", "/") for text in texts]
    bare = [_TIME.sub("", text[:80].lower()) for text in texts]
    if 2 * sum(bool(_NUMERAL.fullmatch(text)) for text in bare) > len(bare):
        values = np.array([float(text) if _NUMERAL.fullmatch(text) else np.nan for text in bare])
        if counted := _counted_days(values, zone):
            return counted
        forms = [_digits(text.removesuffix(".0")) for text in bare]
    else:
        forms = [_forms(text[:80]) for text in texts]
    parts = np.array([form or (_NO_DATE,) * 3 for form in forms]).reshape(-1, 3, 3)
    dates, notes = _in_one_order(parts, texts, order)
    _require_one_form(parts, texts, dates)
    minutes, offsets = np.array(
        [clock_of(texts[at][len(day) : 80]) for at, day in enumerate(bare)]
    ).T
    dates, moved = local_days(dates, minutes, offsets, zone)
    return dates, notes + moved


@lru_cache(2**16)  # Files for each ticker share their dates.
def _forms(text: str) -> Forms | None:
    """What the label means in each of `_ORDERS`."""
    if _ISO.fullmatch(text):
        return ((int(text[:4]), int(text[5:7]), int(text[8:])),) * 3
    text = _FILLER.sub(" ", _TIME.sub("", _PERIOD_START.sub("", text.lower()))).strip()
    if not _ALLOWED.fullmatch(text) or _GROUPED.fullmatch(text):
        return None
    tokens = _TOKEN.findall(text)
    words = [plain(token) for token in tokens if not token.isascii() or token.isalpha()]
    digits = [token for token in tokens if token.isascii() and token.isdigit()]
    if words and len(digits) > 1 and len(words) + len(digits) == 4 and words[0] in _weekdays():
        words = words[1:]
    if len(words) > 1 or not digits or any(len(token) not in (1, 2, 4) for token in digits):
        return None
    if len(digits) == 3 and not words:
        return _three_numbers(*digits)
    # Beside a month's name, the year is the long number, or else the last.
    digits.sort(key=lambda token: len(token) == 4)
    year, rest, word = digits[-1], [*map(int, digits[:-1])], "".join(words)
    month = _months().get(word) if word else None
    if len(year) == 1 or len(rest) > 1 or (len(year) == 2 and not month and word != "q"):
        return None
    if month:
        return ((int(year), month, rest[0] if rest else 1),) * 3
    if not rest or word not in ("", "m", "q"):
        return None
    return ((int(year), 3 * rest[0] - 2 if word == "q" else rest[0], 1),) * 3


def _three_numbers(first: str, second: str, third: str) -> Forms | None:
    a, b, c = int(first), int(second), int(third)
    if len(second) > 2 or len(first) + len(third) > 6 or max(len(first), len(third)) < 2:
        return None
    if len(first) == 4:
        return ((a, b, c),) * 3
    year_last = ((c, b, a), (c, a, b)) if len(third) > 1 else (_NO_DATE, _NO_DATE)
    return *year_last, (a, b, c) if len(first) == 2 and len(third) <= 2 else _NO_DATE


def _digits(text: str) -> Forms | None:
    """YYYY, YYYYMM and YYYYMMDD, or eight digits that end in the year."""
    if NUMERIC_DATE.fullmatch(text):
        return _three_numbers(text[:4], text[4:6] or "1", text[6:] or "1")
    return _three_numbers(*found.groups()) if (found := _YEAR_LAST.fullmatch(text)) else None


def _counted_days(values: Floats, zone: str | None) -> Reading | None:
    """A spreadsheet's serial numbers, or seconds or parts of them since 1970."""
    largest = np.nanmax(np.abs(values))
    if 10_000 <= largest < 80_000:
        days = np.floor(np.where(values > 60, values - 25_569, np.nan) + 1e-6)
        note = Remark("The dates were read as a spreadsheet's serial numbers.", False)
        return days.astype("datetime64[D]"), (note,)
    if largest < 1e8:
        return None
    per_second = 1000 ** max(int(np.log10(largest) - 7) // 3, 0)
    days, minutes = np.divmod(np.round(values / per_second) / 60, 24 * 60)
    dates, moved = local_days(days.astype("datetime64[D]"), minutes, np.zeros(len(days)), zone)
    return dates, (Remark("The dates were read as Unix times.", False), *moved)


def _in_one_order(parts: Indices, texts: Sequence[str], stated: str | None) -> Reading:
    """In the order of day, month and year that is stated, or that alone fits every date."""
    readings = {order: _dates(parts[:, at]) for at, order in enumerate(_ORDERS)}
    faults = {order: int(np.isnat(dates).sum()) for order, dates in readings.items()}
    fitting = [order for order in _ORDERS if faults[order] == min(faults.values())]
    if stated or faults[fitting[0]]:
        fitting = [stated or fitting[0]]
    if len(fitting) > 1:
        # The year seldom comes first in two digits, so a few rows may rule that out, or prove it.
        regular = [order for order in fitting if _is_regular(readings[order])]
        if regular == ["year_first"] or (regular and len(np.unique(readings[regular[0]])) > 12):
            fitting = regular
        elif regular and "year_first" not in regular:
            fitting = [order for order in fitting if order != "year_first"]
    dates, *others = (readings[order] for order in fitting)
    if others and (differing := (np.array(others) != dates).any(axis=0)).any():
        at = differing.argmax()
        choices = " or ".join(f"date_order={order} for {readings[order][at]}" for order in fitting)
        cause = f"The date {texts[at]!r} can be read in more than one way, and no other settles it."
        raise InvalidDataError(f"{cause} Say {choices}.", "/date_order")
    years = parts[:, _ORDERS.index(fitting[0]), 0]
    if np.isnat(dates).any() or (years >= 100).all():
        return dates, ()
    months = np.unique(dates.astype("datetime64[M]")).astype(int)
    if len(months) > 1 and 1200 - np.ptp(months) <= np.median(np.diff(months)):
        raise InvalidDataError("The years have two digits and fill a century. Write all four.")
    note = f"Years have two digits, and were read as {dates.min()} to {dates.max()}."
    return dates, (Remark(note, False),)


def _is_regular(dates: Dates) -> bool:
    """Whether they have a frequency, and fill most of their span at it."""
    frequency = infer_frequency(dates := np.unique(dates))
    return bool(frequency and len(dates) > 0.5 * frequency * np.ptp(dates).astype(int) / 365)


def _dates(parts: Indices) -> Dates:
    years, months, days = parts.T.copy()
    known = (months >= 1) & (months <= 12)
    if (short := known & (years < 100)).any():
        # A history is one run of months, so it ends where the longest break in the century begins.
        held = np.unique(count := (years * 12 + months - 1)[short])
        last = held[np.argmax(np.diff(held, append=held[0] + 1200))]
        century = 2000 if 2000 + last // 12 <= date.today().year + 1 else 1900
        years[short] += np.where(count <= last, century, century - 100)
    firsts = ((years - 1970) * 12 + months - 1).astype("datetime64[M]")
    dates = firsts.astype("datetime64[D]") + (days - 1)
    real = known & (dates.astype("datetime64[M]") == firsts) & (years >= 1600) & (years < 2200)
    return np.where(real, dates, np.datetime64("NaT", "D"))


def _require_one_form(parts: Indices, texts: Sequence[str], dates: Dates) -> None:
    """A spreadsheet set for another country swaps the dates that it can, and leaves the rest."""
    fixed = (parts[:, 0] == parts[:, 2]).all(axis=1) & (parts[:, 0, 0] >= 100)
    steps = np.diff(dates).astype(int)
    in_order = (steps >= 0).all() or (steps <= 0).all()
    if fixed.any() and not fixed.all() and not in_order and not np.isnat(dates).any():
        raise InvalidDataError(
            f"The dates come in two forms, {texts[fixed.argmax()]!r} and "
            f"{texts[fixed.argmin()]!r}, and are out of order. A spreadsheet may have swapped the "
            "day and month of some; use the file as it was downloaded."
        )
