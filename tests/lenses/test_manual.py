"""`docs/lenses.md` says what the code does."""

import os
import re
import shutil
import subprocess
import sys

from acr_sdk.contracts import vocabulary
from acr_warehouse.lenses import receipts, revealed_preference, stable_corridors, trend
from acr_warehouse.lenses.advice import approvals, failing, hooks, item, oversized
from acr_warehouse.lenses.friction import overhead
from acr_warehouse.lenses.query import MAX_LIMIT
from acr_warehouse.lenses.shared import changes, declarations
from tests.lenses.support import call
from tests.support.environment import ROOT

PAGE = (ROOT / "docs/lenses.md").read_text(encoding="utf-8")
SECTIONS = dict(re.findall(r"^## `?([^`\n]+)`?\n(.*?)(?=^## |\Z)", PAGE, re.MULTILINE | re.DOTALL))


def test_the_thresholds_are_the_codes():
    phrases = [
        f"the gap, up to {vocabulary.INSTANT_LIMIT_MS // 1000} s",
        f"after {vocabulary.IDLE_SPLIT_MS // 60_000} idle minutes",
        f"under {vocabulary.MIN_ACTIVE_MS // 1000} s of active time",
        f"at most {vocabulary.LONGEST_WAIT_MS // 60_000} minutes",
        f"within {overhead.RETRY_WINDOW_MS // 1000} s of a failure's end",
        f"{item.LEAST_TIMES} times, and would save {item.LEAST_MS // 1000} s or ${item.LEAST_USD}",
        f"{failing._LEAST_SHARE:.0%} of an operation's tries",
        f"refuse over {approvals._MOST_REFUSED:.0%}",
        f"typically take {hooks._LEAST_TYPICAL_MS} ms",
        f"{oversized._LEAST_TOKENS:,} tokens, and {oversized._LEAST_SHARE:.0%} of all cost",
        f"least {declarations.LEAST_CALLS} calls on {declarations.LEAST_DAYS} days",
        f"targets with at least {trend._LEAST_LISTED} calls",
        f"| {changes.LEAST_CALLS} measured calls, and {changes._MEASURED_PER_GAP} for each gap",
        f"| {changes._LEAST_RATIO - 1:.0%} and {changes._LEAST_MS} ms in the median",
        f"median | {100 * changes._LEAST_RATE_DELTA:.0f} points",
        f"under {changes._LEAST_BLOCKS} blocks",
        f"| {changes._FEW_BLOCKS_RATIO} times | {100 * changes._FEW_BLOCKS_RATE_DELTA:.0f} points",
        f"a {changes._ALPHA:.0%} chance",
        f"stable with at least {stable_corridors._LEAST_MEASURED} measured calls",
        f"under {stable_corridors._MOST_VARIATION} of its median",
        f"`bound_active` from {revealed_preference._ACTIVE_CALLS} calls",
        f"{receipts._PAGE_SIZE} to a page",
        f"stops at {MAX_LIMIT:,} calls",
    ]
    assert [phrase for phrase in phrases if phrase not in " ".join(PAGE.split())] == []


def names_in(value):
    if isinstance(value, dict):
        return set(value).union(*map(names_in, value.values()))
    return set().union(*map(names_in, value)) if isinstance(value, list) else set()


def test_the_worked_example_and_the_names_of_friction(me):
    rows = [
        [cell.strip(" `") for cell in line.split("|")[1:-1]] for line in SECTIONS["friction"].splitlines()
    ]
    calls = [row for row in rows if len(row) == 5 and row[0].isdigit()]
    results = [row for row in rows if len(row) == 3 and "." in row[0]]
    assert (len(calls), len(results)) == (4, 6)
    me.send(
        *(
            call(
                int(start),
                target,
                status,
                int(took) * 1000 if took else None,
                gap_ms=int(gap) * 1000,
                host="claude-code",
            )
            for start, target, status, gap, took in calls
        )
    )
    body = me.lens("friction")
    for field, value, _ in results:
        part, name = field.split(".")
        assert body[part][name] == float(value), field
    named = {name for row in rows if len(row) == 2 for name in re.findall(r"[a-z]+_\w+", row[0])}
    assert named
    assert named <= names_in(body)


NEW_LENS_TEST = """
from acr_cli.reporting import render
from tests.lenses.support import Subject, call
from tests.support.receipts import DAY, now
from tests.support.server import running_server

with running_server() as server:
    me = Subject(server)
    me.send(call(0, response_size_bytes=70), call(1, response_size_bytes=900))
    for steps in (["staged"], ["receipts", "daily_summaries"], ["archival"]):
        server.run_steps(*steps, now=now() + 8 * DAY)
        assert bool(server.warehouse.live_files("daily_results")) == ("receipts" in steps)
        body = me.agent.get("result-sizes", scope="all", split="host")
        for part in (body, *body["split"]["groups"]):
            assert part["targets"] == [{"target": "mcp:github", "bytes": 900}]
    assert body["archive"]["is_included"]
    assert "Targets" in render("result-sizes", me.agent.get("result-sizes", scope="all"))
"""


def test_a_new_lens_and_its_fact_table_need_only_their_own_files(home, tmp_path):
    """Follows the contributors' page, in a copy of the packages."""
    page = (ROOT / "docs/contributing.md").read_text(encoding="utf-8").partition("## Adding a lens")[2]
    for package in ("warehouse/acr_warehouse", "sdk/acr_sdk"):
        shutil.copytree(ROOT / package, tmp_path / "copy" / package.partition("/")[2])
    for name, content in re.findall(r"```\w+\n\S+ \w+/(\S+)\n(.*?)```", page, re.DOTALL):
        (path := tmp_path / "copy" / name).parent.mkdir(exist_ok=True)
        path.write_text(content, encoding="utf-8")
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "copy")}
    subprocess.run([sys.executable, "-c", NEW_LENS_TEST], cwd=ROOT, env=environment, check=True, timeout=600)
