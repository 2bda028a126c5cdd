"""Compare a fleet's time, failures and cost, or see what would help it most.

Needs the server's ACR_OPERATOR_KEY, unless the server is this home's own.

examples:
  acr fleet --by team
  acr fleet --by target --team web --scope month
  acr fleet advice
"""

import argparse
import json

from acr_cli import reporting
from acr_sdk.answers.fleet import GROUPINGS
from acr_sdk.contracts.zone import local_zone
from acr_sdk.delivery.connection import Connection
from acr_sdk.errors import ACRError

_WAIT_SECONDS = 300
# Each is the route's parameter of that name, and the server checks it.
_OPTIONS = {
    "scope": "day, yesterday, week, month or all (default: week)",
    "since": "start: a date, an ISO time, or a while ago such as 14d",
    "until": "end; a date includes that whole day",
    "tz": "IANA time zone (default: this machine's)",
    **{name: f"only this {name}" for name in ("team", "project", "host", "model")},
    "limit": "the most groups (default: 50)",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "answer",
        nargs="?",
        choices=("report", "advice"),
        default="report",
        help="`advice` is what to change, and the MCP servers and skills in use",
    )
    parser.add_argument("--by", choices=GROUPINGS, help="default: team")
    for name, description in _OPTIONS.items():
        parser.add_argument(f"--{name}", help=description)
    forms = parser.add_mutually_exclusive_group()
    forms.add_argument("--json", action="store_true", help="print the route's body")
    forms.add_argument("--open", action="store_true", help="open the operator's page, signed in")


def run(arguments: argparse.Namespace) -> int:
    connection = Connection(timeout=_WAIT_SECONDS)
    query = {name: getattr(arguments, name) for name in ("by", *_OPTIONS)}
    if arguments.answer == "advice" and (arguments.by or arguments.limit):
        raise ACRError("Advice takes no --by or --limit. Narrow it with --team, --project or --host.")
    key = reporting.operator_key(connection)
    if connection.remote_url is None:
        reporting.ship_spool(connection)
    asked = {**query, "tz": query["tz"] or local_zone()}
    body = connection.public("GET", f"/api/v1/operator/{arguments.answer}", query=asked, key=key)
    if arguments.open:
        from acr_cli.commands.reports.open import show
        from acr_sdk.links import operator_link

        show(operator_link(connection.base_url(), key, {"page": arguments.answer, **query}))
    elif arguments.json:
        print(json.dumps(body, indent=2))
    else:
        from acr_cli.showing import show_blocks
        from acr_sdk.present import fleet

        if arguments.answer == "advice":
            show_blocks("Fleet advice", body, fleet.advice(body))
        else:
            show_blocks("Fleet", body, fleet.report(body))
    return 0
