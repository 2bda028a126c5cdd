"""What advice says, and when it is silent."""

import json
import os
import random
from pathlib import Path

from tests.lenses.support import BASH, EDIT, READ, T, call, pick, picks
from tests.support.environment import acr
from tests.support.receipts import HOUR, MINUTE, SECOND, now, receipt, turn


def prompts(start, seconds, target=BASH, operation=None, host="claude-code", **fields):
    """A call every 700 s, each behind a prompt of the given length."""
    timed = ({"ms": 100, "gap_ms": 100 + SECOND * wait, "is_prompted": True} for wait in seconds)
    fields |= {"operation": operation, "host": host, "session_id": f"{host}{target}{operation}"}
    return [call(start + 700 * n, target, **one, **fields) for n, one in enumerate(timed)]


def test_rules_are_grouped_by_host_and_file_and_dangerous_calls_get_none(me):
    me.send(
        *prompts(0, [50] * 2, EDIT, project="shop"),
        *prompts(0, [50] * 2, "platform:fs-write", project="blog"),
        *prompts(0, [40] * 3, operation="git status"),
        *prompts(0, [30] * 3, "mcp:github", "get_issue"),
        *prompts(0, [25] * 3, operation="git status", host="codex"),
        *prompts(0, [11] * 3, operation="go test"),
        *prompts(0, [10] * 3, operation="make"),
        *(
            one
            for name in ("git push", "git", "rm", "find", "other")
            for one in prompts(0, [90] * 4, operation=name)
        ),
        *prompts(0, [90] * 4, "mcp:github", "delete_repository"),
    )
    body = me.lens("advice")
    assert picks(body["advice"], "title", "host", "time_saved_ms") == [
        ("Edits to files wait for your approval", "claude-code", 200_000),
        ("`git status` waits for your approval", "claude-code", 120_000),
        ("mcp:github get_issue waits for your approval", "claude-code", 90_000),
        ("`git status` waits for your approval", "codex", 75_000),
        ("`go test`, `make` wait for your approval", "claude-code", 63_000),
    ]
    assert body["advice"][4]["rule"] is None
    assert picks(me.lens("advice", limit=1)["snippets"], "file", "projects", "rules") == [
        (".claude/settings.local.json", ["blog", "shop"], ["Edit(/**)"]),
        ("~/.claude/settings.json", [], ["Bash(git status *)", "mcp__github__get_issue"]),
        ("~/.codex/rules/default.rules", [], ['prefix_rule(pattern=["git", "status"], decision="allow")']),
    ]


def test_one_outlier_is_no_advice_and_does_not_rank(me):
    me.send(
        *prompts(0, [3, 4, 590], operation="ls"),
        *prompts(0, [30, 30, 30, 590], operation="pwd"),
        *prompts(0, [40] * 4, operation="git status"),
        *prompts(0, [19] * 3, operation="wc"),
        *(call(10 * n, status="failure", ms=(100, 100, 900_000)[n]) for n in range(3)),
    )
    assert picks(me.lens("advice")["advice"], "operation", "time_saved_ms") == [
        ("git status", 160_000),
        ("pwd", 150_000),
    ]


def test_no_saving_exceeds_its_part_however_calls_overlap(me):
    dice, kinds = random.Random(3), [(BASH, "ls"), (EDIT, None), ("mcp:jira", "get_issue")]
    for _ in range(3):
        sent = []
        for target, operation in dice.choices(kinds, k=60):
            took, wait = (dice.lognormvariate(9, 1.2) for _ in range(2))
            timed = {"ms": took, "gap_ms": round(took + wait), "is_prompted": True, "host": "claude-code"}
            status = dice.choice(["success", "failure"])
            sent.append(call(dice.randrange(5000), target, status, operation=operation, **timed))
        me.send(*sent)
        advice, friction, failures = me.lenses(
            ["advice", "friction", "failure-registry"], scope="week"
        ).values()
        parts = {
            ("approval_wait", r["target_system_id"]): r["waiting_on_you_ms"] for r in friction["top_targets"]
        }
        parts |= {("failing_operation", row["target"]): row["wall_ms"] for row in failures["failures"]}
        for item in advice["advice"]:
            assert 60_000 <= item["time_saved_ms"] <= parts[item["kind"], item["target"]] + 0.01
        assert sum(one["time_ms"] for one in friction["why"]["by_time"]) <= friction["time_split"]["total_ms"]
    assert len(advice["advice"]) == 6


