"""Recorded transcripts of three hosts. The counts are those of the samples' own README."""

import json
import re
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from acr_hook.card.session_card import load_card
from acr_hook.ledger.database import open_ledger
from acr_sdk.contracts.formatting import duration
from acr_sdk.delivery.connection import Connection
from acr_warehouse.queries.analyst import run_sql
from tests.hook.support import (
    SECRET,
    copy_samples,
    event,
    files_holding,
    fire,
    friction,
    outcomes,
    run_import,
    targets,
    transcript,
)
from tests.lenses.support import check_card, check_sums
from tests.support.environment import acr, samples


def import_all():
    for folder, host in (("claude-code", "claude-code"), ("codex", "codex"), ("gemini", "gemini-cli")):
        copy_samples(folder, host)
    return run_import()


def test_every_host_gives_its_counts_twice_over_and_nothing_private_is_stored(home, server):
    assert import_all().new_calls == 1417 + 95 + 87 + 47
    for again in (False, True):
        repeat = run_import(again=again)
        assert (repeat.calls, repeat.new_calls, repeat.skipped_lines) == (1646, 0, 0)
        claude, codex, gemini = (friction(host=host) for host in ("claude-code", "codex", "gemini-cli"))
        expected = {"success": 1305, "failure": 58, "refused": 40, "interrupted": 9, "unknown": 5}
        assert outcomes(claude) == expected
        assert sum(outcomes(codex).values()) == 95 + 87
        assert sum(outcomes(gemini).values()) == 47
        assert files_holding(home) == []
        server.run_steps()
    assert files_holding(home) == []
    assert any(path.suffix == ".parquet" for path in files_holding(home, "platform:bash"))

    assert [targets(claude)[name]["interaction_count"] for name in ("platform:bash", "mcp:linear")] == [
        555,
        51,
    ]
    for body in (codex, gemini):
        assert {"platform:bash", "platform:todo"} <= set(targets(body))
    # Counted with grep. Codex: two in output headers and three in output metadata. An end event repeats one.
    assert {row["error_code"]: row["count"] for row in codex["by_error_code"]} == {"exit_1": 5}
    # Gemini: two calls, each written twice.
    assert {row["error_code"]: row["count"] for row in gemini["by_error_code"]} == {"exit_1": 2}


def stated_wall_ms(folder):
    """What the headers of a folder's shell outputs say, found without ACR's reader."""
    stated = {}
    for line in (line for path in folder.rglob("*.jsonl") for line in path.read_text().splitlines()):
        found = re.search(r'"call_id": ?"([^"]+)".*?Wall time:? ([0-9.]+) seconds', line)
        if found and '"function_call_output"' in line:
            stated[found[1]] = float(found[2]) * 1000
    return sum(stated.values())


@pytest.mark.parametrize("folder", ["claude-code", "claude-code-long", "codex", "codex-long", "gemini"])
def test_the_first_report_adds_up_and_equals_every_card(home, server, folder):
    host = {"gemini": "gemini-cli"}.get(folder, folder.removesuffix("-long"))
    copy_samples(folder, host)
    acr("init")
    body = friction()
    check_sums(body)
    for item in Connection().agent_request("GET", "advice", query={"scope": "all", "limit": 1000})["advice"]:
        parts = {"approval_wait": "waiting_on_you_ms", "slow_hook": "unattributed_ms"}
        part = body["time_split"][parts.get(item["kind"], "tools_ms")]
        assert (item["time_saved_ms"] or 0) <= (part or 0), item["kind"]
    if host == "codex":
        assert (stated_ms := stated_wall_ms(samples() / folder)) > 5000
        assert targets(body)["platform:bash"]["wall_ms"] >= 0.9 * stated_ms
    prompts_off = "select count(*), count_if(wait_kind like '%approval') from calls where not can_prompt"
    call_count, approvals = run_sql(server.warehouse, prompts_off).row(0)
    assert not approvals and (call_count or host == "gemini-cli")

    with open_ledger(home) as db:
        sessions = [session for (session,) in db.execute("SELECT id FROM sessions WHERE call_count > 0")]
        cards = {session: load_card(db, session) for session in sessions}
    assert sum(card.calls for card in cards.values()) == body["summary"]["total_interactions"]
    for session, card in cards.items():
        body = friction(session=session)
        check_sums(body)
        check_card(card.time, body)
        assert card.calls == body["summary"]["total_interactions"]
        failures = {name: row["failure_count"] for name, row in targets(body).items() if row["failure_count"]}
        assert dict(card.failures) == failures


