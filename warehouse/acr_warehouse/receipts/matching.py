"""Finds the sightings of one call among witnesses that share no id, by name and time."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import polars as pl

from acr_sdk.contracts.vocabulary import FAILURES

# These are one witness: the host, as ACR's readers report it.
READERS = ("transcript", "claude-code-hook", "hook")
_HOST, _PROXY, _SPAN, _CALLER, EVENT = 1, 2, 4, 8, 16
_BITS = {**dict.fromkeys(READERS, _HOST), "mcp-proxy": _PROXY, "otlp": _SPAN, "agent": _CALLER}
# Gemini CLI reports a call in a span, which measures it, and in an event, which has no id.
_IS_EVENT = (pl.col("source") == "otlp") & (pl.col("host") == "gemini-cli") & pl.col("duration_ms").is_null()
# A bit for each witness; 0 for a client's turns, and for sources that are matched by id alone.
WITNESS = (
    pl.when(_IS_EVENT)
    .then(pl.lit(EVENT, pl.Int32))
    .otherwise(pl.col("source").replace_strict(_BITS, default=0, return_dtype=pl.Int32))
)
MATCHED_BY = (
    *("agent_id", "receipt_id", "is_turn", "source", "target_system_id", "operation", "status", "host"),
    *("session_id", "request_timestamp_ms", "response_timestamp_ms", "duration_ms", "is_logged_later"),
)
# How long after a call its log may come: from a model in the same host, and from a program.
_MODEL_LOG_MS, _PROGRAM_LOG_MS = 300_000, 2_000
_ROUNDING_MS = 2
_WRAPPING_MS = 250
# How far apart a host's own records of one call may lie.
_RECORDING_MS = 5_000
# What a Codex rollout has where it does not tell of the commands that a script ran.
_SCRIPT = "platform:exec"
_VAGUE = ("mcp:", "skill:", "api:", "platform:unnamed-mcp", "platform:skill")
# Keeps the cost linear. A call is compared with this many that are open when it starts.
_MOST_OPEN = 256
UNNAMED_SERVERS = ("platform:unnamed-mcp", "mcp:unknown")
_STARTED = pl.col("request_timestamp_ms")
_ENDED = pl.coalesce("response_timestamp_ms", _STARTED + pl.col("duration_ms").cast(pl.Int64), _STARTED)
_IS_GEMINI = pl.col("host") == "gemini-cli"
# A chat gives some calls only the moment at which their batch began or ended.
_REACH = pl.when(_IS_GEMINI).then(pl.when(_ENDED == _STARTED).then(_MODEL_LOG_MS).otherwise(_RECORDING_MS))
_OPENED = (
    pl.when(pl.col("is_logged_later"))
    .then(_ENDED - _MODEL_LOG_MS)
    .otherwise(_STARTED - pl.when(pl.col("_witness") == _HOST).then(_REACH).fill_null(0))
)
_CLOSED = _ENDED + pl.when(pl.col("_witness") == _HOST).then(_REACH).fill_null(_ROUNDING_MS)


class _Seen(NamedTuple):
    opened: int
    closed: int
    id: str
    call: int
    witness: int
    witnesses: int
    start: int
    end: int
    target: str
    operation: str | None
    status: str
    host: str | None
    session: str | None
    is_logged_later: bool | None


def may_match(rows: pl.DataFrame, others: pl.DataFrame | None = None) -> pl.Series:
    """Which rows have another witness's call near them in time. Free where there is one witness."""
    others = rows if others is None else others
    sources = {*rows["source"].unique(), *others["source"].unique()}
    is_merged = "sightings" in rows.columns and rows["sightings"].null_count() < rows.height
    is_alone = len({_BITS[source] for source in sources if source in _BITS}) < 2 and "otlp" not in sources
    if is_alone and not is_merged:
        return pl.repeat(False, rows.height, eager=True)
    mine = _periods(rows)
    theirs = (mine if others is rows else _periods(others)).drop("index").unique()
    near = pl.concat(theirs.with_columns(pl.col("period") + step) for step in (-1, 0, 1)).unique()
    found = mine.join(near, on=["agent_id", "is_turn", "period"]).filter(
        pl.col("witness") != pl.col("witness_right")
    )
    return pl.int_range(rows.height, dtype=pl.UInt32, eager=True).is_in(found["index"].implode())


