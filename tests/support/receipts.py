"""Wire receipts, written by their stored field names."""

import time
from datetime import UTC, datetime

from acr_warehouse.receipts.fields import FIELDS

SECOND, MINUTE, HOUR, DAY = 1000, 60_000, 3_600_000, 86_400_000
_WIRE_PATHS = {field.name: field.wire for field in FIELDS if field.wire}


def now():
    return time.time_ns() // 1_000_000


def at_utc(text):
    return round(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp() * 1000)


def receipt(target="mcp:github", *, at=None, status="success", duration_ms=100, gap_ms=None, **fields):
    """A call that starts at `at` (default: a second ago). `gap_ms` sets its end."""
    at = now() - SECOND if at is None else at
    flat = {
        "target_system_id": target,
        "request_timestamp_ms": at,
        "response_timestamp_ms": None if gap_ms is None else at + gap_ms,
        "status": status,
        "duration_ms": duration_ms,
        **fields,
    }
    wire = {}
    for name, value in flat.items():
        parent, _, key = _WIRE_PATHS[name].rpartition(".")
        if value is not None:
            (wire.setdefault(parent, {}) if parent else wire)[key] = value
    return wire


def turn(at, length_ms, **fields):
    return {"request_timestamp_ms": at, "response_timestamp_ms": at + length_ms, **fields}
