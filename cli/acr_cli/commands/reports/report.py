"""Show a lens: where the time goes, what fails, what to change.

examples:
  acr report                        friction, for the last 30 days
  acr report advice
  acr report --scope all --split project
  acr report target --target mcp:github
  acr report sessions --sort on-tools
"""

import argparse
import json
import sys

from acr_cli import reporting
from acr_sdk.contracts.vocabulary import SCOPES
from acr_sdk.contracts.zone import local_zone
from acr_sdk.delivery.connection import Connection
from acr_sdk.errors import ACRError
from acr_sdk.present import SORTED_ROWS, WHOLE_ANSWER, default_scope, presenter_modules

# Each is the route's parameter of that name, and the server checks it.
_OPTIONS = {
    "scope": f"{', '.join(SCOPES)} (default: the lens's own)",
    "since": "start: a date, an ISO time, or a while ago, such as 7d or 2h",
    "until": "end; a date includes that whole day",
    "around": "for trend: compare before a mark (`acr mark`) with after it",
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
    "split": "compare each host, label or project",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    lenses = f"{', '.join(sorted(presenter_modules()))} (default: friction)"
    parser.add_argument("lens", nargs="?", default="friction", metavar="LENS", help=lenses)
    for name, description in _OPTIONS.items():
        parser.add_argument(f"--{name}", help=description)
    parser.add_argument(
        "--param", action="append", default=[], metavar="NAME=VALUE", help="any other parameter of the route"
    )
    parser.add_argument("--sort", metavar="COLUMN", help="a column, such as calls, or calls:asc")
    forms = parser.add_mutually_exclusive_group()
    forms.add_argument("--json", action="store_true", help="print the route's body")
    forms.add_argument("--csv", metavar="TABLE", help="print one of the report's tables, whole")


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
    limit = query["limit"]
    if arguments.json and arguments.sort:
        raise ACRError("--json prints the route's body as it is. Use --sort alone, or with --csv.")
    if limit is not None and not (limit.isascii() and limit.isdigit() and 0 < int(limit) <= WHOLE_ANSWER):
        raise ACRError(f"limit must be a whole number from 1 to {WHOLE_ANSWER}, not {limit!r}.")
    if default_scope(name) and (arguments.sort or (arguments.csv and not limit)):
        query["limit"] = WHOLE_ANSWER
    body = reporting.fetch(connection, name, query)
    if arguments.json:
        print(json.dumps(body, indent=2))
        return 0
    from acr_cli import showing
    from acr_sdk.present.blocks import sort_blocks, tables_in
    from acr_sdk.present.presenter import Presenter

    blocks = Presenter(name).blocks(body)
    if arguments.sort:
        blocks = sort_blocks(
            blocks, arguments.sort, int(limit or (WHOLE_ANSWER if arguments.csv else SORTED_ROWS))
        )
    if not arguments.csv:
        showing.show(name, body, blocks, query["tz"])
    elif arguments.csv in (tables := tables_in(blocks)):
        sys.stdout.buffer.write(tables[arguments.csv].csv().encode())
    else:
        way_on = f"Valid: {', '.join(tables)}." if tables else body.get("action") or "It has none."
        raise ACRError(f"This report has no table {arguments.csv!r}. {way_on}")
    return 0
