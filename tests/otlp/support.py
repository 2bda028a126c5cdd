"""OTLP/JSON bodies written from the specification, and what the server stored of them."""

import itertools

from acr_warehouse.catalog.agents import find_agent
from acr_warehouse.receipts.window import read_rows
from tests.support.receipts import at_utc

T0 = at_utc("2025-06-02T10:00:00")
TRACE = "5B8EFFF798038103D269B633813FC60C"
INTERNAL, SERVER, CLIENT = 1, 2, 3
_span_ids = itertools.count(1)


def pairs(attributes):
    def value(item):
        kind = {str: "stringValue", bool: "boolValue", int: "intValue", float: "doubleValue"}[type(item)]
        return {kind: str(item) if kind == "intValue" else item}

    return [{"key": key, "value": value(item)} for key, item in attributes.items() if item is not None]


def span(attributes, *, at=T0, duration_ms=100, **fields):
    return {
        "traceId": TRACE,
        "spanId": f"{next(_span_ids):016x}",
        "name": "span",
        "kind": INTERNAL,
        "startTimeUnixNano": str(at * 10**6),
        "endTimeUnixNano": str((at + duration_ms) * 10**6),
        "attributes": pairs(attributes),
        **fields,
    }


def tool_span(name="get_weather", attributes=(), **fields):
    return span(
        {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name, **dict(attributes)}, **fields
    )


def mcp_span(name="search", attributes=(), **fields):
    return tool_span(
        name, {"mcp.method.name": "tools/call", **dict(attributes)}, **{"kind": CLIENT, **fields}
    )


def traces(*spans, resource=()):
    return {
        "resourceSpans": [
            {"resource": {"attributes": pairs(dict(resource))}, "scopeSpans": [{"spans": spans}]}
        ]
    }


def claude_event(call_id, ends_at=T0, event="tool_result", **attributes):
    usual = {"event.name": event, "session.id": "s1", "tool_name": "Bash", "tool_use_id": call_id}
    if event == "tool_result":
        usual |= {"success": "true", "duration_ms": "100"}
    return {
        "timeUnixNano": str(ends_at * 10**6),
        "body": {"stringValue": f"claude_code.{event}"},
        "attributes": pairs(usual | attributes),
    }


def logs(*records, service="claude-code"):
    resource = {"attributes": pairs({"service.name": service})}
    return {"resourceLogs": [{"resource": resource, "scopeLogs": [{"logRecords": records}]}]}


def export(agent, body):
    response = agent.request("POST", "/v1/traces" if "resourceSpans" in body else "/v1/logs", json=body)
    assert response.status_code == 200, response.text
    return response.json()


def stored(server, agent, *columns, is_turn=False):
    """The agent's merged receipts in order of time: tuples of these columns, or the values of one."""
    with server.warehouse.catalog.read() as connection:
        known = find_agent(connection, agent.id)
    rows = read_rows(server.warehouse, [known]).filter(is_turn=is_turn).sort("request_timestamp_ms")
    return rows.select(columns).rows() if len(columns) > 1 else rows[columns[0]].to_list()
