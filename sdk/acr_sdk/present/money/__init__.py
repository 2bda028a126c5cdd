"""What the model's work cost, and the words for a price in any report."""

from acr_sdk.present.blocks import Figure
from acr_sdk.present.tables import Column

NO_PRICE = "No turn had both token counts and a model with a price."
COST = Column("Cost", "cost_usd", "money", NO_PRICE)


def priced(label: str, usd: float | None, key: str, note: str = "") -> Figure:
    return Figure(label, usd, note, NO_PRICE, kind="money", key=key)
