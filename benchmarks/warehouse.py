"""The pipeline, storage and lenses: a week of a fleet, a busy agent's 90 days, and a history spread thin.

Receipts are landed directly, since ingestion has a benchmark of its own. The pipeline is a real
`acr pipeline run`, and lenses are read over HTTP from a real `acr serve`, each time for another agent.
The targets are for the embedded set-up with `--receipts 10000000 --load-seconds 900`. Machines differ, so
compare with `--checkout`, which measures another version by the same method.
"""

import argparse
import asyncio
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from importlib import import_module
from pathlib import Path

import httpx
import polars as pl
import psutil

if "--checkout" in sys.argv:
    _, checkout = sys.argv.pop(at := sys.argv.index("--checkout")), Path(sys.argv.pop(at)).absolute()
    command = [checkout / ".venv/bin/python", "-P", Path(__file__).absolute(), *sys.argv[1:]]
    sys.exit(subprocess.call(command, cwd=checkout, env={**os.environ, "PYTHONPATH": str(checkout)}))

# The names below are those that every version's own benchmarks and tests use.
from acr_sdk import __version__
from acr_sdk.links import link
from benchmarks.ingestion import Warehouse, body_of, drive, register, requests_of
from benchmarks.receipts import batches, sessions
from tests.fleet.support import Replica, running
from tests.support.environment import SCRIPTS, isolated_environment
from tests.support.fleet import fleet_storage
from tests.support.receipts import DAY, HOUR, MINUTE, now, receipt
from tests.support.server import Agent

# 0.1.0 has this module at the top of its package.
land = import_module("acr_warehouse." + ("landing" if __version__ == "0.1.0" else "receipts.landing")).land

RECEIPTS_AN_AGENT = 5000
READS = 200
ZONE = "America/Los_Angeles"


@contextmanager
def new_home(options: argparse.Namespace, agents: int) -> Iterator[tuple[Replica, Warehouse, list[Agent]]]:
    """The server is not started yet."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.enter_context(isolated_environment(folder))
        os.environ.update(stack.enter_context(fleet_storage()) if options.fleet else {})
        os.environ["ACR_SHARDS"] = str(options.shards)
        server = Replica(folder / "server")
        os.environ["ACR_HOME"] = str(server.home)
        warehouse = stack.enter_context(closing(Warehouse()))
        keys = register(warehouse, agents)
        yield server, warehouse, [Agent(server.client.http, name, key) for name, key in keys.items()]


def land_all(warehouse: Warehouse, frames: Iterable[pl.DataFrame]) -> int:
    """Lands them in order, each while the next is generated, and counts their rows."""
    count = 0
    with ThreadPoolExecutor(1) as pool:
        landed = pool.submit(lambda: None)
        for rows in frames:
            landed.result()
            landed, count = pool.submit(land, warehouse, rows), count + rows.height
        landed.result()
    return count


def run_pipeline(warehouse: Warehouse, title: str, target: str, options: argparse.Namespace) -> float:
    """Returns its seconds of CPU."""
    started_ms = now()
    process = subprocess.Popen([SCRIPTS / "acr", "pipeline", "run", "--due"], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    ended_ms, process.returncode, cpu = now(), status, usage.ru_utime + usage.ru_stime
    if status:
        raise SystemExit("The pipeline failed.")
    spent = f"{(ended_ms - started_ms) / 1000:.1f} s, {usage.ru_maxrss / 2**20:.2f} GB, {cpu:.1f} s of CPU"
    print(f"{title}: {spent}" + (target and f" (target: {target})"), flush=True)
    if options.steps:
        with warehouse.catalog.read() as connection:
            beats = connection.exec_driver_sql("select ran_at_ms, step from heartbeats").all()
        starts = [(started_ms, "start-up"), *sorted(tuple(beat) for beat in beats if beat[0] >= started_ms)]
        for (start, name), (end, _) in zip(starts, [*starts[1:], (ended_ms, "")], strict=True):
            print(f"  {(end - start) / 1000:6.1f} s  {name}")
    return cpu


@contextmanager
def pipeline_of(warehouse: Warehouse, options: argparse.Namespace) -> Iterator[Callable[[str, str], object]]:
    """What runs the pipeline, given a title and a target."""
    if not options.workers:
        yield lambda title, target: run_pipeline(warehouse, title, target, options)
        return
    from benchmarks.workers import new_fleet

    with new_fleet(warehouse.settings.home.parent, options.workers, is_pinned=options.pin) as fleet:
        yield lambda title, _: fleet.run_round(title)


def stored_rows(warehouse: Warehouse, expected: int) -> int:
    found = sum(file.row_count for file in warehouse.live_files("receipts"))
    if found != expected:
        raise SystemExit(f"{found:,} receipts were stored, of {expected:,}.")
    return found


def time_reads(
    title: str,
    target: str,
    server: Replica,
    readers: Sequence[Agent],
    read: Callable[[Agent], httpx.Response],
    *,
    after_write: bool = False,
) -> httpx.Response:
    """Prints the latency and the server's CPU for each read but the first, and returns the last response."""
    process, latencies, cpu = psutil.Process(server.process.pid), [], []
    for agent in readers:
        if after_write:
            agent.send(receipt())
        started, used = time.perf_counter(), sum(process.cpu_times()[:2])
        response = read(agent).raise_for_status()
        latencies.append((time.perf_counter() - started) * 1000)
        cpu.append((sum(process.cpu_times()[:2]) - used) * 1000)
    cuts = statistics.quantiles(latencies[1:], n=100, method="inclusive")
    spent = f"p50 {cuts[49]:.1f} ms, p99 {cuts[98]:.1f} ms, {statistics.mean(cpu[1:]):.0f} ms of CPU"
    print(f"{title}: {spent} (target: {target})", flush=True)
    return response


