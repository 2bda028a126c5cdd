"""What stands out in the agent's own week."""

from acr_sdk.answers.alerts import Patterns
from acr_sdk.present.blocks import Actions, Block
from acr_sdk.present.tables import Column, Table

TITLE = "Patterns"
_COLUMNS = [
    Column("Pattern", "title", "title"),
    Column("Details", "message", "prose"),
    Column("Type", "pattern_type"),
]


def present(body: Patterns) -> list[Block]:
    empty = "Nothing stands out in the last 7 days."
    return [Actions(Table("patterns", _COLUMNS, body["patterns"], empty, title="Noticed"))]
