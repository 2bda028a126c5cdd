"""Nothing that a model or a user wrote is kept or sent, on any host, from hooks or from transcripts."""

import json
import random

import pytest

from acr_hook.hosts.host import host_named
from acr_hook.ledger import spool
from acr_hook.percall.fields import url_host
from acr_hook.percall.policy import folder_label
from acr_sdk.delivery.connection import Connection
from tests.hook import support
from tests.hook.support import T0, files_holding, friction, hook_saw, jsonl, run_import, stamp, write

MARKER = "zqmarker"
# Names that no host could have registered, and names that it says it does not have.
MALFORMED = (f"Bash(export KEY={MARKER} && cat .env)", f"mcp__db__select {MARKER} from t", f"{MARKER} now")
INVENTED = (MARKER, f"mcp__{MARKER}__find", f"mcp__docs__{MARKER}", f"mcp_{MARKER}_find")
# The marker is never where a host could be.
URLS = (
    f"https://{MARKER}.doe:pa#ss@intranet.example.com/x",
    f"https://SG.{MARKER}/def@api.example.com/x",
    f"https://{MARKER}.doe:12/34@example.com",
    f"https://{MARKER}.doe:pa/@example.com",
    f"https://{MARKER}.doe?x@example.com",
    f"https://{MARKER}:{MARKER}@example.com/{MARKER}?{MARKER}#{MARKER}",
    f"file://{MARKER}.txt",
)
UNFETCHED = f"https://{MARKER}.example.com/"
COMMANDS = ("{0}", "git {0}", "npm run {0}", "echo $({0})", "cd {0} && ./{0}.sh", "python -m {0}", "X={0} ls")
FIELDS = ("description", "file_path", "pattern", "query", "skill", "name", "subagent_type", "agent_name")
TOOLS = {
    "claude-code": ("Bash", "Read", "WebFetch", "Skill", "Agent", "mcp__docs__find"),
    "codex": ("exec_command", "write_stdin", "apply_patch", "spawn_agent", "exec", "mcp__docs__find"),
    "gemini-cli": ("run_shell_command", "replace", "web_fetch", "activate_skill", "invoke_agent"),
    "cursor": ("Shell", "Read", "WebFetch", "Task", "MCP:find"),
}
NO_SUCH_TOOL = {
    "claude-code": "<tool_use_error>Error: No such tool available: {}</tool_use_error>",
    "codex": "unsupported call: {}",
    "gemini-cli": 'Tool "{}" not found.',
    "cursor": "Tool {} not found",
}
REFUSAL = {
    "claude-code": "The user doesn't want to proceed with this tool use.",
    "codex": "rejected by user",
    "gemini-cli": "Tool execution denied by policy.",
    "cursor": "denied",
}
CALLS = 150


def made_calls(host):
    """Each call's id, tool, arguments, and fate: `done`, `failed`, `refused`, `invented` or `open`."""
    chance = random.Random(14)
    for number in range(CALLS):
        fate = chance.choice(("done", "failed", "refused", "invented", "open"))
        names = {"invented": (*MALFORMED, *INVENTED), "open": (*TOOLS[host], *MALFORMED, *INVENTED)}
        url = UNFETCHED if fate in ("refused", "open") else chance.choice(URLS)
        command = chance.choice(COMMANDS).format(MARKER)
        arguments = {**dict.fromkeys(FIELDS, MARKER), "command": command, "cmd": command}
        arguments["prompt"] = f"Read {url} and https://example.com with {UNFETCHED}"
        arguments |= {} if host == "gemini-cli" and number % 2 else {"url": url}
        yield f"toolu_{MARKER}{number}", chance.choice(names.get(fate, TOOLS[host])), arguments, fate


def answer(host, tool, fate):
    words = {"invented": NO_SUCH_TOOL[host].format(tool), "refused": REFUSAL[host]}
    return f"{words.get(fate, '')} {MARKER}".strip()


def hook_events(host, call_id, tool, arguments, fate):
    if host != "cursor" and tool in INVENTED:
        return  # These hosts look a tool up before they run a hook.
    error = answer(host, tool, fate)
    about = {"session_id": MARKER, "cwd": f"/home/{MARKER}", "tool_name": tool, "tool_input": arguments}
    about |= {} if host == "gemini-cli" else {"tool_use_id": call_id}
    about["transcript_path"] = f"/home/{MARKER}/.claude/projects/-home-{MARKER}/{MARKER}.jsonl"
    if host == "cursor":
        about |= {"cursor_version": "2.4", "user_email": MARKER, "error_message": error, "tool_output": error}
        about["failure_type"] = "permission_denied" if fate == "refused" else "error"
        yield {**about, "hook_event_name": "afterShellExecution", "command": MARKER, "duration": 1}
        name = {"done": "postToolUse", "open": "preToolUse"}.get(fate, "postToolUseFailure")
        yield {**about, "hook_event_name": name}
        return
    before, after = ("BeforeTool", "AfterTool") if host == "gemini-cli" else ("PreToolUse", "PostToolUse")
    yield {**about, "hook_event_name": before}
    if fate in ("done", "failed"):
        after += "Failure" if (host, fate) == ("claude-code", "failed") else ""
        response = {"llmContent": MARKER, "error": {"message": error} if fate == "failed" else None}
        yield {**about, "hook_event_name": after, "tool_response": response, "error": error}


