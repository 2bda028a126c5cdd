"""Runs as `acr pipeline` launches them, but in this process, which has imported Dagster already."""

import json
import sqlite3
from contextlib import closing
from datetime import date, timedelta

import dagster as dg
import polars as pl
import pytest
from filelock import FileLock

from acr_cli.main import main
from acr_pipelines.defs.days import DAYS
from acr_pipelines.defs.history import forget_former_assets, prune_runs
from acr_pipelines.defs.sensor import next_runs
from acr_pipelines.instance import use_dagster_home
from acr_pipelines.steps import STEPS
from acr_sdk.delivery.connection import Connection
from acr_sdk.delivery.local_server import LOCK_NAME, stop_server
from acr_warehouse.clock import utc_day
from acr_warehouse.queries.analyst import run_sql
from acr_warehouse.receipts.building import with_columns_of
from acr_warehouse.steps.health import pipeline_health
from acr_warehouse.steps.planning import Round
from acr_warehouse.steps.running import beat
from tests.support.environment import acr, wait_until
from tests.support.receipts import DAY, at_utc, now, receipt

T = at_utc("2026-03-01T10:00")
ROWS_CHECK = dg.AssetCheckKey(dg.AssetKey("receipts"), "rows_in_equal_rows_out")


@pytest.fixture
def instance(server, monkeypatch):
    monkeypatch.setenv("DAGSTER_HOME", "another project's")
    monkeypatch.setattr("gc.freeze", lambda: None)
    use_dagster_home(server.warehouse.settings)
    with dg.DagsterInstance.get() as opened:
        yield opened


@pytest.fixture
def pipeline(instance, capsys):
    def run(*arguments, code=0):
        assert main(["pipeline", *arguments]) == code, capsys.readouterr()
        return "".join(capsys.readouterr())

    return run


def built(instance, table, after=0):
    """The days of a table's materializations, with their rows."""
    records = instance.fetch_materializations(
        dg.AssetRecordsFilter(dg.AssetKey(table), after_storage_id=after), limit=100
    ).records
    return sorted(
        (r.partition_key, r.asset_materialization.metadata["dagster/partition_row_count"].value)
        for r in records
    )


def last_event(instance):
    return max(r.asset_entry.last_materialization_storage_id or 0 for r in instance.get_asset_records())


def summaries(server):
    return run_sql(server.warehouse, "select * from daily_summaries order by all").rows()


def test_dagster_records_what_was_computed_and_nothing_else(
    server, agent, instance, pipeline, home, monkeypatch
):
    agent.send(receipt(at=T), receipt(at=T + 4 * DAY), receipt(at=T + 4 * DAY), receipt(at=T + 8 * DAY))
    pipeline("run")
    assert not instance.telemetry_enabled
    assert built(instance, "receipts") == [("2026-03-01", 1), ("2026-03-05", 2), ("2026-03-09", 1)]
    assert [day for day, _ in built(instance, "daily_summaries")] == [
        "2026-03-01",
        "2026-03-05",
        "2026-03-09",
    ]
    latest = instance.get_latest_materialization_event(dg.AssetKey("receipts")).asset_materialization
    assert latest.metadata["dagster/row_count"].value == 4
    for table in (table for step in STEPS for table in step.tables):
        if files := server.warehouse.live_files(table.name):
            assert server.warehouse.read(files[:1]).columns == [c.name for c in table.columns], table.name
    checked = instance.get_latest_asset_check_evaluation_record(ROWS_CHECK)
    assert checked.evaluation.passed
    assert agent.id not in repr([instance.all_logs(run.run_id) for run in instance.get_runs()])
    assert server.get("/health")["status"] == "ok"

    # With nothing new, no day is marked and no check reported.
    before = last_event(instance)
    pipeline("run")
    assert built(instance, "receipts", before) == built(instance, "daily_summaries", before) == []
    assert instance.get_latest_asset_check_evaluation_record(ROWS_CHECK).id == checked.id

    # A late day takes its place among the partitions, and days that are apart have a run each.
    agent.send(receipt(at=T + 2 * DAY), receipt(at=T + 8 * DAY))
    monkeypatch.setenv("ACR_RUNS_KEPT", "1")
    pipeline("run")
    assert built(instance, "receipts", before) == [("2026-03-03", 1), ("2026-03-09", 2)]
    assert [day for day, _ in built(instance, "daily_summaries", before)] == ["2026-03-03", "2026-03-09"]
    days = instance.get_dynamic_partitions(DAYS.name)
    assert days == ["2026-03-01", "2026-03-03", "2026-03-05", "2026-03-09"]

    # Old runs are deleted, but for those that were the last to build something.
    prune_runs(instance, server.warehouse)
    runs = instance.get_runs()
    firsts = ["sweep", "copied_calls", "receipts", "receipts", "staged", "receipts"]
    assert len(runs) == len(firsts)
    assert all(step in run.tags["acr/steps"].split() for step, run in zip(firsts, runs, strict=True))
    assert instance.get_materialized_partitions(dg.AssetKey("receipts")) == set(days)
    kept, logs = {run.run_id for run in runs}, home / "dagster/history/runs"
    assert {path.stem for path in logs.glob("*-*.db")} == kept
    with closing(sqlite3.connect(logs / "index.db")) as log:
        for table in ("event_logs", "asset_check_executions"):
            assert {run for (run,) in log.execute(f"select run_id from {table} where run_id <> ''")} <= kept


