"""DuckDB, in memory: it holds no data of its own, so there is no database file to lock."""

import os
import re
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache, reduce
from operator import xor
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import polars as pl

from acr_sdk.contracts import vocabulary as words
from acr_sdk.contracts.prices import TIERS
from acr_warehouse.storage.plans import Plans, is_plain

Row = dict[str, Any]
_PACKAGE = Path(__file__).parents[1]
# Buckets 2% wide put every value within 1% of its bucket's middle.
_BUCKET_GROWTH = 1.02
EXACT_DURATIONS = 200
# Up to here, a kept plan saves more than the optimizer and a second thread would.
_FEW_ROWS, _FEW_ROWS_IF_PLAIN = 5000, 300_000
_FOR_KEPT_PLANS = (
    "set global threads = 1; set global enable_optimizer = false;"
    # Without the optimizer every input seems to have one row, for which DuckDB would compare all pairs.
    "set global asof_loop_join_threshold = 0; set global nested_loop_join_threshold = 0"
)
# This rewrite doubles the planning of a wide rollup.
_FOR_LARGE_INPUTS = "set global disabled_optimizers = 'grouping_sets'"
# For a few rows, that copy costs half of what DuckDB's advice does.
warnings.filterwarnings("ignore", "Arrow output on a DB-API result makes an extra copy")


def _one_of(values: tuple[str, ...]) -> str:
    return "value in ({})".format(", ".join(f"'{value}'" for value in values))


_TIERS = " ".join(
    f"when coalesce(plain, 0) + coalesce(written, 0) + coalesce(cached, 0) > {tier} then {tier}"
    for tier in reversed(TIERS)
)
# The shared vocabulary, as the SQL files may use it.
_MACROS = {
    "is_failure_status(value)": _one_of(words.FAILURES),
    "is_completed_status(value)": _one_of(words.COMPLETED),
    "is_instant_program(value)": _one_of(words.INSTANT_PROGRAMS),
    "is_prompting_host(value)": _one_of(words.PROMPTING_HOSTS),
    "is_approval(wait_kind, human_ms)": "wait_kind in ('approval', 'probable_approval') and human_ms > 0",
    "log_ms(ms)": "case when ms < 1 then 0 else ln(ms) end",
    "instant_limit_ms()": str(words.INSTANT_LIMIT_MS),
    "longest_wait_ms()": str(words.LONGEST_WAIT_MS),
    "idle_split_ms()": str(words.IDLE_SPLIT_MS),
    "utc_day(time_ms)": "date '1970-01-01' + (time_ms // 86400000)::integer",
    # Every zone's offset is a multiple of 15 minutes, so only those steps need converting to its days.
    "quarter_hour(time_ms)": "time_ms // 900000 * 900000",
    "whole_hour(time_ms)": "time_ms // 3600000 * 3600000",
    "is_message(turn_kind, operation)": "turn_kind is null and operation is null",
    # One that begins as a call is made answers an earlier call, unless it also ends then.
    "made_calls_since(start_ms, end_ms)": "least(start_ms + 1, end_ms)",
    "price_tier(kind, plain, written, cached)": f"case when kind = 'totals' then 0 {_TIERS} else 0 end",
    # The bytes to a token, and the tokens around a result, are fitted to real sessions.
    "result_tokens(bytes, model)": "25 + bytes / case when model like '%claude%' then 2.7 else 3.5 end",
    "local_day(time_ms, zone)": "timezone(zone, to_timestamp(time_ms // 1000))::date",
    # Bucket -1000 holds zero and all below a microsecond.
    "duration_bucket(ms)": (
        "(case when ms < 0.001 then -1000"
        f" else ceil(ln(greatest(ms, 0.001)) / ln({_BUCKET_GROWTH})) end)::smallint"
    ),
    "bucket_ms(bucket)": (
        f"case when bucket = -1000 then 0 else 2 * pow({_BUCKET_GROWTH}, bucket) / ({_BUCKET_GROWTH} + 1) end"
    ),
    "histogram_of(times)": (
        "list_sort([{'bucket': e.key, 'calls': e.value::bigint}"
        " for e in map_entries(list_histogram([duration_bucket(ms) for ms in times]))])"
    ),
    # Exact for a few calls. Beyond that each is the middle of its bucket, so Parquet stores a histogram.
    "durations(times)": (
        f"list_sort(case when len(times) > {EXACT_DURATIONS}"
        " then list_transform(times, lambda ms: bucket_ms(duration_bucket(ms))) else times end)"
    ),
}


@cache
def sql_text(name: str) -> str:
    """The SQL file of that name, from whichever folder of the package holds it."""
    (path,) = _PACKAGE.glob(f"**/{name}.sql")
    return path.read_text(encoding="utf-8")


def sql_words(name: str) -> frozenset[str]:
    """Every word of a SQL file but its comments, and so all the relations and columns that it names."""
    return _words(sql_text(name))


@lru_cache(1024)
def _words(*texts: str) -> frozenset[str]:
    return frozenset(re.findall(r"\$?\w+", re.sub(r"--.*", "", "\n".join(texts))))


