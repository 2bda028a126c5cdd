"""Import speed of each JSON Lines host beside Claude Code's, and what it costs to find that nothing is new.

Each host gets the same megabytes of the contract suite's sessions, with results of 4 kB. A figure is the CPU
time of the whole command, its workers included and its server not, and the best of `--rounds`.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

from acr_hook.history.arrivals import read_arrivals
from acr_hook.hosts.host import host_named
from acr_hook.install.hooks import install
from acr_hook.ledger.database import open_ledger
from acr_sdk.delivery.connection import Connection
from benchmarks.transcript_import import measure
from benchmarks.transcripts import SOURCE
from tests.hosts.contract import NAMES, Session, builder, two_steps
from tests.support.environment import SCRIPTS, isolated_environment
from tests.support.receipts import DAY, now

TARGET_RATIO = 2
TARGET_SECONDS = 1
STEPS_PER_SESSION = 150
YARDSTICK = "claude-code"


def session(number: int, steps: int) -> Session:
    made = two_steps(now() - 20 * DAY + number * 60_000)
    for step in range(steps - 2):
        made = made.then(command=f"cd app && npm test -- -t 'case {step}' | tail -30", output=SOURCE[:4000])
    return made


def seconds_per_megabyte(name: str, megabytes: int, rounds: int) -> float | None:
    size = sessions = 0
    while size < megabytes * 1e6:
        if (path := builder(name).save(session(sessions, STEPS_PER_SESSION))).suffix != ".jsonl":
            return None
        size, sessions = size + path.stat().st_size, sessions + 1
    Connection().api_key()
    runs = []
    for _ in range(rounds):
        (Connection().home / "ledger.db").unlink(missing_ok=True)
        runs.append(measure(SCRIPTS / "acr", "import", "--json"))
        if json.loads(runs[-1][3])["calls"] != sessions * STEPS_PER_SESSION:
            sys.exit(f"{name}: expected {sessions * STEPS_PER_SESSION} calls, got {runs[-1][3]!r}")
    return min(run[1] for run in runs) / size * 1e6


def nothing_new(home: Path, files: int, rounds: int) -> None:
    names = (YARDSTICK, "codex", "copilot-cli", "pi")
    for number in range(files):
        builder(names[number % len(names)]).save(session(number, 2))
    install(home)
    measure(SCRIPTS / "acr", "import")
    runs = [measure(SCRIPTS / "acr", "import", "--json") for _ in range(rounds)]
    if (found := json.loads(runs[-1][3]))["files"] != files or found["new_calls"]:
        sys.exit(f"expected {files} files and nothing new, got {found}")
    seconds, cpu = min(runs)[0], min(run[1] for run in runs)
    print(
        f"nothing new among {files:,} files: {seconds:.2f} s, {cpu:.2f} s of CPU (target: {TARGET_SECONDS} s)"
    )
    with open_ledger(home) as db:
        read_arrivals(home, db)
        started = time.process_time()
        read_arrivals(home, db)
        spent_ms = (time.process_time() - started) * 1000
    print(f"a report's look at the {files // 2:,} files of hosts without hooks: {spent_ms:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=100)
    parser.add_argument("--files", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    speeds: dict[str, float] = {}
    for name in sorted(NAMES, key=lambda name: name != YARDSTICK) if options.megabytes else ():
        with tempfile.TemporaryDirectory() as folder, isolated_environment(Path(folder)):
            if speed := seconds_per_megabyte(name, options.megabytes, options.rounds):
                speeds[name] = speed
                print(
                    f"{host_named(name).title}: {1 / speed:.0f} MB/s, {speed / speeds[YARDSTICK]:.2f}× "
                    f"Claude Code's time (target: at most {TARGET_RATIO}×)"
                )
    if options.files:
        with tempfile.TemporaryDirectory() as folder, isolated_environment(Path(folder)) as home:
            nothing_new(home, options.files, options.rounds)


if __name__ == "__main__":
    main()
