"""What a caller asks of a lens, and the window of time that it comes to."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from acr_sdk.contracts.targets import normalize_target
from acr_sdk.contracts.vocabulary import OLDEST_TIMESTAMP_MS, SCOPES, SOURCES, TRANSPORTS
from acr_warehouse.clock import DAY_MS, HOUR_MS, ONE_DAY, ago_ms, floor_hour, to_datetime, to_ms, utc_day
from acr_warehouse.errors import InvalidQueryError

SPLITS = ("host", "label", "project", "model")
FILTERS = (*SPLITS, "source", "transport_type")
BOOLEANS = ("true", "false", "1", "0")
MAX_LIMIT = 10_000
SCOPE_DAYS = {"week": 7, "month": 30}
_LAST_YEAR = 2200
# How far an agent's clock may be ahead of the server's.
_CLOCK_SLACK_MS = HOUR_MS

# What every lens takes, as the routes and the manual describe it.
COMMON_PARAMETERS = {
    "scope": f"One of {', '.join(SCOPES)}.",
    "since": "Start, in place of a scope: a date, an ISO time, a while ago (7d, 2h), or epoch milliseconds.",
    "until": "End, in the same forms. A date includes that whole day; a time is not included.",
    "tz": "The IANA time zone of days and dates, such as America/Los_Angeles. Default UTC.",
    "session": "A session's id, the host's or the hashed one. Implies scope=session.",
    "host": "Only calls from this host, such as claude-code.",
    "label": "Only calls with this label.",
    "project": "Only calls in this project.",
    "model": "Only calls and turns of this model, as its host names it.",
    "source": f"Only calls from this source: all, {', '.join(SOURCES)}.",
    "transport_type": f"Only calls over this transport: {', '.join(TRANSPORTS)}.",
    "include_env": "1 also counts calls whose source is environmental.",
    "split": f"Also answer for each value of one of {', '.join(SPLITS)}.",
    "limit": "The most rows in each list.",
}


@dataclass(frozen=True)
class Window:
    """From `start_ms` up to but not including `end_ms`. None is open: no start, or up to now."""

    scope: str
    now_ms: int
    zone: ZoneInfo
    start_ms: int | None = None
    end_ms: int | None = None
    session_id: str | None = None
    # Where the period before starts, if it is not as long as this one.
    previous_ms: int | None = None

    @property
    def until_ms(self) -> int | None:
        """Where reading stops. A call stamped in the future belongs to no window but `all` and its own."""
        if self.end_ms or self.scope == "all":
            return self.end_ms
        return self.now_ms + _CLOCK_SLACK_MS


@dataclass(frozen=True)
class LensQuery:
    scope: str | None = None
    since: str | None = None
    until: str | None = None
    zone: ZoneInfo = field(default_factory=lambda: ZoneInfo("UTC"))
    session: str | None = None
    # The last so many days, starting on the hour, in place of a scope.
    days: int | None = None
    # Stored columns and the value that each must have. None: it must have none.
    filters: Mapping[str, str | None] = field(default_factory=dict)
    include_env: bool = False
    split: str | None = None
    limit: int | None = None
    # The parameters that only this lens has, as sent.
    extra: Mapping[str, str] = field(default_factory=dict)


def parse_query(parameters: Mapping[str, str], extra_names: tuple[str, ...] = ()) -> LensQuery:
    given = {name: value for name, value in parameters.items() if value != ""}
    valid = (*COMMON_PARAMETERS, *extra_names)
    if unknown := sorted(given.keys() - valid):
        raise InvalidQueryError(f"Unknown parameter {unknown[0]!r}. Valid: {', '.join(valid)}.")
    _refuse_two_windows(given)
    one_of("scope", given.get("scope"), SCOPES)
    one_of("source", given.get("source"), ("all", *SOURCES))
    one_of("transport_type", given.get("transport_type"), TRANSPORTS)
    one_of("split", given.get("split"), SPLITS)
    one_of("include_env", given.get("include_env"), BOOLEANS)
    if given.get("source") == "all":
        del given["source"]
    return LensQuery(
        scope=given.get("scope"),
        since=given.get("since"),
        until=given.get("until"),
        zone=_zone(given.get("tz", "UTC")),
        session=given.get("session"),
        filters={name: given[name] for name in FILTERS if name in given},
        include_env=given.get("include_env") in ("1", "true"),
        split=given.get("split"),
        limit=number_between("limit", given["limit"], 1, MAX_LIMIT) if "limit" in given else None,
        extra={name: given[name] for name in extra_names if name in given},
    )


def _refuse_two_windows(given: Mapping[str, str]) -> None:
    """One of them would be ignored, and the answer taken for that of both."""
    kinds = [
        next((name for name in names if name in given), None)
        for names in (("session",), ("since", "until"), ("scope",))
    ]
    if "session" in given and given.get("scope") == "session":
        kinds.pop()
    if len(named := [name for name in kinds if name]) > 1:
        raise InvalidQueryError(f"{named[0]} and {named[1]} each choose the window. Give only one of them.")


def with_filters(query: LensQuery, *names: str) -> LensQuery:
    """Makes filters of those of a lens's own parameters that name a stored column, or `target`."""
    filters = {name: query.extra[name] for name in names if name in query.extra}
    if target := filters.pop("target", None):
        try:
            filters["target_system_id"] = normalize_target(target)
        except ValueError as error:
            raise InvalidQueryError(f"Cannot read target={target!r}: {error}.") from None
    return replace(query, filters={**query.filters, **filters})


