"""Opens a home or a fleet and builds its tables, killed at a later write each time until it gets through.

A program of its own, so that it can fork before any engine has started a thread.
"""

import json
import os
import signal
from itertools import count

import alembic.command  # noqa: F401 (once, and not in each child)
import sqlalchemy as sa

from acr_warehouse.steps.registry import STEPS
from acr_warehouse.steps.running import run_step
from acr_warehouse.storage.warehouse import Warehouse


def attempt(fatal_write):
    """The statement that it was killed after, or None."""
    last_words, says = os.pipe()
    if (child := os.fork()) == 0:
        writes = count(1)

        @sa.event.listens_for(sa.Engine, "after_cursor_execute")
        def written(connection, cursor, statement, *_):
            words = " ".join(statement.split()[:3])
            is_write = words.startswith(
                ("CREATE", "ALTER", "UPDATE alembic", "UPDATE files", "INSERT INTO files")
            )
            if is_write and next(writes) == fatal_write:
                os.write(says, words.encode())
                os.kill(os.getpid(), signal.SIGKILL)

        warehouse = Warehouse()
        steps = [step for step in STEPS if step.group in ("receipts", "rollups") or step.name == "compaction"]
        os._exit(any(run_step(warehouse, step).failed_checks for step in steps))
    os.close(says)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL), f"exited with {code}"
    return os.read(last_words, 200).decode() or None


if __name__ == "__main__":
    killed_after = []
    while statement := attempt(2 + 4 * len(killed_after)):
        killed_after.append(statement)
    print(json.dumps(killed_after))
