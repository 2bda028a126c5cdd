"""Mark notifications as dealt with. Only a worse severity brings the same episode back.

examples:
  acr acknowledge 12     # the id is shown by `acr report notifications`
  acr acknowledge --all
"""

import argparse
from urllib.parse import quote

from acr_sdk.contracts.formatting import counted
from acr_sdk.delivery.connection import Connection
from acr_sdk.errors import ACRError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ids", nargs="*", metavar="ID", help="a notification's id")
    parser.add_argument("--all", action="store_true", help="every unread notification")


def run(arguments: argparse.Namespace) -> int:
    if bool(arguments.ids) == arguments.all:
        raise ACRError("Give the ids of notifications, or --all.")
    connection = Connection()

    def unread() -> list[str]:
        listed = connection.agent_request("GET", "notifications")["notifications"] if arguments.all else []
        return [one["id"] for one in listed]

    ids, count = arguments.ids or unread(), 0
    while ids:
        for one in ids:
            connection.agent_request("POST", f"notifications/{quote(one, safe='')}/acknowledge", body={})
        count += len(ids)
        ids = unread()
    print(f"Acknowledged {counted(count, 'notification')}.")
    return 0
