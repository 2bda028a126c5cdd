"""The pipeline, storage and the friction lens, for a week of a fleet's receipts.

Receipts are landed directly, since ingestion has a benchmark of its own. The pipeline is a real
`acr pipeline run`, and the lens is read over HTTP from a real `acr serve`, each time for another agent.
The targets are for the embedded set-up with `--receipts 10000000 --load-seconds 900`.
"""

import argparse
import asyncio
import os
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from acr_warehouse.catalog.files import RECEIPTS
from acr_warehouse.catalog.jobs.heartbeats import forget_heartbeat, read_heartbeats
from acr_warehouse.receipts.landing import land
from acr_warehouse.steps.registry import STEPS
from acr_warehouse.storage.warehouse import Warehouse
from benchmarks.ingestion import body_of, drive, register, requests_of
from benchmarks.receipts import batches
from tests.fleet.support import Replica, running
from tests.support.environment import SCRIPTS, isolated_environment
from tests.support.fleet import fleet_storage
from tests.support.receipts import DAY, HOUR, MINUTE, now, receipt
from tests.support.server import Agent

RECEIPTS_AN_AGENT = 5000
READS = 200


def run_pipeline(warehouse: Warehouse, title: str, target: str, *, shows_steps: bool) -> None:
    started_ms = now()
    process = subprocess.Popen([SCRIPTS / "acr", "pipeline", "run", "--due"], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    ended_ms, process.returncode = now(), status
    if status:
        raise SystemExit("The pipeline failed.")
    print(
        f"{title}: {(ended_ms - started_ms) / 1000:.1f} s, {usage.ru_maxrss / 2**20:.2f} GB, "
        f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU (target: {target})",
        flush=True,
    )
    if shows_steps:
        with warehouse.catalog.read() as connection:
            beats = read_heartbeats(connection).items()
        starts = sorted((beat.ran_at_ms, name) for name, beat in beats if beat.ran_at_ms >= started_ms)
        starts = [(started_ms, "start-up"), *starts]
        for (start, name), (end, _) in zip(starts, [*starts[1:], (ended_ms, "")], strict=True):
            print(f"  {(end - start) / 1000:6.1f} s  {name}")


def time_reads(title: str, target: str, readers: Sequence[Agent], before: Callable[[Agent], object]) -> int:
    """Prints the friction lens's latency, and returns the least number of calls that it counted."""
    latencies, totals = [], []
    for agent in readers:
        before(agent)
        started = time.perf_counter()
        response = agent.request("GET", "friction", params={"scope": "week"})
        latencies.append((time.perf_counter() - started) * 1000)
        totals.append(response.raise_for_status().json()["summary"]["total_interactions"])
    # The first read is the server's first query of any kind.
    cuts = statistics.quantiles(latencies[1:], n=100, method="inclusive")
    print(f"{title}: p50 {cuts[49]:.1f} ms, p99 {cuts[98]:.1f} ms (target: {target})", flush=True)
    return min(totals)


def measure(options: argparse.Namespace, folder: Path, stack: ExitStack) -> None:
    server = Replica(folder / "server")
    os.environ["ACR_HOME"] = str(server.home)
    warehouse = stack.enter_context(closing(Warehouse()))
    api_keys = register(warehouse, options.receipts // RECEIPTS_AN_AGENT)
    agent_ids = list(api_keys)
    print(f"{options.receipts:,} receipts of {len(agent_ids):,} agents", flush=True)
    for rows in batches(agent_ids, options.receipts, now() - 7 * DAY + 3 * HOUR, now() - HOUR):
        land(warehouse, rows)
    run_pipeline(warehouse, "Whole pipeline from landing", "60 s, 4 GB", shows_steps=options.steps)

    files = warehouse.live_files()
    stored = [file for file in files if file.dataset == RECEIPTS]
    if (found := sum(file.row_count for file in stored)) != options.receipts:
        raise SystemExit(f"{found:,} receipts were stored.")
    alone, in_all = (sum(file.byte_count for file in some) / found for some in (stored, files))
    print(f"Storage: {alone:.1f} bytes a receipt, {in_all:.1f} with every derived table (target: 40)")

    for rows in batches(agent_ids, options.receipts // 100, now() - 45 * MINUTE, now() - 30 * MINUTE):
        land(warehouse, rows)
    with warehouse.catalog.write() as connection:
        for step in STEPS:
            if step.every_minutes == 15:
                forget_heartbeat(connection, step.name)
    run_pipeline(warehouse, "A 15-minute tick with 1% new receipts", "10 s", shows_steps=options.steps)

    stack.enter_context(running(server))
    rng = random.Random(9)
    readers = [Agent(server.client.http, name, api_keys[name]) for name in rng.choices(agent_ids, k=READS)]
    least = time_reads("Friction for a week, precomputed", "10 ms, 50 ms", readers, lambda _: None)
    if least < RECEIPTS_AN_AGENT:
        raise SystemExit(f"A lens counted only {least:,} calls.")

    requests = requests_of([body_of(rng, 1) for _ in range(1000)], list(api_keys.values()), rng)
    sent = len(asyncio.run(drive(server.port, requests, 64, options.load_seconds)))
    title = f"The same just after a write, after {options.load_seconds:g} s of single receipts ({sent:,})"
    time_reads(title, "50 ms, 250 ms", readers, lambda agent: agent.send(receipt()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fleet", action="store_true", help="store on S3 and Postgres")
    parser.add_argument("--receipts", type=int, default=1_000_000, help="5,000 for each agent")
    parser.add_argument("--load-seconds", type=float, default=10, help="of single receipts, at full speed")
    parser.add_argument("--steps", action="store_true", help="show each step's time")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.enter_context(isolated_environment(folder))
        os.environ.update(stack.enter_context(fleet_storage()) if options.fleet else {})
        measure(options, folder, stack)


if __name__ == "__main__":
    main()
