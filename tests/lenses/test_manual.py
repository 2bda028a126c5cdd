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
from acr_warehouse.lenses.registry import LENSES
from acr_warehouse.lenses.shared import changes, declarations
from tests.lenses import manual
from tests.lenses.support import call
from tests.support.environment import ROOT

PAGE = manual.PAGE.read_text(encoding="utf-8")
SECTIONS = dict(re.findall(r"^## `?([^`\n]+)`?\n(.*?)(?=^## |\Z)", PAGE, re.MULTILINE | re.DOTALL))


def test_the_generated_tables_are_current_and_each_lens_has_a_section():
    assert manual.regenerated(PAGE) == PAGE, "Run `python -m tests.lenses.manual`."
    assert set(re.findall(r"^## `(.+)`$", PAGE, re.MULTILINE)) == LENSES.keys()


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
        f"| {revealed_preference._ACTIVE_CALLS} or more |",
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


def test_a_new_lens_is_one_definition_one_test_and_one_line(tmp_path):
    """Follows the page in a copy of the package, and runs the page's test and the contract's."""
    query, definition, test = re.findall(r"```\w+\n(.*?)```", SECTIONS["Adding a lens"], re.DOTALL)
    lenses = shutil.copytree(ROOT / "warehouse/acr_warehouse", tmp_path / "acr_warehouse") / "lenses"
    (lenses / "sql/result_sizes.sql").write_text(query)
    (lenses / "result_sizes.py").write_text(definition)
    registry = lenses / "registry.py"
    registry.write_text(
        registry.read_text().replace('    "target",\n', '    "target",\n    "result_sizes",\n')
    )
    script = f"""{test}
from tests.lenses import support, test_contract
from tests.support.server import running_server

with running_server() as server:
    test_result_sizes(support.Subject(server))
    test_contract.seed(agent := server.new_agent())
    server.run_steps("staged", "receipts", "lens_tables")
    test_contract.assert_real(agent)
    assert server.warehouse.live_files("lens_result_sizes")
    assert agent.get("result-sizes", scope="week", split="host")["split"]["group_count"] == 1
"""
    environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, env=environment, check=True, timeout=600)
