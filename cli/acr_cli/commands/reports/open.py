"""Open the dashboard in your browser.

The link signs you in and works for 24 hours. It does not hold your API key.

Example: acr open --print
"""

import argparse
import os
import sys


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("session", nargs="?", metavar="SESSION", help="open this session's timeline")
    parser.add_argument("--print", action="store_true", help="print the link, and start no browser")


def run(arguments: argparse.Namespace) -> int:
    from acr_cli.reporting import ship_spool
    from acr_hook.ledger.names import resolve_session
    from acr_sdk.delivery.connection import Connection
    from acr_sdk.links import link

    connection = Connection()
    session = arguments.session and resolve_session(connection.home, arguments.session)
    ship_spool(connection)
    # The server is asked first: a link signed with a key that it has forgotten would not work.
    agent_id = connection.agent_request("GET", "")["agent_id"]
    url = link(connection.base_url(), agent_id, connection.api_key(), session)
    if arguments.print:
        print(url)
    else:
        show(url)
    return 0


def show(url: str) -> None:
    """Prints a link, and opens it if this machine has a browser to open it in."""
    import webbrowser

    print(url, flush=True)
    # With no display, `webbrowser` would fall back on a text browser, which takes over the terminal.
    can_try = sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    if not (can_try and webbrowser.open(url)):
        print("No browser could be started here. Open the link yourself.", file=sys.stderr)
