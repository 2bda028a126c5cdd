"""Durable ingestion over HTTP: batches of 1,000, and single receipts on 64 connections.

The server is a real `acr serve`, and shares the machine with the client and, with `--fleet`, with
Postgres and SeaweedFS. The baseline appends each body to a file and syncs it, and does nothing else.
"""

import argparse
import asyncio
import json
import os
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import psutil

from acr_sdk.contracts import ids
from acr_sdk.delivery import signing
from acr_warehouse.catalog import agents, keys
from acr_warehouse.catalog.files import LANDING
from acr_warehouse.storage.warehouse import Warehouse
from tests.fleet.support import Replica, running
from tests.support.environment import isolated_environment
from tests.support.fleet import fleet_storage
from tests.support.receipts import now, receipt

# Each request gets new ids by having this replaced, so that the client costs next to nothing.
_STAMP = "0" * 10
_TOOLS = [
    *(("platform:bash", program) for program in ("git", "pytest", "npm test", "rg", "other")),
    *((f"platform:fs-{name}", None) for name in ("read", "edit", "write", "grep", "glob")),
    *((f"mcp:server-{number}", f"tool_{number % 5}") for number in range(20)),
]


@dataclass(frozen=True)
class Case:
    name: str
    batch: int
    connections: int
    target_per_second: int
    target_p99_ms: int | None = None


CASES = (Case("batches", 1000, 4, 80_000), Case("single", 1, 64, 2000, 150))


def body_of(rng: random.Random, size: int) -> bytes:
    """Receipts as full as the hook's."""
    receipts, session = [], ids.session_id(str(rng.random()))
    for number in range(size):
        target, operation = rng.choice(_TOOLS)
        took, has_failed = round(rng.lognormvariate(5, 1.5)), rng.random() < 0.05
        receipts.append(
            receipt(
                target,
                at=now() - rng.randrange(3_600_000),
                receipt_id=f"rcpt_{rng.getrandbits(12):03x}{number:03x}{_STAMP}",
                session_id=session,
                host="claude-code",
                project="billing",
                source="hook",
                operation=operation,
                category="code",
                status="failure" if has_failed else "success",
                error_code="exit_1" if has_failed else None,
                duration_ms=took,
                gap_ms=took + rng.randrange(50),
                response_size_bytes=rng.randrange(20_000),
                activity_class="deterministic",
                interaction_purpose="execute",
            )
        )
    return json.dumps({"receipts": receipts} if size > 1 else receipts[0], separators=(",", ":")).encode()


def requests_of(bodies: list[bytes], api_keys: list[str], rng: random.Random) -> Iterator[bytes]:
    while True:
        body = rng.choice(bodies).replace(f'{_STAMP}"'.encode(), b'%010x"' % rng.getrandbits(40))
        yield (
            f"POST /api/v1/receipts HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n"
            f"Content-Type: application/json\r\nAuthorization: Bearer {rng.choice(api_keys)}\r\n\r\n"
        ).encode() + body


async def drive(port: int, requests: Iterator[bytes], connections: int, seconds: float) -> list[float]:
    """The milliseconds that each request took. Any answer but 201 ends the benchmark."""
    latencies: list[float] = []
    deadline = time.perf_counter() + seconds

    async def one_connection() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        with closing(writer):
            while (started := time.perf_counter()) < deadline:
                writer.write(next(requests))
                head = await reader.readuntil(b"\r\n\r\n")
                reply = await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
                if not head.startswith(b"HTTP/1.1 201"):
                    raise SystemExit(f"The server answered {reply.decode()}")
                latencies.append((time.perf_counter() - started) * 1000)

    await asyncio.gather(*(one_connection() for _ in range(connections)))
    return latencies


def synced_per_second(path: Path, bodies: list[bytes]) -> float:
    started = time.perf_counter()
    with path.open("wb", buffering=0) as file:
        for body in bodies:
            file.write(body)
            os.fsync(file.fileno())
    return len(bodies) / (time.perf_counter() - started)


def register(warehouse: Warehouse, count: int) -> dict[str, str]:
    """Each agent's API key, by its id."""
    with warehouse.catalog.write() as connection:
        public_keys = (signing.new_key_pair()[0] for _ in range(count))
        shards = warehouse.settings.shards
        made = [agents.register_agent(connection, key, "anthropic", shards=shards)[0] for key in public_keys]
        return {agent.agent_id: keys.issue_key(connection, agent.agent_id) for agent in made}


def measure(case: Case, options: argparse.Namespace) -> bool:
    rng = random.Random(9)
    bodies = [body_of(rng, case.batch) for _ in range(max(30, 1000 // case.batch))]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.enter_context(isolated_environment(folder))
        os.environ.update(stack.enter_context(fleet_storage()) if options.fleet else {})
        server = Replica(folder / "server")
        os.environ["ACR_HOME"] = str(server.home)
        warehouse = stack.enter_context(closing(Warehouse()))
        requests = requests_of(bodies, [*register(warehouse, options.agents).values()], rng)
        stack.enter_context(running(server))
        process = psutil.Process(server.process.pid)
        warm_up = asyncio.run(drive(server.port, requests, case.connections, 1))
        started, used = time.perf_counter(), sum(process.cpu_times()[:2])
        latencies = asyncio.run(drive(server.port, requests, case.connections, options.seconds))
        rate = len(latencies) * case.batch / (time.perf_counter() - started)
        cpu_us = (sum(process.cpu_times()[:2]) - used) / len(latencies) / case.batch * 1e6
        megabytes = process.memory_info().rss >> 20
        server.kill()
        landed = sum(file.row_count for file in warehouse.live_files(LANDING))
        acknowledged = (len(warm_up) + len(latencies)) * case.batch
        if landed != acknowledged:
            raise SystemExit(f"{acknowledged:,} receipts were acknowledged, but {landed:,} landed.")
        baseline = synced_per_second(folder / "baseline", bodies) * case.batch

    percentiles = statistics.quantiles(latencies, n=100, method="inclusive")
    is_met = rate >= case.target_per_second and percentiles[98] < (case.target_p99_ms or float("inf"))
    target = f"{case.target_per_second:,}/s" + (
        f", p99 under {case.target_p99_ms} ms" if case.target_p99_ms else ""
    )
    print(
        f"{case.batch:,} a request on {case.connections} connections: {rate:,.0f} receipts/s, "
        f"p50 {percentiles[49]:.0f} ms, p99 {percentiles[98]:.0f} ms\n"
        f"  server: {cpu_us:.1f} µs of CPU a receipt, {megabytes} MB; all {landed:,} found after SIGKILL\n"
        f"  baseline (write and sync each body): {baseline:,.0f} receipts/s\n"
        f"  target (for the embedded set-up): {target}: {'met' if is_met else 'missed'}"
    )
    return is_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fleet", action="store_true", help="store on S3 and Postgres")
    parser.add_argument("--agents", type=int, default=2000)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--only", choices=[case.name for case in CASES])
    options = parser.parse_args()
    results = [measure(case, options) for case in CASES if options.only in (None, case.name)]
    return 0 if options.fleet or all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
