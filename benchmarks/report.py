"""`acr report` with the server up, for an agent with 20,000 calls in the last month."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from acr_sdk.delivery.connection import Connection
from acr_warehouse.receipts.landing import land
from acr_warehouse.storage.warehouse import Warehouse
from benchmarks.receipts import batches
from tests.support.environment import SCRIPTS, acr, isolated_environment
from tests.support.receipts import DAY, HOUR, now

CALLS = 20_000
RUNS = 20
TARGET_MS = 400


def median_ms(*command: object) -> float:
    times = []
    for _ in range(RUNS):
        started = time.perf_counter()
        subprocess.run([*map(str, command)], check=True, stdout=subprocess.DEVNULL)
        times.append((time.perf_counter() - started) * 1000)
    return statistics.median(times)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, isolated_environment(Path(folder)):
        connection = Connection()
        connection.api_key()
        for rows in batches([connection.agent_id], CALLS, now() - 29 * DAY, now() - HOUR):
            land(Warehouse(), rows)
        acr("pipeline", "run")
        print(f"python -c pass: {median_ms(sys.executable, '-c', 'pass'):.0f} ms")
        for scope in ("day", "week", "month"):
            took = median_ms(SCRIPTS / "acr", "report", "--scope", scope)
            print(f"acr report --scope {scope}: {took:.0f} ms (target: under {TARGET_MS} ms)")


if __name__ == "__main__":
    main()
