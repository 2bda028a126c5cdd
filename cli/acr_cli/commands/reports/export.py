"""Write your own data to a folder: receipts, model turns, archived summaries and compositions.

Calls carry their classified times, and turns their cost.
"""

import argparse
import json
import sys
from functools import partial
from pathlib import Path

from acr_cli.reporting import operator_key, ship_spool
from acr_cli.terminal import plain
from acr_sdk.contracts.zone import local_zone
from acr_sdk.delivery.connection import Connection
from acr_sdk.delivery.home import write_atomically
from acr_sdk.errors import ACRError

_TABLES = ("receipts", "turns", "archived_summaries", "archived_sessions", "archived_usage")
_WAIT_SECONDS = 600


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", type=Path, default=Path("acr-export"), help="default: %(default)s"
    )
    parser.add_argument(
        "--format", choices=("parquet", "csv", "jsonl"), default="parquet", help="default: parquet"
    )
    parser.add_argument("--since", help="start: a date, an ISO time, or a while ago, such as 7d or 2h")
    parser.add_argument("--until", help="end; a date includes that whole day")
    parser.add_argument("--tz", help="IANA time zone of those (default: this machine's)")
    parser.add_argument(
        "--fleet", action="store_true", help="every agent's rows, and the agents; needs ACR_OPERATOR_KEY"
    )
    parser.add_argument("--force", action="store_true", help="replace the files of an earlier export")


def run(arguments: argparse.Namespace) -> int:
    folder = arguments.folder.expanduser()
    paths = {
        table: folder / f"{table}.{arguments.format}" for table in (*_TABLES, *["agents"] * arguments.fleet)
    }
    if not arguments.force and (taken := [path for path in paths.values() if path.exists()]):
        raise ACRError(f"{taken[0]} exists. Choose another folder, or give --force.")
    connection = Connection(timeout=_WAIT_SECONDS)
    if not (arguments.fleet and connection.remote_url):
        ship_spool(connection)
    query = {name: getattr(arguments, name) for name in ("format", "since", "until")}
    query["tz"] = arguments.tz or local_zone()
    if arguments.fleet:
        ask = partial(connection.public, "GET", key=operator_key(connection))
        for table, path in paths.items():
            _write(path, ask("/api/v1/operator/export", query={**query, "table": table}))
        if lacking := ask("/api/v1/operator/report", query={"scope": "day"})["missing_note"]:
            print(plain(f"acr: {lacking}"), file=sys.stderr)
        return 0
    for table, path in paths.items():
        _write(path, connection.agent_request("GET", "export", query={**query, "table": table}))
    compositions = connection.agent_request("GET", "compositions")
    _write(folder / "compositions.json", json.dumps(compositions, indent=2).encode())
    if missing := connection.agent_request("GET", "storage")["missing"]:
        print(plain(f"acr: {missing['note']} {missing['action']}"), file=sys.stderr)
    return 0


def _write(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)
    except OSError as error:
        raise ACRError(f"Cannot write {path}: {error.strerror}.") from error
    print(plain(path))
