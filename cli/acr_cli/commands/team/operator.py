"""Issue members' tokens, and list or evict the agents of a team's server.

Needs the server's ACR_OPERATOR_KEY, unless the server is this home's own.
"""

import argparse
import json
import re
from typing import Any

from acr_cli.reporting import operator_key
from acr_cli.terminal import plain, table
from acr_sdk.contracts.formatting import counted
from acr_sdk.delivery.connection import Connection
from acr_sdk.delivery.transport import segment
from acr_sdk.errors import ACRError

_MEMBER = ("MEMBER", "any label of letters, digits and _.@+-; only the operator sees it")
_AGENT = ("AGENT", "the agent's id or name")
# The summary, the argument, the method and the route.
_ACTIONS = {
    "members": ("list those who were issued a token", None, "GET", "members"),
    "issue": (
        "print a member's enrolment token, in place of any earlier one; its agents are one vote",
        *(_MEMBER, "POST", "members/{}/token"),
    ),
    "revoke": ("revoke a member's token, and evict its agents", _MEMBER, "DELETE", "members/{}/token"),
    "agents": ("list every agent, with its member", None, "GET", "agents"),
    "evict": ("end an agent's keys, links and vote; its data is kept", _AGENT, "POST", "agents/{}/eviction"),
    "readmit": (
        "let an agent register again, after an eviction or a rotation that shut it out",
        *(_AGENT, "DELETE", "agents/{}/eviction"),
    ),
}
_COLUMNS = {
    "members": ("name", "agent_count", "issued_at", "revoked_at"),
    "agents": (
        "agent_id",
        "name",
        "shared_name",
        "team",
        "member",
        "status",
        "registered_at",
        "last_active_at",
    ),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    for name, (summary, subject, method, route) in _ACTIONS.items():
        action = actions.add_parser(name, help=summary, description=summary)
        action.set_defaults(method=method, route=route, subject="")
        if subject:
            action.add_argument("subject", metavar=subject[0], help=subject[1])
        action.add_argument("--json", action="store_true", help="print the server's answer")


def run(arguments: argparse.Namespace) -> int:
    connection = Connection()
    if "{}" in arguments.route and not re.fullmatch(r"\w[\w.@+-]{0,63}", arguments.subject):
        raise ACRError(
            f"{arguments.subject!r} is no name. Use up to 64 letters, digits and _.@+-, with no spaces."
        )
    path = f"/api/v1/operator/{arguments.route.format(segment(arguments.subject))}"
    reply = connection.public(arguments.method, path, key=operator_key(connection))
    print(json.dumps(reply, indent=2) if arguments.json else "\n".join(_lines(arguments.action, reply)))
    return 0


def _lines(action: str, reply: dict[str, Any]) -> list[str]:
    if columns := _COLUMNS.get(action):
        rows = [["-" if row[name] is None else str(row[name]) for name in columns] for row in reply[action]]
        return table([list(columns), *rows], "l" * len(columns), indent="") if rows else [f"No {action} yet."]
    match action:
        case "issue":
            lines = [
                reply["token"],
                f"It is shown only now. {reply['member']} joins with `acr init --server URL --token TOKEN`.",
            ]
            if (others := reply["agents_without_member"]) > 1:
                lines.append(
                    f"{others} agents have no member's token, and are together one vote until they do."
                )
        case "revoke":
            evicted = counted(len(reply["evicted"]), "agent")
            lines = [
                f"Revoked the token of {reply['member']}, and evicted {evicted}.",
                "If they also know ACR_ENROLMENT_TOKEN, change it: that locks no agent out.",
            ]
        case "evict":
            way_in = (
                f"`acr operator revoke {reply['member']}`" if reply["member"] else "a new ACR_ENROLMENT_TOKEN"
            )
            lines = [
                f"Evicted {reply['agent_id']}.",
                f"The token that it joined with still admits new agents; {way_in} ends that.",
            ]
        case _:
            lines = [f"{reply['agent_id']} can register again, from any copy of its identity."]
    return [plain(line) for line in lines]