@cache
def relations_in(name: str) -> frozenset[str]:
    """The words that follow `from` or `join`, less the file's own common table expressions."""
    text = re.sub(r"--.*", "", sql_text(name))
    return frozenset(re.findall(r"\b(?:from|join)\s+(\w+)", text)) - set(re.findall(r"(\w+) as \(", text))


def hash_of(columns: Sequence[str]) -> pl.Expr:
    """A number to group or sort by in place of these columns. Hashing them as a struct would copy them."""
    return reduce(xor, (pl.col(name).hash(seed) for seed, name in enumerate(columns)))


class Session:
    """One thread's view of DuckDB. What it defines, no other session sees."""

    def __init__(self, cursor: duckdb.DuckDBPyConnection) -> None:
        self.cursor = cursor

    def add_frame(self, name: str, frame: pl.DataFrame) -> None:
        # The newest Arrow layout is Polars' own, so no string is copied.
        self.cursor.register(name, frame.to_arrow(compat_level=pl.CompatLevel.newest()))

    def add_table(self, name: str) -> None:
        """Keeps the rows of a SQL file as a relation of the file's name."""
        self.cursor.execute(f"create or replace temp table {name} as {sql_text(name)}")

    def add_view(self, name: str) -> None:
        self.cursor.execute(f"create or replace temp view {name} as {sql_text(name)}")

    def rows(self, name: str, **values: Any) -> list[Row]:
        return _as_rows(self.cursor.execute(sql_text(name), _used_in(name, values)))

    def frame(self, name: str, **values: Any) -> pl.DataFrame:
        rows: pl.DataFrame = self.cursor.sql(sql_text(name), params=_used_in(name, values)).pl()
        return rows


class Query(NamedTuple):
    """SQL over frames. It sees only those of their columns that it or one of its views names."""

    text: str
    frames: Mapping[str, pl.DataFrame]
    # SQL files that it reads as relations, each after those that it reads in turn.
    views: tuple[str, ...] = ()
    values: Mapping[str, Any] = {}

    @property
    def is_small(self) -> bool:
        most = _FEW_ROWS_IF_PLAIN if is_plain(self.text, *map(sql_text, self.views)) else _FEW_ROWS
        return sum(frame.height for frame in self.frames.values()) <= most

    @property
    def used_frames(self) -> dict[str, pl.DataFrame]:
        named = _words(self.text, *map(sql_text, self.views))
        return {name: rows[[c for c in rows.columns if c in named]] for name, rows in self.frames.items()}

    @property
    def used_values(self) -> dict[str, Any]:
        return {name: value for name, value in self.values.items() if f"${name}" in _words(self.text)}


class Engine:
    def __init__(self, home: Path) -> None:
        self._home, self._lock = home, threading.Lock()
        self._roots: dict[str, duckdb.DuckDBPyConnection] = {}
        self._plans = Plans(lambda: self._cursor(_FOR_KEPT_PLANS))

    @contextmanager
    def session(self) -> Iterator[Session]:
        with self._cursor(_FOR_LARGE_INPUTS) as cursor:
            yield Session(cursor)

    def rows(self, query: Query) -> list[Row]:
        if query.is_small:
            with self._executed(query) as result:
                return _as_rows(result)
        with self._session_for(query) as session:
            return _as_rows(session.cursor.execute(query.text, query.used_values))

    def frame(self, query: Query) -> pl.DataFrame:
        if query.is_small:
            with self._executed(query) as result:
                return pl.DataFrame(result.to_arrow_table())
        with self._session_for(query) as session:
            rows: pl.DataFrame = session.cursor.sql(query.text, params=query.used_values).pl()
            return rows

    @contextmanager
    def _executed(self, query: Query) -> Iterator[duckdb.DuckDBPyConnection]:
        views = {name: sql_text(name) for name in query.views}
        with self._plans.over(query.text, query.used_frames, views) as plan:
            yield plan.cursor.execute(plan.statement, query.used_values)

    @contextmanager
    def _session_for(self, query: Query) -> Iterator[Session]:
        with self.session() as session:
            for name, frame in query.used_frames.items():
                session.add_frame(name, frame)
            for name in query.views:
                session.add_view(name)
            yield session

    def _cursor(self, settings: str) -> duckdb.DuckDBPyConnection:
        """Of the database with these settings."""
        with self._lock:
            if settings not in self._roots:
                root = duckdb.connect(
                    config={
                        # By default DuckDB downloads extensions, and spills into the current directory.
                        "autoinstall_known_extensions": False,
                        "autoload_known_extensions": False,
                        "temp_directory": str(self._home / f"spill-{os.getpid()}-{os.urandom(2).hex()}"),
                    }
                )
                root.execute(f"set global TimeZone = 'UTC'; {settings}")
                for signature, body in _MACROS.items():
                    root.execute(f"create macro {signature} as {body}")
                self._roots[settings] = root
            return self._roots[settings].cursor()


def _as_rows(result: duckdb.DuckDBPyConnection) -> list[Row]:
    columns = [column[0] for column in result.description]
    return [dict(zip(columns, row, strict=True)) for row in result.fetchall()]


def _used_in(name: str, values: dict[str, Any]) -> dict[str, Any]:
    """DuckDB refuses a parameter that the statement does not use."""
    return {word[1:]: values[word[1:]] for word in sql_words(name) if word.startswith("$")}
