"""One call, one receipt: merges the copies that retries, new readings and different sources send.

Copies from one witness fold into one sighting. A call with several witnesses keeps their sightings
beside its settled values, and is settled anew from them, so earlier merges never affect the result.
"""

import polars as pl

from acr_sdk.contracts.vocabulary import FAILURES, OUTCOMES, SOURCES
from acr_warehouse.clock import DAY_MS
from acr_warehouse.receipts.fields import FIELDS, SCHEMA, Field, Merge
from acr_warehouse.receipts.matching import (
    EVENT,
    MATCHED_BY,
    READERS,
    UNNAMED_SERVERS,
    WITNESS,
    matches,
    may_match,
)
from acr_warehouse.receipts.requests import PAIRED_BY, same_requests

KEY = [field.name for field in FIELDS if field.merge is Merge.KEY]
# A merge needs these columns, and settles whichever others it is given.
MERGED_BY = (
    *dict.fromkeys((*KEY, *MATCHED_BY, *PAIRED_BY)),
    *("status_source", "duration_source", "error_code", "reader_version", "timeout_ms", "sightings"),
)
_SIGHTING = pl.Struct({name: dtype for name, dtype in SCHEMA.items() if name != "sightings"})
_STARTED, _ENDED = pl.col("request_timestamp_ms"), pl.col("response_timestamp_ms")
_INNER_IDS = (
    pl.col("sightings")
    .str.extract_all(r'"receipt_id":"\w+')
    .list.eval(pl.element().str.strip_prefix('"receipt_id":"'))
    .list.unique()
)
_IS_READ = pl.col("source").is_in(READERS)
_NAMES = ("source", "target_system_id", "operation", "category")
# What a reader of hooks and transcripts states, beside names, outcome and duration.
_CIRCUMSTANCES = (
    *("request_timestamp_ms", "response_timestamp_ms", "ready_timestamp_ms", "timeout_ms"),
    *("session_id", "subagent_id", "host", "project", "tokens_used", "cache_read_tokens", "decision_tokens"),
    *("can_prompt", "is_prompted", "is_background", "is_piped", "is_time_approximate"),
    *("model", *(field.name for field in FIELDS if not field.is_on_calls)),
)

# What a transcript or an SDK leaves empty in these, telemetry's copy of the turn must not fill.
_MEANS_SOMETHING_IF_NULL = ("source", "operation", "turn_kind", "subagent_id")


def merge_copies(rows: pl.DataFrame) -> pl.DataFrame:
    """One row for each call or turn. Copies more than a day apart stay apart, as they would in storage."""
    # Testing the id alone is cheaper, and only lets a few more rows into the grouping below.
    is_open = rows["receipt_id"].hash().is_duplicated() | may_match(rows)
    if rows["sightings"].null_count() < rows.height:
        ids = ids_in(rows)["receipt_id"]
        repeated = ids.filter(ids.is_duplicated()).implode()
        is_open |= (
            rows.select(
                pl.col("receipt_id").is_in(repeated)
                | _INNER_IDS.list.eval(pl.element().is_in(repeated)).list.any()
            )
            .to_series()
            .fill_null(False)
        )
        # What changes in one call can free a sighting for the calls around it.
        is_open |= may_match(rows, unmerged(rows.filter(is_open)))
    if not is_open.any():
        return rows
    sightings = _fold(_without_older_readings(_by_call(unmerged(rows.filter(is_open)))))
    sightings = sightings.with_columns(pl.col("_call").replace(matches(sightings) | same_requests(sightings)))
    is_shared = sightings["_call"].is_duplicated()
    parts = [rows.filter(~is_open), sightings.filter(~is_shared)]
    if is_shared.any():
        parts.append(_settle(sightings.filter(is_shared)))
    return pl.concat(parts, how="diagonal").select(rows.columns)


