"""Gives every moment of a session one owner, so that any figure of time is a plain sum over rows.

Each row claims up to two stretches: its tool's and its wait's. A sweep over their ends cuts the session into
segments, and each segment goes in equal shares to the claims of the lowest rank. Shares are whole
nanoseconds, so that their running sums subtract exactly.
"""

from functools import cache

import polars as pl

from acr_sdk.contracts import timing
from acr_sdk.contracts.vocabulary import COMPLETED, FAILURES, IDLE_SPLIT_MS, LONGEST_WAIT_MS
from acr_warehouse.receipts import sequels
from acr_warehouse.receipts.columns import CLAIMS, CLASSIFIED, STARTED, STARTED_DAY, TIMES
from acr_warehouse.storage.columns import schema_of
from acr_warehouse.storage.engine import hash_of

SESSION = ("agent_id", "session_id", "source")
# Environmental calls are hidden by default, so they must take nothing from the agent's own.
SESSION_KEY = hash_of(SESSION[:2]) ^ pl.col("source").eq_missing("environmental").cast(pl.UInt64)
CLASSIFIED_BY = tuple(dict.fromkeys((*SESSION, *timing.FACTS, *sequels.FACTS)))
CLASSIFIED_SCHEMA = schema_of(CLASSIFIED)
# What `with_times` reads.
TIMED_BY = (*CLASSIFIED_SCHEMA, "status", "duration_ms", "request_timestamp_ms", "response_timestamp_ms")
_NS_PER_MS, _NS_PER_US = 1_000_000, 1000
_STRETCH_OF_RANK = {timing.RANKS[kind]: stretch for kind, stretch in timing.STRETCHES.items()}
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
        pl.concat([rows, _shares(claimants).head(rows.height), followed], how="horizontal")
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
    return ((length * 1000).round() * _NS_PER_US - (pl.col(part) * _NS_PER_MS).round()) / _NS_PER_MS


@cache
def _of_the_rule() -> list[str]:
    no_rows = pl.DataFrame(schema=dict.fromkeys(timing.FACTS, pl.Null))
    found = pl.SQLContext(stored_rows=no_rows).execute(timing.call_time_sql()).collect_schema()
    return [column.name for column in TIMES if column.name in found]


def _shares(claimants: pl.DataFrame) -> pl.DataFrame:
    """For each row, in ms: what its tool and its wait own, what is away, and the pause before it."""
    ends = _ends(claimants)
    ranks = sorted(ends["rank"].unique().drop_nulls())
    step, rank, owner = pl.col("step"), pl.col("rank"), pl.col("owner")
    is_same_session = pl.col("session") == pl.col("session").shift(-1)
    length = pl.when(is_same_session).then((pl.col("at_us").shift(-1) - pl.col("at_us")) * _NS_PER_US)
    open_claims = {r: pl.when(rank == r).then(step).otherwise(0).cum_sum() for r in ranks}
    stretch = owner.replace_strict(_STRETCH_OF_RANK, default=None, return_dtype=pl.Int8)
    began_us = pl.when(stretch.ne_missing(stretch.shift())).then("at_us").forward_fill()
    left = (LONGEST_WAIT_MS * _NS_PER_MS - (pl.col("at_us") - began_us) * _NS_PER_US).clip(0)
    length_ns, counted, sharers = pl.col("length"), pl.col("counted"), pl.col("sharers")

    def until_here(amount: pl.Expr) -> pl.Expr:
        """A claim's two ends give its part of this running sum: the one subtracts and the other adds."""
        return -step * (amount.fill_null(0).cum_sum() - amount.fill_null(0))

    def of_own_rank(amount: pl.Expr) -> pl.Expr:
        sums = (pl.when(rank == r).then(until_here(pl.when(owner == r).then(amount))) for r in ranks)
        return pl.coalesce(*sums, 0)

    def summed(amount: pl.Expr) -> pl.Expr:
        return amount.sum() / _NS_PER_MS

    # Each end stands for the segment that follows it.
    return (
        ends.lazy()
        .with_columns(length=length, **{f"open_{r}": count for r, count in open_claims.items()})
        .with_columns(
            owner=pl.coalesce(
                *(pl.when(pl.col(f"open_{r}") > 0).then(r) for r in ranks), pl.lit(None, pl.Int32)
            ),
            sharers=pl.coalesce(*(pl.col(f"open_{r}").replace(0, None) for r in ranks), 1),
        )
        .with_columns(
            counted=pl.when(stretch.is_null()).then(length_ns).otherwise(pl.min_horizontal(length_ns, left))
        )
        .with_columns(owned=of_own_rank(counted // sharers))
        .select(
            "row",
            ran=pl.when(rank == timing.RANKS["tool"]).then("owned"),
            waited=pl.when(rank != timing.RANKS["tool"]).then("owned"),
            away_ms=of_own_rank((length_ns - counted) // sharers),
            away_inside=until_here(length_ns - counted),
            pause_ms=pl.when(owner.is_null(), length_ns <= IDLE_SPLIT_MS * _NS_PER_MS)
            .then(length_ns)
            .shift(),
        )
        .group_by("row")
        .agg(summed(pl.exclude("row")))
        .sort("row")
        .drop("row")
        .collect()
    )


def _ends(claimants: pl.DataFrame) -> pl.DataFrame:
    """Each claim's start (`step` 1) and end (-1) in order, and each row's start where no claim has it."""

    def microseconds(name: str) -> pl.Expr:
        return (pl.col(name) * 1000).round().cast(pl.Int64)

    rows = claimants.with_row_index("row").with_columns(at_us=STARTED * 1000)
    ranks = {"tool": pl.lit(timing.RANKS["tool"]), "wait": _KIND.replace_strict(timing.RANKS, default=None)}
    parts, claims_its_start = [], pl.lit(False)
    for name, rank in ranks.items():
        start, length = microseconds(f"{name}_start_ms"), microseconds(f"{name}_ms")
        claims_its_start |= ((length > 0) & (start == 0)).fill_null(False)
        claims = rows.lazy().filter(length > 0)
        parts += [
            claims.select(
                "row", "session", "tie", pl.col("at_us") + offset, rank=rank.cast(pl.Int8), step=pl.lit(step)
            )
            for step, offset in ((1, start), (-1, start + length))
        ]
    marks = rows.lazy().filter(~claims_its_start)
    parts.append(marks.select("row", "session", "tie", "at_us", rank=pl.lit(None, pl.Int8), step=pl.lit(0)))
    # An end goes before a start at the same instant, so that two prompts in a row are two waits.
    # Among calls that start together, the same one ends the pause in whatever order they arrived.
    return (
        pl.concat(parts)
        .with_columns(pl.col("step").cast(pl.Int64))
        .sort("session", "at_us", "step", "tie")
        .collect()
    )
