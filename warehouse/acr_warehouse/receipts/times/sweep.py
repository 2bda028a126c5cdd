"""Gives every moment of a session one owner, so that any figure of time is a plain sum over rows.

Each row claims up to two stretches: its tool's and its wait's. A sweep over their ends cuts the session into
segments, and each segment goes in equal shares to the claims of the lowest rank. Shares are whole
nanoseconds, so that their running sums subtract exactly.
"""

from functools import cache

import polars as pl

from acr_sdk.contracts import timing
from acr_sdk.contracts.vocabulary import IDLE_SPLIT_MS, LONGEST_WAIT_MS
from acr_warehouse.receipts.columns import CLAIMS, STARTED
from acr_warehouse.storage.ordering import numbered, order_of, places_of

NS_PER_MS, NS_PER_US = 1_000_000, 1000
_STRETCH_OF_RANK = {timing.RANKS[kind]: stretch for kind, stretch in timing.STRETCHES.items()}
# A sweep takes a kilobyte for each row, and is quickest in memory that it has just used.
_ROWS_AT_ONCE = 50_000
_TOOL = timing.RANKS["tool"]
# A row's ends, each with its rank and what it adds to the open claims. `mark` is its start, if unclaimed.
_ENDS = {
    "tool_from": (pl.lit(_TOOL, pl.Int8), 1),
    "tool_to": (pl.lit(_TOOL, pl.Int8), -1),
    "wait_from": (pl.col("rank"), 1),
    "wait_to": (pl.col("rank"), -1),
    "mark": (pl.lit(None, pl.Int8), 0),
}


