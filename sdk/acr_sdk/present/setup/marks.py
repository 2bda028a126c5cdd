"""The changes that can be compared around."""

from acr_sdk.answers.marks import Marks
from acr_sdk.present.blocks import Block
from acr_sdk.present.tables import Column, Ref, Table

TITLE = "Marks"
_COLUMNS = [
    Column("Changed", "at", "time"),
    Column("Mark", "name", link=lambda row: Ref("trend", {"around": row["id"]})),
    Column("Made by", "by"),
    Column("Id", "id", is_to_copy=True),
]


def present(body: Marks) -> list[Block]:
    rows = [{**mark, "by": "you" if mark["kind"] == "user" else "ACR"} for mark in body["marks"]]
    empty = 'No marks yet. After a change, run: acr mark "what changed".'
    note = "To compare before with after: acr report trend --around NAME, or its id." * bool(rows)
    return [Table("marks", _COLUMNS, rows, empty, title="Marks, newest first", note=note)]
