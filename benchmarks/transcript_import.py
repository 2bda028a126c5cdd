"""`acr import` of generated transcripts, beside `json.loads` on every line of them.

The import is the whole command with its server up: start-up, reading, the ledger, and every receipt
acknowledged. It is also timed with no server, where it ends once the ledger has every call for good.
Each figure is the best of `--rounds`, with a warm file cache and a fresh ACR_HOME.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from acr_sdk.delivery.connection import Connection
from acr_sdk.delivery.local_server import ensure_server
from benchmarks.transcripts import write_session
from tests.hook.support import closed_port
from tests.support.environment import SCRIPTS, isolated_environment
from tests.support.receipts import DAY, HOUR, now

TARGET_RATIO = 0.5
TARGET_MB = 400
CALLS_PER_SESSION = 150
BASELINE = """
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.jsonl"):
    with open(path, "rb") as file:
        for line in file:
            json.loads(line)
"""


def measure(*command: object, code: int = 0) -> tuple[float, float, float, bytes]:
    """Seconds, CPU seconds, peak megabytes of the largest process, and the output."""
    started = time.perf_counter()
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) != code:
        sys.exit(f"{command} failed: {output!r}")
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000, output


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        history, size, sessions = Path(name, "history"), 0, 0
        while size < options.megabytes * 1e6:
            start = now() - 29 * DAY + sessions % 300 * 2 * HOUR
            size += write_session(history, sessions, CALLS_PER_SESSION, start).stat().st_size
            sessions += 1
        calls = sessions * CALLS_PER_SESSION
        baselines, imports, repeats, offline, served = [], [], [], [], []
        for number in range(options.rounds):
            with isolated_environment(Path(name, str(number))):
                connection = Connection()
                connection.api_key()
                baselines.append(measure(sys.executable, "-c", BASELINE, history))
                server = psutil.Process(ensure_server(connection.home).pid)
                before = sum(server.cpu_times()[:2])
                imports.append(measure(SCRIPTS / "acr", "import", "--json", history))
                served.append(sum(server.cpu_times()[:2]) - before)
                repeats.append(measure(SCRIPTS / "acr", "import", "--json", history))
                stored = connection.agent_request("GET", "friction", query={"scope": "all"})["summary"]
                if not json.loads(imports[-1][3])["new_calls"] == stored["total_interactions"] == calls:
                    sys.exit(f"expected {calls} calls, got {imports[-1][3]!r} and {stored}")
            with isolated_environment(Path(name, f"offline {number}")), closed_port() as url:
                os.environ["ACR_API_URL"] = url
                offline.append(measure(SCRIPTS / "acr", "import", history, code=1))
                del os.environ["ACR_API_URL"]
                if f"{calls:,} calls that were read are kept".encode() not in offline[-1][3]:
                    sys.exit(f"expected {calls} calls, got {offline[-1][3]!r}")
    baseline = min(baselines)
    print(f"{size / 1e6:.0f} MB, {sessions} sessions, {calls:,} calls, {os.cpu_count()} cores")
    print(f"json.loads on every line: {baseline[0]:.2f} s ({baseline[1]:.2f} s of CPU)")
    for title, (seconds, cpu, _, _) in {"acr import": min(imports), "with no server": min(offline)}.items():
        print(
            f"{title}: {seconds:.2f} s ({cpu:.2f} s of CPU); "
            f"{seconds / baseline[0]:.2f}× (target: at most {TARGET_RATIO}×)"
        )
    print(f"the server, meanwhile: {min(served):.2f} s of CPU")
    print(f"largest process: {max(run[2] for run in imports):.0f} MB (target: under {TARGET_MB} MB)")
    print(f"acr import again, with nothing new: {min(repeats)[0]:.2f} s")


if __name__ == "__main__":
    main()
