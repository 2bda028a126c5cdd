"""Fetches a lens and shows it in a terminal."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any
from zoneinfo import ZoneInfo

from acr_cli.terminal import is_coloured, plain
from acr_hook.shipping.shipper import flush
from acr_sdk.contracts.zone import local_zone
from acr_sdk.delivery.connection import Connection
from acr_sdk.errors import ACRError
from acr_sdk.present import Body, Presenter, window
from acr_sdk.present.blocks import Block
from acr_sdk.present.terminal import Grid, Paragraph, as_text, lay_out


def ship_spool(connection: Connection) -> None:
    """Before a read. What is stored can still be shown if the newest calls cannot be sent."""
    try:
        flush(connection)
    except ACRError as error:
        print(f"acr: the newest calls are still in the spool. {plain(error)}", file=sys.stderr)


def fetch(connection: Connection, name: str, asked: Mapping[str, Any]) -> Body:
    """The route's body, counting whatever was still in the spool."""
    presenter = Presenter(name)
    query = presenter.query(asked)
    ship_spool(connection)
    if presenter.public_route:
        return dict(connection.public("GET", presenter.public_route, query=query))
    return dict(connection.agent_request("GET", name, query=query))


def render(name: str, body: Body) -> str:
    return as_text(_laid_out(name, body))


def show(name: str, body: Body, blocks: Sequence[Block] | None = None, zone: str | None = None) -> None:
    parts = _laid_out(name, body, blocks, zone)
    if is_coloured():
        from acr_cli.screen import draw

        draw(parts)
    else:
        print(as_text(parts))


def _laid_out(
    name: str, body: Body, blocks: Sequence[Block] | None = None, zone: str | None = None
) -> list[Paragraph | Grid]:
    presenter, zone = Presenter(name), body.get("timezone") or zone or local_zone()
    subtitle = window(body) or f"times in {zone}"
    return lay_out(presenter.title, subtitle, blocks or presenter.blocks(body), ZoneInfo(zone))
