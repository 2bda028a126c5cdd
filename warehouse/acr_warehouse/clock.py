"""Times are milliseconds since the epoch, and stored days are UTC days."""

import re
import time
from datetime import UTC, date, datetime, timedelta

MINUTE_MS = 60_000
QUARTER_MS = 15 * MINUTE_MS
HOUR_MS = 60 * MINUTE_MS
DAY_MS = 24 * HOUR_MS
ONE_DAY = timedelta(days=1)
_UNITS_MS = {"m": MINUTE_MS, "h": HOUR_MS, "d": DAY_MS, "w": 7 * DAY_MS}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def ago_ms(text: str) -> int | None:
    """The moment that `30m`, `2h`, `7d` or `2w` means. None for any other text."""
    span = re.fullmatch(r"([0-9]{1,4})([mhdw])", text)
    return max(0, now_ms() - int(span[1]) * _UNITS_MS[span[2]]) if span else None


def floor_hour(time_ms: int) -> int:
    return time_ms - time_ms % HOUR_MS


def to_datetime(time_ms: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=time_ms)


def to_ms(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(milliseconds=1)


def utc_day(time_ms: int) -> date:
    return to_datetime(time_ms).date()


def day_start_ms(day: date) -> int:
    return (day - _EPOCH.date()).days * DAY_MS


def iso(time_ms: int | None) -> str | None:
    if time_ms is None:
        return None
    return to_datetime(time_ms).isoformat(timespec="milliseconds").replace("+00:00", "Z")
