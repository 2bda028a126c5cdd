"""What the MCP proxy adds to a call, beside the same client and server joined directly.

Client and server are a few lines each, so that their own time hides nothing. Calls alternate between the
two connections in short turns, so that a busy moment of the machine falls on both.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from acr_hook.ledger.spool import segments
from acr_hook.percall.files import SHIPPER_STAMP_NAME

TARGET_MS = 1
CALLS_IN_A_TURN = 50
SERVER = """
import sys
for line in sys.stdin.buffer:
    sys.stdout.buffer.write(line.replace(b'"method":"tools/call","params"', b'"result"', 1))
    sys.stdout.buffer.flush()
"""


class Link:
    def __init__(self, command: list[str], home: Path) -> None:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("ACR_")}
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**environment, "ACR_HOME": str(home), "HOME": str(home)},
        )
        self.calls = 0

    def call_ms(self, size: int) -> float:
        assert self.process.stdin and self.process.stdout
        self.calls += 1
        params = {"name": "echo", "arguments": {"text": "x" * size}}
        request = {"jsonrpc": "2.0", "id": self.calls, "method": "tools/call", "params": params}
        line = json.dumps(request, separators=(",", ":")).encode() + b"\n"
        started = time.perf_counter()
        self.process.stdin.write(line)
        self.process.stdin.flush()
        answer = self.process.stdout.readline()
        elapsed = time.perf_counter() - started
        assert len(answer) > size
        return elapsed * 1000


def compare(title: str, direct: Link, proxied: Link, size: int, turns: int, calls: int) -> float:
    times: dict[Link, list[float]] = {direct: [], proxied: []}
    for _ in range(turns):
        for link, taken in times.items():
            taken += [link.call_ms(size) for _ in range(calls)]
    plain, through = (statistics.median(times[link]) for link in (direct, proxied))
    plain_mean, through_mean = (statistics.mean(times[link]) for link in (direct, proxied))
    print(
        f"{title}: median {through:.3f} ms, direct {plain:.3f} ms, added {through - plain:.3f} ms; "
        f"mean added {through_mean - plain_mean:.3f} ms"
    )
    return through - plain


def wait_for_receipts(home: Path, count: int) -> None:
    """A proxy that recorded nothing would be quick."""
    deadline = time.monotonic() + 60
    while sum(segment.read_bytes().count(b'"receipt"') for segment in segments(home)) != count:
        if time.monotonic() > deadline:
            sys.exit("The proxy did not record every call.")
        time.sleep(0.1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=5000)
    turns = max(1, parser.parse_args().calls // CALLS_IN_A_TURN)
    server = [sys.executable, "-I", "-S", "-c", SERVER]
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        (home / SHIPPER_STAMP_NAME).touch()  # No shipper is due, so none starts a server.
        direct = Link(server, home)
        proxied = Link([sys.executable, "-m", "acr_hook", "proxy", "--name", "echo", "--", *server], home)
        try:
            direct.call_ms(1)
            print(f"Start to first answer: {proxied.call_ms(1):.0f} ms")
            wait_for_receipts(home, 1)
            usage = psutil.Process(proxied.process.pid)
            cpu_before, megabytes = sum(usage.cpu_times()[:2]), usage.memory_info().rss / 1e6
            added = compare("1 kB each way", direct, proxied, 1000, turns, CALLS_IN_A_TURN)
            wait_for_receipts(home, proxied.calls)
            cpu_ms = (sum(usage.cpu_times()[:2]) - cpu_before) * 1000 / (proxied.calls - 1)
            print(f"Proxy's CPU time, recording included: {cpu_ms:.3f} ms a call; memory {megabytes:.0f} MB")
            compare("10 MB each way", direct, proxied, 10_000_000, 5, 1)
            wait_for_receipts(home, proxied.calls)
        finally:
            for link in (direct, proxied):
                link.process.kill()  # A proxy that ends in good order starts a shipper.
                link.process.communicate()
    print(f"Target: under {TARGET_MS} ms added to a 1 kB call: {'met' if added < TARGET_MS else 'MISSED'}")


if __name__ == "__main__":
    main()
