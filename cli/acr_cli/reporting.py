"""Fetches a lens."""

import sys
from collections.abc import Mapping
from importlib import import_module
from threading import Thread
from typing import Any

from acr_cli.terminal import is_coloured, plain
from acr_hook.shipping.shipper import flush
from acr_sdk.delivery.connection import Connection
from acr_sdk.delivery.local_server import ensure_server
from acr_sdk.errors import ACRError
from acr_sdk.present import PUBLIC_ROUTES, Body, module_of, query_for
from acr_sdk.settings import env


def ship_spool(connection: Connection) -> None:
    """Before a read. What is stored can still be shown if the newest calls cannot be sent."""
    try:
        flush(connection)
    except ACRError as error:
        print(f"acr: the newest calls are still in the spool. {plain(error)}", file=sys.stderr)


def fetch(connection: Connection, name: str, asked: Mapping[str, Any]) -> Body:
    """The route's body, counting whatever was still in the spool."""
    query = query_for(name, asked)
    ship_spool(connection)
    # The presenter, and on a screen Rich, load while the server works. What the request needs loads first.
    import_module("http.client")
    loading = Thread(target=_load_to_show, args=[name])
    loading.start()
    try:
        if name in PUBLIC_ROUTES:
            return dict(connection.public("GET", PUBLIC_ROUTES[name], query=query))
        body = dict(connection.agent_request("GET", name, query=query))
    finally:
        loading.join()
    return import_module(module_of(name)).for_this_machine(body) if name == "advice" else body


def operator_key(connection: Connection) -> str:
    """A home's owner is the operator of its own server."""
    if connection.remote_url is None:
        return ensure_server(connection.home).proof("operator")
    if not env.operator_key:
        raise ACRError("Set ACR_OPERATOR_KEY to the key that the server was started with.")
    return env.operator_key


def render(name: str, body: Body) -> str:
    from acr_cli import showing

    return showing.render(name, body)


def show(name: str, body: Body) -> None:
    from acr_cli import showing

    showing.show(name, body)


def _load_to_show(name: str) -> None:
    for module in (module_of(name), "acr_cli.showing", *["acr_cli.screen"] * is_coloured()):
        import_module(module)