def unmerged(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows, with its sightings in place of each that has some."""
    if not (lines := rows["sightings"].drop_nulls()).len():
        return rows.drop("sightings")
    seen = lines.str.split("\n").explode().str.json_decode(_SIGHTING).struct.unnest()
    seen = seen[[column.name for column in seen if column.null_count() < seen.height]]
    return pl.concat([rows.filter(pl.col("sightings").is_null()).drop("sightings"), seen], how="diagonal")


def ids_in(rows: pl.DataFrame) -> pl.DataFrame:
    """Each id that a row stands for, once for that row. `rows` need only the key and `sightings`."""
    shared = rows.drop_nulls("sightings").select("agent_id", receipt_id=_INNER_IDS).explode("receipt_id")
    return pl.concat([rows.filter(pl.col("sightings").is_null()).select(KEY), shared])


def _by_call(copies: pl.DataFrame) -> pl.DataFrame:
    day = _STARTED // DAY_MS
    starts_anew = pl.any_horizontal(*(pl.col(name) != pl.col(name).shift() for name in KEY), day.diff() > 1)
    return copies.sort(*KEY, _STARTED).with_columns(_call=starts_anew.fill_null(True).cum_sum())


def _without_older_readings(copies: pl.DataFrame) -> pl.DataFrame:
    """Blanks what a reader said before a newer one read the call. A hook's measurement stays."""
    version = pl.col("reader_version").fill_null(0)
    is_old = pl.col("_is_old")
    # A row stored without sightings may mix witnesses. It stays a sighting of its own.
    has_hooks_session = (pl.col("source") == "mcp-proxy") & pl.col("session_id").is_not_null()
    has_others_word = _IS_READ & ~pl.all_horizontal(
        pl.col("status_source", "duration_source").is_in(READERS).fill_null(True)
    )
    is_mixed = (has_hooks_session | has_others_word).fill_null(False)
    stale = {
        **dict.fromkeys(_CIRCUMSTANCES, _IS_READ | has_hooks_session | pl.col("is_turn")),
        **dict.fromkeys((*_NAMES, "activity_class", "interaction_purpose"), _IS_READ),
        **dict.fromkeys(("status", "status_source", "error_code"), pl.col("status_source").is_in(READERS)),
        **dict.fromkeys(("duration_ms", "duration_source"), pl.col("duration_source") == "transcript"),
    }
    copies = copies.with_columns(
        _is_old=version < version.max().over("_call"), _witness=WITNESS, _is_mixed=is_mixed
    )
    if not copies["_is_old"].any():
        return copies
    # Of an old mixed row, only what the other witness added is left, under that witness's name.
    other = pl.coalesce(
        pl.when(~pl.col(name).is_in(READERS)).then(name) for name in ("status_source", "duration_source")
    )
    return (
        copies.with_columns(
            pl.when(is_old & is_stale).then(None).otherwise(name).alias(name)
            for name, is_stale in stale.items()
            if name in copies.columns
        )
        .with_columns(source=pl.coalesce("source", pl.when("_is_mixed").then(other)))
        .with_columns(
            _STARTED.fill_null(pl.when(~is_old).then(_STARTED).max().over("_call")),
            _witness=pl.when(pl.col("source").is_null()).then("_witness").otherwise(WITNESS),
            _is_mixed=pl.col("_is_mixed") & ~is_old,
        )
        .with_columns(
            pl.when(is_old & (pl.col("source").is_null() | pl.col("is_turn")))
            .then(None)
            .otherwise(_STARTED)
            .alias("request_timestamp_ms")
        )
    )


def _fold(copies: pl.DataFrame) -> pl.DataFrame:
    """One sighting for each call and witness."""
    group = ("_call", "_witness", "_is_mixed")
    is_named = ~pl.col("target_system_id").is_in(UNNAMED_SERVERS)
    # Which copies may give the fields of each ranked rule. Among equals the greatest value wins.
    scores = {
        Merge.BY_SOURCE: _rank("source", SOURCES) * 2 + is_named.fill_null(False),
        Merge.BY_DURATION: _rank("duration_source", SOURCES),
        Merge.BY_STATUS: _status_score(),
    }
    return (
        copies.with_columns((s == s.max().over(group)).alias(rule.name) for rule, s in scores.items())
        .group_by(group)
        .agg(_folded(field) for field in FIELDS if field.name in copies.columns)
    )


def _folded(field: Field) -> pl.Expr:
    column = pl.col(field.name)
    match field.merge:
        case Merge.KEY:
            return column.first()
        case Merge.LEAST:
            return column.min()
        case Merge.GREATEST:
            return column.max()
        case Merge.END:
            # A message grows as its transcript is read; a call's later sightings only add overhead.
            return (
                pl.when(pl.col("is_turn").max()).then(column.max()).otherwise(column.min()).alias(field.name)
            )
        case _:
            return pl.when(pl.col(field.merge.name)).then(column).max().alias(field.name)


def _settle(sightings: pl.DataFrame) -> pl.DataFrame:
    """Each field from the highest-ranked witness that has it. The host's reader knows the circumstances."""
    names = [name for name in SCHEMA if name in sightings.columns]
    rank, status, target = _rank("source", SOURCES), pl.col("status"), pl.col("target_system_id")
    # A span that names no target is filed under its tool's name, which any other witness improves on.
    is_guess = (pl.col("source") == "otlp") & target.str.starts_with("platform:")
    is_clients_turn = pl.col("is_turn") & pl.col("source").is_null()
    closeness = (_IS_READ | is_clients_turn).fill_null(False) * 2 + (pl.col("_witness") == EVENT)
    # A Codex rollout gives a command's outcome to one of its calls. Telemetry may give it to another.
    is_rollouts = (
        _IS_READ & (pl.col("host") == "codex") & pl.col("timeout_ms").is_not_null() & _ENDED.is_not_null()
    )
    preferences = {
        **dict.fromkeys(("receipt_id", "label", *_CIRCUMSTANCES), closeness),
        **dict.fromkeys(
            ("status", "status_source"),
            _status_score() + is_rollouts.fill_null(False).cast(pl.Int32) * 10_000,
        ),
        # A mode says that a prompt was possible; telemetry, that there was none.
        "can_prompt": (~pl.col("can_prompt")).cast(pl.Int32),
        **dict.fromkeys(("duration_ms", "duration_source"), _rank("duration_source", SOURCES)),
        "target_system_id": (~is_guess).cast(pl.Int32),
        "received_at_ms": -pl.col("received_at_ms"),
    }

    def best(name: str) -> pl.Expr:
        column = pl.col(name)
        if name in _MEANS_SOMETHING_IF_NULL:
            column = pl.when(~pl.col("is_turn") | is_clients_turn).then(column).alias(name)
        if name == "error_code":
            column = pl.when(_IS_READ | ~is_rollouts.any()).then(column).alias(name)
        if name in preferences:
            column = column.sort_by(preferences[name], maintain_order=True)
        return column.drop_nulls().last()

    line = pl.struct(names).struct.json_encode().str.replace_all(r',"\w+":null', "")
    is_timed = ~pl.col("is_logged_later").fill_null(False)
    return (
        sightings.with_columns(sightings=line)
        .sort(rank, "sightings")
        .group_by("_call")
        .agg(*map(best, names), pl.col("sightings").str.join("\n"), _is_timed=is_timed.any())
        .with_columns(
            pl.when(_ENDED >= _STARTED).then(_ENDED),
            pl.when(status.is_in((*FAILURES, "unknown"))).then("error_code"),
            pl.when(~pl.col("_is_timed")).then("is_logged_later"),
        )
    )


def _rank(column: str, order: tuple[str, ...]) -> pl.Expr:
    return pl.col(column).replace_strict(order, range(len(order)), default=-1, return_dtype=pl.Int32)


def _status_score() -> pl.Expr:
    is_known = (pl.col("status") != "unknown").fill_null(False).cast(pl.Int32)
    return is_known * 10_000 + _rank("status_source", SOURCES) * 100 + _rank("status", OUTCOMES)
