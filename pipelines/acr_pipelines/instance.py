"""Where Dagster keeps its runs, for the commands that start it."""

import os
from pathlib import Path

from filelock import FileLock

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
run_storage:
  module: dagster._core.storage.runs
  class: SqliteRunStorage
  config:
    base_dir: {env: DAGSTER_HOME}
schedule_storage:
  module: dagster._core.storage.schedules
  class: SqliteScheduleStorage
  config:
    base_dir: {env: DAGSTER_HOME}
event_log_storage:
  module: acr_pipelines.event_log
  class: EventLog
  config:
    base_dir: {env: DAGSTER_HOME}
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
concurrency:
  runs:
    max_concurrent_runs: 1
retention:
  schedule:
    purge_after_days: 7
"""


def use_dagster_home(settings: Settings) -> Path:
    """A fleet's `DAGSTER_HOME`, else a folder in `ACR_HOME`: a laptop's variable is another project's."""
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    if settings.database_url and (named := os.environ.get("DAGSTER_HOME")):
        return Path(named)
    folder = settings.home / "dagster"
    with FileLock(settings.home / "dagster.lock"):
        # These are only records of runs, and must not stop the next one.
        if not all(map(is_whole_database, folder.glob("*.db"))):
            folder.rename(folder.with_name(f"damaged-dagster-{now_ms()}"))
    folder.mkdir(exist_ok=True)
    config = folder / "dagster.yaml"
    if not config.exists() or config.read_bytes() != _EMBEDDED_CONFIG:
        write_atomically(config, _EMBEDDED_CONFIG)
    os.environ["DAGSTER_HOME"] = str(folder)
    return folder
