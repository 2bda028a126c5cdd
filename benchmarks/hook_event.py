"""One tool event through the command that `init` writes, beside an interpreter that does nothing.

The two alternate, so that they meet the same load. Each figure is the median of `--events` runs.
"""

import argparse
import json
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from acr_hook.install.hooks import install
from acr_hook.ledger.spool import segments
from tests.hook.support import event, hold_shipper, installed_command
from tests.support.environment import isolated_environment

TARGET_RATIO = 1.2
COMMAND = "cd /srv/shop && uv run pytest tests/test_cart.py -k 'total and not slow' -q 2>&1 | tail -20"
PAYLOADS = {
    "PreToolUse, Read": event("PreToolUse", "toolu_1", "Read"),
    "PostToolUse, Bash, 8 kB of output": event(
        "PostToolUse",
        "toolu_2",
        tool_input={"command": COMMAND},
        tool_response={"stdout": "tests/test_cart.py::test_total PASSED  \n" * 200, "stderr": ""},
        duration_ms=1200,
    ),
}


def milliseconds(command: list[str], payload: bytes) -> float:
    started = time.perf_counter()
    subprocess.run(command, input=payload, capture_output=True, check=True)
    return (time.perf_counter() - started) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=200)
    events = parser.parse_args().events
    with tempfile.TemporaryDirectory() as folder, isolated_environment(Path(folder)) as home:
        install(home)
        hook = installed_command("PreToolUse")
        interpreter, _, silence = hook.partition(" 2>")
        bare = [sys.executable, "-I", "-S", "-c", "pass"]
        ways = {
            "run directly": (shlex.split(interpreter), bare),
            "through sh": (["sh", "-c", hook], ["sh", "-c", f"{shlex.join(bare)} 2>{silence}"]),
        }
        for name, payload in PAYLOADS.items():
            content = json.dumps({**payload, "transcript_path": "/u/projects/-srv-shop/s1.jsonl"}).encode()
            for way, commands in ways.items():
                hold_shipper(home)
                runs = [[milliseconds(command, content) for command in commands] for _ in range(events)]
                ours, baseline = map(statistics.median, zip(*runs, strict=True))
                print(
                    f"{name}, {way}: {ours:.1f} ms; python -I -S -c pass {baseline:.1f} ms; "
                    f"{ours / baseline:.2f}× (target: at most {TARGET_RATIO}×)"
                )
        # A hook that gave up early would look fast.
        recorded = sum(segment.read_bytes().count(b'"tool":') for segment in segments(home))
        if recorded != events * len(PAYLOADS) * len(ways):
            sys.exit(f"only {recorded} events reached the spool")


if __name__ == "__main__":
    main()
