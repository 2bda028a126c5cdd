"""What the server does between requests: start the pipeline when it is due, and exit when idle."""

import logging
import subprocess
import sys
import time
from pathlib import Path

from filelock import FileLock, Timeout

from acr_api.context import Server
from acr_sdk.delivery.local_server import spawn_detached
from acr_sdk.errors import ACRError
from acr_warehouse.recovery.catalog_file import CatalogWatch
from acr_warehouse.settings import env
from acr_warehouse.steps.planning import DAEMON_LOCK, due_steps

logger = logging.getLogger("acr")
_TICK_SECONDS = 1
# Long enough for the command that started the server to have had its answer.
_FIRST_CHECK_SECONDS = 15
_PAUSE_AFTER_FAILURE_SECONDS = 900


def keep_house(server: Server) -> None:
    local, settings = server.options.local, server.warehouse.settings
    idle_limit = env.idle_seconds
    if (check_every := env.pipeline_check_seconds) is None:
        check_every = 0 if settings.database_url else 60
    next_check = time.monotonic() + min(check_every, _FIRST_CHECK_SECONDS)
    while True:
        time.sleep(_TICK_SECONDS)
        is_unwanted = time.monotonic() - server.last_request_at > idle_limit or not settings.home.is_dir()
        if local and local.is_on_demand and is_unwanted:
            return server.options.stop()
        if check_every and time.monotonic() >= next_check:
            pause = check_every if _run_what_is_due(server) else _PAUSE_AFTER_FAILURE_SECONDS
            next_check = time.monotonic() + pause


def watch_catalog(server: Server) -> None:
    """Apart from `keep_house`, which waits for as long as a run takes."""
    watch = CatalogWatch(server.warehouse)
    while server.warehouse.settings.home.is_dir():
        try:
            if watch.reopen_if_replaced():
                server.recent_writers.clear()
        except (ACRError, OSError) as error:
            logger.error("Cannot open the catalog again: %s", error)
        time.sleep(_TICK_SECONDS)


def _has_daemon(home: Path) -> bool:
    try:
        with FileLock(home / DAEMON_LOCK, timeout=0):
            return False
    except Timeout:
        return True


def _run_what_is_due(server: Server) -> bool:
    home = server.warehouse.settings.home
    try:
        if _has_daemon(home) or not due_steps(server.warehouse):
            return True
        # A child process, so that the server never imports Dagster, and gives its memory back.
        command = [sys.executable, "-P", "-m", "acr_cli", "pipeline", "run", "--due"]
        run: subprocess.Popen[bytes] = spawn_detached(command, home, home / "pipeline.log")
        return run.wait() == 0
    except (ACRError, OSError) as error:
        logger.error("Cannot start the pipeline: %s", error)
        return False