def transcript_lines(host, at, call_id, tool, arguments, fate):
    said = answer(host, tool, fate)
    if host == "claude-code":
        yield support.use(call_id, at, tool, arguments, cwd=f"/home/{MARKER}")
        if fate != "open":
            yield support.result(call_id, at + 500, said, fate != "done", cwd=f"/home/{MARKER}")
    elif host == "codex":
        asked = {"type": "function_call", "name": tool, "arguments": json.dumps(arguments), "input": MARKER}
        items = [asked, {"type": "function_call_output", "output": said}][: 1 if fate == "open" else 2]
        for item in items:
            yield {"timestamp": stamp(at), "type": "response_item", "payload": {**item, "call_id": call_id}}
    else:
        status = {"done": "success", "open": "cancelled"}.get(fate, "error")
        result = [{"functionResponse": {"response": {"output" if fate == "done" else "error": said}}}]
        made = {"id": call_id, "name": tool, "args": arguments, "status": status, "result": result}
        yield {
            "id": f"m{at}",
            "type": "gemini",
            "timestamp": stamp(at),
            "content": MARKER,
            "toolCalls": [made],
        }


def save_transcript(host):
    folder, home_folder = host_named(host).folder(), f"/home/{MARKER}"
    lines = [
        line
        for at, call in enumerate(made_calls(host))
        for line in transcript_lines(host, T0 + at * 1000, *call)
    ]
    if host == "claude-code":
        write(folder / "projects" / f"-home-{MARKER}" / "s1.jsonl", jsonl(lines))
    elif host == "codex":
        header = {"id": "s1", "cwd": home_folder, "git": {"branch": MARKER}}
        first = {"timestamp": stamp(T0), "type": "session_meta", "payload": header}
        write(folder / "sessions" / "rollout-s1.jsonl", jsonl([first, *lines]))
    else:
        write(folder / "tmp" / MARKER / ".project_root", home_folder.encode())
        first = {"sessionId": "s1", "startTime": stamp(T0)}
        write(folder / "tmp" / MARKER / "chats" / "session-1.jsonl", jsonl([first, *lines]))


@pytest.mark.parametrize(
    ("host", "source"),
    [*((host, "hooks") for host in TOOLS), *((host, "transcript") for host in TOOLS if host != "cursor")],
)
def test_a_marker_reaches_no_spool_ledger_request_or_lake(home, server, monkeypatch, host, source):
    requests, request = [], Connection.request
    monkeypatch.setattr(
        Connection,
        "request",
        lambda *given, **named: requests.append(f"{given}{named}") or request(*given, **named),
    )
    if source == "hooks":
        for at, call in enumerate(made_calls(host)):
            for payload in hook_events(host, *call):
                hook_saw(home, payload, T0 + at * 1000, host)
        assert spool.segments(home) and files_holding(home, MARKER) == []
    else:
        save_transcript(host)
        assert run_import().new_calls == CALLS
    assert friction()["summary"]["total_interactions"] > CALLS / 2
    assert "platform:bash" in "".join(requests) and MARKER not in "".join(requests).lower()
    assert list(home.rglob("*.parquet")) and files_holding(home, MARKER) == []


@pytest.mark.parametrize(
    ("url", "host"),
    [
        ("https://user:pw@Docs.Example.com.:8443/a?b#c", "docs.example.com"),
        ("https://www.npmjs.com/package/@scope/name", "www.npmjs.com"),
        ("http://localhost:3000/", "localhost"),
        *((url, None) for url in ("http://10.1.2.3./a", "http://0x7f.0xa/", "http://[::1]/", "http://a..b/")),
    ],
)
def test_a_urls_host_is_a_name(url, host):
    assert url_host(url) == host


def test_a_worktree_has_its_repositorys_project_and_a_home_folder_none(tmp_path, monkeypatch):
    write(tmp_path / "calm-otter" / ".git", b"gitdir: /srv/shop/.git/worktrees/calm-otter\n")
    for folder in (
        tmp_path / "calm-otter",
        "/srv/shop/.claude/worktrees/x/src",
        "/a/.cursor/worktrees/shop/x",
    ):
        assert folder_label(str(folder)) == "shop"
    monkeypatch.setenv("HOME", "/data/jane")
    for folder in (
        "/data/jane/",
        "/home/jane",
        "/Users/jane",
        "C:\\Users\\jane",
        "/mnt/c/Users/jane",
        "/root",
    ):
        assert folder_label(folder) is None
    assert folder_label("/home/jane/shop") == "shop"
