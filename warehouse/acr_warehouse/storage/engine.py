"""DuckDB, in memory: it holds no data of its own, so there is no database file to lock."""

import os
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache, reduce
from operator import xor
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

from acr_sdk.contracts import vocabulary as words
from acr_sdk.contracts.prices import TIERS

Row = dict[str, Any]
_PACKAGE = Path(__file__).parents[1]
# Buckets 2% wide put every value within 1% of its bucket's middle.
_BUCKET_GROWTH = 1.02
EXACT_DURATIONS = 200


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


@cache
def sql_words(name: str) -> frozenset[str]:
    """Every word of a SQL file but its comments, and so all the relations and columns that it names."""
    return frozenset(re.findall(r"\$?\w+", re.sub(r"--.*", "", sql_text(name))))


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
        # What defines each relation that was offered and that no query has named yet.
        self._offers: dict[str, Callable[[], None]] = {}

    def add_frame(self, name: str, frame: pl.DataFrame) -> None:
        self._offers.pop(name, None)
        # The newest Arrow layout is Polars' own, so no string is copied.
        self.cursor.register(name, frame.to_arrow(compat_level=pl.CompatLevel.newest()))

    def offer(self, name: str, make: Callable[[], pl.DataFrame]) -> None:
        """A relation that is made once, and only if a SQL file names it."""
        self._offers[name] = lambda: self.add_frame(name, make())

    def offer_view(self, name: str) -> None:
        """The same for the SQL file of that name."""
        self._offers[name] = lambda: self.add_view(name)

    def add_table(self, name: str, **values: Any) -> None:
        """Keeps the rows of a SQL file as a relation of the file's name."""
        self.cursor.execute(
            f"create or replace temp table {name} as {self._text(name)}", _used_in(name, values)
        )

    def add_view(self, name: str) -> None:
        self.cursor.execute(f"create or replace temp view {name} as {self._text(name)}")

    def rows(self, name: str, **values: Any) -> list[Row]:
        result = self.cursor.execute(self._text(name), _used_in(name, values))
        columns = [column[0] for column in result.description]
        return [dict(zip(columns, row, strict=True)) for row in result.fetchall()]

    def frame(self, name: str, **values: Any) -> pl.DataFrame:
        rows: pl.DataFrame = self.cursor.sql(self._text(name), params=_used_in(name, values)).pl()
        return rows

    def close(self) -> None:
        """The offers refer back to the session, and would keep its frames until a garbage collection."""
        self._offers.clear()

    def _text(self, name: str) -> str:
        """The file's SQL, ready to run."""
        while wanted := self._offers.keys() & relations_in(name) - {name}:
            self._offers.pop(min(wanted))()
        return sql_text(name)


class Engine:
    def __init__(self, home: Path) -> None:
        self._lock = threading.Lock()
        self._root = duckdb.connect(
            config={
                # By default DuckDB downloads extensions, and spills into the current directory.
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "temp_directory": str(home / f"spill-{os.getpid()}-{os.urandom(2).hex()}"),
            }
        )
        self._root.execute("set global TimeZone = 'UTC'")
        # Planning is most of a small query's cost, and this rewrite doubles that of a wide rollup.
        self._root.execute("set global disabled_optimizers = 'grouping_sets'")
        for signature, body in _MACROS.items():
            self._root.execute(f"create macro {signature} as {body}")

    @contextmanager
    def session(self) -> Iterator[Session]:
        with self._lock:
            cursor = self._root.cursor()
        with cursor, closing(Session(cursor)) as session:
            yield session


def _used_in(name: str, values: dict[str, Any]) -> dict[str, Any]:
    """DuckDB refuses a parameter that the statement does not use."""
    return {word[1:]: values[word[1:]] for word in sql_words(name) if word.startswith("$")}
