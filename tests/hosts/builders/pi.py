from acr_hook.hosts.pi.adapter import HOST
from tests.hook.support import SECRET, jsonl, stamp, write
from tests.hosts.contract import INPUT_TOKENS, MODEL, OUTPUT_TOKENS


def entry(at, role, content, **fields):
    message = {"role": role, "content": content, "timestamp": at, **fields}
    return {
        "type": "message",
        "id": f"{at:x}"[-8:],
        "parentId": None,
        "timestamp": stamp(at),
        "message": message,
    }


def reply(asked, at, *calls, **fields):
    """Each call is its id, its tool and its arguments."""
    blocks = [{"type": "toolCall", "id": key, "name": name, "arguments": given} for key, name, given in calls]
    usage = {"input": INPUT_TOKENS, "output": OUTPUT_TOKENS, "cacheRead": 0, "cacheWrite": 0}
    return entry(at, "assistant", blocks, **{"timestamp": asked, "model": MODEL, "usage": usage, **fields})


def result(at, key, said=SECRET, is_error=False, **fields):
    return entry(
        at, "toolResult", [{"type": "text", "text": said}], toolCallId=key, isError=is_error, **fields
    )


def file(key, began, cwd, entries, **header):
    header = {"type": "session", "version": 3, "id": key, "timestamp": stamp(began), "cwd": cwd, **header}
    return write(HOST.folder() / "sessions" / "--srv-shop--" / f"2025_{key}.jsonl", jsonl([header, *entries]))


def save(session):
    entries = []
    for step in session.steps:
        asked = reply(step.asked, step.start, (step.id, "bash", {"command": step.command}))
        if step.is_strange:
            asked["message"]["content"][0]["type"] = "quantumToolCall"
        said = step.output + f"\n\nCommand exited with code {step.exit_code}" * bool(step.exit_code)
        entries += [
            entry(step.asked, "user", SECRET),
            asked,
            result(step.end, step.id, said, bool(step.exit_code)),
        ]
    return file(session.id, session.steps[-1 if session.parent else 0].asked, session.cwd, entries)
