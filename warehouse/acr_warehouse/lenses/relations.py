"""The relations that lens SQL reads. Each is made once, and only if a query names it.

`calls`, `turns` and `daily_sessions`: the window's, as in `rollups/sql`.
`tallies`: `call_tallies` of live and archived days alike, so a sum is the same after archival.
`timings`: one row for each finished call. An archived one has its UTC day and the middle of its bucket.
`followed_failures`, `repeated_failures`: see `threads.py`.
`all_calls`, `all_archived`: all that was read, which includes the period before for lenses that look back.
`cuts`: the moments at which `comparisons` tells before from after.
`totals`, `latency`: the SQL files of those names.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import polars as pl

from acr_warehouse.lenses.query import Window
from acr_warehouse.lenses.threads import THREAD_COLUMNS, followed_failures, repeated_failures
from acr_warehouse.rollups.reading import STARTED, History, filtered
from acr_warehouse.storage.engine import Session, sql_words

SHARED = ("daily_sessions", "totals", "latency")
_TIMING = (
    *("agent_id", "target_system_id", "operation", "day", "request_timestamp_ms"),
    *("is_failure", "measured_ms", "gap_ms"),
)
_COLUMNS_OF = {
    "followed_failures": THREAD_COLUMNS,
    "repeated_failures": THREAD_COLUMNS,
    "timings": _TIMING,
}


class Cut(NamedTuple):
    agent_id: str
    comparison: str
    from_ms: int
    cut_ms: int


_CUTS = pl.Schema({"agent_id": pl.String, "comparison": pl.String, "from_ms": pl.Int64, "cut_ms": pl.Int64})


def offer_relations(session: Session, history: History, window: Window, cuts: Sequence[Cut]) -> None:
    all_calls = history.calls()
    calls = filtered(all_calls, (window.start_ms or 0) <= STARTED)
    current = history.between(window.start_ms, None)
    archived = current.archived_summaries

    def tallies() -> pl.DataFrame:
        live = session.frame("call_tallies")
        return pl.concat([live, archived.select(live.columns)])

    def timings() -> pl.DataFrame:
        live = calls.filter(pl.col("time_class") == "tool").select(_TIMING)
        if archived.is_empty():
            return live
        return pl.concat([live, session.frame("archived_timings")], how="diagonal")

    current.define(session)
    session.offer("calls", lambda: calls)
    if archived.is_empty():
        session.offer_table("tallies", "call_tallies")
    else:
        session.offer("tallies", tallies)
    session.offer("timings", timings)
    session.offer("followed_failures", lambda: followed_failures(calls))
    session.offer("repeated_failures", lambda: repeated_failures(calls))
    session.offer("all_calls", lambda: all_calls)
    session.offer("all_archived", lambda: history.archived_summaries)
    session.offer("cuts", lambda: pl.DataFrame(cuts, _CUTS, orient="row"))
    for name in SHARED:
        session.offer_table(name)


def columns_for(queries: Iterable[str]) -> set[str]:
    """Words that include every stored column that these files read, directly or through a relation."""
    return set().union(*map(_words_behind, queries))


@cache
def _words_behind(name: str) -> frozenset[str]:
    if name in _COLUMNS_OF:
        return frozenset(_COLUMNS_OF[name])
    words = sql_words("call_tallies" if name == "tallies" else name)
    relations = words & {*SHARED, *_COLUMNS_OF, "tallies", "turns"} - {name}
    return words.union(*map(_words_behind, relations))
