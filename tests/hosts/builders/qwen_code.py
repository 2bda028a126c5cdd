from acr_hook.hosts.qwen_code.adapter import HOST
from tests.hook.support import SECRET, jsonl, stamp, write
from tests.hosts.contract import INPUT_TOKENS, MODEL, OUTPUT_TOKENS, VERSION

USAGE = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}


def line(at, kind, *parts, **fields):
    message = (
        {"message": {"role": "model" if kind == "assistant" else "user", "parts": parts}} if parts else {}
    )
    return {
        "uuid": f"{kind}{at}",
        "timestamp": stamp(at),
        "type": kind,
        "version": VERSION,
        **message,
        **fields,
    }


def reply(at, *calls, **fields):
    """Each call is its id, its tool and its arguments."""
    parts = [{"functionCall": {"id": key, "name": name, "args": given}} for key, name, given in calls]
    return line(at, "assistant", *parts, **{"model": MODEL, "usageMetadata": USAGE, **fields})


def result(at, key, status="success", **response):
    part = {"functionResponse": {"id": key, "response": response}}
    return line(at, "tool_result", part, toolCallResult={"callId": key, "status": status})


def file(key, cwd, lines, name=None):
    path = HOST.folder() / "projects" / "-srv-shop" / (name or f"chats/{key}.jsonl")
    return write(path, jsonl({**one, "sessionId": key, "cwd": cwd} for one in lines))


def save(session):
    lines = []
    for step in session.steps:
        said = f"Command: {step.command}\nOutput: {step.output}\nExit Code: {step.exit_code}\nSignal: (none)"
        lines += [
            line(step.asked, "user", {"text": SECRET}),
            reply(step.start, (step.id, "run_shell_command", {"command": step.command}), uuid=step.id),
            result(step.end, step.id, "quantum" if step.is_strange else "success", output=said),
        ]
    return file(session.id, session.cwd, lines)
