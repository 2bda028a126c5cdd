"""The whole fleet at a glance: the totals of 7 UTC days, and the agents that have gone quiet."""

from collections import Counter
from typing import Any

import polars as pl

from acr_warehouse.catalog.agents import Agent, list_agents
from acr_warehouse.catalog.files import DAILY_SUMMARIES, LANDING, STAGED
from acr_warehouse.clock import HOUR_MS, ONE_DAY, iso, utc_day
from acr_warehouse.fleet import sums
from acr_warehouse.fleet.reading import known_sum
from acr_warehouse.fleet.scope import scope_of
from acr_warehouse.lenses.definition import insufficient, ms, ratio
from acr_warehouse.recovery.repair import recovering
from acr_warehouse.storage.warehouse import Warehouse

QUIET_HOURS, MOST_QUIET_HOURS = 24, 24 * 365
_DAYS, _TARGETS_LISTED = 7, 50


def fleet_summary(warehouse: Warehouse, now: int, quiet_hours: int = QUIET_HOURS) -> dict[str, Any]:
    first_day = utc_day(now) - (_DAYS - 1) * ONE_DAY
    scope = scope_of(warehouse, {"since": str(first_day), "until": str(utc_day(now))}, now)
    rows = recovering(warehouse, lambda: scope.reader().read(sums.DURATIONS, "host", "target_system_id"))
    rows = rows.with_columns(pl.col("day").cast(pl.String))
    listed = warehouse.live_files(DAILY_SUMMARIES, LANDING, STAGED)
    built = (file.created_at_ms for file in listed if file.dataset == DAILY_SUMMARIES)
    return {
        **(
            {"state": "real"}
            if rows.height
            else insufficient(f"No agent has a call in the last {_DAYS} days.")
        ),
        "as_of": iso(now),
        "first_day": str(first_day),
        "timezone": "UTC",
        "summarised_at": iso(max(built, default=None)),
        "rows_awaiting_pipeline": sum(file.row_count for file in listed if file.dataset != DAILY_SUMMARIES),
        "totals": _grouped(rows)[0] if rows.height else None,
        "days": sorted(_grouped(rows, "day"), key=lambda row: row["day"]),
        "hosts": _grouped(rows, "host"),
        "top_targets": _grouped(rows, "target_system_id")[:_TARGETS_LISTED],
        **silence(warehouse, now, quiet_hours),
    }


def silence(warehouse: Warehouse, now: int, quiet_hours: int) -> dict[str, Any]:
    with warehouse.catalog.read() as connection:
        agents = [agent for agent in list_agents(connection) if not agent.evicted_at_ms]
    quiet = sorted(
        (agent for agent in agents if agent.last_active_at_ms <= now - quiet_hours * HOUR_MS),
        key=lambda agent: (-agent.last_active_at_ms, agent.agent_id),
    )
    return {
        "quiet_hours": quiet_hours,
        "agents": {
            "registered": len(agents),
            "reporting": len(agents) - len(quiet),
            "quiet": len(quiet),
            "by_provider_class": dict(Counter(agent.provider_class for agent in agents).most_common()),
        },
        "quiet_agents": [_quiet(agent, now) for agent in quiet],
    }


def _grouped(rows: pl.DataFrame, *by: str) -> list[dict[str, Any]]:
    groups = rows.group_by("is_present", *by).agg(
        pl.sum("calls", "failures", "completed", "gaps"),
        agents=pl.col("agent_id").n_unique(),
        tool_ms=known_sum(pl.coalesce(pl.col("measured_ms") + pl.col("gap_ms"), "measured_ms", "gap_ms")),
    )
    ordered = groups.sort(
        "tool_ms", "calls", *by, descending=[True, True, *[False] * len(by)], nulls_last=True
    )
    return [
        {
            **{name: row[name] for name in by},
            "agent_count": row["agents"],
            "interaction_count": row["calls"],
            "failure_count": row["failures"],
            "failure_rate": ratio(row["failures"], row["completed"]),
            "total_duration_ms": ms(row["tool_ms"]),
            "is_upper_bound": row["gaps"] > 0,
        }
        for row in ordered.to_dicts()
    ]


def _quiet(agent: Agent, now: int) -> dict[str, Any]:
    return {
        "agent_id": agent.agent_id,
        "name": agent.shared_name or agent.name,
        "provider_class": agent.provider_class,
        "status": agent.status,
        "registered_at": iso(agent.created_at_ms),
        "last_active_at": iso(agent.last_active_at_ms),
        "silent_ms": now - agent.last_active_at_ms,
    }
