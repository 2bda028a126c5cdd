"""The card of a 2,000-call session with no server running: on demand, as a line, and at the session's end.

Each figure is the whole command, start-up included: the median of `--rounds`.
"""

import argparse
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from acr_hook.install.hooks import install
from acr_hook.shipping import background
from benchmarks.transcripts import write_session
from tests.hook.support import closed_port, event, hook_saw, installed_command, wait_for_shippers
from tests.support.environment import SCRIPTS, isolated_environment
from tests.support.receipts import DAY, now

TARGET_MS = 300
LINE_TARGET_MS = 100
CALLS = 2000
# The shipper runs every three minutes, so about this many calls are new to the ledger at the end.
UNCOLLECTED_CALLS = 30


def milliseconds(command: list[str], expected: str, payload: object = None) -> tuple[float, float]:
    """On the clock, and of CPU."""
    started, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, input=json.dumps(payload), capture_output=True, encoding="utf-8")
    elapsed, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    if expected not in done.stdout + done.stderr:
        sys.exit(f"{command} printed {done.stdout}{done.stderr}")
    return elapsed * 1000, (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) * 1000


def live_through(home: Path, transcript: Path) -> None:
    """Sends the hooks each call as the transcript grows, with a shipper's run shortly before the end."""
    lines, seen = transcript.read_bytes().splitlines(keepends=True), 0
    with transcript.open("wb", buffering=0) as file:
        for raw in lines:
            file.write(raw)
            item = json.loads(raw)
            at = round(time.mktime(time.strptime(item["timestamp"][:19], "%Y-%m-%dT%H:%M:%S"))) * 1000
            block = item["message"]["content"][0] if "message" in item else None
            if isinstance(block, dict) and block["type"] == "tool_use":
                fields = {"session": transcript.stem, "transcript_path": str(transcript)}
                for name, delay in (("PreToolUse", 0), ("PostToolUse", 900)):
                    payload = event(name, block["id"], block["name"], tool_input=block["input"], **fields)
                    hook_saw(home, {**payload, "duration_ms": delay or None}, at + delay)
                seen += 1
                if seen == CALLS - UNCOLLECTED_CALLS:
                    background.ship(home)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=11)
    rounds = parser.parse_args().rounds
    with (
        tempfile.TemporaryDirectory() as name,
        isolated_environment(Path(name)) as home,
        closed_port() as url,
    ):
        # With a key, since only a first card waits for one.
        os.environ.update(ACR_API_URL=url, ACR_AGENT_ID="acr_0123456789ab", ACR_API_KEY="a-benchmarks-key")
        install(home)
        transcript = write_session(Path(os.environ["CLAUDE_CONFIG_DIR"]), 0, CALLS, now() - DAY)
        live_through(home, transcript)
        before_the_end = shutil.copytree(home, Path(name, "before the end"))
        end = event("SessionEnd", session=transcript.stem, transcript_path=str(transcript))
        shown = f"{CALLS:,} tool calls"
        commands = {
            "python -c pass": ([sys.executable, "-c", "pass"], ""),
            "SessionEnd hook": (["sh", "-c", installed_command("SessionEnd")], shown, end),
            "acr card": ([str(SCRIPTS / "acr"), "card"], shown),
            "acr card --line": ([str(SCRIPTS / "acr"), "card", "--line"], shown),
        }
        times: dict[str, list[tuple[float, float]]] = {title: [] for title in commands}
        for _ in range(rounds):
            for title, arguments in commands.items():
                shutil.rmtree(home)
                shutil.copytree(before_the_end, home)
                times[title].append(milliseconds(*arguments))
                wait_for_shippers(home)
        print(f"{CALLS:,} calls, a transcript of {transcript.stat().st_size / 1e6:.0f} MB")
    for title, runs in times.items():
        most = LINE_TARGET_MS if title.endswith("--line") else TARGET_MS
        target = "the baseline" if title.startswith("python") else f"target: under {most} ms"
        clock, cpu = map(statistics.median, zip(*runs, strict=True))
        print(f"{title}: {clock:.0f} ms, {cpu:.0f} ms of CPU ({target})")


if __name__ == "__main__":
    main()
