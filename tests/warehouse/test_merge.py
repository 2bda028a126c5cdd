"""One call, one receipt, whatever the order in which its copies arrive."""

import itertools

import pytest

from acr_warehouse.analyst import run_sql
from tests.support.receipts import at_utc, receipt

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
