"""Runs the server: one for each home, on a port that clients find in `server.json`."""

import gc
import logging
import os
import secrets
import signal
import socket
import threading
from dataclasses import asdict
from pathlib import Path
from urllib.parse import urlsplit

import polars as pl
import uvicorn
from filelock import FileLock, Timeout

from acr_api.app import create_app
from acr_api.background import keep_house, watch_catalog
from acr_api.context import Server, ServerOptions
from acr_api.guards import Guards, guards_for
from acr_sdk import __version__
from acr_sdk.delivery import local_server
from acr_sdk.delivery.home import write_record
from acr_sdk.delivery.local_server import LocalServer
from acr_sdk.errors import ACRError
from acr_warehouse.errors import StorageError
from acr_warehouse.recovery.catalog_file import put_aside_if_damaged
from acr_warehouse.recovery.repair import reconciled
from acr_warehouse.settings import Settings, env
from acr_warehouse.storage.warehouse import Warehouse

# A server that is shutting down has stopped answering, but holds the lock a little longer.
_LOCK_WAIT_SECONDS = 20


def serve(
    host: str = "127.0.0.1",
    port: int | None = None,
    *,
    on_demand: bool = False,
    keyless: bool = False,
    open_network: bool = False,
) -> None:
    """Blocks until stopped. An on-demand server also stops by itself when long idle."""
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    guards = guards_for(host, on_demand=on_demand, keyless=keyless, open_network=open_network)
    env.check()
    settings = Settings.from_environment()
    running = local_server.find_server(settings.home)
    if running and running.is_on_demand and not on_demand:
        local_server.stop_server(settings.home)
    elif running:
        raise ACRError(f"This ACR_HOME already has a server, at {running.url}. Run `acr stop` first.")
    try:
        with FileLock(settings.home / local_server.LOCK_NAME, timeout=_LOCK_WAIT_SECONDS):
            listening = Listening(settings, host, port, on_demand, guards)
            # Uvicorn raises the signal again once it has drained, which by default would not be exit 0.
            signal.signal(signal.SIGTERM, lambda *_: listening.stop())
            print(f"ACR is serving at {listening.url}", flush=True)
            for chore in (keep_house, watch_catalog):
                threading.Thread(target=chore, args=(listening.server,), daemon=True).start()
            # Else each full collection walks every imported module, and stalls a request.
            gc.freeze()
            gc.set_threshold(20_000)
            listening.run()
    except Timeout:
        raise ACRError(
            "Another server holds this ACR_HOME. Stop it, or give each replica its own home."
        ) from None


class Listening:
    """A server whose port is bound and recorded. Requests queue until `run`."""

    def __init__(
        self, settings: Settings, host: str, port: int | None, on_demand: bool, guards: Guards | None = None
    ) -> None:
        guards = guards or guards_for(host, on_demand=on_demand)
        put_aside_if_damaged(settings)
        # A request is many small frames, on which the streaming engine spends a third more.
        pl.Config.set_engine_affinity("in-memory")
        warehouse = Warehouse(settings)
        try:
            reconciled(warehouse)
        except StorageError as error:
            # A lake that is away must not keep a replica from starting. The next run compares them.
            logging.getLogger("acr").error("Cannot compare the catalog with the lake: %s", error)
        self._listener = _listen(settings.home, host, port)
        reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        self.url = (
            f"http://{f'[{reachable}]' if ':' in reachable else reachable}:{self._listener.getsockname()[1]}"
        )
        local = LocalServer(self.url, os.getpid(), __version__, on_demand, secrets.token_hex(32))
        app = create_app(warehouse, ServerOptions(local, guards, self.stop))
        self.server: Server = app.state.server
        # No access log: it would hold client addresses.
        config = uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,
            server_header=False,
            # Longer than load balancers keep an idle connection, so that they never use one as it closes.
            timeout_keep_alive=75,
            timeout_graceful_shutdown=15,
        )
        self._runner = uvicorn.Server(config)
        write_record(settings.home / local_server.RECORD_NAME, local_server.FORMAT, asdict(local))

    def run(self) -> None:
        try:
            self._runner.run(sockets=[self._listener])
        finally:
            self.server.warehouse.close()

    def stop(self) -> None:
        self._runner.should_exit = True


def _listen(home: Path, host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    last = local_server.recorded_server(home)
    # The last port again where possible, so that links and bookmarks keep working.
    ports = [port] if port is not None else [*([urlsplit(last.url).port or 0] if last else []), 0]
    for candidate in ports:
        try:
            return socket.create_server((host, candidate), family=family, backlog=2048)
        except (OSError, OverflowError) as error:
            number = getattr(error, "errno", None) or 0
            cause = os.strerror(number) if number > 0 else str(error)
    raise ACRError(f"Cannot listen on {host} port {ports[-1]}: {cause}. Choose another with --port.")
