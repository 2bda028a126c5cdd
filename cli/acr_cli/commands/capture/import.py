"""Import past sessions from the transcripts of any supported host.

Only what is new is read, and a call is never counted twice.
"""

import argparse
import json
import sys
from dataclasses import asdict
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", type=Path, metavar="PATH", help="default: every host's own folder"
    )
    parser.add_argument("--again", action="store_true", help="read and send everything, not only what is new")
    parser.add_argument("--json", action="store_true", help="print files, calls, new_calls and skipped_lines")


def run(arguments: argparse.Namespace) -> int:
    from acr_cli.history import describe_import
    from acr_hook.ledger.settings import load_settings
    from acr_hook.shipping.importer import import_transcripts
    from acr_hook.shipping.resending import server_key
    from acr_sdk.delivery.connection import Connection

    paths = [path.expanduser() for path in arguments.paths]
    connection = Connection()
    result = import_transcripts(connection, paths, progress=sys.stderr.isatty(), again=arguments.again)
    print(json.dumps(asdict(result)) if arguments.json else describe_import(result))
    if not paths and load_settings(connection.home).shared_since.get(server_key(connection.remote_url)):
        print(
            "Calls from before you joined stay on this machine; `acr init --history` sends them.",
            file=sys.stderr,
        )
    return 0
