"""Reads the days that format 1 archived, by today's rules of time as far as their sums allow.

Their single calls are gone. The histograms still show which gaps no call can have filled, and each session's
time is then shared out in proportion.
"""

import polars as pl

from acr_warehouse.rollups.schemas import SESSIONS_SCHEMA, SUMMARIES_SCHEMA
from acr_warehouse.storage.engine import Engine

# What reads a file of either format.
ANY_SESSIONS_SCHEMA = pl.Schema(
    {**SESSIONS_SCHEMA, **{f"{name}_reach_us": pl.Int64() for name in ("tools", "calls", "work", "burst")}}
)


def upgraded(
    engine: Engine, summaries: pl.DataFrame, sessions: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Rows of today's format pass unchanged."""
    is_old = pl.col("away_ms").is_null()
    if sessions.select(is_old.any()).item():
        with engine.session() as session:
            session.add_frame("old_summaries", summaries.filter(is_old))
            session.add_frame("old_sessions", sessions.filter(is_old))
            for name in ("first_format_calls", "first_format_days"):
                session.add_table(name)
            old = session.frame("first_format_summaries"), session.frame("first_format_sessions")
        summaries = pl.concat(
            [summaries.filter(~is_old), old[0].select(SUMMARIES_SCHEMA.names()).cast(SUMMARIES_SCHEMA)]
        )
        sessions = pl.concat([sessions.filter(~is_old), old[1].cast(ANY_SESSIONS_SCHEMA)])
    return summaries, sessions.select(SESSIONS_SCHEMA.names())