def test_a_failing_test_is_no_advice_but_its_timeouts_are(me):
    me.send(
        *(call(100 * n, BASH, "failure", 50_000, operation="pytest", error_code="exit_1") for n in range(5)),
        *(call(1000 + 200 * n, BASH, "timeout", 120_000, operation="make") for n in range(3)),
        *(call(2000 + 100 * n, "mcp:jira", "failure", 30_000, error_code="401") for n in range(3)),
    )
    make, jira = me.lens("advice")["advice"]
    assert pick(make, "title", "time_saved_ms") == ("`make` keeps failing", 360_000)
    assert "longer timeout" in make["action"] and "credentials" in jira["action"]


def test_slow_hooks(me):
    def runs(event, count, seconds):
        hook = {"turn_kind": "hook", "operation": event, "session_id": event, "host": "claude-code"}
        return [turn(T + n * 20 * SECOND, seconds * SECOND, **hook) for n in range(count)]

    me.send(turns=[*runs("Stop", 9, 15), *runs("PostToolUse", 400, 0.2), *runs("SessionStart", 5, 10)])
    (item,) = me.lens("advice")["advice"]
    assert pick(item, "title", "evidence", "time_saved_ms") == (
        *("Your Stop hooks are slow", "9 runs took 2m 15s, typically 15s.", 135_000),
    )


def reads(me, sizes):
    """A message before each read, and 20 after the last."""
    context, turns = 1000, []
    for n, size in enumerate([*sizes, *[0] * 20]):
        usage = {"model": "claude-sonnet-4-5", "input_tokens": context, "output_tokens": 10}
        turns.append(turn(T + 10 * n * SECOND, SECOND, session_id="s", host="claude-code", **usage))
        context += size // 4
    sized = ({"response_size_bytes": size, "host": "claude-code"} for size in sizes)
    me.send(*(call(10 * n + 2, READ, **one) for n, one in enumerate(sized)), turns=turns)
    return me.lens("advice")["advice"]


def test_results_that_are_large_again_and_again(me):
    (item,) = reads(me, [40_000] * 4)
    assert item["action"].startswith("Add to CLAUDE.md")
    assert 0.05 < item["cost_saved_usd"] <= me.lens("context")["totals"]["carry_cost_usd"] / 2 + 1e-6


def test_one_large_result_is_no_advice(me):
    assert reads(me, [160_000, 400, 400, 400]) == []


def test_the_command_leaves_out_what_the_settings_allow(server):
    fields = {"duration_ms": 100, "gap_ms": 30_100, "is_prompted": True, "host": "claude-code"}
    names = ["git status", "ls"] * 3
    server.home_agent().send(
        *(
            receipt(BASH, at=now() - HOUR + n * MINUTE, operation=name, **fields)
            for n, name in enumerate(names)
        )
    )
    settings = Path(os.environ["CLAUDE_CONFIG_DIR"], "settings.json")
    settings.parent.mkdir(exist_ok=True)
    settings.write_text('{"permissions": {"allow": ["Bash(ls:*)"]}}')
    text = acr("report", "advice").stdout
    assert json.loads(text[text.index("\n{") : text.index("\n}") + 2]) == {
        "permissions": {"allow": ["Bash(git status *)"]}
    }
    assert "already have a rule for `ls`" in text and "`ls` waits" not in text
