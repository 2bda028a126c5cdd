import json

from acr_hook.hosts.cline.adapter import HOST
from tests.hook.support import SECRET, write
from tests.hosts.contract import INPUT_TOKENS, MODEL, OUTPUT_TOKENS

LACKS = ("forks",)


def shown(at, text=SECRET, **fields):
    return {"ts": at, "type": "ask" if "ask" in fields else "say", "text": text, **fields}


def request(at, length=None, **figures):
    fields = (
        {} if length is None else {"conversationHistoryIndex": length - 1, "modelInfo": {"modelId": MODEL}}
    )
    return shown(at, json.dumps({"request": SECRET, **figures}), say="api_req_started", **fields)


def message(role, *blocks, **fields):
    content = [{"type": "text", "text": one} if isinstance(one, str) else one for one in blocks]
    return {"role": role, "content": content, **fields}


def task(host, key, panel, conversation):
    folder = host.folder() / "tasks" / key
    write(folder / "api_conversation_history.json", conversation)
    return write(folder / "ui_messages.json", panel)


def save(session):
    details = f"<environment_details>\n# Current Working Directory ({session.cwd}) Files\n{SECRET}"
    panel, conversation = [], [message("user", SECRET, details)]
    for step in session.steps:
        length = len(conversation) - 1
        panel += [
            request(step.asked, length, tokensIn=INPUT_TOKENS, tokensOut=OUTPUT_TOKENS),
            shown(step.start, step.command, say="command"),
            request(step.end, length + 2),  # It fails, and the next step makes it again.
        ]
        said = f"Command failed with exit code {step.exit_code}."
        said = said if step.exit_code else "Command executed successfully (exit code 0)."
        result = [f"[execute_command for '{step.command}'] Result:", f"{said}\nOutput:\n{step.output}"]
        asked = f"<execute_command>\n<command>{step.command}</command>\n</execute_command>"
        conversation += [
            message("assistant", {"type": "quantum_tool_use"} if step.is_strange else asked),
            message("user", *[SECRET] if step.is_strange else result),
        ]
    return task(HOST, session.id, panel, conversation)
