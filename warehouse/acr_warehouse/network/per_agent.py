"""Boils one shard's receipts down to a few rows for each agent. No later step reads a receipt."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from acr_warehouse.catalog.files import ARCHIVED_SESSIONS, RECEIPTS
from acr_warehouse.clock import HOUR_MS, QUARTER_MS, utc_day
from acr_warehouse.network import rules
from acr_warehouse.network.building import Computed, members, rows_of
from acr_warehouse.network.copies import copied_calls
from acr_warehouse.network.schemas import AGENT_NORMS
from acr_warehouse.receipts.columns import STARTED
from acr_warehouse.receipts.current import Reader
from acr_warehouse.rollups.reading import Selection, stored_facts
from acr_warehouse.rollups.tables import SUMMARIES
from acr_warehouse.storage.engine import Session, sql_words
from acr_warehouse.storage.step import Run

# The measured calls of one operation from which an agent has a norm for it.
_LEAST_TIMED = 10
# A call that is stamped further ahead than this waits for its time.
_CLOCK_SLACK_MS = QUARTER_MS


def week_of_shard(run: Run) -> Computed:
    """`agent_baselines`, `agent_norms` and `target_hours`."""
    # An incident that is going on now must not be learned as the norm.
    settled_ms = run.now - HOUR_MS
    with _calls_since(run, run.now - rules.BASELINE_MS) as (session, agents):
        votes = session.frame("agent_baselines")
        norms = session.frame("agent_norms", settled_ms=settled_ms, least_timed=_LEAST_TIMED)
        session.add_frame("agent_norms", norms)
        session.add_view("normed_calls")
        hours = session.frame("target_hours", settled_ms=settled_ms)
    calls = votes.filter(pl.col("operation").is_null())
    return int(calls["call_count"].sum()), [_with_standing(run, votes, calls, agents), norms, hours]


def day_of_shard(run: Run) -> Computed:
    """`agent_recent` and `agent_quarters`."""
    norms = rows_of(run.warehouse, AGENT_NORMS, run.shard)
    with _calls_since(run, run.now - rules.RECENT_MS) as (session, agents):
        recent = session.frame("agent_recent")
        session.add_frame("agent_norms", norms)
        session.add_view("normed_calls")
        quarters = session.frame("agent_quarters")
    return int(recent["call_count"].sum()), [_with_standing(run, recent, recent, agents), quarters]


def week_of_summaries(run: Run, *columns: str) -> pl.DataFrame:
    """The shard's `daily_summaries` of today and the 7 UTC days before it."""
    return stored_facts(run.warehouse, SUMMARIES, utc_day(run.now - rules.BASELINE_MS), columns, run.shard)


@contextmanager
def _calls_since(run: Run, start_ms: int) -> Iterator[tuple[Session, pl.DataFrame]]:
    """A session with `network_calls`, less the copies, and the shard's agents that take part."""
    warehouse = run.warehouse
    agents = members(warehouse, run.shard)
    listed = warehouse.live_files(RECEIPTS, ARCHIVED_SESSIONS, shard=run.shard)
    copies, key = copied_calls(warehouse, run.shard), ["agent_id", "receipt_id"]
    # Ids are the dearest column to read, and most shards have no copy.
    columns = {*sql_words("network_calls"), "source", *(key if copies.height else ())}
    reader = Reader(warehouse, listed, columns=columns)
    calls = reader.read([file for day, file in reader.stored.items() if day >= utc_day(start_ms)]).filter(
        ~pl.col("is_turn"),
        STARTED.is_between(start_ms, run.now + _CLOCK_SLACK_MS),
        Selection().test(),
        pl.col("agent_id").is_in(agents["agent_id"].implode()),
    )
    if copies.height:
        calls = calls.join(copies, key, "anti", maintain_order="left")
    shared = list(filter(rules.is_shared, calls["target_system_id"].unique()))
    with warehouse.engine.session() as session:
        session.add_frame("calls", calls.with_columns(is_shared=pl.col("target_system_id").is_in(shared)))
        session.add_view("network_calls")
        yield session, agents


def _with_standing(run: Run, rows: pl.DataFrame, calls: pl.DataFrame, agents: pl.DataFrame) -> pl.DataFrame:
    """Adds `provider_class` and `is_persistent`. `calls` counts each call in the window once."""
    totals = calls.group_by("agent_id").agg(pl.col("call_count").sum())
    persistent = totals.filter(pl.col("call_count") >= rules.PERSISTENT_CALLS)
    if (least_days := rules.persistent_days()) > 1:
        days = week_of_summaries(run, "agent_id", "day").unique().group_by("agent_id").len()
        persistent = persistent.join(days.filter(pl.col("len") >= least_days), on="agent_id", how="semi")
    is_persistent = pl.col("agent_id").is_in(persistent["agent_id"].implode())
    return rows.join(agents, on="agent_id", maintain_order="left").with_columns(is_persistent=is_persistent)
