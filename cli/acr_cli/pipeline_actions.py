"""What `acr pipeline` does."""

import gc
import signal
import socket
import subprocess
import sys
from collections.abc import Sequence
from datetime import date

from acr_cli.lake_access import open_warehouse
from acr_cli.terminal import table
from acr_pipelines.history import run_history
from acr_pipelines.instance import use_dagster_home
from acr_pipelines.jobs import PIPELINE, STEPS, keys_of
from acr_pipelines.launch import Built, close_killed_runs, launch
from acr_sdk.contracts.formatting import counted, number
from acr_sdk.errors import ACRError
from acr_warehouse.catalog.files import LANDING, RECEIPTS, STAGED, LakeFile
from acr_warehouse.clock import DAY_MS, now_ms, utc_day
from acr_warehouse.recovery.repair import reconciled, recovering
from acr_warehouse.retention.archive import LATE_ARRIVAL_DAYS, plan_archival
from acr_warehouse.retention.believed_time import CONFIRMING_DAYS, believed_now
from acr_warehouse.steps.health import due_steps
from acr_warehouse.storage.warehouse import Warehouse

_UI_PORT = 3000


def run(*, only_due: bool) -> None:
    warehouse = reconciled(Warehouse() if only_due else open_warehouse())
    steps = (
        due_steps(warehouse, STEPS)
        if only_due
        else [s for s in STEPS if s.group != "retention" and s.is_enabled()]
    )
    if not steps:
        close_killed_runs(warehouse.settings)
        return print("Nothing is due.")
    # Lens answers are millions of small objects without cycles, which the collector would keep walking.
    gc.freeze()
    gc.set_threshold(100_000)
    return _show(launch(warehouse.settings, PIPELINE, only=[*keys_of(steps), run_history.key]))


def backfill(since: date, until: date) -> None:
    if since > until:
        raise ACRError("--since must not be after --until.")
    warehouse = reconciled(open_warehouse())
    # Dagster has no partition for a later day, though a fast clock can give it receipts.
    until = min(until, utc_day(now_ms() + DAY_MS))
    spans = [
        (file.day, file.last_day or file.day) for file in warehouse.live_files(LANDING, STAGED, RECEIPTS)
    ]
    # Dagster records every day of the range, so it is cut to those that can have receipts.
    spans = [
        (max(first, since), min(last, until)) for first, last in spans if first <= until and last >= since
    ]
    if not spans:
        return print("No day in that range has receipts. Archived days keep their summaries as they are.")
    days = min(first for first, _ in spans), max(last for _, last in spans)
    print(f"Backfilling {days[0]} to {days[1]}.", flush=True)
    return _show(launch(warehouse.settings, "backfill", days=days))


def archive(*, is_dry_run: bool) -> None:
    warehouse = open_warehouse()
    now = believed_now(reconciled(warehouse))
    if now < now_ms() - DAY_MS:
        print(
            f"The clock has leapt from {utc_day(now)} to {utc_day(now_ms())}. Retention goes by the earlier "
            f"day until the clock has kept to the later one on {CONFIRMING_DAYS} more days."
        )
    plan = recovering(warehouse, lambda: plan_archival(warehouse, now))
    if plan.due and not is_dry_run:
        launch(warehouse.settings, "archive")
    if plan.due:
        print(f"{'Would archive' if is_dry_run else 'Archived'} {_describe(plan.due)}.")
    elif plan.waiting:
        print("Nothing is due yet.")
    else:
        print(f"Nothing is due: receipts are kept for {counted(warehouse.settings.retention_days, 'day')}.")
    if plan.waiting:
        print(f"Kept until {LATE_ARRIVAL_DAYS} days after they arrived: {_describe(plan.waiting)}.")


def ui(port: int | None) -> int:
    settings = open_warehouse().settings
    if (folder := use_dagster_home(settings)).parent != settings.home:
        raise ACRError(
            "This would start a second daemon beside the fleet's. "
            "Run `dagster-webserver --workspace dagster_workspace.yaml` instead."
        )
    port = _free_port(port)
    close_killed_runs(settings)
    print(f"Dagster's UI is starting at http://127.0.0.1:{port} (Ctrl-C stops it).", flush=True)
    options = ["--module-name", "acr_pipelines.definitions", "--host", "127.0.0.1", "--port", str(port)]
    command = [sys.executable, "-P", "-m", "dagster", "dev", *options, "--log-level", "warning"]
    with subprocess.Popen(command, cwd=folder) as dagster:
        # Ctrl-C reaches Dagster too, which then stops its own children; we only wait for it.
        signal.signal(signal.SIGINT, lambda *_: None)
        signal.signal(signal.SIGTERM, lambda *_: dagster.terminate())
        return dagster.wait()


def _free_port(asked: int | None) -> int:
    for port in [_UI_PORT, 0] if asked is None else [asked]:
        try:
            with socket.create_server(("127.0.0.1", port)) as probe:
                return int(probe.getsockname()[1])
        except (OSError, OverflowError):
            continue
    raise ACRError(f"Cannot listen on port {asked}. Choose another with --port.")


def _describe(files: Sequence[LakeFile]) -> str:
    days = sorted({file.day for file in files})
    rows = counted(sum(file.row_count for file in files), "row")
    return f"{rows} (calls and model turns) of {counted(len(days), 'day')}, {days[0]} to {days[-1]}"


def _show(built: Sequence[Built]) -> None:
    rows = [
        (b.table, number(b.rows_written), "" if b.rows is None else number(b.rows))
        for b in built
        if b.rows_written
    ]
    print(
        "\n".join(table(rows, "lrr", ("Table", "Rows written", "Rows now"), ""))
        if rows
        else "Every table was current."
    )
