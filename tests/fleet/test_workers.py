"""Dagster's daemon, two Celery workers and two replicas, started as the compose file starts them."""

import time
from contextlib import closing

import dagster as dg
import psutil
import pytest
from dagster._core.scheduler.instigation import InstigatorStatus
from dagster._core.workspace.context import WorkspaceProcessContext
from dagster._core.workspace.load_target import WorkspaceFileTarget

from acr_warehouse.catalog.files import DAILY_SUMMARIES, STAGED, files
from acr_warehouse.catalog.jobs.leases import leases
from acr_warehouse.storage.warehouse import Warehouse
from tests.fleet.support import Load, Replica, dagster_home, running, service
from tests.support.environment import ROOT, wait_until
from tests.support.fleet import Postgres, Redis, shared
from tests.support.server import run_steps

PATIENCE = 900
SCHEDULE = "every_15_minutes"


class Clock:
    """Decides when the daemon finds a schedule due, so that the test depends on no time of day."""

    def __init__(self, instance):
        self.instance = instance
        target = WorkspaceFileTarget([str(ROOT / "dagster_workspace.yaml")])
        with WorkspaceProcessContext(instance, target) as workspace:
            location = workspace.create_request_context().get_code_location("acr")
            (repository,) = location.get_repositories().values()
            schedules = repository.get_schedules()
            assert {schedule.default_status for schedule in schedules} == {dg.DefaultScheduleStatus.RUNNING}
            self.stopped = {
                each.name: instance.stop_schedule(each.get_remote_origin_id(), each.selector_id, each)
                for each in schedules
            }

    def next_tick(self, daemon):
        """Starts the daemon as if it had been down for 15 minutes, and gives the run that it starts."""
        state, scheduled = self.stopped[SCHEDULE], dg.RunsFilter(tags={"dagster/schedule_name": SCHEDULE})
        # The last tick and its run become those of an earlier quarter of an hour.
        self.instance.purge_ticks(state.instigator_origin_id, state.selector_id, time.time())
        for run in self.instance.get_runs(scheduled):
            self.instance.add_run_tags(run.run_id, {"dagster/schedule_name": "earlier"})
        since = state.instigator_data._replace(start_timestamp=time.time() - 901)
        self.instance.update_instigator_state(state.with_data(since).with_status(InstigatorStatus.RUNNING))
        daemon.start()
        runs = wait_until(lambda: time.sleep(0.5) or self.instance.get_runs(scheduled), PATIENCE)
        # No further run, if a real quarter of an hour should end meanwhile.
        self.instance.update_instigator_state(state)
        return runs[-1].run_id

    def workers_of(self, run_id):
        events = self.instance.all_logs(run_id, of_type=dg.DagsterEventType.ENGINE_EVENT)
        found = (event.dagster_event.engine_event_data.metadata.get("Celery worker") for event in events)
        return {worker.value for worker in found if worker}

    def final_status(self, run_id):
        def finished():
            time.sleep(1)
            return (run := self.instance.get_run_by_id(run_id)).is_finished and run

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
    clock, daemon = Clock(instance), service("daemon", tmp_path / "daemon")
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
                    lost_run = clock.next_tick(daemon)
                    victim = wait_until(lambda: worker_in_mid_swap(warehouse, workers), PATIENCE)
                    victim.kill()
                    daemon.kill()
                shared(Postgres).stop()
                shared(Postgres).start()
                victim.start()
                # Its hour is up.
                instance.add_run_tags(lost_run, {"dagster/max_runtime": "1"})
                load.wait_for_progress(1)
            next_run = clock.next_tick(daemon)
            assert clock.final_status(next_run) == dg.DagsterRunStatus.SUCCESS
            assert clock.final_status(lost_run) == dg.DagsterRunStatus.FAILURE
            assert clock.workers_of(next_run) == {"celery@worker-1", "celery@worker-2"}
        finally:
            daemon.kill()
        assert warehouse.table(DAILY_SUMMARIES)["call_count"].sum() == sum(load.counts())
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
