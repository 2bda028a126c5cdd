"""Sessions: each one's calls, failures and split of time."""

from acr_sdk.answers.calls import Session, Sessions, TopSink
from acr_warehouse.clock import iso
from acr_warehouse.lenses.definition import Evidence, Lens, lacking, ms, no_calls
from acr_warehouse.lenses.shared.money import usd
from acr_warehouse.lenses.shared.totals import waiting_percentage
from acr_warehouse.storage.engine import Row


def assemble(evidence: Evidence) -> Sessions:
    rows = evidence.rows["session_list"]
    body: Sessions = {
        "state": "real",
        "session_count": sum(row["session_id"] is not None for row in rows),
        "sessions": [_session(row) for row in rows],
    }
    return body if rows else lacking(body, no_calls(evidence))


def _session(row: Row) -> Session:
    sink: TopSink | None = row["sink_target"] and {
        "target": row["sink_target"],
        "operation": row["sink_operation"],
        "total_duration_ms": ms(row["sink_ms"]),
        "wall_ms": ms(row["sink_wall_ms"]),
    }
    tools_ms = ms(row["tools_ms"]) if sink else None
    return {
        "session_id": row["session_id"],
        "host": row["host"],
        "project": row["project"],
        "label": row["label"],
        "started_at": iso(row["started_ms"]),
        "ended_at": iso(row["ended_ms"]),
        "interaction_count": row["call_count"],
        "failure_count": row["failure_count"],
        "subagent_count": row["subagent_count"],
        "total_ms": ms(row["total_ms"]),
        "tools_ms": tools_ms,
        "model_ms": ms(row["model_ms"]) if row["has_turns"] else None,
        "waiting_on_you_ms": ms(row["waiting_on_you_ms"]) if row["shows_waiting"] else None,
        "away_ms": ms(row["away_ms"]),
        "active_ms": ms(row["active_ms"]),
        "friction_percentage": waiting_percentage(tools_ms, row["active_ms"]),
        "is_upper_bound": row["is_upper_bound"],
        "tokens_used": row["tokens_used"],
        "cost_usd": usd(row["cost_usd"]),
        "failed_request_count": row["failed_request_count"],
        "top_sink": sink,
    }


LENS = Lens(
    name="sessions",
    description="Each session's calls, failures, split of time and biggest sink, newest first.",
    queries=("session_list",),
    assemble=assemble,
    default_scope="week",
    limits={"sessions": 20},
)
