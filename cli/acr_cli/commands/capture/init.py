"""Set ACR up: an identity, hooks in every installed host, your history, a first report.

It is safe to run again, and `acr-hook remove` takes the hooks out.
"""

import argparse
import os
import sys
from contextlib import nullcontext, suppress
from pathlib import Path

from acr_cli import reporting
from acr_cli.terminal import plain
from acr_sdk.contracts.zone import local_zone
from acr_sdk.delivery.connection import Connection
from acr_sdk.delivery.home import acr_home
from acr_sdk.delivery.identity import edit_identity
from acr_sdk.errors import ACRError
from acr_sdk.settings import env, shared_label

_EMBEDDED = "embedded"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--server", metavar="URL", help=f"join a fleet's server; `{_EMBEDDED}` leaves it again"
    )
    parser.add_argument("--token", help="the fleet's enrolment token (default: ACR_ENROLMENT_TOKEN)")
    parser.add_argument(
        "--history", action="store_true", help="with --server: also send it your past sessions"
    )
    parser.add_argument("--name", help='a name that the operator sees; "" takes it back')
    parser.add_argument("--team", help='your team, for `acr fleet --by team`; "" takes it back')
    parser.add_argument(
        "--share-project",
        action=argparse.BooleanOptionalAction,
        help="whether a team's server gets the folder name of each call's project (default: no)",
    )
    parser.add_argument("--no-import", action="store_true", help="do not read past sessions")
    parser.add_argument("--residue", action="store_true", help="also show what each session leaves behind")


def run(arguments: argparse.Namespace) -> int:
    from acr_cli.history import describe_import
    from acr_hook.install.hooks import install
    from acr_hook.shipping.importer import PartialImportError, import_transcripts

    if arguments.history and arguments.no_import:
        raise ACRError("Give --history or --no-import, not both.")
    choices = _choices(arguments)
    if arguments.token:
        os.environ["ACR_ENROLMENT_TOKEN"] = arguments.token
    home = acr_home()
    if arguments.server:
        _join(home, None if arguments.server == _EMBEDDED else arguments.server.strip().rstrip("/"))
    troubles, connection = [], Connection()
    try:
        _introduce(connection, choices)
    except ACRError as error:
        troubles.append(str(error))
    try:
        print("\n".join(install(home, residue=arguments.residue)), end="\n\n", flush=True)
    except ACRError as error:
        troubles.append(str(error))  # History does not depend on the hooks.

    # Past sessions leave this machine only when the user asks for it.
    if arguments.history or not (arguments.no_import or connection.remote_url):
        try:
            result = import_transcripts(connection, progress=sys.stderr.isatty(), again=arguments.history)
            print(describe_import(result), end="\n\n", flush=True)
        except PartialImportError as error:
            troubles.append(str(error))
    elif not arguments.no_import:
        print("Past sessions stay on this machine; `acr init --history` sends them.", end="\n\n")
    _first_report(connection)
    if troubles:
        raise ACRError("\n".join(troubles))
    return 0


def _choices(arguments: argparse.Namespace) -> dict[str, str | bool]:
    """Checked before anything is changed."""
    choices: dict[str, str | bool] = {}
    for name in ("name", "team", "share_project"):
        given, managed = getattr(arguments, name), getattr(env, name)
        if given is None:
            continue
        option = f"--{name.replace('_', '-')}"
        try:
            choices[name] = shared_label(given) if isinstance(given, str) else given
        except ValueError as error:
            raise ACRError(f"{option} {error}.") from None
        if managed not in ("", None, choices[name]):
            raise ACRError(f"ACR_{name.upper()} is set, and would override {option}. Unset it first.")
    return choices


def _introduce(connection: Connection, choices: dict[str, str | bool]) -> None:
    from acr_cli.shared import what_is_shared
    from acr_hook.ledger.database import open_ledger
    from acr_hook.shipping.introduction import choose, chosen, introduce

    if choices:
        choose(connection, choices)
    if choices or chosen(connection) or connection.remote_url:
        with open_ledger(connection.home) as db:
            introduce(connection, db, again=not choices.keys().isdisjoint(("name", "team")))
        print("\n".join(what_is_shared(connection, connection.agent_request("GET", ""))), end="\n\n")


def _join(home: Path, url: str | None) -> None:
    """Makes `url` (None: the embedded server) this agent's server, once it has accepted the agent."""
    from acr_hook.percall.files import now_ms
    from acr_hook.shipping.sharing import share_from
    from acr_hook.shipping.shipper import flush

    if env.api_url:
        raise ACRError("ACR_API_URL is set, and would override --server. Unset it first.")
    before = Connection(home=home)
    is_move = before.remote_url != url
    if is_move:
        # What was captured so far belongs to the server before. One that is left may be gone.
        with suppress(ACRError) if before.remote_url else nullcontext():
            flush(before)
    if url:
        after = Connection(url, home=home)
        if env.enrolment_token and not env.api_key:
            after.register({})  # Also with a key in hand: this binds the agent to its member's token.
        else:
            after.agent_request("GET", "")
        if is_move:
            share_from(after, now_ms())
    with edit_identity(before.identity_path) as identity:
        key = identity.key_for(url)
        if identity.api_key and identity.server != url:
            identity.other_keys[identity.server or _EMBEDDED] = identity.api_key
        identity.other_keys.pop(url or _EMBEDDED, None)
        identity.is_embedded, identity.api_url, identity.api_key = url is None, url, key
    print(f"Joined {plain(url)} as {before.agent_id}." if url else "Receipts now stay on this machine.")


def _first_report(connection: Connection) -> None:
    for scope in ("month", "all"):
        body = reporting.fetch(connection, "friction", {"scope": scope, "tz": local_zone(), "limit": 5})
        if body["state"] == "real":
            reporting.show("friction", body)
            advice = "acr report advice" + " --scope all" * (scope == "all")
            print(f"\nNext: `acr open` for the dashboard, `{advice}` for what to change.")
            return
    print("No calls are recorded yet. Use your agent as usual, then run `acr report`.")
