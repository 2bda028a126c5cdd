"""A fleet's pipeline, for `warehouse --fleet --workers N`: Dagster's daemon, Redis and Celery workers.

Each is started by its command in the compose file, and the daemon's sensor launches the runs. A round is
timed from its first run's creation to its last run's end, so the sensor's pauses and each worker's first
imports count, and the start of the daemon does not. A step has as many parts as there are workers. Memory
and pinning need Linux.
"""

import json
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import dagster as dg
import psutil

from tests.fleet.support import dagster_home, running, service
from tests.support.fleet import S3, Postgres, Process, Redis, shared


def _family(process: Process) -> list[psutil.Process]:
    parent = psutil.Process(process.process.pid)
    return [parent, *parent.children(recursive=True)]


def _cpu_seconds(*processes: Process) -> float:
    """With that of their children, living or not."""
    used = 0.0
    for member in (member for process in processes for member in _family(process)):
        with suppress(psutil.NoSuchProcess):
            used += sum(member.cpu_times()[:4])
    return used


def _take_peak_gigabytes(worker: Process) -> float:
    """Of its largest process, since this was last asked."""
    peaks = []
    for member in _family(worker):
        with suppress(OSError):
            peaks += re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{member.pid}/status").read_text())
            Path(f"/proc/{member.pid}/clear_refs").write_text("5")
    return max(map(int, peaks)) / 2**20


class Fleet:
    def __init__(self, instance: dg.DagsterInstance, daemon: Process, workers: Sequence[Process]) -> None:
        self._instance, self._daemon, self._workers = instance, daemon, workers

    def run_round(self, title: str) -> None:
        """Has the daemon do all that is due, and prints what that took."""
        # Without its cursor the sensor begins a round, as it does at each quarter of an hour.
        for state in self._instance.all_instigator_state():
            self._instance.delete_instigator_state(state.instigator_origin_id, state.selector_id)
        stores = [shared(kind) for kind in (S3, Postgres, Redis)]
        groups = {f"worker {number}": [worker] for number, worker in enumerate(self._workers, 1)}
        groups |= {"daemon and its runs": [self._daemon], "S3, Postgres and Redis": stores}
        with running(self._daemon):
            started, before = time.time(), {}
            for run_ids, is_over in self._progress(started):
                if not run_ids or not before:
                    before = {name: _cpu_seconds(*group) for name, group in groups.items()}
                if is_over:
                    break
            cpu = {name: _cpu_seconds(*group) - before[name] for name, group in groups.items()}
            peaks = [_take_peak_gigabytes(worker) for worker in self._workers]
            # If a quarter of an hour has turned, another round has begun. It is finished, and not counted.
            while self._ticks(started)[-1].skip_reason != "Nothing is due.":
                self._pause()
        if not run_ids:
            raise SystemExit("The sensor launched nothing.")
        self._print_times(title, run_ids)
        for number, (name, seconds) in enumerate(cpu.items()):
            print(
                f"  {name}: {seconds:.1f} s of CPU", *(f"{gb:.2f} GB" for gb in peaks[number:][:1]), sep=", "
            )

    def _progress(self, since: float) -> Iterator[tuple[list[str], bool]]:
        """Once a second: the runs of the first round so far, and whether it is over."""
        while True:
            self._pause()
            ticks = [tick for tick in self._ticks(since) if tick.cursor]
            rounds = [json.loads(tick.cursor)[0] for tick in ticks]
            run_ids = [
                run_id for tick in ticks[: rounds.count(min(rounds, default=0))] for run_id in tick.run_ids
            ]
            yield (
                run_ids,
                len(set(rounds)) > 1 or any(tick.skip_reason == "Nothing is due." for tick in ticks),
            )

    def _ticks(self, since: float) -> list[Any]:
        states = self._instance.all_instigator_state()
        ticks = [
            t
            for s in states
            for t in self._instance.get_ticks(s.instigator_origin_id, s.selector_id, after=since)
        ]
        return sorted(ticks, key=lambda tick: tick.timestamp)

    def _pause(self) -> None:
        time.sleep(1)
        for process in (self._daemon, *self._workers):
            if process.process.poll() is not None:
                raise SystemExit(f"{process.command[0]} has ended:\n{process.log.read_text()[-3000:]}")

    def _print_times(self, title: str, run_ids: list[str]) -> None:
        runs = self._instance.get_run_records(dg.RunsFilter(run_ids=run_ids), ascending=True)
        for run in runs:
            if not run.dagster_run.is_success:
                kinds = {dg.DagsterEventType.STEP_FAILURE, dg.DagsterEventType.RUN_FAILURE}
                events = self._instance.all_logs(run.dagster_run.run_id, of_type=kinds)
                causes = (
                    str(event.dagster_event.event_specific_data.error or event.message) for event in events
                )
                raise SystemExit("A run failed:\n" + "\n".join(causes))
        first = runs[0].create_timestamp.timestamp()
        steps = [step for run_id in run_ids for step in self._instance.get_run_step_stats(run_id)]
        spans = sorted((step.start_time, step.end_time, step.step_key) for step in steps if step.start_time)
        working, reached = 0.0, first
        for start, end, _ in spans:
            working, reached = working + max(0, end - max(start, reached)), max(end, reached)
        in_runs = sum(run.end_time - run.start_time for run in runs)
        print(
            f"{title}: {runs[-1].end_time - first:.1f} s; {in_runs:.1f} s of it in {len(runs)} runs, "
            f"and {working:.1f} s with a step under way"
        )
        for start, end, name in spans:
            print(f"  {end - start:6.1f} s  from {start - first:6.1f}  {name.rpartition('.')[2]}")


@contextmanager
def new_fleet(folder: Path, workers: int, *, is_pinned: bool) -> Iterator[Fleet]:
    """For the lake and the catalog that the environment names. Pinned, a worker has one core."""
    with ExitStack() as stack:
        database_url = stack.enter_context(shared(Postgres).database())
        os.environ["ACR_DAGSTER_DATABASE_URL"] = database_url.replace("://", "+psycopg2://")
        os.environ["ACR_CELERY_BROKER_URL"] = shared(Redis).url
        os.environ["ACR_PIPELINE_PARTS"] = str(workers)
        instance = stack.enter_context(dg.DagsterInstance.from_config(str(dagster_home(folder / "operator"))))
        names = [f"worker-{number + 1}" for number in range(workers)]
        started = [service("worker", folder / name, "--hostname", name) for name in names]
        if is_pinned:
            if workers > len(cores := sorted(os.sched_getaffinity(0))):
                raise SystemExit(f"This machine has only {len(cores)} cores to pin workers to.")
            for worker, core in zip(started, cores, strict=False):
                worker.command[:0] = ["taskset", "--cpu-list", str(core)]
                worker.options["env"]["ACR_PIPELINE_THREADS"] = "1"
        stack.enter_context(running(*started))
        yield Fleet(instance, service("daemon", folder / "daemon"), started)
