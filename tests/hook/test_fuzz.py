"""Seeded damage to everything that capture parses. Nothing may crash, leak or be lost."""

import copy
import json
import random
import re
from contextlib import suppress

import pytest

from acr_cli.main import main as acr_main
from acr_hook.hosts.host import hooked_names, host_named
from acr_hook.install.diagnosis import findings
from acr_hook.install.hooks import install, remove
from acr_hook.percall import lean, shell
from acr_hook.shipping.background import composition
from acr_sdk.contracts import ids
from acr_sdk.errors import ACRError
from tests.hook.support import (
    CWD,
    SECRET,
    T0,
    call,
    event,
    files_holding,
    friction,
    hook_saw,
    jsonl,
    line,
    result,
    run_import,
    stamp,
    use,
    write,
)

ODD = [
    None,
    True,
    0,
    -1,
    1.5,
    10**30,
    1e308,
    "",
    " ",
    "\0",
    "\ud83d",
    "x" * 5000,
    [],
    [[]],
    [None],
    {},
    {"a": {}},
]
ODD += ["0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z"]
SHELL = {"command": f"pytest {SECRET}"}


def places(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in list(keys):
        yield value, key
        yield from places(value[key])


def damaged(value, chance):
    value = copy.deepcopy(value)
    for _ in range(chance.randint(1, 3)):
        if found := list(places(value)):
            holder, key = chance.choice(found)
            if chance.random() < 0.2:
                del holder[key]
            else:
                holder[key] = copy.deepcopy(chance.choice(ODD))
    return value


def scratched(content, chance):
    at = chance.randrange(len(content) + 1)
    return content[:at] + chance.randbytes(chance.randrange(3)) + content[at + chance.randrange(20) :]


def claude_lines(name):
    usage = {"input_tokens": 1, "output_tokens": 2, "cache_read_input_tokens": 3}
    progress = {"type": "bash_progress", "elapsedTimeSeconds": 2, "elapsedTimeMs": 5}
    return [
        line("user", T0, SECRET, session=name),
        use(f"{name}a", T0 + 1, message={"usage": usage}, session=name),
        {"type": "progress", "timestamp": stamp(T0), "parentToolUseID": f"{name}a", "data": progress},
        result(f"{name}a", T0 + 9, [{"text": SECRET}], True, session=name, toolUseResult={"durationMs": 4}),
        use(f"{name}b", T0, "Skill", {"skill": SECRET}, session=name),
        {
            "type": "progress",
            "data": {"agentId": "x", "message": use(f"{name}c", T0, "Agent", {"subagent_type": SECRET})},
        },
    ]


def codex_lines(name):
    used = {"input_tokens": 9, "cached_input_tokens": 2, "output_tokens": 1}
    ended = {"exit_code": 1, "duration": {"secs": 1, "nanos": 2}, "invocation": {"server": "db", "tool": "q"}}
    items = [
        ("session_meta", {"id": name, "cwd": CWD}),
        (
            "response_item",
            {"type": "function_call", "name": "shell", "call_id": name, "arguments": json.dumps(SHELL)},
        ),
        ("event_msg", {"type": "mcp_tool_call_end", "call_id": name, "result": {"Ok": {}}, **ended}),
        ("response_item", {"type": "function_call_output", "call_id": name, "output": [{"text": SECRET}]}),
        ("event_msg", {"type": "token_count", "info": {"total_token_usage": used, "last_token_usage": used}}),
    ]
    return [{"timestamp": stamp(T0), "type": kind, "payload": item} for kind, item in items]


def gemini_lines(name):
    made = {
        "id": name,
        "name": "run_shell_command",
        "args": SHELL,
        "status": "success",
        "timestamp": stamp(T0 + 5),
    }
    made["result"] = [{"functionResponse": {"response": {"output": SECRET}}}]
    message = {"id": name, "type": "gemini", "timestamp": stamp(T0), "tokens": {"input": 5, "cached": 1}}
    return [
        {"sessionId": name, "projectHash": SECRET},
        {"$set": {"messages": [message]}},
        {**message, "toolCalls": [made]},
    ]


@pytest.mark.parametrize("lines_of", [claude_lines, codex_lines, gemini_lines])
def test_transcripts(home, server, tmp_path, lines_of):
    chance = random.Random(1)
    for number in range(600):
        content = jsonl(damaged(lines_of(f"s{number}"), chance))
        write(tmp_path / f"{number}.jsonl", scratched(content, chance) if number % 5 == 0 else content)
    write(tmp_path / "sound.jsonl", jsonl(call("sound", T0, session="sound")))
    assert run_import(tmp_path).calls > 200
    assert friction(session="sound")["summary"]["total_interactions"] == 1
    assert acr_main(["card", "--list"]) == acr_main(["card"]) == 0
    assert files_holding(home) == []


EVENTS = {
    "claude-code": event(
        "PostToolUseFailure", "a", error=f"Exit code 1\n{SECRET}", duration_ms=4, agent_id="x"
    ),
    "codex": event("PostToolUse", "a", "mcp__db__q", tool_response={"content": [SECRET], "isError": True}),
    "cursor": event(
        "postToolUse", "a", "Shell", workspace_roots=[CWD], duration=4, tool_output='{"exitCode": 1}'
    ),
    "gemini-cli": event(
        "AfterTool", "a", "run_shell_command", tool_response={"llmContent": SECRET}, mcp_context={}
    ),
}


@pytest.mark.parametrize("host", hooked_names())
def test_hook_events(home, server, host):
    chance = random.Random(2)
    for number in range(600):
        sound = {**EVENTS[host], "tool_use_id": f"c{number}", "tool_input": SHELL, "transcript_path": SECRET}
        hook_saw(home, damaged(sound, chance), T0 + number, host)
    assert friction()["summary"]["total_interactions"] > 200
    assert [finding for finding in findings(home) if not finding.ok and "hooks" not in finding.name] == []
    assert files_holding(home) == []


def test_the_hooks_own_json_and_hashes_agree_with_the_ordinary_ones():
    chance = random.Random(3)
    for _ in range(1000):
        value = damaged(EVENTS["claude-code"], chance)
        content = json.dumps(value).encode()
        assert lean.parse_json(content) == value
        with suppress(ValueError):
            lean.parse_json(scratched(content, chance))
        flat = {"text": chance.randbytes(9).decode("utf-8", "surrogateescape"), "count": 7, "flag": True}
        assert json.loads(lean.to_json(flat)) == flat
        assert lean.hashed("rcpt", flat["text"]) == ids.receipt_id(flat["text"])


def test_only_listed_words_come_out_of_a_shell_command():
    chance = random.Random(4)
    pieces = (
        [SECRET] * 6 + [" "] * 12 + list("'\"\\|&;()<>=#\n\0$`1") + ["<<", "$(", "EOF", "bash -c ", ".sh"]
    )
    pieces += ["npm ", "run ", "python", "-m ", "uv ", "sudo ", "-C ", "git ", "test"]
    seen = set()
    for _ in range(20_000):
        program, _ = shell.main_program("".join(chance.choices(pieces, k=chance.randrange(14))))
        seen.add(program)
    assert len(seen) > 5 and all(re.fullmatch(r"[a-z]+( [a-z]+)?", program) for program in seen), seen


@pytest.mark.parametrize("name", hooked_names())
def test_settings_are_restored_or_refused_untouched(home, tmp_path, name):
    chance, host = random.Random(5), host_named(name)
    theirs = [{"matcher": "*", "hooks": [{"type": "command", "command": "theirs"}]}]
    sound = {"hooks": {host.call_events[0]: theirs, "Stop": theirs}, "enabledPlugins": {"a@b": True}}
    sound |= {"mcpServers": {"db": {}}, "hooksConfig": {"disabled": []}, "disabledMcpServers": ["a"]}
    refusals = 0
    for number in range(60):
        content = json.dumps(damaged(sound, chance)).encode()
        content = scratched(content, chance) if number % 4 == 0 else content
        write(host.settings_path, content)
        composition(host, str(tmp_path))
        try:
            install(home)
            findings(home)
            remove(home)
        except ACRError:
            refusals += 1
        assert host.settings_path.read_bytes() == content
    assert 0 < refusals < 40
