"""The network's figures for skills, found by hash and by name alike. All are above the floor."""

from acr_warehouse.network.public import lookups
from acr_warehouse.network.public.published import Published
from acr_warehouse.network.schemas import SKILL_SIGNALS
from acr_warehouse.storage.engine import Row
from acr_warehouse.storage.warehouse import Warehouse

_FIGURES = ("agent_count", "interaction_count", "anomaly_signal_count", "anomaly_signal_rate", "severity")


class Signals:
    def __init__(self, warehouse: Warehouse) -> None:
        self.tables = Published(warehouse)

    def keys(self) -> set[str]:
        """Every hash and target that has figures."""
        return {row["skill_key"] for row in self.tables.rows(SKILL_SIGNALS)}

    def row(self, skill_hash: str | None, target: str | None) -> Row | None:
        """A match by name may count other texts of that name, so it is second choice, and labelled."""
        for matched_by, key in (("hash", skill_hash), ("name", target)):
            if key and (rows := self.tables.rows(SKILL_SIGNALS, key)):
                return {**lookups.skill_body(self.tables, rows[0]), "signals_matched_by": matched_by}
        return None

    def figures(self, skill_hash: str | None, target: str | None) -> Row:
        row = self.row(skill_hash, target)
        return {name: row and row[name] for name in (*_FIGURES, "signals_matched_by")}
