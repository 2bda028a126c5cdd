"""Be told when a figure of your last 7 days passes a threshold, at most once a day.

examples:
  acr watch set failures 20% mcp:github
  acr watch set p95 5s mcp:github
  acr watch set cost 50
  acr watch
"""

import argparse
import json

from acr_cli import reporting
from acr_cli.terminal import plain
from acr_sdk.contracts.watches import ALL, METRICS
from acr_sdk.delivery.connection import Connection
from acr_sdk.delivery.transport import segment
from acr_sdk.errors import ACRError

_BY_WORD = {metric.word: name for name, metric in METRICS.items()}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION")

    def action(name: str, summary: str) -> argparse.ArgumentParser:
        command = actions.add_parser(name, help=summary, description=summary)
        command.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help=argparse.SUPPRESS)
        return command

    parser.add_argument("--json", action="store_true", help="print the watches as the server gives them")
    action("list", "your watches, each with its latest value (the default)")
    add = action("set", "add a watch, or change its threshold")
    add.add_argument("metric", choices=_BY_WORD, help="`latency` is the median, `share` that of tool time")
    add.add_argument("threshold", help="with its unit, as in 20%%, 2s or 500ms; cost is in US dollars")
    add.add_argument("target", nargs="?", default=ALL, help="such as mcp:github (default: everything)")
    add.add_argument("--below", action="store_true", help="match below the threshold, not above it")
    action("remove", "remove a watch").add_argument("id", help="as `acr watch` lists it")
    webhook = action("webhook", "also post your matches to a Slack incoming webhook")
    webhook.add_argument("url", help="its URL, which the server keeps; `off` removes it")


def run(arguments: argparse.Namespace) -> int:
    connection, said = Connection(), ""
    match arguments.action:
        case "set":
            said = _set(connection, arguments)
        case "remove":
            connection.agent_request("DELETE", f"watches/{segment(arguments.id or '-')}")
            said = f"Removed watch {arguments.id}."
        case "webhook":
            url = None if arguments.url == "off" else arguments.url.strip()
            connection.agent_request("POST", "watches/webhook", body={"url": url})
            said = "Saved the webhook." if url else "Matches are no longer posted."
    body = connection.agent_request("GET", "watches")
    if arguments.json:
        print(json.dumps(body, indent=2))
        return 0
    if said:
        print(plain(said), end="\n\n")
    reporting.show("watches", body)
    return 0


def _set(connection: Connection, arguments: argparse.Namespace) -> str:
    name = _BY_WORD[arguments.metric]
    try:
        threshold = METRICS[name].parse(arguments.threshold)
    except ValueError as error:
        raise ACRError(str(error)) from None
    body = {
        "lens": METRICS[name].lens,
        "target_system_id": arguments.target,
        "metric": name,
        "threshold": threshold,
        "condition": "below" if arguments.below else "above",
    }
    watch = connection.agent_request("POST", "watches", body=body)
    return f"Set watch {watch['id']}. It is checked twice an hour; `acr report notifications` shows matches."
