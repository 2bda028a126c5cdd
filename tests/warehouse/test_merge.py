"""One call, one receipt, whatever the order in which its copies arrive."""

import itertools
import random

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from acr_warehouse.queries.analyst import run_sql
from acr_warehouse.receipts.fields import SCHEMA
from acr_warehouse.receipts.merge import KEY, MERGED_BY, ids_in, merge_copies
from acr_warehouse.storage.columns import filled, with_columns_of
from tests.support.receipts import DAY, at_utc, now, receipt

MIDNIGHT = at_utc("2026-03-02T00:00")
COPIES = [
    receipt(at=MIDNIGHT + 200, status="unknown", duration_ms=None, source="hook", operation="search"),
    receipt(at=MIDNIGHT - 300, status="failure", duration_ms=None, gap_ms=900, source="transcript"),
    receipt(at=MIDNIGHT + 100, status="success", duration_ms=450, source="otlp"),
]
COLUMNS = "request_timestamp_ms, response_timestamp_ms, status, duration_ms, source, operation"
# The earliest start; the only end; of the known outcomes the transcript's; the only measurement.
MERGED = (MIDNIGHT - 300, MIDNIGHT + 600, "failure", 450, "hook", "search")


@pytest.mark.contract
@pytest.mark.parametrize("is_built_between", [False, True])
def test_copies_merge_across_midnight_in_any_order(server, agent, is_built_between):
    orders = list(itertools.permutations(COPIES))
    for position in range(3):
        agent.send(*({**order[position], "receipt_id": f"call-{n}"} for n, order in enumerate(orders)))
        if is_built_between:
            server.run_steps("staged", "receipts", "daily_summaries")
    assert run_sql(server.warehouse, f"select {COLUMNS} from receipts").rows() == [MERGED] * 6
    server.run_steps("staged", "receipts", "daily_summaries")
    assert run_sql(server.warehouse, f"select {COLUMNS} from receipts").rows() == [MERGED] * 6
    days = run_sql(server.warehouse, "select day::varchar, call_count from daily_summaries")
    assert days.rows() == [("2026-03-01", 6)]


@pytest.mark.parametrize("hours", [(-12, 12), (12, -12)])
def test_a_copy_is_found_in_the_next_day_though_nothing_there_is_near_it(server, agent, hours):
    for hour in hours:
        agent.send(receipt(at=MIDNIGHT + hour * 3_600_000, receipt_id="same"))
        server.run_steps("staged", "receipts")
    assert server.table("receipts")["request_timestamp_ms"].to_list() == [MIDNIGHT - 12 * 3_600_000]


def test_one_id_two_days_apart_is_two_calls_and_holds_nothing_up(server, agent):
    agent.send(*(receipt(at=MIDNIGHT + days * DAY, receipt_id="same") for days in (0, 2)))
    server.run_steps("staged", "receipts")
    agent.send(receipt(at=MIDNIGHT + 2 * DAY + 1), receipt(at=MIDNIGHT + 1))
    server.run_steps("staged", "receipts")
    assert server.table("receipts").height == 4


def test_calls_without_ids_and_other_agents_calls_stay_apart(server, agent):
    same = receipt(at=MIDNIGHT)
    agent.send(same, same, {**same, "receipt_id": "shared"})
    server.new_agent().send({**same, "receipt_id": "shared"})
    server.run_steps("staged", "receipts")
    assert run_sql(server.warehouse, "select count(*) from receipts").item() == 4


def test_a_newer_reading_replaces_an_older_one_and_keeps_what_others_added(server, agent):
    old = {"status": "failure", "error_code": "exit_1", "operation": "secret", "project": "jane"}
    copies = [
        receipt("platform:leak", at=MIDNIGHT - 900, gap_ms=50, source="hook", is_piped=True, **old),
        receipt("platform:leak", at=MIDNIGHT, duration_ms=None, source="agent", retry_count=2),
        receipt("platform:bash", at=MIDNIGHT + 5, gap_ms=700, duration_ms=None, source="transcript")
        | {"reader_version": 2},
    ]
    orders = list(itertools.permutations(copies))
    for position in range(3):
        agent.send(*({**order[position], "receipt_id": f"call-{n}"} for n, order in enumerate(orders)))
        server.run_steps("staged", "receipts")
    columns = "target_system_id, operation, project, status, error_code, is_piped, duration_ms, retry_count"
    rows = run_sql(server.warehouse, f"select {columns}, response_timestamp_ms from receipts").rows()
    assert rows == [("platform:bash", None, None, "success", None, None, 100, 2, MIDNIGHT + 705)] * 6
    stored = server.warehouse.read(server.warehouse.live_files("receipts"))
    assert stored.height == 6 and "secret" not in stored.write_csv() and "jane" not in stored.write_csv()


def seen(source, at, length, target="mcp:db", **fields):
    """As each source sends it: a transcript has a gap, and a later log has neither gap nor duration."""
    timing = {"duration_ms": None if source == "transcript" else length}
    timing["gap_ms"] = None if source == "agent" else length
    return receipt(target, at=MIDNIGHT + at, source=source, **timing, **fields)


