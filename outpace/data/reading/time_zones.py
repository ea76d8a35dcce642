"""The day that a time stamp belongs to.

Daily prices are often stamped with the market's midnight, in UTC. East of Greenwich that is on the
day before: Monday in Frankfurt starts on Sunday at 22:00.
"""

import re
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from outpace.data.dates import Dates
from outpace.data.reading.grid import Floats
from outpace.data.remarks import Remark
from outpace.errors import InvalidDataError

Reading = tuple[Dates, tuple[Remark, ...]]
"""A date for each text, or NaT where it has none; and notes on what was assumed."""

_CLOCK = re.compile(
    r"(\d\d?):(\d\d)(?::\d\d[.\d]*)? ?([ap]m)? ?(z|utc|gmt)?(?:([+-])(\d\d?):?(\d\d)?)?"
)
_MOVED = (
    "The times are evenings from Sunday to Thursday, and were read as midnight further east, so "
    "each row is dated a day later. If that is wrong, give time_zone."
)


def clock_of(text: str) -> tuple[float, float]:
    """The time of day and its offset from UTC, in minutes. The offset is NaN if there is none."""
    if not text or not (found := _CLOCK.search(text.lower())):
        return 0, np.nan
    hour, minute, half, utc, sign, hours, minutes = found.groups()
    hour = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
    offset = 60 * int(sign + hours) + int(sign + (minutes or "0")) if sign else 0
    return 60 * hour + int(minute), offset if sign or utc else np.nan


def local_days(days: Dates, minutes: Floats, offsets: Floats, zone: str | None) -> Reading:
    """The days in `zone`; without one, those written, unless the weekdays prove them wrong."""
    if np.isnat(days).any():
        return days, ()
    if zone:
        utc = days + np.nan_to_num(minutes - offsets).astype("timedelta64[m]")
        local = pd.DatetimeIndex(utc, tz="UTC").tz_convert(_zone(zone)).tz_localize(None)
        is_date = np.isnan(offsets) | (minutes == 0)  # Midnight stands for the date as written.
        return np.where(is_date, days, local.to_numpy().astype(days.dtype)), ()
    late = (minutes >= 11 * 60) & (minutes % 30 == 0)  # Midnight, somewhere.
    if not late.any() or len(np.unique(days)) < 2:
        return days, ()
    later = days + late.astype(int)
    written_fit, later_fit = np.is_busday(days).all(), np.is_busday(later).all()
    daily = np.median(np.diff(np.unique(days)).astype(int)) == 1
    # Markets that are open from Sunday to Thursday have closed by 18:00.
    if daily and later_fit and not written_fit and minutes[late].min() >= 18 * 60:
        return later, (Remark(_MOVED, False),)
    month_starts = (later == later.astype("datetime64[M]")).all()
    if (written_fit and not later_fit and not month_starts) or np.mean(late & (offsets == 0)) < 0.3:
        return days, ()
    day, minute = days[late][0], int(minutes[late][0])
    raise InvalidDataError(
        f"The time {day} {minute // 60}:{minute % 60:02} UTC may be on that day, or be the start "
        "of the next in a market further east. Give the market's time_zone, such as Asia/Tokyo; "
        "for several files, the easternmost. time_zone=UTC keeps the days as written.",
        "/time_zone",
    )


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        detail = f"{name!r} is no time zone. Write one such as America/New_York or UTC."
        raise InvalidDataError(detail, "/time_zone") from None
