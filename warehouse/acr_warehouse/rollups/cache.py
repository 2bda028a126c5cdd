"""Facts kept in memory: the columns of small fact files, and those of stored days that a window cuts.

Each is kept under the names of the files that it came from. Files never change, so no entry goes stale.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import polars as pl

from acr_warehouse.catalog.files import LakeFile
from acr_warehouse.storage.warehouse import Warehouse

_MOST_BYTES = 512 * 1024 * 1024
# Of a larger file, only the row groups that hold the agent are read.
_LARGEST_FILE_BYTES = 4 * 1024 * 1024
# About what a query's result takes beyond its values.
_FRAME_BYTES = 48 * 1024


@dataclass
class _Entry:
    columns: dict[str, pl.Series] = field(default_factory=dict)
    # The same columns, as readers have asked for them.
    frames: dict[tuple[str, ...], pl.DataFrame] = field(default_factory=dict)
    # Where each agent's rows start, and how many they are.
    places: dict[str, tuple[int, int]] = field(default_factory=dict)
    # Or the facts of cut days, by table.
    facts: dict[str, pl.DataFrame] | None = None
    size: int = 0


class _Cache(OrderedDict[Hashable, _Entry]):
    size = 0


_CACHES: WeakKeyDictionary[Warehouse, _Cache] = WeakKeyDictionary()
_LOCK = threading.Lock()


def rows_of_agent(
    warehouse: Warehouse, file: LakeFile, schema: pl.Schema, columns: Sequence[str], agent_id: str
) -> pl.DataFrame:
    """`columns` include `agent_id`, by which the file is sorted."""
    if file.byte_count > _LARGEST_FILE_BYTES:
        return warehouse.read([file], schema, where=pl.col("agent_id") == agent_id, columns=columns)
    with _LOCK:
        cache, entry = _entry(warehouse, file.name)
        absent = [name for name in columns if name not in entry.columns]
    if absent:
        found = warehouse.read([file], schema, columns=absent).rechunk()
        with _LOCK:
            _keep(cache, file, entry, found)
    if (whole := entry.frames.get(key := tuple(columns))) is None:
        whole = entry.frames[key] = pl.DataFrame([entry.columns[name] for name in columns])
    return whole.slice(*entry.places.get(agent_id, (0, 0)))


def facts_of_days(
    warehouse: Warehouse, key: Hashable, compute: Callable[[], dict[str, pl.DataFrame]]
) -> dict[str, pl.DataFrame]:
    """`key` names the files, and all else that `compute` depends on."""
    with _LOCK:
        cache, entry = _entry(warehouse, key)
    if entry.facts is None:
        entry.facts = compute()
        with _LOCK:
            _count(cache, key, entry, sum(f.estimated_size() + _FRAME_BYTES for f in entry.facts.values()))
    return entry.facts


def _entry(warehouse: Warehouse, key: Hashable) -> tuple[_Cache, _Entry]:
    cache = _CACHES.get(warehouse)
    if cache is None:
        cache = _CACHES[warehouse] = _Cache()
    if key not in cache:
        cache[key] = _Entry()
    cache.move_to_end(key)
    return cache, cache[key]


def _keep(cache: _Cache, file: LakeFile, entry: _Entry, found: pl.DataFrame) -> None:
    if "agent_id" in found.columns:
        start = 0
        for length, agent_id in found["agent_id"].rle().struct.unnest().iter_rows():
            entry.places[agent_id] = start, length
            start += length
    entry.columns |= found.to_dict()
    _count(cache, file.name, entry, found.estimated_size())


def _count(cache: _Cache, key: Hashable, entry: _Entry, size: float) -> None:
    if cache.get(key) is entry:
        entry.size += int(size)
        cache.size += int(size)
    while cache.size > _MOST_BYTES:
        cache.size -= cache.popitem(last=False)[1].size