def one_of(name: str, value: str | None, choices: tuple[str, ...]) -> None:
    if value is not None and value not in choices:
        raise InvalidQueryError(f"Unknown {name} {value!r}. Valid: {', '.join(choices)}.")


def number_between(name: str, text: str, least: int, most: int) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", text) or not least <= int(text) <= most:
        raise InvalidQueryError(f"{name} must be a whole number from {least} to {most}, not {text!r}.")
    return int(text)


def calendar_window(query: LensQuery, default_scope: str, now_ms: int) -> Window:
    """The window of any scope but `session`, whose bounds only the data can give."""
    zone = query.zone
    if query.since or query.until:
        start = parse_moment("since", query.since, zone) if query.since else None
        end = parse_moment("until", query.until, zone, is_end=True) if query.until else None
        if start is not None and end is not None and start >= end:
            raise InvalidQueryError("since must be before until.")
        return Window("custom", now_ms, zone, start, end)
    if query.days:
        return Window("custom", now_ms, zone, floor_hour(now_ms) - query.days * DAY_MS)
    scope = query.scope or default_scope
    today = to_datetime(now_ms).astimezone(zone).date()
    if scope == "day":
        return Window(scope, now_ms, zone, midnight_ms(today, zone))
    if scope == "yesterday":
        return Window(scope, now_ms, zone, midnight_ms(today - ONE_DAY, zone), midnight_ms(today, zone))
    if scope in SCOPE_DAYS:
        return Window(scope, now_ms, zone, floor_hour(now_ms) - SCOPE_DAYS[scope] * DAY_MS)
    return Window(scope, now_ms, zone)


def compared_periods(window: Window) -> tuple[int, int]:
    """When the period before starts, and when the present one does. They are about equally long."""
    start, end = window.start_ms, window.end_ms or floor_hour(window.now_ms)
    if start is None:
        return end - 14 * DAY_MS, end - 7 * DAY_MS
    if window.previous_ms is not None:
        return window.previous_ms, start
    if window.scope in ("day", "yesterday"):
        return midnight_ms(to_datetime(start).astimezone(window.zone).date() - ONE_DAY, window.zone), start
    return start - max(end - start, 0 if window.end_ms else HOUR_MS), start


def local_midnights(window: Window) -> list[int]:
    """Every start of a day in the window's zone, unless those are UTC's."""
    if window.zone.key == "UTC":
        return []
    end = min(window.end_ms or window.now_ms, window.now_ms) + DAY_MS
    start = window.start_ms or OLDEST_TIMESTAMP_MS
    days = range((end - start) // DAY_MS + 3)
    return [midnight_ms(utc_day(start) + (n - 1) * ONE_DAY, window.zone) for n in days]


def midnight_ms(day: date, zone: ZoneInfo) -> int:
    return to_ms(datetime.combine(day, time(), zone))


def parse_moment(name: str, text: str, zone: ZoneInfo, *, is_end: bool = False) -> int:
    try:
        if (ago := ago_ms(text)) is not None:
            moment = to_datetime(ago)
        elif re.fullmatch(r"[0-9]{12,13}", text):
            moment = to_datetime(int(text))
        elif re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", text):
            moment = datetime.combine(date.fromisoformat(text) + ONE_DAY * is_end, time())
        else:
            # An offset's plus sign arrives as a space from clients that do not escape it.
            moment = datetime.fromisoformat(re.sub(r"(?<=:[0-9]{2})(\.[0-9]+)? (?=[0-9])", r"\1+", text))
        if 1971 <= moment.year <= _LAST_YEAR:
            return to_ms(moment if moment.tzinfo else moment.replace(tzinfo=zone))
    except (ValueError, OverflowError):
        pass
    raise InvalidQueryError(
        f"Cannot read {name}={text!r}. Valid: a date (2026-03-01), an ISO time (2026-03-01T09:30:00Z), "
        f"a while ago (7d or 2h), or milliseconds since the epoch, from 1971 to {_LAST_YEAR}."
    )


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InvalidQueryError(
            f"Unknown time zone {name!r}. Valid: IANA names such as UTC, Europe/Berlin or Asia/Tokyo."
        ) from None
