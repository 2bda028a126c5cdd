"""`acr report` on one small history: sorted, split, as CSV, and on a screen."""

import os
import pty
import re
import subprocess

import pytest

from acr_sdk.present.presenter import Presenter
from acr_warehouse.lenses.registry import LENSES
from tests.dashboard.support import csv_rows
from tests.support.environment import SCRIPTS, acr, isolated_environment
from tests.support.receipts import HOUR, MINUTE, SECOND, now, receipt
from tests.support.server import running_server

COLOUR = re.compile(r"\x1b\[[0-9;]*m")


@pytest.fixture(scope="module")
def env(tmp_path_factory):
    """Twelve targets: the nth has n calls of (13 - n)² seconds, on its own. Odd ones are on codex."""
    with isolated_environment(tmp_path_factory.mktemp("terminal")), running_server() as server:
        start = now() - 20 * HOUR
        server.home_agent().send(
            *(
                receipt(
                    f"mcp:t{n}",
                    at=start + n * HOUR + call * 3 * MINUTE,
                    duration_ms=(13 - n) ** 2 * SECOND,
                    host="codex" if n % 2 else "cursor",
                    operation="[red]\x1b[2J",
                    session_id=f"s{n}",
                )
                for n in range(1, 13)
                for call in range(n)
            )
        )
        yield dict(os.environ)


def on_a_screen(env, *arguments, **settings):
    screen, side = pty.openpty()
    settings = {**env, "TERM": "xterm", "COLUMNS": "60", "NO_COLOR": "", **settings}
    with subprocess.Popen([SCRIPTS / "acr", "report", *arguments], stdout=side, env=settings):
        os.close(side)
        shown = b""
        with open(screen, "rb", buffering=0) as reader, pytest.raises(OSError):  # Its end, on Linux.
            while chunk := reader.read(65536):
                shown += chunk
    return shown.decode()


def test_every_lens_has_a_presenter_that_names_its_answer():
    assert all("period_end" in Presenter(name).answer_type.__required_keys__ for name in LENSES)


def test_a_list_is_sorted_whole_and_then_cut(env):
    def targets(*options):
        sinks = acr("report", *options, env=env).stdout.partition("Top sinks")[2]
        return re.findall(r"^  mcp:t(\d+) ", sinks, re.MULTILINE)

    # 4 × 81 s is the most time, and 12 × 1 s the least: by time, the busiest would not be listed at all.
    assert targets("--limit", 2) == ["4", "5"]
    assert targets("--limit", 2, "--sort", "calls") == ["12", "11"]
    assert targets("--limit", 2, "--sort", "median:asc") == ["12", "11"]
    assert "Valid: cause, time" in acr("report", "--sort", "speed", env=env, code=1).stderr


def test_a_split_is_one_table_whose_rows_add_up(env):
    shown = acr("report", "--split", "host", env=env).stdout
    assert len(shown.splitlines()) < 16
    rows = csv_rows(acr("report", "--split", "host", "--csv", "split", "--sort", "host", env=env).stdout)
    # 144 + 300 + 320 + 252 + 144 + 44 s, and 242 + 324 + 294 + 200 + 90 + 12 s.
    assert [(row["host"], row["total_interactions"], row["total_wait_time_ms"]) for row in rows] == [
        ("codex", "36", "1204000"),
        ("cursor", "42", "1162000"),
    ]


def test_a_screen_gets_colour_and_bars_and_no_line_too_long(env):
    narrow, wide = on_a_screen(env, "sessions"), on_a_screen(env, COLUMNS="120")
    assert max(map(len, COLOUR.sub("", narrow).splitlines())) <= 60
    assert "5m 24s" in narrow
    assert ("█" in wide, "\x1b[1mTop sinks" in wide) == (True, True)
    assert "[red]\ufffd[2J" in wide


def test_no_color_is_as_plain_as_a_pipe(env):
    def body(text):
        return text.splitlines()[1:]

    assert body(on_a_screen(env, NO_COLOR="1")) == body(acr("report", env=env).stdout)
