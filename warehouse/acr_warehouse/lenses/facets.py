"""What an agent's lenses can be filtered by."""

from acr_warehouse.catalog.agents import Agent
from acr_warehouse.lenses.query import SPLITS
from acr_warehouse.recovery.repair import recovering
from acr_warehouse.rollups.reading import Selection, read_facts
from acr_warehouse.rollups.tables import SESSIONS
from acr_warehouse.storage.warehouse import Warehouse

_MOST_VALUES = 200


def facet_values(warehouse: Warehouse, agent: Agent) -> dict[str, list[str]]:
    """Each facet's values over all time, by name. Of very many, those that were used last."""
    found = recovering(
        warehouse, lambda: read_facts(warehouse, [agent], [SESSIONS.name], Selection(), SPLITS)
    )
    rows = found[SESSIONS.name].sort("day", descending=True)
    latest = {name: rows[name].drop_nulls().unique(maintain_order=True)[:_MOST_VALUES] for name in SPLITS}
    if rows["label"].n_unique() < 2:
        latest["label"] = latest["label"].clear()  # Labels are for comparing, which takes two.
    return {name: sorted(values, key=str.casefold) for name, values in latest.items()}
