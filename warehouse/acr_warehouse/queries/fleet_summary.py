"""The whole fleet at a glance, for its operator: a week's totals, and the agents that have gone quiet."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import polars as pl

from acr_sdk.contracts.vocabulary import COMPLETED, FAILURES
from acr_warehouse.catalog.agents import Agent, list_agents
from acr_warehouse.catalog.files import DAILY_SUMMARIES, LANDING, RECEIPTS, STAGED, LakeFile
from acr_warehouse.clock import HOUR_MS, ONE_DAY, iso, utc_day
from acr_warehouse.lenses.definition import insufficient, ms, ratio
from acr_warehouse.network.copies import copied_calls
from acr_warehouse.receipts.current import Reader
from acr_warehouse.rollups.tables import SUMMARIES
from acr_warehouse.storage.warehouse import Warehouse

DAYS = 7
QUIET_HOURS = 24
_TARGETS_LISTED = 50
_GROUPINGS = ("fleet", "day", "host", "target_system_id")
_CALLS = pl.col("call_count")
_COLUMNS = ["agent_id", *_GROUPINGS[1:], "status", "call_count", "gap_count", "measured_ms", "gap_ms"]
# As in the lenses: a probe of the environment is no call of the agent's.
_IS_OWN = pl.col("source").ne_missing("environmental")
_MEASURES = {
    "agent_count": pl.col("agent_id").n_unique(),
    "calls": _CALLS.sum(),
    "failures": _CALLS.filter(pl.col("status").is_in(list(FAILURES))).sum(),
    "completed": _CALLS.filter(pl.col("status").is_in(list(COMPLETED))).sum(),
    "gaps": pl.col("gap_count").sum(),
    "timed": pl.coalesce("measured_ms", "gap_ms").count(),
    "tool_ms": pl.col("measured_ms").sum() + pl.col("gap_ms").sum(),
}


def fleet_summary(warehouse: Warehouse, now: int, quiet_hours: int = QUIET_HOURS) -> dict[str, Any]:
    """Calls are as of the pipeline's last run. Silence comes from the catalog, so it is always current."""
    with warehouse.catalog.read() as connection:
        agents = [agent for agent in list_agents(connection) if not agent.evicted_at_ms]
    first_day = utc_day(now) - (DAYS - 1) * ONE_DAY
    listed = warehouse.live_files(DAILY_SUMMARIES, LANDING, STAGED)
    summaries = [
        file
        for file in listed
        if file.dataset == DAILY_SUMMARIES
        and first_day <= (file.last_day or file.day)
        and file.day <= utc_day(now)
    ]
    groups = _grouped(warehouse, summaries, agents, pl.col("day").is_between(first_day, utc_day(now)))
    quiet = sorted(
        (agent for agent in agents if agent.last_active_at_ms <= now - quiet_hours * HOUR_MS),
        key=lambda agent: (-agent.last_active_at_ms, agent.agent_id),
    )
    action = (
        f"No calls of the last {DAYS} days are summarised yet. Run `acr pipeline run` once agents report."
    )
    return {
        **({"state": "real"} if summaries else insufficient(action)),
        "as_of": iso(now),
        "first_day": str(first_day),
        "timezone": "UTC",
        "summarised_at": iso(max((file.created_at_ms for file in summaries), default=None)),
        "rows_awaiting_pipeline": sum(file.row_count for file in listed if file.dataset != DAILY_SUMMARIES),
        "quiet_hours": quiet_hours,
        "agents": {
            "registered": len(agents),
            "reporting": len(agents) - len(quiet),
            "quiet": len(quiet),
            "by_provider_class": dict(Counter(agent.provider_class for agent in agents).most_common()),
        },
        "totals": next(iter(groups["fleet"]), None),
        "days": sorted(groups["day"], key=lambda row: row["day"]),
        "hosts": groups["host"],
        "top_targets": groups["target_system_id"][:_TARGETS_LISTED],
        "quiet_agents": [_quiet(agent, now) for agent in quiet],
    }


def _grouped(
    warehouse: Warehouse, files: Sequence[LakeFile], agents: Sequence[Agent], in_days: pl.Expr
) -> dict[str, list[dict[str, Any]]]:
    """One shard at a time, to bound memory. No agent is in two, so even counts of agents add up."""
    parts: dict[str, list[pl.DataFrame]] = {name: [] for name in _GROUPINGS}
    is_counted = in_days & _IS_OWN & pl.col("agent_id").is_in([agent.agent_id for agent in agents])
    for shard in {file.shard for file in files} or {None}:
        of_shard = [file for file in files if file.shard == shard]
        rows = warehouse.read(of_shard, SUMMARIES.schema, where=is_counted, columns=_COLUMNS)
        rows = _without_copies(warehouse, rows, shard)
        rows = rows.with_columns(pl.col("day").cast(pl.String), fleet=True)
        for name, frames in parts.items():
            frames.append(rows.group_by(name).agg(**_MEASURES))
    totals = {name: pl.concat(frames).group_by(name).sum() for name, frames in parts.items()}
    return {
        name: [
            _figures(name, row)
            for row in frame.sort("tool_ms", "calls", name, descending=[True, True, False]).to_dicts()
        ]
        for name, frame in totals.items()
    }


def _without_copies(warehouse: Warehouse, summaries: pl.DataFrame, shard: int | None) -> pl.DataFrame:
    """A day on which an agent sent calls that count for another is summed from its other calls instead."""
    key = ["agent_id", "day"]
    copies = copied_calls(warehouse, shard).join(summaries, on=key, how="semi")
    if copies.is_empty():
        return summaries
    days = set(copies["day"])
    files = warehouse.live_files(RECEIPTS, shard=shard)
    reader = Reader(warehouse, files, pl.col("agent_id").is_in(copies["agent_id"].implode()))
    rows = reader.read([file for file in files if file.day in days])
    calls = rows.filter(_IS_OWN, ~pl.col("is_turn")).join(copies, on=key, how="semi")
    own = calls.join(copies, on=["agent_id", "receipt_id"], how="anti").with_columns(
        call_count=1, gap_count=pl.col("gap_ms").is_not_null()
    )
    return pl.concat(
        [summaries.join(copies, on=key, how="anti"), own.select(_COLUMNS).cast(summaries.schema)]
    )


def _figures(grouping: str, row: dict[str, Any]) -> dict[str, Any]:
    return {
        **({} if grouping == "fleet" else {grouping: row[grouping]}),
        "agent_count": row["agent_count"],
        "interaction_count": row["calls"],
        "failure_count": row["failures"],
        "failure_rate": ratio(row["failures"], row["completed"]),
        "total_duration_ms": ms(row["tool_ms"]) if row["timed"] else None,
        "is_upper_bound": row["gaps"] > 0,
    }


def _quiet(agent: Agent, now: int) -> dict[str, Any]:
    return {
        "agent_id": agent.agent_id,
        "name": agent.name,
        "provider_class": agent.provider_class,
        "status": agent.status,
        "registered_at": iso(agent.created_at_ms),
        "last_active_at": iso(agent.last_active_at_ms),
        "silent_ms": now - agent.last_active_at_ms,
    }
