"""Runs each step undisturbed in one home, and in another under SIGKILL until it gets through.

A program of its own, so that it can fork before any engine has started a thread.
"""

import json
import os
import random
import signal
import sys
import time
from pathlib import Path

from acr_warehouse.settings import Settings
from acr_warehouse.steps.registry import STEPS
from acr_warehouse.steps.running import run_step
from acr_warehouse.storage.warehouse import Warehouse

KILLS = 3


def attempt(home, step, now, kill_after=None):
    """Whether the step was killed, and the seconds that it took."""
    ready, says_ready = os.pipe()
    if (child := os.fork()) == 0:
        warehouse = Warehouse(Settings(home))
        os.write(says_ready, b".")
        os._exit(bool(run_step(warehouse, step, now=now).failed_checks))
    os.close(says_ready)
    os.read(ready, 1)
    started = time.monotonic()
    if kill_after is not None:
        time.sleep(kill_after)
        os.kill(child, signal.SIGKILL)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL), f"{step.name} exited with {code}"
    return code != 0, time.monotonic() - started


if __name__ == "__main__":
    calm, troubled, now = Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])
    chance, kills = random.Random(4), {}
    for step in STEPS:
        _, seconds = attempt(calm, step, now)
        moments = sorted(chance.uniform(0, seconds * 0.8) for _ in range(KILLS))
        kills[step.name] = sum(attempt(troubled, step, now, moment)[0] for moment in moments)
        attempt(troubled, step, now)
    print(json.dumps(kills))
