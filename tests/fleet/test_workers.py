"""Dagster's daemon, two Celery workers and two replicas, started as the compose file starts them."""

import time
from contextlib import closing

import dagster as dg
import psutil
import pytest

from acr_warehouse.catalog.files import DAILY_SUMMARIES, RECEIPTS, STAGED, files
from acr_warehouse.catalog.jobs.leases import leases
from acr_warehouse.storage.warehouse import Warehouse
from tests.fleet.support import Load, Replica, dagster_home, running, service
from tests.support.environment import wait_until
from tests.support.fleet import Postgres, Redis, shared
from tests.support.server import run_steps, whole_table

PATIENCE = 900


def run_of(instance, step, *, after=None):
    """The first run that the daemon's sensor starts for a step."""

    def found():
        time.sleep(0.5)
        runs = reversed(instance.get_runs(dg.RunsFilter(tags={"dagster/sensor_name": "due_work"})))
        return [run.run_id for run in runs if step in run.tags["acr/steps"].split() and run.run_id != after]

    return wait_until(found, PATIENCE)[0]


def workers_of(instance, run_id):
    events = instance.all_logs(run_id, of_type=dg.DagsterEventType.ENGINE_EVENT)
    found = (event.dagster_event.engine_event_data.metadata.get("Celery worker") for event in events)
    return {worker.value for worker in found if worker}


def final_status(instance, run_id):
    def finished():
        time.sleep(1)
        return (run := instance.get_run_by_id(run_id)).is_finished and run

    return wait_until(finished, PATIENCE).status


@pytest.fixture
def instance(fleet, monkeypatch, tmp_path):
    redis = Redis().start()
    with shared(Postgres).database() as url:
        monkeypatch.setenv("ACR_DAGSTER_DATABASE_URL", url.replace("://", "+psycopg2://"))
        monkeypatch.setenv("ACR_CELERY_BROKER_URL", redis.url)
        monkeypatch.setenv("ACR_PIPELINE_PARTS", "2")
        with dg.DagsterInstance.from_config(str(dagster_home(tmp_path / "operator"))) as opened:
            yield opened
    redis.remove()


def test_the_next_run_makes_up_for_a_killed_worker_and_daemon(instance, tmp_path):
    daemon = service("daemon", tmp_path / "daemon")
    replicas = [Replica(tmp_path / name) for name in ("api-1", "api-2")]
    workers = [service("worker", tmp_path / name, "--hostname", name) for name in ("worker-1", "worker-2")]
    with running(*replicas, *workers), closing(Warehouse()) as warehouse:
        try:
            with Load(replicas, pause=1) as load:
                run_steps(warehouse, STAGED)
                with warehouse.catalog.write() as blocker:
                    blocker.exec_driver_sql("set local idle_in_transaction_session_timeout = 0")
                    # A worker can now write a shard's files, but not swap them in.
                    blocker.execute(files.select().where(files.c.dataset == STAGED).with_for_update())
                    daemon.start()
                    lost_run = run_of(instance, RECEIPTS)
                    victim = wait_until(lambda: worker_in_mid_swap(warehouse, workers), PATIENCE)
                    victim.kill()
                    daemon.kill()
                shared(Postgres).stop()
                shared(Postgres).start()
                victim.start()
                # Its hour is up.
                instance.add_run_tags(lost_run, {"dagster/max_runtime": "1"})
                load.wait_for_progress(1)
            # What has landed since would otherwise wait for the next quarter of an hour.
            run_steps(warehouse, STAGED)
            daemon.start()
            next_run = run_of(instance, RECEIPTS, after=lost_run)
            assert final_status(instance, next_run) == dg.DagsterRunStatus.SUCCESS
            assert final_status(instance, lost_run) == dg.DagsterRunStatus.FAILURE
            network_run = run_of(instance, "system_health")
            assert final_status(instance, network_run) == dg.DagsterRunStatus.SUCCESS
            both = workers_of(instance, next_run) | workers_of(instance, network_run)
            assert both == {"celery@worker-1", "celery@worker-2"}
            merged = instance.fetch_materializations(dg.AssetKey(RECEIPTS), limit=2).records
            rows = [each.asset_materialization.metadata["dagster/partition_row_count"] for each in merged]
            assert sum(count.value for count in rows) == sum(load.counts())
        finally:
            daemon.kill()
        assert whole_table(warehouse, DAILY_SUMMARIES)["call_count"].sum() == sum(load.counts())
        load.assert_each_is_counted_once()
        load.assert_each_is_stored_once()


def worker_in_mid_swap(warehouse, workers):
    time.sleep(0.5)
    with warehouse.catalog.read() as connection:
        waiting = (
            "select count(*) from pg_stat_activity where wait_event_type = 'Lock' and query ~ 'UPDATE files'"
        )
        holders = connection.execute(leases.select().where(leases.c.name.startswith("shard/"))).all()
        if not holders or connection.exec_driver_sql(waiting).scalar() < len(holders):
            return None
    parent = psutil.Process(holders[0].pid).ppid()
    return next(worker for worker in workers if worker.process.pid == parent)