def friction(**parameters: str) -> Callable[[Agent], httpx.Response]:
    return lambda agent: agent.request("GET", "friction", params={"scope": "week", **parameters})


def week_of_a_fleet(options: argparse.Namespace) -> None:
    with new_home(options, options.receipts // RECEIPTS_AN_AGENT) as (server, warehouse, agents):
        agent_ids = [agent.id for agent in agents]
        print(f"{options.receipts:,} receipts of {len(agents):,} agents", flush=True)
        started = time.perf_counter()
        land_all(warehouse, batches(agent_ids, options.receipts, now() - 7 * DAY + 3 * HOUR, now() - HOUR))
        print(f"Generated and landed in {time.perf_counter() - started:.1f} s", flush=True)
        with pipeline_of(warehouse, options) as run:
            run("Whole pipeline from landing", "45 s, 2 GB")
            found, files = stored_rows(warehouse, options.receipts), warehouse.live_files()
            stored = [file for file in files if file.dataset == "receipts"]
            alone, in_all = (sum(file.byte_count for file in some) / found for some in (stored, files))
            sizes = f"{alone:.1f} bytes a receipt, {in_all:.1f} with every derived table"
            print(f"Storage: {sizes} (target: 35)", flush=True)

            new = batches(agent_ids, options.receipts // 100, now() - 45 * MINUTE, now() - 30 * MINUTE)
            added = land_all(warehouse, new)
            with warehouse.catalog.write() as connection:
                connection.exec_driver_sql("delete from heartbeats where every_minutes = 15")
            run("A 15-minute tick with 1% new receipts", "8 s")
            print(f"All {stored_rows(warehouse, found + added):,} receipts are stored", flush=True)
        if options.no_reads:
            return

        rng = random.Random(9)
        readers = rng.choices(agents, k=options.reads)
        with running(server):
            last = time_reads("Friction for a week, with no write", "10 ms", server, readers, friction())
            if (counted := last.json()["summary"]["total_interactions"]) < RECEIPTS_AN_AGENT:
                raise SystemExit(f"A lens counted only {counted:,} calls.")
            time_reads("The same with a filter", "30 ms", server, readers, friction(project="project-1"))
            # Unlike the week's, this window's edge runs through calls.
            since = str(time.strftime("%Y-%m-%d", time.gmtime(time.time() - 6 * DAY / 1000)))
            from_midnight = friction(scope="", since=since, tz=ZONE)
            time_reads("The same from midnight in another zone", "30 ms", server, readers, from_midnight)
            requests = requests_of([body_of(rng, 1) for _ in range(1000)], [a.key for a in agents], rng)
            sent = len(asyncio.run(drive(server.port, requests, 64, options.load_seconds)))
            title = (
                f"The same just after a write, and {options.load_seconds:g} s of single receipts ({sent:,})"
            )
            time_reads(title, "30 ms", server, readers, friction(), after_write=True)


def busy_agent(options: argparse.Namespace) -> None:
    with new_home(options, 1) as (server, warehouse, (agent,)):
        for rows in batches([agent.id], options.busy_receipts, now() - 90 * DAY + HOUR, now() - HOUR):
            land(warehouse, rows)
        run_pipeline(warehouse, f"{options.busy_receipts:,} receipts of one agent in 90 days", "", options)
        with running(server), httpx.Client(follow_redirects=True, timeout=600) as browser:
            browser.get(link(server.client.url, agent.id, agent.key)).raise_for_status()
            page = f"{server.client.url}/dashboard/{agent.id}/overview?scope=all&tz={ZONE}"
            for title, after_write in (("Its overview", False), ("The same just after a write", True)):
                last = time_reads(
                    title, "300 ms", server, [agent] * 8, lambda _: browser.get(page), after_write=after_write
                )
            if f"{options.busy_receipts + 8:,}" not in last.text:
                raise SystemExit("The overview did not count every call.")


def spread_thin(options: argparse.Namespace) -> None:
    def cpu_of(title: str, rows: Callable[[str], pl.DataFrame]) -> float:
        with new_home(options, 1) as (_, warehouse, (agent,)):
            land(warehouse, rows(agent.id))
            return run_pipeline(warehouse, title, "", options)

    def one_a_day(agent_id: str) -> pl.DataFrame:
        return sessions([agent_id], range(420), now() - 420 * DAY, now(), 420).gather_every(100)

    today = now() // DAY * DAY
    dense = cpu_of(
        "100,000 calls in a day", lambda name: sessions([name], range(1000), today - DAY, today - HOUR, 1000)
    )
    thin = cpu_of("420 calls on 420 days", one_a_day)
    print(f"That is {thin / dense:.1f} times the CPU (target: 1)")


PARTS = {"fleet": week_of_a_fleet, "busy": busy_agent, "thin": spread_thin}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, help="one of the three parts")
    parser.add_argument("--checkout", help="measure the version in this folder, which has a .venv")
    parser.add_argument("--fleet", action="store_true", help="store on S3 and Postgres")
    parser.add_argument("--receipts", type=int, default=1_000_000, help="5,000 for each agent")
    parser.add_argument("--busy-receipts", type=int, default=1_000_000, help="of the one busy agent")
    parser.add_argument("--shards", type=int, default=16, help="1 with 625,000 receipts is a 16th of the job")
    parser.add_argument("--reads", type=int, default=READS, help="of each kind")
    parser.add_argument("--load-seconds", type=float, default=10, help="of single receipts, at full speed")
    parser.add_argument("--steps", action="store_true", help="show each step's time")
    parser.add_argument("--no-reads", action="store_true", help="only the fleet's pipeline and tick")
    parser.add_argument("--workers", type=int, help="with --fleet: the daemon and this many Celery workers")
    parser.add_argument("--pin", action="store_true", help="give each worker one core of its own")
    options = parser.parse_args()
    if (options.workers and not options.fleet) or (options.pin and not options.workers):
        parser.error("--pin needs --workers, which needs --fleet")
    if options.workers or options.no_reads:
        options.only = "fleet"
    for name, part in PARTS.items():
        if options.only in (None, name):
            part(options)


if __name__ == "__main__":
    main()
