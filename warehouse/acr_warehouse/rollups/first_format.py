"""Reads the days that format 1 archived, by today's rules of time as far as their sums allow.

Their single calls are gone. The histograms still show which gaps no call can have filled, and each session's
time is then shared out in proportion.
"""

import polars as pl

from acr_warehouse.rollups.tables import FACTS, SESSIONS, SUMMARIES, FactTable
from acr_warehouse.storage.engine import Engine

# The columns that only format 1 has.
HISTOGRAMS = dict.fromkeys(
    ("measured_histogram", "gap_histogram"), pl.List(pl.Struct({"bucket": pl.Int16, "calls": pl.Int64}))
)
REACHES = dict.fromkeys(("tools_reach_us", "burst_reach_us"), pl.Int64())


def upgraded(
    engine: Engine, summaries: pl.DataFrame, sessions: pl.DataFrame
) -> dict[FactTable, pl.DataFrame]:
    """The fact tables that these rows can still fill."""
    with engine.session() as session:
        session.add_frame("old_summaries", summaries)
        session.add_frame("old_sessions", sessions)
        for name in ("first_format_calls", "first_format_days", "first_format_summaries"):
            session.add_table(name)
        return {
            SUMMARIES: session.cursor.table("first_format_summaries").pl(),
            SESSIONS: session.frame("first_format_sessions"),
            FACTS["daily_quarters"]: session.frame("first_format_quarters"),
        }
