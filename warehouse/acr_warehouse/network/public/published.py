"""The network's unsharded tables as a request reads them: one catalog query, and then memory."""

from collections import defaultdict
from weakref import WeakKeyDictionary

from acr_warehouse.catalog.alerts.episodes import Episode, network_episodes
from acr_warehouse.clock import QUARTER_MS
from acr_warehouse.network import rules, schemas
from acr_warehouse.network.public.rounding import rounded
from acr_warehouse.storage.engine import Row
from acr_warehouse.storage.step import Table
from acr_warehouse.storage.warehouse import Warehouse

_TABLES = (
    schemas.POPULATION_BASELINES,
    schemas.PROVIDER_COHORTS,
    schemas.POPULATION_CHAINS,
    schemas.SYSTEM_HEALTH,
    schemas.NETWORK_TOTALS,
    schemas.SKILL_SIGNALS,
    schemas.INCIDENT_CALLS,
)
# For each table, the name of its latest file and that file's rows by their first column (None: all).
_INDEXES: WeakKeyDictionary[Warehouse, dict[str, tuple[str, dict[str | None, list[Row]]]]] = (
    WeakKeyDictionary()
)


class Published:
    def __init__(self, warehouse: Warehouse) -> None:
        self.warehouse = warehouse
        self._episodes: dict[int, list[Episode]] = {}
        self._files = {file.dataset: file for file in warehouse.live_files(*(t.name for t in _TABLES))}

    def built_at_ms(self, table: Table) -> int | None:
        file = self._files.get(table.name)
        return file.created_at_ms if file else None

    def episodes(self, since_ms: int) -> list[Episode]:
        """Read once, though an answer asks for each of its targets."""
        if since_ms not in self._episodes:
            with self.warehouse.catalog.read() as connection:
                self._episodes[since_ms] = network_episodes(connection, since_ms)
        return self._episodes[since_ms]

    def rows(self, table: Table, key: str | None = None) -> list[Row]:
        """All rows, or those whose first column is `key`. They are shared, so leave them unchanged."""
        file = self._files.get(table.name)
        if file is None:
            return []
        indexes = _INDEXES.setdefault(self.warehouse, {})
        name, index = indexes.get(table.name, ("", {}))
        if name != file.name:
            index = defaultdict(
                list, {None: [_shown(table, row) for row in self.warehouse.read([file]).to_dicts()]}
            )
            for row in index[None]:
                index[row[table.columns[0].name]].append(row)
            indexes[table.name] = (file.name, index)
        return index.get(key, [])


def _shown(table: Table, row: Row) -> Row:
    """No request reads a public table's exact counts. What needs them is worked out here."""
    if table is schemas.SKILL_SIGNALS:
        anomalies, calls = row["anomaly_count"], row["interaction_count"]
        is_signal = rules.is_signal(row["reporter_count"], calls)
        row["anomaly_rate"] = anomalies / calls if calls else None
        row["severity"] = rules.severity(anomalies, calls) if is_signal else None
    elif table is schemas.SYSTEM_HEALTH:
        # Never shown. Incidents end on quarters, and the hour would see their recovery up to 45 minutes late.
        row["last_quarter_ms"] = row["last_call_ms"] - row["last_call_ms"] % QUARTER_MS
    return rounded(row, has_medians=table is schemas.POPULATION_BASELINES) if table.is_public else row
