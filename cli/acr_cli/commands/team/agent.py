"""Show this machine's agent and what it shares, replace its API key, or delete it with its data."""

import argparse
import shutil
import sys

from acr_cli.terminal import plain, table
from acr_sdk.delivery.connection import Connection
from acr_sdk.delivery.identity import SPARE_NAME, read_identity
from acr_sdk.errors import ACRError, APIError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    for name, summary in {
        "show": "who this agent is, and what it shares with which server (the default)",
        "env": "print ACR_AGENT_ID and ACR_API_KEY, so that another machine can be this agent",
    }.items():
        actions.add_parser(name, help=summary, description=summary)
    summary = "get a new API key; all earlier keys, dashboard links and copies of identity.json stop working"
    rotate = actions.add_parser("rotate-key", help=summary, description=summary)
    rotate.add_argument(
        "--keep-copies", action="store_true", help="let copies of identity.json get a new key"
    )
    summary = "delete the agent and everything stored about it, for good"
    delete = actions.add_parser("delete", help=summary, description=summary)
    delete.add_argument("--yes", action="store_true", help="do not ask")


def run(arguments: argparse.Namespace) -> int:
    connection = Connection()
    agent = connection.agent_request("GET", "") if arguments.action in ("env", "rotate-key") else {}
    match arguments.action:
        case "env":
            print(
                plain(f"ACR_AGENT_ID={agent['agent_id']}"),
                plain(f"ACR_API_KEY={connection.api_key()}"),
                sep="\n",
            )
        case "rotate-key":
            _rotate(connection, keep_copies=arguments.keep_copies)
        case "delete":
            _delete(connection, is_confirmed=arguments.yes)
        case _:
            _show(connection)
    return 0


def _show(connection: Connection) -> None:
    from acr_cli.shared import what_is_shared
    from acr_hook.ledger.database import open_ledger
    from acr_hook.shipping.introduction import introduce

    with open_ledger(connection.home) as db:
        introduce(connection, db)
    agent = connection.agent_request("GET", "")
    facts = {name: agent[name] for name in ("agent_id", "name", "status", "created_at", "last_active_at")}
    facts["name"] = agent.get("shared_name") or agent["name"]
    facts["server"] = connection.remote_url or f"embedded, in {connection.home}"
    print(*table(list(facts.items()), "ll", indent=""), "", *what_is_shared(connection, agent), sep="\n")


def _is_own_identity(connection: Connection) -> bool:
    identity = read_identity(connection.identity_path)
    return identity is not None and identity.key_for(connection.remote_url) == connection.api_key()


def _rotate(connection: Connection, *, keep_copies: bool) -> None:
    is_own = _is_own_identity(connection)
    reply = connection.rotate_key(keep_copies=keep_copies)
    print(
        "Replaced the API key."
        if is_own
        else plain(f"Replaced the API key. Set ACR_API_KEY={reply['api_key']}")
    )
    if reply.get("copies_shut_out"):
        server = connection.remote_url or "the embedded server"
        print(plain(f"Earlier copies of identity.json are shut out of {server}."))
    else:
        print("Any copy of the agent's identity.json can still get a key.")


def _delete(connection: Connection, *, is_confirmed: bool) -> None:
    from acr_hook.ledger.database import FILE_NAME as LEDGER
    from acr_hook.percall.files import SPOOL_FOLDER

    agent_id, is_embedded = connection.agent_id, connection.remote_url is None
    if not is_confirmed:
        if not sys.stdin.isatty():
            raise ACRError(f"This deletes {agent_id} and its data for good. Give --yes to go on.")
        if (
            input(f"This deletes {agent_id} and its data for good. Type `delete` to go on: ").strip()
            != "delete"
        ):
            raise ACRError("Nothing was deleted.")
    is_own = _is_own_identity(connection)
    try:
        connection.agent_request("DELETE", "")
    except APIError as error:
        # The server knows this key pair as deleted: only this machine's part is left to do.
        if error.code != "CONFLICT":
            raise
    if is_embedded:
        from acr_warehouse.steps.erasing import erase_now
        from acr_warehouse.storage.warehouse import Warehouse

        erase_now(Warehouse())
    # The identity goes last, so that a deletion that failed can be repeated.
    if is_own:
        shutil.rmtree(connection.home / SPOOL_FOLDER, ignore_errors=True)
        home = connection.home
        for path in (*home.glob(f"{LEDGER}*"), home / SPARE_NAME, connection.identity_path):
            path.unlink(missing_ok=True)
    print(
        f"Deleted {agent_id}"
        + (" and its data." if is_embedded else ". Its rows leave the lake within the hour.")
    )
    if is_own:
        print("Hooks that are still installed will record as a new agent; `acr-hook remove` takes them out.")
