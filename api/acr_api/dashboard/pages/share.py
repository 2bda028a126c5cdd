"""Sharing one lens as a snapshot. The agent's owner reads the very text before it is shared."""

from collections.abc import Mapping
from dataclasses import replace

from acr_api.dashboard.blocks import Block, Button, Field, Form, Page, Panel, Text
from acr_api.dashboard.visit import Visit
from acr_api.errors import invalid
from acr_sdk.present.presenter import Presenter, window
from acr_sdk.present.tables import Column, Row, Table
from acr_sdk.present.terminal import as_text, lay_out
from acr_warehouse.catalog import snapshots
from acr_warehouse.lenses.query import number_between, one_of

# Those that show no single call, session or agent's name.
_LENSES = ("friction", "advice", "failure-registry", "composition-diff", "coverage", "stable-corridors")
_LIFETIMES = {"1": "1 day", "7": "7 days", str(snapshots.LONGEST_DAYS): f"{snapshots.LONGEST_DAYS} days"}


def share(visit: Visit) -> Page:
    lens = visit.given.get("lens")
    one_of("lens", lens, _LENSES)
    with visit.warehouse.catalog.read() as connection:
        shared = snapshots.list_snapshots(connection, visit.agent.agent_id)
    parts = [
        Column("Link", "url", link=lambda row: str(row["url"])),
        Column("Lens", "lens"),
        Column("Shared", "created_at", "time"),
        Column("Expires", "expires_at", "time"),
    ]
    rows = [{**row, "url": f"{visit.base_url}s/{row['short_id']}"} for row in shared]
    table = Table("snapshots", parts, rows, "Nothing is shared.")
    kept = [Field(name, "", value, "hidden") for name, value in visit.given.items() if name != "lens"]
    choice = Field("lens", "Lens", lens or "", choices={name: Presenter(name).title for name in _LENSES})
    reach = "It opens only on this machine: for anyone else, copy the text from it." * visit.is_embedded
    blocks: list[Block] = [
        *(Panel("Your newest link", Text(row["url"], is_wrapped=True), reach) for row in rows[:1]),
        Panel(
            "Shared now",
            table,
            "Anyone who has a link, and can reach this server, can read it.",
            button=_revoke_button,
        ),
        Panel("Share a lens", Form([*kept, choice], "Preview"), "Nothing is shared until you create a link."),
    ]
    if lens:
        presenter = Presenter(lens)
        visit.default_scope = presenter.scope or "all"
        body = visit.main_lens(lens)
        text = as_text(lay_out(presenter.title, window(body), presenter.blocks(body), visit.zone))
        fields = [
            Field("lens", "", lens, "hidden"),
            Field("text", "", text, "hidden"),
            Field("is_widened", "", "1" if visit.is_widened else "", "hidden"),
            Field("days", "Expires after", "7", choices=_LIFETIMES),
        ]
        blocks += [
            Panel("Preview", Text(text), "This text and your agent's id are all that the link will give."),
            Form(fields, "Create link", "create"),
        ]
    return Page("Share", blocks, "A snapshot of one lens, behind a link that expires")


def _revoke_button(row: Row) -> Button:
    return Button("Revoke", "revoke", {"short_id": row["short_id"]})


def create(visit: Visit, form: Mapping[str, str]) -> None:
    lens, text = form.get("lens", ""), form.get("text", "").replace("\r\n", "\n")
    one_of("lens", lens, _LENSES)
    days = number_between("days", form.get("days", ""), 1, snapshots.LONGEST_DAYS)
    if not 0 < len(text) <= snapshots.MOST_CHARACTERS:
        raise invalid(f"A snapshot has from 1 to {snapshots.MOST_CHARACTERS:,} characters.")
    asked = replace(
        visit, default_scope=Presenter(lens).scope or "all", is_widened=bool(form.get("is_widened"))
    ).window
    with visit.warehouse.catalog.write() as connection:
        snapshots.create_snapshot(connection, visit.agent.agent_id, lens, asked, text, days)


def revoke(visit: Visit, form: Mapping[str, str]) -> None:
    with visit.warehouse.catalog.write() as connection:
        snapshots.revoke_snapshot(connection, visit.agent.agent_id, form.get("short_id", ""))