def _periods(rows: pl.DataFrame) -> pl.DataFrame:
    witness = WITNESS
    if "sightings" in rows.columns:
        witness = pl.when(pl.col("sightings").is_null()).then(WITNESS).otherwise(-1)
    calls = rows.with_row_index().select(
        "index", "agent_id", "is_turn", start=_STARTED, end=_ENDED, witness=witness
    )
    calls = calls.filter((pl.col("witness") != 0) | pl.col("is_turn"))
    return pl.concat(
        calls.select("index", "agent_id", "is_turn", "witness", period=pl.col(edge) // _MODEL_LOG_MS)
        for edge in ("start", "end")
    )


def matches(sightings: pl.DataFrame) -> dict[int, int]:
    """The calls (`_call`) to renumber. The closest pairs go first, and a call takes each witness once."""
    witness, everyone = pl.col("_witness"), pl.col("_witnesses")
    calls = (
        sightings.filter(witness > 0, ~pl.col("is_turn"))
        .with_columns(_witnesses=witness.bitwise_or().over("_call"))
        .filter(pl.col("target_system_id").is_not_null(), everyone != witness.bitwise_or().over("agent_id"))
        .select(
            *("agent_id", _OPENED.alias("opened"), _CLOSED.alias("closed")),
            *("receipt_id", "_call", witness, everyone, _STARTED),
            *(_ENDED, "target_system_id", "operation", "status", "host", "session_id", "is_logged_later"),
        )
        .sort("opened", "receipt_id", "_witness")
    )
    groups: dict[int, list[_Seen]] = {}
    for of_agent in calls.partition_by("agent_id", include_key=False):
        for *_, first, second in sorted(_pairs(map(_Seen._make, of_agent.iter_rows()))):
            mine, theirs = groups.get(first.call, [first]), groups.get(second.call, [second])
            script, inner = (first, theirs) if first.target == _SCRIPT else (second, mine)
            is_inside = script.target == _SCRIPT and not any(seen.witnesses & _HOST for seen in inner)
            if is_inside or all(_can_be_one(one, other) for one in mine for other in theirs):
                joined = mine + theirs
                groups |= {seen.call: joined for seen in joined}
    return {call: group[0].call for call, group in groups.items()}


def _pairs(calls: Iterator[_Seen]) -> Iterator[tuple[tuple[int, int, int], str, str, int, int, _Seen, _Seen]]:
    still_open: dict[int, list[_Seen]] = {}
    for call in calls:
        for witness, earlier in still_open.items():
            if not witness & call.witnesses:
                earlier[:] = [c for c in earlier[-_MOST_OPEN:] if c.closed >= call.opened]
                for other in earlier:
                    if _can_be_one(other, call) and (distance := _distance(other, call)):
                        yield distance, other.id, call.id, other.witness, call.witness, other, call
        still_open.setdefault(call.witness, []).append(call)


def _can_be_one(first: _Seen, second: _Seen) -> bool:
    return (
        not first.witnesses & second.witnesses
        # Claude Code's own events bear its call ids, so another id is another call.
        and not (
            first.witness | second.witness == _HOST | _SPAN and first.host == second.host == "claude-code"
        )
        and _agree(first.session, second.session)
        and (_is_hosts_own(first, second) or _agree(_spelling(first.operation), _spelling(second.operation)))
    )


def _is_hosts_own(first: _Seen, second: _Seen) -> bool:
    """Both come from one host: its files or hooks, and its telemetry."""
    is_host = not (first.witness | second.witness) & (_PROXY | _CALLER)
    return is_host and first.host == second.host and first.host in ("codex", "gemini-cli")


def _own_doubt(first: _Seen, second: _Seen) -> int | None:
    """As `_doubt`. Each of a host's records may know more of a tool's name than another."""
    if first.target == second.target:
        return 0 if _agree(_spelling(first.operation), _spelling(second.operation)) else 1
    if _SCRIPT in (first.target, second.target):
        return 3
    if "platform:unknown-tool" in (first.target, second.target):
        return 2
    is_vague = any(seen.target.startswith(_VAGUE) for seen in (first, second))
    is_plain = any(seen.target.startswith(("platform:bash", "platform:fs-")) for seen in (first, second))
    return 2 if is_vague and not is_plain else None


def _distance(first: _Seen, second: _Seen) -> tuple[int, int, int] | None:
    """How unlike two sightings are, in name, outcome and time. None if they are not of one call."""
    doubt = min(_doubt(first, second), _doubt(second, first))
    outcomes = {first.status, second.status} - {"unknown"}
    is_unlike = len(outcomes) > 1 and not outcomes.issubset(FAILURES)
    if _is_hosts_own(first, second):
        # An event can begin with the call's queue, and a file's line be written when its batch has ended.
        apart = abs(first.end - second.end) + abs(first.start - second.start)
        return None if (own := _own_doubt(first, second)) is None else (own, is_unlike, apart)
    if first.is_logged_later or second.is_logged_later:
        log, call = (first, second) if first.is_logged_later else (second, first)
        delay = log.end - call.end
        if log.host and log.host == call.host:
            fits = -_PROGRAM_LOG_MS <= delay <= _MODEL_LOG_MS
        else:
            is_elsewhere = call.witness == _HOST or bool(log.host and call.host and call.witness == _PROXY)
            fits = not is_elsewhere and -_ROUNDING_MS <= delay <= _PROGRAM_LOG_MS
        return (doubt, is_unlike, abs(delay)) if fits and doubt < 2 else None
    inner, outer = sorted((first, second), key=lambda seen: seen.end - seen.start)
    length = inner.end - inner.start
    slack = abs(inner.start - outer.start) + abs(inner.end - outer.end)
    if max(outer.start - inner.start, inner.end - outer.end) > _ROUNDING_MS + length / 10:
        return None
    if doubt == 2:
        fits = not is_unlike and slack <= 10 + length / 50
    elif inner.witness == _PROXY:
        # The proxy sees every call to its server, so a call around one is that call, however long it waited.
        fits = doubt < 2 and (outer.witness != _HOST or _agree(inner.host, outer.host))
    else:
        fits = doubt < 2 and slack <= max(_WRAPPING_MS, length)
    return (doubt, is_unlike, slack) if fits else None


def _doubt(vague: _Seen, other: _Seen) -> int:
    """0: one target. 1: one tool, on a server that one of them cannot name. 2: only time can tell. 3: two."""
    if vague.target == other.target:
        return 0
    if vague.target in UNNAMED_SERVERS:
        return 1 if other.target.startswith("mcp:") else 3
    if vague.witness not in (_SPAN, EVENT) or not vague.target.startswith("platform:"):
        return 3
    tool = _spelling(vague.target.removeprefix("platform:"))
    server, operation = _spelling(other.target.partition(":")[2]), _spelling(other.operation)
    if tool in (server, operation, f"{server}_{operation}"):
        return 1
    is_wrapper = other.witness == _CALLER and not other.target.startswith(("agent:", "platform:"))
    return 2 if is_wrapper else 3


def _agree(first: str | None, second: str | None) -> bool:
    return first is None or second is None or first == second


@lru_cache(maxsize=4096)
def _spelling(tool: str | None) -> str | None:
    """Hosts replace the characters that a model's API refuses in a tool's name."""
    return tool and re.sub(r"\W", "_", tool.lower())
