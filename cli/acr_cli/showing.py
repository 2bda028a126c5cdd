"""Shows a lens's answer in a terminal."""

from collections.abc import Sequence
from zoneinfo import ZoneInfo

from acr_cli.terminal import is_coloured
from acr_sdk.contracts.zone import local_zone
from acr_sdk.present import Body
from acr_sdk.present.blocks import Block
from acr_sdk.present.presenter import Presenter, window
from acr_sdk.present.terminal import Grid, Paragraph, as_text, lay_out


def render(name: str, body: Body) -> str:
    return as_text(_laid_out(name, body))


def show(name: str, body: Body, blocks: Sequence[Block] | None = None, zone: str | None = None) -> None:
    _print(_laid_out(name, body, blocks, zone))


def show_blocks(title: str, body: Body, blocks: Sequence[Block]) -> None:
    """For an answer that is no lens's."""
    _print(lay_out(title, window(body), blocks, ZoneInfo(body["timezone"])))


def _print(parts: list[Paragraph | Grid]) -> None:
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