LOGGED = {"host": "codex", "is_logged_later": True, "retry_count": 1}
# Sightings with no id in common, and the target and duration of each call that they are of.
MEETINGS = {
    "track and a span": (
        [seen("agent", -2, 104, "api:w.com"), seen("otlp", 0, 100, "platform:get_weather")],
        [("api:w.com", 100)],
    ),
    "track, a span and the proxy": (
        [
            seen("agent", -9, 120),
            seen("otlp", -5, 110, "platform:unnamed-mcp", operation="query"),
            seen("mcp-proxy", 1, 100, operation="query"),
        ],
        [("mcp:db", 100)],
    ),
    "a log, the proxy and a transcript": (
        [
            seen("transcript", -9000, 9200, host="codex"),
            seen("mcp-proxy", 0, 100, host="codex"),
            seen("agent", 40_000, None, **LOGGED),
        ],
        [("mcp:db", 100)],
    ),
    "parallel calls, each once": (
        [seen("otlp", -1, 104), seen("otlp", -1, 104), seen("mcp-proxy", 0, 100)],
        [("mcp:db", 100), ("mcp:db", 104)],
    ),
    "other times, tools and hosts": (
        [
            seen("otlp", 0, 104, operation="drop"),
            seen("mcp-proxy", 1, 100, operation="query", host="cursor"),
            seen("agent", 60_000, 7, **LOGGED),
            seen("agent", 200, 50),
        ],
        [("mcp:db", 7), ("mcp:db", 50), ("mcp:db", 100), ("mcp:db", 104)],
    ),
}


@pytest.mark.parametrize("meeting", MEETINGS)
def test_sources_that_share_no_id_count_each_call_once(server, meeting):
    sightings, calls = MEETINGS[meeting]
    named = [{**sighting, "receipt_id": f"id-{n}"} for n, sighting in enumerate(sightings)]
    orders = {server.new_agent(): named[n:] + named[:n] for n in range(len(named))}
    query = "select target_system_id, duration_ms from receipts order by agent_id, duration_ms"
    for position in range(len(named)):
        server.run_steps("staged", "receipts")
        for agent, order in orders.items():
            agent.send(order[position])
    assert run_sql(server.warehouse, query).rows() == calls * len(orders)
    server.run_steps("staged", "receipts")
    assert run_sql(server.warehouse, query).rows() == calls * len(orders)
    server.run_steps("archival", now=now() + 400 * DAY)
    for agent in orders:
        agent.send(*named)
        assert agent.get("friction", scope="all")["summary"]["total_interactions"] == len(calls)


def random_copy(rng):
    source = rng.choice(["hook", "transcript", "transcript", "mcp-proxy", "otlp", "agent"])
    is_read, start = source in ("hook", "transcript"), MIDNIGHT + rng.choice([0, 1, 3, 500])
    duration = rng.choice([None, 90.0, 100.0])
    return {
        "receipt_id": rng.choice(["shared_a", "shared_b", source.replace("-", "_")]),
        "is_turn": False,
        "request_timestamp_ms": start,
        "response_timestamp_ms": rng.choice([None, start + 100]),
        "received_at_ms": rng.randrange(9),
        "source": source,
        "reader_version": rng.choice([None, 1, 2]) if is_read else None,
        "target_system_id": rng.choice(["mcp:a", "mcp:a", "mcp:b"]),
        "operation": rng.choice([None, None, "x", "y"]),
        "status": rng.choice(["unknown", "success", "failure"]),
        "status_source": source,
        "error_code": rng.choice([None, "1", "2"]),
        "duration_ms": duration,
        "duration_source": duration and source,
        "project": rng.choice([None, "p", "q"]) if is_read else None,
        "is_logged_later": rng.choice([None, True]) if source == "agent" else None,
        "retry_count": rng.choice([None, 1, 2]),
    }


def test_neither_order_nor_earlier_merges_change_the_result():
    rng = random.Random(1)
    copies = [{"agent_id": f"a{n // 7}", **random_copy(rng)} for n in range(7000)]

    def merged(*frames):
        rows = merge_copies(filled(pl.concat(frames), *MERGED_BY))
        return with_columns_of(SCHEMA, rows).sort("agent_id", "receipt_id")

    rows = pl.DataFrame(copies, schema=SCHEMA)
    at_once = merged(rows)
    assert ids_in(at_once).sort(KEY).equals(rows.select(KEY).unique().sort(KEY))
    assert at_once.height < ids_in(at_once).height
    for seed in range(2):
        first, second, third = rows.sample(fraction=1, shuffle=True, seed=seed).iter_slices(2400)
        assert_frame_equal(merged(merged(merged(first), second), merged(third)), at_once)
    assert_frame_equal(merged(at_once, rows), at_once)


def test_a_newer_reading_corrects_rows_that_were_merged_without_sightings():
    call = {"agent_id": "a", "is_turn": False, "target_system_id": "mcp:a", "session_id": "s"}
    old = {**call, "request_timestamp_ms": MIDNIGHT - 5, "project": "jane", "status": "failure"}
    new = {**call, "request_timestamp_ms": MIDNIGHT, "reader_version": 2, "status": "unknown"}
    rows = [
        {**old, "receipt_id": "1", "source": "mcp-proxy", "status_source": "mcp-proxy", "operation": "query"},
        {**old, "receipt_id": "2", "source": "hook", "status_source": "agent", "operation": "secret"},
        *({**new, "receipt_id": n, "source": "transcript", "status_source": "transcript"} for n in "12"),
    ]
    merged = merge_copies(pl.DataFrame(rows, schema=SCHEMA)).sort("receipt_id")
    assert merged.select("request_timestamp_ms", "project", "operation", "status").rows() == [
        (MIDNIGHT, None, "query", "failure"),
        (MIDNIGHT, None, None, "failure"),
    ]
    assert "jane" not in merged.write_csv() and "secret" not in merged.write_csv()
    assert_frame_equal(merge_copies(pl.concat([merged, merged])).sort("receipt_id"), merged)
