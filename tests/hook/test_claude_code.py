"""The facts that Claude Code's hooks and transcripts state about a call."""

import json
import os
import shutil
from pathlib import Path

import pytest

from acr_hook.install.hooks import install
from acr_sdk.contracts import ids
from tests.hook.ledgers import CASES, calls_of, read_all
from tests.hook.support import (
    CWD,
    SECRET,
    T0,
    call,
    event,
    files_holding,
    fire,
    friction,
    hook_saw,
    line,
    result,
    settings_of,
    stamp,
    transcript,
    use,
    write,
)
from tests.support.environment import acr
from tests.support.receipts import HOUR, SECOND

BATCH = {"id": "msg_1"}


@pytest.mark.parametrize(
    ("case", "calls", "failures", "seconds", "tokens"),
    [
        ("claude-advisor", 1, 0, 40, 5720),
        ("claude-cowork", 2, 0, 4, 220),
        ("claude-denial-kind", 4, 1, 4, 440),
        ("claude-same-call-id", 4, 2, 14, 440),
        ("claude-side-question", 1, 0, 2, 330),
        ("claude-worktree", 2, 0, 4, 220),
    ],
)
def test_case(server, home, monkeypatch, case, calls, failures, seconds, tokens):
    paths = [CASES / case]
    if (CASES / case / "home").exists():
        shutil.copytree(paths.pop() / "home", Path.home(), dirs_exist_ok=True)
        monkeypatch.delenv("CLAUDE_CONFIG_DIR")
    assert json.loads(acr("import", "--json", *paths).stdout)["calls"] == calls
    body = friction()
    summary = body["summary"]
    assert (summary["total_interactions"], summary["total_failures"]) == (calls, failures)
    assert (body["time_split"]["tools_ms"], summary["total_tokens_used"]) == (seconds * SECOND, tokens)
    if case == "claude-worktree":
        assert friction(project="shop")["summary"]["total_interactions"] == 2
    if case == "claude-side-question":
        made, turns = read_all(home)
        assert [item.origin.subagent for item in made + turns] == [None, None, ids.subagent_id("a1")]


def progress(at, call_id, seconds):
    data = {"type": "bash_progress", "elapsedTimeSeconds": seconds}
    return {"type": "progress", "timestamp": stamp(at), "parentToolUseID": call_id, "data": data}


