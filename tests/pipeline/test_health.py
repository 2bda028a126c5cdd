from prometheus_client.parser import text_string_to_metric_families

from acr_warehouse.steps.health import pipeline_health
from acr_warehouse.steps.planning import due_steps
from acr_warehouse.steps.registry import STEPS
from acr_warehouse.steps.running import beat
from tests.support.receipts import DAY, MINUTE, at_utc, now, receipt

T = at_utc("2026-03-01T10:02")


def beat_all(warehouse, at):
    for step in STEPS:
        beat(warehouse, step, at)


def test_a_quiet_network_is_not_a_dead_pipeline(server, agent):
    later = now() + 30 * DAY
    assert pipeline_health(server.warehouse, later)["status"] == "down"
    beat_all(server.warehouse, later)
    # Stale after two intervals and 15 minutes, down after four.
    statuses = [pipeline_health(server.warehouse, later + m * MINUTE)["status"] for m in (44, 46, 74, 76)]
    assert statuses == ["ok", "stale", "stale", "down"]


def test_a_failure_is_shown_with_the_last_success(server):
    beat_all(server.warehouse, now())
    assert server.get("/health")["status"] == "ok"
    beat(server.warehouse, STEPS[0], now(), failure="StorageError")
    body = server.get("/api/v1/health")
    assert (body["status"], body["database"]) == ("degraded", "connected")
    assert [issue["component"] for issue in body["known_issues"]] == ["staged"]
    assert body["jobs"][0]["last_success_at"]


def test_what_is_due_follows_the_schedules_and_catches_up_after_sleep(server):
    def due(at):
        return {step.name for step in due_steps(server.warehouse, now=at)} & {
            "receipts",
            "skill_signals",
            "archival",
        }

    beat_all(server.warehouse, T)
    assert due(T + 12 * MINUTE) == set()
    assert due(T + 13 * MINUTE) == {"receipts"}
    assert due(T + 28 * MINUTE) == {"receipts", "skill_signals"}
    assert due(T + 9 * DAY) == {"receipts", "skill_signals", "archival"}


def test_metrics_are_read_by_prometheus_own_parser(server, agent):
    agent.send(receipt(), receipt())
    beat(server.warehouse, STEPS[0], T)
    text = server.http.get("/metrics").text
    samples = {
        (s.name, *s.labels.values()): s.value
        for family in text_string_to_metric_families(text)
        for s in family.samples
    }
    assert samples["acr_rows_landed_total",] == samples["acr_table_rows", "landing"] == 2
    assert samples["acr_step_last_success_timestamp_seconds", "staged"] == T / 1000
    assert (samples["acr_step_up", "staged"], samples["acr_agents", "active"]) == (0, 1)
    assert agent.id not in text