def test_a_failed_check_publishes_nothing_and_stops_what_follows(
    server, agent, instance, pipeline, home, monkeypatch
):
    agent.send(receipt(at=T), receipt(at=T + 1))
    with monkeypatch.context() as patch:
        patch.setattr(
            "acr_warehouse.receipts.building.with_columns_of",
            lambda schema, rows: with_columns_of(schema, pl.concat([rows[:1], rows[:1]])),
        )
        said = pipeline("run", code=1)
    assert "receipts failed: Nothing that failed receipts/rows_in_equal_rows_out" in said
    assert not server.warehouse.live_files("receipts", "daily_summaries", "system_health")
    assert not built(instance, "receipts")
    assert not instance.get_latest_asset_check_evaluation_record(ROWS_CHECK).evaluation.passed
    offenders = json.loads((home / "failed-checks.json").read_text())["receipts/rows_in_equal_rows_out"]
    assert sorted((row["rows_in"], row["rows_out"]) for row in offenders) == [(1, 0), (1, 2)]
    assert server.get("/health")["status"] == "degraded"
    assert agent.get("friction", scope="all")["summary"]["total_interactions"] == 2
    pipeline("run", "--due")
    assert {job["status"] for job in server.get("/health")["jobs"]} == {"ok"}
    assert built(instance, "receipts") == [("2026-03-01", 2)]


def test_backfill_rebuilds_just_its_days_and_tables(server, agent, instance, pipeline, home):
    agent.send(*(receipt(at=T + day * DAY) for day in range(3) for _ in range(day + 1)))
    server.run_steps("staged", "receipts", "daily_summaries")
    figures, receipts = summaries(server), server.warehouse.live_files("receipts")
    for file in server.warehouse.live_files("daily_summaries"):
        if file.first_day <= date(2026, 3, 2) <= file.last_day:
            (home / "lake" / file.name).unlink()
    said = pipeline("backfill", "daily_summaries", "--since", "2026-02-01", "--until", "2026-03-31")
    assert "Backfilled 2026-03-01 to 2026-03-03" in said
    assert (summaries(server), server.warehouse.live_files("receipts")) == (figures, receipts)
    assert not built(instance, "receipts")

    before = last_event(instance)
    pipeline("backfill", "--since", "2026-03-02", "--until", "2026-03-02")
    assert len(instance.get_runs()) == 2
    for table in ("receipts", "daily_summaries"):
        assert [day for day, _ in built(instance, table, before)] == ["2026-03-02"]
    done = instance.get_latest_materialization_event(dg.AssetKey("daily_summaries")).asset_materialization
    assert (done.metadata["rows_read"].value, summaries(server)) == (2, figures)
    assert "These are: receipts, " in pipeline("backfill", "system_health", code=1)
    assert "No day in that range" in pipeline("backfill", "--until", "2026-02-28")


def test_archive_has_a_dry_run_and_a_configurable_retention(server, agent, pipeline, monkeypatch):
    with monkeypatch.context() as patch:
        # As if they had arrived when they happened.
        patch.setattr("acr_api.intake.wire.now_ms", lambda: now() - 20 * DAY)
        agent.send(receipt(at=now() - 21 * DAY), receipt(at=now() - 40 * DAY))
    server.run_steps("staged", "receipts")
    monkeypatch.setenv("ACR_RETENTION_DAYS", "30")
    assert "Would archive 1 row" in pipeline("archive", "--dry-run")
    assert run_sql(server.warehouse, "select count(*) from receipts").item() == 2
    assert "Archived 1 row" in pipeline("archive")
    (kept,) = server.warehouse.live_files("receipts")
    assert kept.day > utc_day(now()) - timedelta(days=30)


def test_a_step_that_is_turned_off_leaves_the_health_report(server, instance):
    (crawl,) = (step for step in STEPS if step.name == "crawl_npm")
    beat(server.warehouse, crawl, now() - DAY)
    assert pipeline_health(server.warehouse)["status"] == "down"
    round_, asked = Round(now()), []
    while requests := next_runs(instance, server.warehouse, round_):
        asked += requests[0].tags["acr/steps"].split()
    assert "crawl_npm" not in asked + [job["name"] for job in pipeline_health(server.warehouse)["jobs"]]
    assert {"system_health", "skill_signals", "population_baselines", "archival", "expiry"} <= set(asked)


def test_what_the_first_release_recorded_is_forgotten(server, instance, home):
    for name in ("run_history", "daily_summaries", "lens_friction", "another_projects"):
        instance.report_runless_asset_event(dg.AssetMaterialization(name))
    forget_former_assets(instance)
    assert instance.get_asset_keys() == [dg.AssetKey("another_projects")]

    (home / "dagster/dagster.yaml").write_text("event_log_storage: {module: acr_pipelines.event_log}")
    (home / "dagster/event_log.db").touch()
    use_dagster_home(server.warehouse.settings)
    with dg.DagsterInstance.get() as again:
        assert again.get_runs() == []
    assert not (home / "dagster/event_log.db").exists()


def test_the_on_demand_server_runs_the_pipeline_and_exits_when_idle(home, monkeypatch):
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