def hook_events(lines):
    """For each message, the hook events of each of its calls, as the host's documentation describes them."""
    blocks = [
        (line, block)
        for line in lines
        if line["type"] in ("user", "assistant") and isinstance(line["message"]["content"], list)
        for block in line["message"]["content"]
    ]
    results = {
        block["tool_use_id"]: (line, block) for line, block in blocks if block["type"] == "tool_result"
    }
    messages = defaultdict(list)
    for line, block in blocks:
        if block["type"] == "tool_use":
            pre = event(
                "PreToolUse", block["id"], block["name"], line["sessionId"], tool_input=block["input"]
            )
            answer_line, answer = results[block["id"]]
            start, end = (datetime.fromisoformat(one["timestamp"]) for one in (line, answer_line))
            post = {**pre, "duration_ms": round((end - start).total_seconds() * 1000)}
            if not answer.get("is_error"):
                ends = [{**post, "hook_event_name": "PostToolUse", "tool_response": answer["content"]}]
            elif answer["content"].startswith("Exit code"):
                ends = [{**post, "hook_event_name": "PostToolUseFailure", "error": answer["content"]}]
            else:
                ends = []  # Refused, cancelled or invalid.
            messages[line["message"]["id"]].append([pre, *ends])
    return list(messages.values())


@pytest.mark.usefixtures("installed")
def test_a_real_session_replayed_through_the_installed_commands(home, server):
    (source,) = samples().glob("claude-code/projects/*/7f78a542*.jsonl")
    lines = [json.loads(line) for line in source.read_text().splitlines()]
    lines = [line for line in lines if line.get("data", {}).get("type") != "agent_progress"]
    messages = hook_events(lines)
    calls = [events for message in messages for events in message]
    session = calls[0][0]["session_id"]
    assert max(map(len, messages)) > 1, "the session has no parallel calls"

    assert fire(event("SessionStart", session=session)).stdout == b""
    with ThreadPoolExecutor(8) as pool:
        for message in messages:
            for ran in pool.map(lambda events: list(map(fire, events)), message):
                assert {(done.returncode, done.stdout, done.stderr) for done in ran} == {(0, b"", b"")}
    end = fire(event("SessionEnd", session=session))

    spent_ms = Counter()
    for ended in (events[1] for events in calls if events[1:]):
        spent_ms[ended["tool_name"]] += ended["duration_ms"]
    failures = sum(events[-1]["hook_event_name"] == "PostToolUseFailure" for events in calls)
    shown = end.stderr.decode()
    assert end.returncode == 2
    assert f"  {len(calls)} tool calls | " in shown
    rows = targets(friction())
    for tool, target in (("Bash", "platform:bash"), ("Edit", "platform:fs-edit")):
        assert rows[target]["total_duration_ms"] == spent_ms[tool]
        assert f"{target} {duration(rows[target]['wall_ms'])}" in shown
    assert failures == 1 and "  1 visible failure: platform:bash 1\n" in shown
    assert friction()["summary"]["total_interactions"] == len(calls)

    transcript(lines, source.name)
    imported = run_import()
    assert (imported.calls, imported.new_calls) == (len(calls), 0)
    assert friction()["summary"]["total_interactions"] == len(calls)
    assert "unknown" not in outcomes(friction())
    assert SECRET in source.read_text() and files_holding(home) == []
