from hashlib import sha256
from urllib.parse import quote

from acr_hook.hosts.vscode.adapter import HOST
from tests.hook.support import SECRET, jsonl, write
from tests.hosts.contract import MODEL

LACKS = ("tokens",)


def invocation(key, tool="run_in_terminal", confirmed=1, command=f"pytest {SECRET}", state=None, **fields):
    data = {"kind": "terminal", "commandLine": {"original": command}, "terminalCommandState": state}
    part = {"kind": "toolInvocationSerialized", "toolCallId": key, "toolId": tool, "isComplete": True}
    return {**part, "isConfirmed": {"type": confirmed}, "toolSpecificData": data, **fields}


def result(*rounds):
    """Each round is its time and its calls' ids."""
    made = [
        {"timestamp": at, "toolCalls": [{"id": f"{key}__vscode-1"} for key in keys]} for at, *keys in rounds
    ]
    return {"metadata": {"toolCallRounds": made}}


def request(at, **fields):
    asked = {
        "requestId": f"r{at}",
        "timestamp": at,
        "modelId": f"copilot/{MODEL}",
        "message": {"text": SECRET},
    }
    return {**asked, **fields}


def file(name, cwd, content):
    storage = HOST.folder() / "workspaceStorage" / sha256(cwd.encode()).hexdigest()[:32]
    write(storage / "workspace.json", {"folder": f"file://{quote(cwd)}"})
    return write(storage / "chatSessions" / name, content)


def save(session):
    lines = [{"kind": 0, "v": {"version": 3, "sessionId": session.id, "requests": []}}]
    for index, step in enumerate(session.steps):
        state = {"exitCode": step.exit_code, "timestamp": step.end, "duration": step.end - step.start}
        part = invocation(step.id, command=step.command, state=state)
        part["toolSpecificData"]["terminalCommandOutput"] = {"text": step.output}
        part |= {"kind": "quantum"} if step.is_strange else {}
        lines += [
            {"kind": 2, "k": ["requests"], "v": [request(step.asked, modelState={"value": 0})]},
            {"kind": 2, "k": ["requests", index, "response"], "v": [{"value": SECRET}, invocation(step.id)]},
            {"kind": 2, "k": ["requests", index, "response"], "v": [part], "i": 1},
            {"kind": 1, "k": ["requests", index, "result"], "v": result((step.start, step.id))},
            {"kind": 1, "k": ["requests", index, "modelState"], "v": {"value": 1}},
        ]
    return file(f"{session.id}.jsonl", session.cwd, jsonl(lines))
