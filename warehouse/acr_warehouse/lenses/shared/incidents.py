"""The network's measured incidents on one target, each with whether it has ended."""

from datetime import datetime

from acr_sdk.answers.friction import Incident
from acr_warehouse.clock import DAY_MS, QUARTER_MS, to_datetime, to_ms
from acr_warehouse.lenses.query import Window
from acr_warehouse.network import rules, schemas
from acr_warehouse.network.public.lookups import escalations
from acr_warehouse.network.public.published import Published

_WHAT = {rules.FAILURES: ("failed", "is failing"), rules.LATENCY: ("was slow", "is slow")}


def incidents_of(tables: Published, target: str, window: Window) -> list[Incident]:
    """Those that touch the window, newest first. `text` follows the target's name."""
    found: list[Incident] = []
    for episode in escalations(tables, window.start_ms or 0):
        if episode["target"] != target or episode["signal"] not in _WHAT:
            continue
        start, end = _ms(episode["started_at"]), _ms(episode["last_seen_at"])
        if start >= (window.end_ms or window.now_ms):
            continue
        is_recent, health = end > window.now_ms - DAY_MS, tables.rows(schemas.SYSTEM_HEALTH, target)
        was, is_now = _WHAT[episode["signal"]]
        span = f"{_clock(start, window.now_ms, window)}–{_clock(end, start, window)}"
        # Silence is no recovery: it takes a whole later quarter of an hour with calls and no trouble.
        if not is_recent or (health and health[0]["last_quarter_ms"] > end):
            status, text = "recovered", f"{was} for everyone {span} and has recovered"
        elif end > window.now_ms - 2 * QUARTER_MS:
            status, text = "ongoing", f"{is_now} for everyone, since {_clock(start, window.now_ms, window)}"
        else:
            status, text = "unknown", f"{was} for everyone {span}, and no recovery has been seen yet"
        found.append(
            {
                "metric": episode["signal"],
                "started_at": episode["started_at"],
                "ended_at": episode["last_seen_at"],
                "status": status,
                "is_recent": is_recent,
                "text": text,
            }
        )
    return found


def _ms(moment: str) -> int:
    return to_ms(datetime.fromisoformat(moment))


def _clock(at_ms: int, beside_ms: int, window: Window) -> str:
    """With its day, unless that is the other moment's."""
    at, beside = (to_datetime(moment).astimezone(window.zone) for moment in (at_ms, beside_ms))
    return f"{at.day} {at:%b} " * (at.date() != beside.date()) + f"{at:%H:%M}"