def shares(claimants: pl.DataFrame) -> pl.DataFrame:
    """For each row, in ms: what its tool and its wait own, what is away, and the pause before it.

    `claimants` have the CLAIMS, a number for their `session`, and a `tie` that orders equal ends.
    """
    if claimants.height <= _ROWS_AT_ONCE:
        return _shares(claimants)
    part = pl.col("session") % (claimants.height // _ROWS_AT_ONCE + 1)
    parts = claimants.select(pl.row_index(), "session", "tie", *CLAIMS, part=part).partition_by("part")
    return pl.concat(map(_shares, parts), rechunk=True)[pl.concat(each["index"] for each in parts).arg_sort()]


def _shares(claimants: pl.DataFrame) -> pl.DataFrame:
    rows = claimants.select(_moments()).with_columns(numbered(claimants["session"]))
    ends = pl.concat([rows.select(end) for end in _ends()], rechunk=True).with_row_index("end")
    ends = ends.filter(ends["at_us"].is_not_null())
    # An end goes before a start at the same instant, so that two prompts in a row are two waits.
    # Among calls that start together, the same one ends the pause in whatever order they arrived.
    order = order_of(ends["session"], ends["at_us"] * 3 + ends["step"], ends["tie"])
    sums = ends.drop("tie")[order]
    places = places_of(sums["end"], len(_ENDS) * rows.height)
    *stages, of_rows = _sweep(tuple(sorted({_TOOL, *rows["rank"].unique().drop_nulls()})))
    for stage in stages:
        sums = sums.select(stage)
    at = {name: places.slice(n * rows.height, rows.height) for n, name in enumerate(_ENDS)}
    found = (sums[column].gather(at[end]).alias(f"{end} {column}") for end, column in _named_in(of_rows))
    return pl.DataFrame([rows["rank"], *found]).select(of_rows)


@cache
def _moments() -> list[pl.Expr]:
    def microseconds(name: str) -> pl.Expr:
        return (pl.col(name) * 1000).round().cast(pl.Int64)

    started, claims_its_start = STARTED * 1000, pl.lit(False)
    rank = pl.col("wait_kind").cast(pl.Enum(list(timing.RANKS))).to_physical()
    rank = pl.lit(pl.Series(list(timing.RANKS.values()), dtype=pl.Int8)).gather(rank)
    moments = {"tie": pl.col("tie"), "rank": rank}
    for name in ("tool", "wait"):
        start, length = microseconds(f"{name}_start_ms"), microseconds(f"{name}_ms")
        claims_its_start |= ((length > 0) & (start == 0)).fill_null(False)
        moments[f"{name}_from"] = pl.when(length > 0).then(started + start)
        moments[f"{name}_to"] = pl.when(length > 0).then(started + start + length)
    moments["mark"] = pl.when(~claims_its_start).then(started)
    return [moment.alias(name) for name, moment in moments.items()]


@cache
def _ends() -> list[list[pl.Expr]]:
    same = [pl.col("session"), pl.col("tie")]
    return [
        [*same, pl.col(name).alias("at_us"), rank.alias("rank"), pl.lit(step, pl.Int8).alias("step")]
        for name, (rank, step) in _ENDS.items()
    ]


@cache
def _sweep(ranks: tuple[int, ...]) -> list[tuple[pl.Expr, ...]]:
    """From the ends in order to running sums; and last, from those sums at a row's ends to its shares."""
    at_us, rank, owner, length, counted, sharers = map(
        pl.col, ("at_us", "rank", "owner", "length", "counted", "sharers")
    )
    # Each end stands for the segment that follows it.
    is_same_session = pl.col("session") == pl.col("session").shift(-1)
    segments = {
        "at_us": at_us,
        "length": pl.when(is_same_session).then((at_us.shift(-1) - at_us) * NS_PER_US),
        **{f"open_{r}": pl.when(rank == r).then("step").otherwise(0).cast(pl.Int32).cum_sum() for r in ranks},
    }
    is_open = {r: pl.col(f"open_{r}") > 0 for r in ranks}

    def of_owner(values: dict[int, pl.Expr], otherwise: pl.Expr) -> pl.Expr:
        for r in reversed(ranks):
            otherwise = pl.when(is_open[r]).then(values[r]).otherwise(otherwise)
        return otherwise

    nobody = pl.lit(-1, pl.Int8)
    owners = {
        "at_us": at_us,
        "length": length,
        "owner": of_owner({r: pl.lit(r, pl.Int8) for r in ranks}, nobody),
        "stretch": of_owner({r: pl.lit(_STRETCH_OF_RANK.get(r, -1), pl.Int8) for r in ranks}, nobody),
        "sharers": of_owner({r: pl.col(f"open_{r}") for r in ranks}, pl.lit(1, pl.Int32)),
    }
    stretch = pl.col("stretch")
    began_us = pl.when(stretch.ne_missing(stretch.shift())).then(at_us).forward_fill()
    left = (LONGEST_WAIT_MS * NS_PER_MS - (at_us - began_us) * NS_PER_US).clip(0)
    lasted = length.fill_null(0)
    cut = {
        "owner": owner,
        "sharers": sharers,
        "length": lasted,
        "counted": pl.when(stretch < 0).then(lasted).otherwise(pl.min_horizontal(lasted, left)),
        "pause": pl.when(owner < 0, length <= IDLE_SPLIT_MS * NS_PER_MS).then(length).shift(),
    }
    shared = {
        "owner": owner,
        "pause": pl.col("pause"),
        "owned": counted // sharers,
        "away": (length - counted) // sharers,
        "inside": length - counted,
    }

    def so_far(amount: pl.Expr) -> pl.Expr:
        return amount.cum_sum().shift(fill_value=0)

    cut_ranks = [r for r in ranks if r in _STRETCH_OF_RANK]
    sums = {"pause": pl.col("pause"), "inside": so_far(pl.col("inside"))}
    for name, theirs in (("owned", ranks), ("away", cut_ranks)):
        sums |= {f"{name}_{r}": so_far(pl.when(owner == r).then(name).otherwise(0)) for r in theirs}

    def during(claim: str, running_sum: str) -> pl.Expr:
        return pl.col(f"{claim}_to {running_sum}") - pl.col(f"{claim}_from {running_sum}")

    def of_wait(name: str, theirs: list[int]) -> list[pl.Expr]:
        return [pl.when(rank == r).then(during("wait", f"{name}_{r}")) for r in theirs]

    parts = {
        "ran": [during("tool", f"owned_{_TOOL}")],
        "waited": of_wait("owned", [r for r in ranks if r != _TOOL]),
        "away_ms": of_wait("away", cut_ranks),
        # Nothing is away while a tool runs.
        "away_inside": [during("wait", "inside")],
        "pause_ms": [pl.col(f"{end} pause") for end in ("tool_from", "wait_from", "mark")],
    }
    zero = pl.repeat(0, pl.len(), dtype=pl.Int64)
    of_rows = {name: pl.sum_horizontal(zero, *amounts) / NS_PER_MS for name, amounts in parts.items()}
    stages = (segments, owners, cut, shared, sums, of_rows)
    return [tuple(value.alias(name) for name, value in stage.items()) for stage in stages]


def _named_in(expressions: tuple[pl.Expr, ...]) -> list[list[str]]:
    """The pairs of an end and a running sum that these read."""
    names = {name for expression in expressions for name in expression.meta.root_names()}
    return [name.split() for name in names if " " in name]
