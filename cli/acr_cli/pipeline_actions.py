"""What `acr pipeline` does."""

import gc
import signal
import socket
import subprocess
import sys
from collections.abc import Sequence
from datetime import date

from filelock import FileLock, Timeout

from acr_cli.lake_access import open_warehouse
from acr_cli.terminal import table
from acr_pipelines.instance import use_dagster_home
from acr_pipelines.launch import Built, launching
from acr_sdk.contracts.formatting import number
from acr_sdk.errors import ACRError
from acr_warehouse.recovery.repair import reconciled
from acr_warehouse.retention.preview import preview
from acr_warehouse.steps.planning import DAEMON_LOCK
from acr_warehouse.storage.warehouse import Warehouse

_UI_PORT = 3000


def run(*, only_due: bool) -> None:
    warehouse = reconciled(Warehouse() if only_due else open_warehouse())
    # Dagster's definitions are millions of small objects that stay, which the collector would keep walking.
    gc.freeze()
    with launching(warehouse) as launcher:
        launcher.run_round(is_forced=not only_due)
    return _show([*launcher.built.values()]) if launcher.run_count else print("Nothing is due.")


def backfill(since: date, until: date, tables: Sequence[str]) -> None:
    if since > until:
        raise ACRError("--since must not be after --until.")
    with launching(reconciled(open_warehouse())) as launcher:
        days = launcher.backfill(since, until, tables)
    if not days:
        return print("No day in that range has receipts. Archived days keep their summaries as they are.")
    print(f"Backfilled {days[0]} to {days[-1]}.")
    return _show([*launcher.built.values()])


def archive(*, is_dry_run: bool) -> None:
    warehouse = open_warehouse()
    before = preview(warehouse)
    if before.plan.due and not is_dry_run:
        with launching(warehouse) as launcher:
            launcher.archive()
    print(before.planned() if is_dry_run else before.done(warehouse))


def ui(port: int | None) -> int:
    warehouse = open_warehouse()
    settings = warehouse.settings
    if (folder := use_dagster_home(settings)).parent != settings.home:
        raise ACRError(
            "This would start a second daemon beside the fleet's. "
            "Run `dagster-webserver --workspace dagster_workspace.yaml` instead."
        )
    port = _free_port(port)
    try:
        only_daemon = FileLock(settings.home / DAEMON_LOCK).acquire(timeout=2)
    except Timeout:
        raise ACRError("`acr pipeline ui` is already running for this ACR_HOME.") from None
    # Its processes start together, and must not each create Dagster's files.
    if not (folder / "schedules").is_dir():
        with launching(warehouse):
            pass
    print(f"Dagster's UI is starting at http://127.0.0.1:{port} (Ctrl-C stops it).", flush=True)
    options = ["--module-name", "acr_pipelines.definitions", "--host", "127.0.0.1", "--port", str(port)]
    command = [sys.executable, "-P", "-m", "dagster", "dev", *options, "--log-level", "warning"]
    with only_daemon, subprocess.Popen(command, cwd=folder) as dagster:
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
