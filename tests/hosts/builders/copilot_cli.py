from acr_hook.hosts.copilot_cli.adapter import HOST
from tests.hook.support import SECRET, jsonl, stamp, write
from tests.hosts.contract import INPUT_TOKENS, MODEL, OUTPUT_TOKENS, VERSION


def event(at, name, agent=None, **data):
    return {"type": name, "data": data, "id": str(at), "timestamp": stamp(at), "agentId": agent}


def start(at, key, tool, agent=None, **given):
    return event(at, "tool.execution_start", agent, toolCallId=key, toolName=tool, arguments=given)


def complete(at, key, said=SECRET, agent=None, **data):
    data = {"toolCallId": key, "success": True, "result": {"content": said}, **data}
    return event(at, "tool.execution_complete", agent, **data)


def shutdown(at, sent, output, read=0):
    usage = {"inputTokens": sent, "outputTokens": output, "cacheReadTokens": read, "cacheWriteTokens": 0}
    return event(at, "session.shutdown", modelMetrics={MODEL: {"usage": usage}})


def file(key, began, cwd, events, version=VERSION):
    first = event(began, "session.start", sessionId=key, copilotVersion=version, context={"cwd": cwd})
    return write(HOST.folder() / "session-state" / key / "events.jsonl", jsonl([first, *events]))


def save(session):
    events = []
    for number, step in enumerate(session.steps, 1):
        request = {"toolCallId": step.id, "name": "bash", "arguments": {"command": step.command}}
        message = {"messageId": step.id, "model": MODEL, "outputTokens": OUTPUT_TOKENS, "content": SECRET}
        said = f"{step.output}\n<shellId: {number} completed with exit code {step.exit_code}>"
        events += [
            event(step.asked, "user.message", content=SECRET),
            event(step.start, "assistant.message", **message, toolRequests=[request]),
            start(step.start, step.id, "bash", command=step.command),
            event(step.end, "tool.quantum") if step.is_strange else complete(step.end, step.id, said),
            shutdown(step.end, INPUT_TOKENS * number, OUTPUT_TOKENS * number),
        ]
    return file(session.id, session.steps[-1 if session.parent else 0].asked, session.cwd, events)
