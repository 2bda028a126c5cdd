"""What 0.1.0 stored gets today's readings.

`ledger-0.1.0.sql` is that release's ledger with nothing sent yet. A hook had measured 1.5 s for the first
call of `claude-same-call-id`, and it had then imported that case and the sessions of `others`.
"""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from acr_hook.hosts.host import host_named
from acr_hook.install.hooks import install
from acr_hook.ledger.database import open_ledger, prune
from acr_hook.shipping.outbox import send_all
from acr_sdk.delivery.connection import Connection
from tests.hook.ledgers import CASES
from tests.hook.support import (
    T0,
    call,
    friction,
    operations,
    outcomes,
    result,
    run_import,
    settings_of,
    targets,
    transcript,
    use,
    write,
)
from tests.support.environment import acr, run
from tests.support.receipts import DAY, now

WORKTREE = {"session": "s3", "cwd": "/srv/shop/.claude/worktrees/otter"}


def others():
    made_up = [
        use("toolu_1", T0, "Bash(export KEY=abc)", **WORKTREE),
        result("toolu_1", T0 + 1, "<tool_use_error>Error: No such tool available: x", True, **WORKTREE),
        use("toolu_2", T0 + 2000, "Edit", **WORKTREE),
        result("toolu_2", T0 + 3000, "no", True, toolDenialKind="permission-rule", **WORKTREE),
    ]
    transcript(made_up, "../-srv-shop--claude-worktrees-otter/s3.jsonl")
    return transcript(call("toolu_3", T0, tool="Grep", session="deleted"), "deleted.jsonl")


@pytest.fixture
def old_home(server, home):
    """As 0.1.0 left it: its hooks installed, and its readings on the server."""
    install(home)
    settings = settings_of()
    del settings["hooks"]["PermissionRequest"]
    write(host_named("claude-code").settings_path, settings)
    deleted = others()
    shutil.copytree(CASES / "claude-same-call-id", deleted.parent, dirs_exist_ok=True)
    deleted.unlink()
    transcript(call("toolu_4", T0, tool="Glob", session="declined"), "declined.jsonl")
    (home / "ledger.db").unlink(missing_ok=True)
    with closing(sqlite3.connect(home / "ledger.db")) as db:
        db.executescript(Path(__file__).with_name("ledger-0.1.0.sql").read_text())
    with open_ledger(home) as db:
        assert send_all(Connection(), db) == (5, 0)  # The first call twice: from its hook, and merged.
    return home


@pytest.mark.parametrize("are_sessions_forgotten", [False, True])
def test_the_next_report_has_the_new_readings(old_home, are_sessions_forgotten):
    if are_sessions_forgotten:
        with open_ledger(old_home) as db:
            db.execute("UPDATE sessions SET stored_ms = 0")
            db.execute("UPDATE first_copies SET noted_day = ?", (now() // DAY,))
            prune(db, now())
    acr("report")
    body = friction()
    counts = {name: row["interaction_count"] for name, row in targets(body).items()}
    assert counts == {
        "platform:bash": 4,
        "platform:unknown-tool": 1,
        "platform:fs-edit": 1,
        "platform:fs-grep": 1,
    }
    assert outcomes(body) == {"success": 3, "failure": 3, "refused": 1}
    assert body["summary"]["total_tokens_used"] == 440
    assert {name: row["total_duration_ms"] for name, row in operations(body).items()} == {
        "make": 1500 + 2000,
        "pytest": 2 * 5000,
    }
    assert friction(project="shop")["summary"]["total_interactions"] == 7
    run("acr-hook", "ship")
    assert "PermissionRequest" in settings_of()["hooks"]
    assert run_import().new_calls == 1  # Only now the session that was never imported.


def test_the_next_card_has_them_too(old_home):
    assert "2 tool calls" in acr("card", "s1").stdout
