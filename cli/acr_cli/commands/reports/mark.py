"""Record that you changed something, to see later whether it helped.

A change of MCP servers, skills or allow rules marks itself at the next session's start.

examples:
  acr mark "allowed edits"
  acr report trend --around "allowed edits"
  acr mark "faster tests" --at 3d
  acr mark                              list the marks
  acr mark --remove "allowed edits"
"""

import argparse
import shlex
from zoneinfo import ZoneInfo

from acr_cli import reporting
from acr_sdk.contracts.formatting import plain
from acr_sdk.contracts.zone import local_zone
from acr_sdk.delivery.connection import Connection
from acr_sdk.errors import ACRError
from acr_sdk.present.tables import local_time


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", help="what changed, in a few words; it is stored")
    ways = parser.add_mutually_exclusive_group()
    ways.add_argument("--at", help="when: a date, an ISO time, or how long ago, such as 2h (default: now)")
    ways.add_argument("--remove", action="store_true", help="remove the newest mark of that name, or id")


def run(arguments: argparse.Namespace) -> int:
    connection, name, zone = Connection(), arguments.name, local_zone()
    if name is None and (arguments.at or arguments.remove):
        raise ACRError('Name the mark, as in: acr mark "allowed edits".')
    if name is None:
        reporting.show("marks", connection.agent_request("GET", "marks"))
        return 0
    if arguments.remove:
        marks = connection.agent_request("GET", "marks")["marks"]
        found = [one for one in marks if one["name"].casefold() == name.strip().casefold()]
        if not (found := found or [one for one in marks if one["id"] == name]):
            raise ACRError(f"There is no mark {name!r}. `acr mark` lists them.")
        connection.agent_request("DELETE", f"marks/{found[0]['id']}")
        print(plain(f"Removed {found[0]['name']!r}, of {local_time(found[0]['at'], ZoneInfo(zone))}."))
        return 0
    mark = connection.agent_request("POST", "marks", body={"name": name, "at": arguments.at, "tz": zone})
    print(f"Marked at {local_time(mark['at'], ZoneInfo(zone))}. After a few sessions, see whether it helped:")
    around = f"={shlex.quote(mark['name'])}" if mark["name"][0] == "-" else f" {shlex.quote(mark['name'])}"
    print(plain(f"  acr report trend --around{around}"))
    return 0
