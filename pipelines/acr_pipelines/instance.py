"""Where Dagster keeps its runs, for the commands that start it."""

import os
import sqlite3
from collections.abc import Sequence
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path

from filelock import FileLock

from acr_pipelines.connections import close_idle, connections_kept
from acr_sdk.delivery.home import write_atomically
from acr_warehouse.clock import now_ms
from acr_warehouse.recovery.catalog_file import is_whole_database
from acr_warehouse.settings import Settings

_EMBEDDED_CONFIG = b"""\
# Written by ACR, which replaces any change.
telemetry:
  enabled: false
nux:
  enabled: false
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
concurrency:
  runs:
    max_concurrent_runs: 1
retention:
  sensor:
    purge_after_days:
      skipped: 1
      failure: 7
      success: 7
"""
# Dagster's default storage has a log for each run here, and one of all assets.
_LOGS, _INDEX = "dagster/history/runs", "index"


def use_dagster_home(settings: Settings) -> Path:
    """A fleet's `DAGSTER_HOME`, else a folder in `ACR_HOME`: a laptop's variable is another project's."""
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    if settings.database_url and (named := os.environ.get("DAGSTER_HOME")):
        return Path(named)
    folder = settings.home / "dagster"
    with FileLock(settings.home / "dagster.lock"):
        # These are only records of runs, and must not stop the next one.
        shared = [*folder.glob("*/*.db"), *(settings.home / _LOGS).glob(f"{_INDEX}.db")]
        if not all(map(is_whole_database, shared)):
            folder.rename(folder.with_name(f"damaged-dagster-{now_ms()}"))
        # Where 0.1.0 kept its records, through a class that is gone.
        for path in folder.glob("*.db*"):
            path.unlink()
    folder.mkdir(exist_ok=True)
    config = folder / "dagster.yaml"
    if not config.exists() or config.read_bytes() != _EMBEDDED_CONFIG:
        write_atomically(config, _EMBEDDED_CONFIG)
    os.environ["DAGSTER_HOME"] = str(folder)
    return folder


def logs_held_open(settings: Settings) -> AbstractContextManager[None]:
    return connections_kept(settings.home / "dagster")


def delete_leftovers(settings: Settings, run_ids: Sequence[str]) -> None:
    """Of a deleted run, Dagster leaves an empty file and its checks' results, and has no way to drop them."""
    close_idle()
    for run_id in run_ids:
        for path in (settings.home / _LOGS).glob(f"{run_id}.db*"):
            path.unlink(missing_ok=True)
    address = (settings.home / _LOGS / f"{_INDEX}.db").absolute().as_uri() + "?mode=rw"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as index, index:
        index.executemany("delete from asset_check_executions where run_id = ?", zip(run_ids))