@pytest.mark.parametrize(
    ("batch", "ready"),
    [
        ([("Bash", 100), ("Bash", 200)], [None, 100]),
        ([("Edit", 500), ("Bash", 503), ("Read", 504), ("Grep", 505)], [None, 500, 503, 503]),
        ([("Read", 5), ("Grep", 7), ("Edit", 9)], [None, None, 7]),
        ([("Task", 50), ("Task", 70)], [None, None]),
        ([("mcp__db__get_row", 5), ("mcp__db__get_row", 6), ("mcp__db__drop", 9)], [None, None, 6]),
        ([("Bash", 9), ("Bash", 4)], [None, None]),
    ],
)
def test_a_call_is_ready_when_those_that_hold_it_up_have_ended(home, batch, ready):
    asked = [use(f"c{n}", T0 + n, tool, message=BATCH) for n, (tool, _) in enumerate(batch)]
    transcript(asked + [result(f"c{n}", T0 + end * SECOND) for n, (_, end) in enumerate(batch)])
    assert [made.ready and (made.ready - T0) // SECOND for made in calls_of(home)] == ready


def test_a_timeout_is_the_calls_own_or_the_default_and_a_launch_has_none(home):
    transcript(
        [
            *call("default", T0),
            *call("own", T0 + 2000, given={"command": "make", "timeout": 300_000}),
            *call("launch", T0 + 4000, given={"command": "make", "timeout": 5, "run_in_background": True}),
            *call("read", T0 + 6000, tool="Read"),
        ]
    )
    assert [made.timeout for made in calls_of(home)] == [120_000, 300_000, None, None]


def test_a_raised_default_is_taken_from_the_settings_or_from_what_ran_longer(home):
    long = [use("b", T0 + 2000), progress(T0 + 202 * SECOND, "b", 200), result("b", T0 + 203 * SECOND)]
    transcript(call("a", T0) + long)
    assert calls_of(home)[0].timeout == 600_000
    settings = {"env": {"BASH_DEFAULT_TIMEOUT_MS": "900000"}}
    write(Path(os.environ["CLAUDE_CONFIG_DIR"], "settings.json"), settings)
    transcript(call("c", T0 + HOUR, session="s2"), "s2.jsonl")
    assert calls_of(home)[-1].timeout == 900_000


def test_a_command_without_progress_was_short_if_its_version_logs_progress(home):
    def asked(call_id, minute, version):
        return call(call_id, T0 + minute * 60_000, 50_000, version=version)

    long = asked("long", 1, "2.1.33")
    long.insert(1, progress(T0 + 62_000, "long", 2))
    relayed = [
        {"type": "progress", "sessionId": "s1", "data": {"agentId": "x", "message": item}}
        for item in asked("relayed", 2, "2.1.33")
    ]
    transcript([*asked("short", 0, "2.1.33"), *long, *relayed, *asked("resumed", 3, "2.1.150")])
    assert [made.timeout for made in calls_of(home)] == [3000, 120_000, 120_000, 120_000]


def test_a_call_sent_to_the_background_keeps_what_it_blocked(home):
    mcp = 'MCP tool "db/query" is still running after 120s. It was moved to the background as task k1'
    bash = "Command did not complete within its 30s timeout and was moved to the background (ID: b1)."
    transcript(
        [
            *(use("a", T0, "mcp__db__query"), result("a", T0 + HOUR, [{"type": "text", "text": mcp}])),
            *(use("b", T0 + HOUR), result("b", T0 + 2 * HOUR, bash)),
            *(use("c", T0 + 2 * HOUR), result("c", T0 + 3 * HOUR, toolUseResult={"backgroundTaskId": "b2"})),
            *(use("d", T0 + 3 * HOUR), result("d", T0 + 4 * HOUR, f"$ cat log\n{bash}")),
        ]
    )
    assert [(made.is_background, made.duration, made.timeout) for made in calls_of(home)] == [
        (True, 120_000, None),
        (True, 30_000, 120_000),
        (True, None, 120_000),
        (False, None, 120_000),
    ]


@pytest.mark.parametrize(
    ("mode", "tool", "path", "can_prompt"),
    [
        (None, "Bash", "", None),
        ("default", "Bash", "", True),
        ("default", "TodoWrite", "", False),
        ("plan", "Bash", "", True),
        ("auto", "Bash", "", False),
        ("dontAsk", "Edit", "", False),
        ("bypassPermissions", "mcp__db__drop", "", False),
        ("acceptEdits", "Bash", "", True),
        ("acceptEdits", "Edit", f"{CWD}/a.py", False),
        ("acceptEdits", "Edit", "/etc/hosts", True),
        ("acceptEdits", "Write", f"{CWD}/.claude/settings.json", True),
    ],
)
def test_hooks_and_transcripts_agree_on_whether_a_mode_can_prompt(home, mode, tool, path, can_prompt):
    given = {"file_path": path}
    hook_saw(home, event("PreToolUse", "h", tool, "s2", permission_mode=mode, tool_input=given), T0)
    transcript([line("user", T0, "go", permissionMode=mode), *call("t", T0 + 1, tool=tool, given=given)])
    assert [made.can_prompt for made in calls_of(home)] == [can_prompt] * 2


def test_a_subagent_has_its_sessions_mode_of_the_time_and_a_later_reading_remembers_it(home):
    lines = [
        line("user", T0, "go", permissionMode="default"),
        *call("a", T0 + 1000),
        {"type": "permission-mode", "permissionMode": "bypassPermissions", "sessionId": "s1"},
        line("user", T0 + 5000, "on"),
    ]
    transcript(lines)
    inner = {"agentId": "x", "isSidechain": True}
    transcript(
        call("b", T0 + 1500, 10, **inner) + call("c", T0 + 6000, **inner), "s1/subagents/agent-x.jsonl"
    )
    calls_of(home)
    transcript(lines + call("d", T0 + 8000))
    assert [made.can_prompt for made in calls_of(home)] == [True, True, False, False]


@pytest.mark.parametrize(
    ("said", "fields", "expected"),
    [
        ("The user doesn't want to proceed", {}, ("refused", True, True)),
        (SECRET, {"toolDenialKind": "user-rejected"}, ("refused", True, True)),
        ("Permission to use Bash has been denied.", {}, ("refused", False, False)),
        ("PreToolUse:Bash hook error: no", {}, ("refused", False, False)),
        (SECRET, {"toolDenialKind": "automode-blocked"}, ("refused", False, False)),
        (SECRET, {"toolDenialKind": "interrupted"}, ("interrupted", True, False)),
        ("Exit code 2", {"permissionDecision": {"source": "config"}}, ("failure", False, False)),
        ("Exit code 2", {"permissionDecision": {"source": "user_temporary"}}, ("failure", True, True)),
    ],
)
def test_only_the_users_own_decision_is_a_prompt(home, said, fields, expected):
    prompt = line("user", T0, "go", permissionMode="default")
    transcript([prompt, use("a", T0), result("a", T0 + 9000, said, True, **fields)])
    (made,) = calls_of(home)
    assert (made.status, made.can_prompt, made.is_prompted) == expected


def test_a_permission_request_marks_the_call_that_was_waiting(home):
    def saw(name, call_id, at, tool="Bash", **fields):
        payload = event(name, call_id, tool, **fields)
        hook_saw(home, {**payload, "tool_use_id": None} if name == "PermissionRequest" else payload, T0 + at)

    saw("PreToolUse", "before", 0)
    saw("PostToolUse", "before", 100)
    saw("PreToolUse", "asked", 200)
    saw("PreToolUse", "beside", 210, "Read")
    calls_of(home)
    saw("PermissionRequest", "asked", 220)
    saw("PermissionRequest", "asked", 221)
    saw("PostToolUse", "asked", 9000, duration_ms=50)
    saw("PreToolUse", "denied", 9100, permission_mode="auto")
    saw("PermissionDenied", "denied", 9900, reason=SECRET)
    made = calls_of(home)
    assert [item.is_prompted for item in made] == [False, True, False, False]
    assert (made[-1].status, made[-1].can_prompt) == ("refused", False)


@pytest.mark.parametrize(("version", "is_known"), [(None, False), ("2.1.88", False), ("2.1.235", True)])
def test_a_newer_event_is_installed_only_for_a_host_that_knows_it(offline, home, version, is_known):
    if version:
        transcript(call("a", T0, version="2.1.240"))
        transcript(call("b", T0, version=version), "s2.jsonl")
    install(home)
    assert ("PermissionDenied" in settings_of()["hooks"]) == is_known
    done = fire(event("PermissionRequest", "a"))
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")  # Anything else could decide it.


def test_exit_1_of_a_search_is_an_answer(home):
    for number, command in enumerate(("rg needle", "make")):
        given = {"command": command}
        transcript(
            [use(f"t{number}", T0 + number, given=given), result(f"t{number}", T0 + 9, "Exit code 1", True)],
            f"{number}.jsonl",
        )
        failed = event("PostToolUseFailure", f"h{number}", tool_input=given, error="Exit code 1")
        hook_saw(home, failed, T0 + 100 + number)
    assert [made.status for made in calls_of(home)] == ["success", "failure"] * 2


def test_a_name_that_only_the_model_vouches_for_is_not_kept(home):
    missing = "<tool_use_error>Error: No such tool available: x</tool_use_error>"
    answers = {
        f"Bash(export KEY={SECRET})": (missing, True),
        SECRET: (missing, True),
        f"mcp__db__{SECRET}": (missing, True),
        f"mcp__shop__SELECT {SECRET}": ("ok", False),
        f"{SECRET}-2": ("[Request interrupted by user for tool use]", True),
        f"mcp__{SECRET}__x": None,
        f"mcp__db__{SECRET}-2": None,
        "mcp__db__query": ("ok", False),
        "AskUserQuestion": None,
    }
    lines = []
    for number, (name, answer) in enumerate(answers.items()):
        lines.append(use(f"c{number}", T0 + number, name))
        lines += [result(f"c{number}", T0 + number, *answer)] if answer else []
    transcript([*lines, use("fetch", T0 + 99, "WebFetch", {"url": f"https://{SECRET}.example.com"})])
    assert [(made.tool.target, made.tool.operation) for made in calls_of(home)] == [
        *[("platform:unknown-tool", None)] * 6,
        ("mcp:db", None),
        ("mcp:db", "query"),
        ("platform:askuserquestion", None),
        ("api:webfetch", None),
    ]
    assert not files_holding(home)


def test_a_running_call_gets_its_name_on_the_server_once_it_has_ended(server, home):
    fetch = {"tool_input": {"url": "https://docs.example.com/a"}}
    transcript([use("a", T0, "mcp__db__query")])
    hook_saw(home, event("PreToolUse", "b", "WebFetch", **fetch), T0)
    calls_of(home)
    friction()
    transcript(call("a", T0, tool="mcp__db__query"))
    hook_saw(home, event("PostToolUse", "b", "WebFetch", **fetch), T0 + 1000)
    calls_of(home)
    names = {row["target_system_id"]: row["interaction_count"] for row in friction()["top_targets"]}
    assert names == {"mcp:db": 1, "api:docs.example.com": 1}


def test_the_home_folder_is_no_project(home):
    transcript(call("a", T0, cwd="/home/jane"), "../-home-jane/s1.jsonl")
    assert calls_of(home)[0].origin.project is None


def test_a_turn_does_not_begin_hours_before_its_first_line(home):
    transcript([line("user", T0, "/model"), *call("a", T0 + 5 * HOUR), use("b", T0 + 5 * HOUR + 4000)])
    assert [turn.end - turn.start for turn in read_all(home)[1]] == [0, 3000]
