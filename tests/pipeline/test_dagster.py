import json
import sqlite3
from contextlib import closing
from datetime import date, timedelta

import dagster as dg
import polars as pl
import pytest
import yaml

from acr_pipelines.definitions import build_definitions
from acr_pipelines.history import run_history
from acr_pipelines.instance import use_dagster_home
from acr_pipelines.jobs import PIPELINE, STEPS, keys_of
from acr_pipelines.launch import launch
from acr_sdk.delivery.connection import Connection
from acr_sdk.errors import ACRError
from acr_warehouse.clock import utc_day
from acr_warehouse.steps import core
from acr_warehouse.steps.health import due_steps, pipeline_health
from acr_warehouse.steps.running import beat
from tests.support.environment import ROOT, acr, wait_until
from tests.support.receipts import DAY, at_utc, now, receipt

CORE = keys_of([core.STAGE, core.MERGE, core.SUMMARISE])
T = at_utc("2026-03-01T10:00")


@pytest.fixture
def instance(server, monkeypatch):
    monkeypatch.setenv("DAGSTER_HOME", "another project's")
    use_dagster_home(server.warehouse.settings)
    with dg.DagsterInstance.get() as opened:
        yield opened


def test_the_workspace_loads_the_designed_lineage():
    (location,) = yaml.safe_load((ROOT / "dagster_workspace.yaml").read_text())["load_from"]
    assert location["python_module"]["module_name"] == build_definitions.__module__
    graph = build_definitions().resolve_asset_graph()

    def upstream(name):
        return {key.to_user_string() for key in dg.AssetSelection.assets(name).upstream().resolve(graph)}

    assert upstream("daily_summaries") == {"staged", "receipts", "daily_summaries"}
    assert "daily_summaries" in upstream("population_baselines")
    for name in (
        "system_health",
        "corridor_stability",
        "anomaly_thresholds",
        "chain_patterns",
        "skill_signals",
        "lens_friction",
    ):
        assert "receipts" in upstream(name)
    for node in graph.asset_nodes:
        assert node.description, node.key


def test_a_run_records_days_rows_columns_and_checks(server, agent, instance):
    agent.send(receipt(at=T), receipt(at=T + DAY), receipt(at=T + DAY))
    launch(server.warehouse.settings, PIPELINE)
    assert not instance.telemetry_enabled
    days = instance.get_materialized_partitions(dg.AssetKey("daily_summaries"))
    assert days - {str(utc_day(now())), str(utc_day(now() - DAY))} == {"2026-03-01", "2026-03-02"}
    latest = instance.get_latest_materialization_event(dg.AssetKey("receipts")).asset_materialization
    assert latest.metadata["dagster/row_count"].value == 3
    for table in (table for step in STEPS for table in step.tables):
        if files := server.warehouse.live_files(table.name):
            assert server.warehouse.read(files[:1]).columns == [c.name for c in table.columns], table.name
    check = dg.AssetCheckKey(dg.AssetKey("receipts"), "rows_in_equal_rows_out")
    assert instance.get_latest_asset_check_evaluation_record(check).evaluation.passed
    (run,) = instance.get_runs()
    assert agent.id not in repr(instance.all_logs(run.run_id))
    assert {job["status"] for job in server.get("/health")["jobs"]} == {"ok"}


def test_a_failed_check_publishes_nothing_and_stops_what_follows(server, agent, instance, home, monkeypatch):
    agent.send(receipt(at=T), receipt(at=T + 1))
    with monkeypatch.context() as patch:
        patch.setattr(
            "acr_warehouse.receipts.building.merge_copies", lambda rows: pl.concat([rows, rows[:1]])
        )
        with pytest.raises(ACRError, match=r"receipts failed: .*rows_in_equal_rows_out"):
            launch(server.warehouse.settings, PIPELINE, only=CORE)
    assert not server.warehouse.live_files("receipts", "daily_summaries")
    (offender,) = json.loads((home / "failed-checks.json").read_text())["receipts/rows_in_equal_rows_out"]
    assert (offender["rows_in"], offender["rows_out"]) == (1, 2)
    assert server.get("/health")["status"] == "degraded"
    assert agent.get("friction", scope="all")["summary"]["total_interactions"] == 2
    launch(server.warehouse.settings, PIPELINE, only=CORE)
    assert server.get("/health")["known_issues"] == []


