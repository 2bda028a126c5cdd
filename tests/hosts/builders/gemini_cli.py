from hashlib import sha256

from acr_hook.hosts.gemini_cli.adapter import HOST
from tests.hook.support import SECRET, jsonl, stamp, write
from tests.hosts.contract import INPUT_TOKENS, MODEL, OUTPUT_TOKENS


def save(session):
    project = sha256(session.cwd.encode()).hexdigest()
    lines = [{"sessionId": session.id, "projectHash": project, "startTime": stamp(session.steps[0].asked)}]
    for step in session.steps:
        output = f"Output: {step.output}\nExit Code: {step.exit_code}"
        call = {"id": step.id, "name": "run_shell_command", "args": {"command": step.command}}
        call |= {"status": "quantum" if step.is_strange else "success", "timestamp": stamp(step.end)}
        call["result"] = [{"functionResponse": {"response": {"output": output}}}]
        answer = {"id": f"a-{step.id}", "type": "gemini", "timestamp": stamp(step.start), "model": MODEL}
        lines += [
            {"id": f"q-{step.id}", "type": "user", "timestamp": stamp(step.asked), "content": SECRET},
            {**answer, "tokens": {"input": INPUT_TOKENS, "output": OUTPUT_TOKENS}, "toolCalls": [call]},
        ]
    return write(HOST.folder() / "tmp" / project / "chats" / f"session-{session.id}.jsonl", jsonl(lines))
