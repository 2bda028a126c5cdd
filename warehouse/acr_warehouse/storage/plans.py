"""Plans of small queries, kept to be run again. Planning costs several times what a few thousand rows do.

A plan reads its frames through slots, whose content changes without DuckDB's catalog noticing. DuckDB keeps a
prepared plan only while its optimizer is off, so these run in a database of their own.
"""

import re
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache

import duckdb
import polars as pl

_MOST_KEPT = 128
_MOST_HELD_ROWS = 5000


@lru_cache(1024)
def is_plain(*texts: str) -> bool:
    """Without a join, a window, or a subquery as a value.

    Those need the optimizer sooner, and a prepared asof join fails when it is run again.
    """
    code = re.sub(r"--.*", "", "\n".join(texts))
    return not re.search(r"\b(join|over)\b|(?<!from )(?<!as )\(\s*select\b", code)


class _Slot:
    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.frame.__arrow_c_stream__()


class Plan:
    """One query over frames of fixed columns, on a connection that nothing else uses."""

    def __init__(
        self,
        cursor: duckdb.DuckDBPyConnection,
        text: str,
        frames: Mapping[str, pl.DataFrame],
        views: Mapping[str, str],
    ) -> None:
        self.cursor, self.slots = cursor, {name: _Slot(frame) for name, frame in frames.items()}
        for name, slot in self.slots.items():
            cursor.register(name, slot)
        for name, view in views.items():
            cursor.execute(f"create temp view {name} as {view}")
        (self.statement,) = cursor.extract_statements(text)
        # Of the others only the parsing is saved. DuckDB plans anew for each value of a parameter.
        self.is_prepared = is_plain(text, *views.values()) and not self.statement.named_parameters
        if self.is_prepared:
            cursor.execute(f"prepare kept as {text}")
            (self.statement,) = cursor.extract_statements("execute kept")


class Plans:
    def __init__(self, new_cursor: Callable[[], duckdb.DuckDBPyConnection]) -> None:
        self._new_cursor, self._lock = new_cursor, threading.Lock()
        self._idle: OrderedDict[Hashable, Plan] = OrderedDict()

    @contextmanager
    def over(self, text: str, frames: Mapping[str, pl.DataFrame], views: Mapping[str, str]) -> Iterator[Plan]:
        """A plan that is this thread's for the block, and reads these frames. One that fails is not kept."""
        key = (text, *((name, *frame.columns, *map(str, frame.dtypes)) for name, frame in frames.items()))
        with self._lock:
            plan = self._idle.pop(key, None)
        plan = plan or Plan(self._new_cursor(), text, frames, views)
        for name, frame in frames.items():
            plan.slots[name].frame = frame
        yield plan
        # A prepared plan holds on to its last run's hash tables, until a run over no rows replaces them.
        if plan.is_prepared and sum(frame.height for frame in frames.values()) > _MOST_HELD_ROWS:
            for slot in plan.slots.values():
                slot.frame = slot.frame.clear()
            plan.cursor.execute(plan.statement).fetchall()
        # A slice would keep the whole of its file in memory.
        for slot in plan.slots.values():
            del slot.frame
        with self._lock:
            self._idle[key] = plan
            if len(self._idle) > _MOST_KEPT:
                self._idle.popitem(last=False)
