"""Classifies calls and turns: the rule for each one, its share of its session's time, and its sequels."""

from functools import cache

import polars as pl

from acr_sdk.contracts import timing
from acr_sdk.contracts.vocabulary import COMPLETED, FAILURES
from acr_warehouse.receipts.columns import CLAIMS, CLASSIFIED, STARTED, STARTED_DAY, TIMES
from acr_warehouse.receipts.times import sequels
from acr_warehouse.receipts.times.sweep import NS_PER_MS, NS_PER_US, shares
from acr_warehouse.storage.columns import schema_of
from acr_warehouse.storage.engine import hash_of

SESSION = ("agent_id", "session_id", "source")
# Environmental calls are hidden by default, so they must take nothing from the agent's own.
SESSION_KEY = hash_of(SESSION[:2]) ^ pl.col("source").eq_missing("environmental").cast(pl.UInt64)
CLASSIFIED_BY = tuple(dict.fromkeys((*SESSION, *timing.FACTS, *sequels.FACTS)))
CLASSIFIED_SCHEMA = schema_of(CLASSIFIED)
# What `with_times` reads.
TIMED_BY = (*CLASSIFIED_SCHEMA, "status", "duration_ms", "request_timestamp_ms", "response_timestamp_ms")
_KIND = pl.col("wait_kind")


def timed(rows: pl.DataFrame) -> pl.DataFrame:
    """Adds what the rule for one call says. `rows` has its FACTS."""
    found = pl.SQLContext(stored_rows=rows[list(timing.FACTS)]).execute(timing.call_time_sql())
    return rows.hstack(found.select(_of_the_rule()).collect())


def classified(rows: pl.DataFrame, neighbours: pl.DataFrame | None = None) -> pl.DataFrame:
    """The CLASSIFIED columns of some rows. `neighbours`, which have SESSION and CLAIMS, take their shares."""
    rows = timed(rows[list(CLASSIFIED_BY)])
    claimants = rows.select(*SESSION, *CLAIMS, session=SESSION_KEY, tie=pl.col("receipt_id").hash())
    followed = sequels.of_failures(rows.with_columns(claimants["session"]))
    if neighbours is not None and neighbours.height:
        claimants = pl.concat([claimants, neighbours.with_columns(session=SESSION_KEY)], how="diagonal")
    is_launched = (pl.col("time_class") == "delegation") & pl.col("is_completed")
    return (
        pl.concat([rows, shares(claimants).head(rows.height), followed], how="horizontal")
        .with_columns(
            is_measured=pl.col("measured_ms").is_not_null(),
            tool_shared_ms=_less("tool_ms", "ran"),
            wait_shared_ms=_less("wait_ms", "waited"),
            delegated_ms=pl.when(is_launched & pl.col("is_background").ne_missing(True)).then(
                # A gap of nothing is a copied history's, whose times are lost.
                (pl.coalesce("duration_ms", pl.col("wait_ms").replace(0, None)) - pl.col("away_inside")).clip(
                    0
                )
            ),
        )
        .select(pl.col(name).cast(dtype) for name, dtype in CLASSIFIED_SCHEMA.items())
    )


def with_times(rows: pl.DataFrame) -> pl.DataFrame:
    """Adds those of the TIMES that are not stored. Each follows from its own classified row."""
    return rows.with_columns(_unstored_times())


def times_made_of() -> dict[str, list[str]]:
    """For each time that is not stored, the stored columns that it follows from."""
    return {time.meta.output_name(): sorted({*time.meta.root_names()}) for time in _unstored_times()}


@cache
def _unstored_times() -> list[pl.Expr]:
    measured = pl.when("is_measured").then("duration_ms")
    tool = pl.coalesce(measured, "gap_ms")
    ran, waited = _less(tool, "tool_shared_ms"), _less("wait_ms", "wait_shared_ms")
    times = {
        "day": STARTED_DAY,
        "is_failure": pl.col("status").is_in(FAILURES),
        "is_completed": pl.col("status").is_in(COMPLETED),
        "span_ms": pl.max_horizontal(pl.col("response_timestamp_ms") - STARTED, "duration_ms"),
        "measured_ms": measured,
        "tool_ms": tool,
        "wall_ms": ran,
        "human_ms": pl.when(_KIND.is_in(timing.ON_YOU)).then(waited).when(_KIND == "overhead").then(0),
        "probable_approval_ms": pl.when(_KIND == "probable_approval").then(waited),
        "overhead_ms": pl.when(_KIND == "overhead").then(waited),
        "model_ms": pl.when(_KIND.is_in(timing.OF_MODEL)).then(waited),
        "hook_ms": pl.when(_KIND == "hook").then(waited),
        "total_ms": pl.sum_horizontal(ran, waited, "pause_ms"),
    }
    return [time.alias(name) for name, time in times.items()]


def _less(claimed: pl.Expr | str, part: str) -> pl.Expr:
    """A claim's length, in whole microseconds as the sweep takes it, less a part."""
    length = pl.col(claimed) if isinstance(claimed, str) else claimed
    return ((length * 1000).round() * NS_PER_US - (pl.col(part) * NS_PER_MS).round()) / NS_PER_MS


@cache
def _of_the_rule() -> list[str]:
    no_rows = pl.DataFrame(schema=dict.fromkeys(timing.FACTS, pl.Null))
    found = pl.SQLContext(stored_rows=no_rows).execute(timing.call_time_sql()).collect_schema()
    return [column.name for column in TIMES if column.name in found]
