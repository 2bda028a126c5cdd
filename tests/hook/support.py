"""Stands in for the agent hosts: their events and transcripts, and the way they run a hook command."""

import json
import os
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import psutil
import pyarrow.parquet

from acr_hook.hosts.host import host_named
from acr_hook.percall import files, record
from acr_hook.shipping.importer import import_transcripts
from acr_hook.shipping.shipper import flush
from acr_sdk.delivery.connection import Connection
from tests.support.environment import samples, wait_until
from tests.support.receipts import at_utc

SECRET = "PRIVATE-TEXT"
T0 = at_utc("2025-06-02T10:00:00")
CWD = "/srv/shop"


def event(name, call_id=None, tool="Bash", session="s1", **fields):
    """A Claude Code hook payload. With a call id it is about a tool call."""
    payload = {"hook_event_name": name, "session_id": session, "cwd": CWD}
    if call_id:
        given = {"command": f"pytest {SECRET}"} if tool == "Bash" else {"file_path": SECRET}
        payload.update(tool_name=tool, tool_use_id=call_id, tool_input=given)
    return {**payload, **fields}


def hook_saw(home, payload, at, host="claude-code"):
    """What the per-call command does with a payload, at a chosen time and without starting a shipper."""
    hold_shipper(home)
    record.record(str(home), record.actual_host(host, payload), payload, at)


def hooked_call(home, call_id, at, duration_ms, tool="Bash", **fields):
    hook_saw(home, event("PreToolUse", call_id, tool, **fields), at)
    hook_saw(home, event("PostToolUse", call_id, tool, duration_ms=duration_ms, **fields), at + duration_ms)


def hold_shipper(home):
    (home / files.SHIPPER_STAMP_NAME).touch()


def settings_of(host="claude-code"):
    return json.loads(host_named(host).settings_path.read_text("utf-8-sig"))


def installed_command(name, host="claude-code"):
    entry = settings_of(host)["hooks"][name][-1]
    return entry.get("command") or entry["hooks"][0]["command"]


def shell(command, payload, **env):
    content = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    return subprocess.run(
        ["bash", "-c", command], input=content, capture_output=True, env={**os.environ, **env}, timeout=300
    )


def fire(payload, host="claude-code", **env):
    """Runs the command that `init` wrote for the payload's event, as the host would."""
    return shell(installed_command(payload["hook_event_name"], host), payload, **env)


def wait_for_shippers(home):
    """Hooks detach them, so they are known only by their folder."""

    def is_running():
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.cwd() == str(home) and "ship" in process.cmdline():
                    return True
        return False

    if (home / files.SHIPPER_STAMP_NAME).exists():
        wait_until(lambda: not is_running())


@contextmanager
def closed_port():
    """The URL of a loopback port that is ours and refuses every connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def stamp(at):
    return datetime.fromtimestamp(at / 1000, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def line(kind, at, content, session="s1", message=None, **fields):
    """A line of a Claude Code transcript."""
    envelope = {"type": kind, "uuid": f"{kind}-{at}", "sessionId": session, "cwd": CWD}
    body = {"role": kind, "content": content, **(message or {})}
    return {**envelope, "timestamp": stamp(at), "message": body, **fields}


def use(call_id, at, tool="Bash", given=None, message=None, **fields):
    block = {
        "type": "tool_use",
        "id": call_id,
        "name": tool,
        "input": given or {"command": f"pytest {SECRET}"},
    }
    return line("assistant", at, [block], message={"id": f"msg-{call_id}", **(message or {})}, **fields)


def result(call_id, at, text=SECRET, is_error=False, **fields):
    block = {"type": "tool_result", "tool_use_id": call_id, "content": text, "is_error": is_error}
    return line("user", at, [block], **fields)


def call(call_id, at, gap_ms=1000, tool="Bash", given=None, **fields):
    return [use(call_id, at, tool, given, **fields), result(call_id, at + gap_ms, **fields)]


def jsonl(lines):
    return "".join(json.dumps(item) + "\n" for item in lines).encode()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return path


def transcript(lines, name="s1.jsonl"):
    """Saves lines where Claude Code files the sessions of `CWD`."""
    return write(Path(os.environ["CLAUDE_CONFIG_DIR"], "projects", "-srv-shop", name), jsonl(lines))


def copy_samples(name, host):
    shutil.copytree(samples() / name, host_named(host).folder(), dirs_exist_ok=True)


def run_import(*paths, again=False):
    return import_transcripts(Connection(), paths, progress=False, again=again)


def friction(**query):
    """The friction lens over everything that capture has, once it is shipped."""
    connection = Connection()
    flush(connection)
    if not {"session", "since"} & set(query):
        query["scope"] = "all"
    return connection.agent_request("GET", "friction", query={"limit": 1000, **query})


def targets(body):
    return {row["target_system_id"]: row for row in body["top_targets"]}


def operations(body, target="platform:bash"):
    return {row["operation"]: row for row in targets(body)[target]["operations"]}


def outcomes(body):
    return {name: count for name, count in body["summary"]["outcomes"].items() if count}


def files_holding(home, text=SECRET):
    """The files with this text in any letter case, in their name, their bytes or a Parquet column."""
    found = []
    for path in filter(Path.is_file, home.rglob("*")):
        content = str(path.relative_to(home)).encode() + path.read_bytes()
        if path.suffix == ".parquet":
            content += str(pyarrow.parquet.read_table(path).to_pydict()).encode()
        if text.lower().encode() in content.lower():
            found.append(path)
    return found