def test_old_runs_are_deleted_and_their_days_stay_marked(server, agent, instance, home, monkeypatch):
    monkeypatch.setenv("ACR_RUNS_KEPT", "1")
    agent.send(receipt(at=T))
    for _ in range(2):
        launch(server.warehouse.settings, PIPELINE, only=[*CORE, run_history.key])
    (run,) = instance.get_runs()
    assert "2026-03-01" in instance.get_materialized_partitions(dg.AssetKey("receipts"))
    with closing(sqlite3.connect(home / "dagster" / "event_log.db")) as log:
        for table in ("event_logs", "asset_check_executions"):
            assert log.execute(f"select distinct run_id from {table} where run_id <> ''").fetchall() == [
                (run.run_id,)
            ]


def test_each_schedule_asks_for_its_own_steps(server, instance):
    definitions = build_definitions()
    asked = {}
    for name in ("every_15_minutes", "every_30_minutes", "daily"):
        context = dg.build_schedule_context(instance, repository_def=definitions.get_repository_def())
        (request,) = definitions.resolve_schedule_def(name).evaluate_tick(context).run_requests
        asked[name] = {key.to_user_string() for key in request.asset_selection}
    assert {"system_health", "chain_patterns", "lens_friction"} <= asked["every_15_minutes"]
    assert {"skill_signals"} <= asked["every_30_minutes"] - asked["every_15_minutes"]
    assert {"population_baselines", "archived_summaries", "agents"} <= asked["daily"]


def test_a_step_that_is_turned_off_leaves_the_health_report(server, instance):
    warehouse, definitions = server.warehouse, build_definitions()
    (crawl,) = (step for step in STEPS if step.name == "crawl_npm")

    def is_asked_for():
        context = dg.build_schedule_context(instance, repository_def=definitions.get_repository_def())
        (request,) = definitions.resolve_schedule_def("every_30_minutes").evaluate_tick(context).run_requests
        return dg.AssetKey("npm_skills") in request.asset_selection, crawl in due_steps(warehouse, STEPS)

    beat(warehouse, crawl, now() - DAY)
    assert pipeline_health(warehouse)["status"] == "down"
    assert is_asked_for() == (True, True)
    launch(warehouse.settings, PIPELINE, only=keys_of([crawl]))
    assert pipeline_health(warehouse)["status"] == "pending"
    assert is_asked_for() == (False, False)


def test_backfill_rebuilds_just_its_days(server, agent):
    agent.send(*(receipt(at=T + day * DAY) for day in range(3)))
    server.run_steps("staged", "receipts", "daily_summaries")
    before = set(server.warehouse.live_files("daily_summaries"))
    acr("pipeline", "backfill", "--since", "2026-03-02", "--until", "2026-03-02")
    assert [file.day for file in set(server.warehouse.live_files("daily_summaries")) - before] == [
        date(2026, 3, 2)
    ]


def test_archive_has_a_dry_run_and_a_configurable_retention(server, agent, monkeypatch):
    # As if they had arrived when they happened.
    monkeypatch.setattr("acr_api.intake.wire.now_ms", lambda: now() - 20 * DAY)
    agent.send(receipt(at=now() - 21 * DAY), receipt(at=now() - 40 * DAY))
    server.run_steps("staged", "receipts")
    month = {"ACR_RETENTION_DAYS": "30"}
    assert "Would archive 1 row" in acr("pipeline", "archive", "--dry-run", env=month).stdout
    assert len(server.warehouse.live_files("receipts")) == 2
    assert "Archived 1 row" in acr("pipeline", "archive", env=month).stdout
    (kept,) = server.warehouse.live_files("receipts")
    assert kept.day > utc_day(now()) - timedelta(days=30)


def test_the_on_demand_server_runs_the_pipeline_and_exits_when_idle(home, monkeypatch):
    from filelock import FileLock

    from acr_sdk.delivery.local_server import LOCK_NAME, stop_server

    monkeypatch.setenv("ACR_PIPELINE_CHECK_SECONDS", "1")
    connection = Connection()
    connection.request("POST", "/api/v1/receipts", body=receipt())
    wait_until(lambda: {job["status"] for job in connection.public("GET", "/health")["jobs"]} == {"ok"})
    assert (
        connection.agent_request("GET", "friction", query={"scope": "all"})["summary"]["total_interactions"]
        == 1
    )
    stop_server(home)
    monkeypatch.setenv("ACR_PIPELINE_CHECK_SECONDS", "0")
    monkeypatch.setenv("ACR_IDLE_SECONDS", "3")
    connection.base_url()
    with FileLock(home / LOCK_NAME, timeout=120), FileLock(home / "pipeline.lock", timeout=120):
        assert "No server was running" in acr("stop").stdout
