"""Show a lens: where the time goes, what fails, what to change.

examples:
  acr report                        friction, for the last 30 days
  acr report advice
  acr report --scope all --split project
  acr report target --target mcp:github
"""

import argparse
import json

from acr_cli import reporting
from acr_sdk.connection import Connection
from acr_sdk.errors import ACRError
from acr_sdk.vocabulary import SCOPES
from acr_sdk.zone import local_zone

# Each is the route's parameter of that name, and the server checks it.
_OPTIONS = {
    "scope": f"{', '.join(SCOPES)} (default: the lens's own)",
    "since": "start: a date or an ISO time",
    "until": "end; a date includes that whole day",
    "tz": "IANA time zone (default: this machine's)",
    "limit": "the most rows in each list",
    "session": "a session's id, or the start of one",
    "project": "only this project",
    "host": "only this host, such as claude-code",
    "label": "only calls with this ACR_LABEL",
    "target": "the target, for the lenses that take one",
    "operation": "the operation, for the lenses that take one",
    "status": "the outcome, for the receipt log",
    "cursor": "where the receipt log's last page ended",
    "split": "also answer for each host, label or project",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    lenses = f"{', '.join(reporting.view_names())} (default: friction)"
    parser.add_argument("lens", nargs="?", default="friction", metavar="LENS", help=lenses)
    for name, description in _OPTIONS.items():
        parser.add_argument(f"--{name}", help=description)
    parser.add_argument(
        "--param", action="append", default=[], metavar="NAME=VALUE", help="any other parameter of the route"
    )
    parser.add_argument("--json", action="store_true", help="print the route's body")


def run(arguments: argparse.Namespace) -> int:
    connection, name = Connection(), arguments.lens.replace("_", "-")
    query = {option: getattr(arguments, option) for option in _OPTIONS}
    query["tz"] = query["tz"] or local_zone()
    if query["session"]:
        from acr_hook.ledger.names import resolve_session

        query["session"] = resolve_session(connection.home, query["session"])
    for given in arguments.param:
        key, equals, value = given.partition("=")
        if not equals:
            raise ACRError(f"--param takes NAME=VALUE, such as status=failure, not {given!r}.")
        query[key] = value
    body = reporting.fetch(connection, name, query)
    print(json.dumps(body, indent=2) if arguments.json else reporting.render(name, body))
    return 0
