"""Time, failures and cost by team, project, host, model or target, against the period before."""

from collections.abc import Mapping

import polars as pl

from acr_sdk.answers.fleet import GROUPINGS, FleetGroup, FleetReport, FleetTotals
from acr_sdk.contracts.prices import Prices
from acr_warehouse.clock import iso
from acr_warehouse.fleet import sums
from acr_warehouse.fleet.reading import known_sum
from acr_warehouse.fleet.scope import Scope, scope_of
from acr_warehouse.lenses.definition import ms, ranked, ratio
from acr_warehouse.lenses.query import MAX_LIMIT, number_between, one_of
from acr_warehouse.lenses.shared.money import usd
from acr_warehouse.recovery.repair import recovering
from acr_warehouse.storage.engine import Row
from acr_warehouse.storage.warehouse import Warehouse

_LISTED = 50
_SUMS = {
    "agents": pl.col("agent_id").n_unique(),
    **{name: pl.sum(name) for name in ("calls", "failures", "completed", "gaps")},
    **{name: known_sum(name) for name in ("wall_ms", "human_ms", "cost_usd")},
    "is_unpriced": pl.any("is_unpriced"),
}


def fleet_report(warehouse: Warehouse, parameters: Mapping[str, str], now: int) -> FleetReport:
    by, limit = parameters.get("by") or "team", parameters.get("limit")
    one_of("by", by, GROUPINGS)
    listed = number_between("limit", limit, 1, MAX_LIMIT) if limit else _LISTED
    scope = scope_of(warehouse, parameters, now, "by", "limit")
    return recovering(warehouse, lambda: _report(scope, by, listed))


def _report(scope: Scope, by: str, listed: int) -> FleetReport:
    reader = scope.reader(looks_back=True)
    columns = {"team": (), "target": ("target_system_id",)}.get(by, (by,))
    calls = reader.read(sums.TIMES, *columns)
    # A model's turn has no target, so there cost is in the totals alone.
    costs = sums.costs(reader, Prices(scope.warehouse.settings.home), *(() if by == "target" else columns))
    costs = costs.with_columns(is_unpriced=pl.col("cost_usd").is_null())
    kept = dict.fromkeys(("agent_id", "day", "is_present", "cost_usd", "is_unpriced", *columns))
    both = pl.concat([calls, costs.select(name for name in kept if name in costs.columns)], how="diagonal")
    teams = {agent.agent_id: agent.team for agent in scope.agents}
    value = pl.col(*columns) if columns else pl.col("agent_id").replace_strict(teams, return_dtype=pl.String)
    rows = both.lazy().with_columns(value=value if teams else pl.lit(None, pl.String))
    of_groups = rows.filter(pl.col("value").is_not_null()) if by == "target" else rows
    totals, groups, days = pl.collect_all(
        [
            rows.group_by("is_present").agg(**_SUMS),
            of_groups.group_by("is_present", "value").agg(**_SUMS),
            rows.filter("is_present").group_by("day").agg(**_SUMS).sort("day"),
        ]
    )
    whole = {row["is_present"]: _totals(row) for row in totals.to_dicts()}
    now, before = (
        {row["value"]: _totals(row) for row in groups.filter(is_present=is_present).to_dicts()}
        for is_present in (True, False)
    )
    found: list[FleetGroup] = [
        {"value": name, **now.get(name, _NOTHING), "previous": before.get(name)} for name in now | before
    ]
    # A team can be one person, so teams are in no order of merit.
    by_name = sorted(found, key=lambda group: (group["value"] is None, (group["value"] or "").casefold()))
    copies = reader.copies.filter(pl.col("day").is_in(days["day"].implode()))
    return {
        **scope.head(has_calls=True in whole),
        "by": by,
        "previous_start": iso(scope.before_ms),
        "totals": whole.get(True, _NOTHING),
        "previous": whole.get(False),
        "group_count": len(found),
        "groups": (by_name if by == "team" else ranked(found, by="wall_ms", name="value"))[:listed],
        "days": [{"day": str(row["day"]), **_totals(row)} for row in days.to_dicts()],
        "unpriced_models": costs.filter("is_present", "is_unpriced")["model"].unique().sort().to_list(),
        "has_copies": not copies.is_empty(),
    }


def _totals(row: Row) -> FleetTotals:
    return {
        "agent_count": row["agents"],
        "interaction_count": row["calls"],
        "failure_count": row["failures"],
        "failure_rate": ratio(row["failures"], row["completed"]),
        "wall_ms": ms(row["wall_ms"]),
        "is_upper_bound": row["gaps"] > 0,
        "waiting_on_you_ms": ms(row["human_ms"]),
        "cost_usd": usd(row["cost_usd"]),
        "has_unpriced": bool(row["is_unpriced"]),
    }


_NOTHING = _totals(dict.fromkeys(_SUMS, 0) | dict.fromkeys(("wall_ms", "human_ms", "cost_usd")))
