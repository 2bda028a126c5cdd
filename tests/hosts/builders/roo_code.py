from acr_hook.hosts.roo_code.adapter import HOST
from tests.hook.support import SECRET
from tests.hosts.builders.cline import message, request, shown, task
from tests.hosts.contract import INPUT_TOKENS, MODEL, OUTPUT_TOKENS

LACKS = ("forks",)


def save(session, host=HOST):
    details = (
        f"<environment_details>\n<model>{MODEL}</model>\n# Current Workspace Directory ({session.cwd}) Files"
    )
    panel, conversation = [], [message("user", SECRET, details, ts=session.steps[0].asked)]
    for step in session.steps:
        panel += [
            request(step.asked, tokensIn=INPUT_TOKENS + 500, tokensOut=OUTPUT_TOKENS, cacheReads=500),
            shown(step.start, step.command, ask="command"),
            request(step.end),
        ]
        kind = "quantum_tool_use" if step.is_strange else "tool_use"
        asked = {"type": kind, "id": step.id, "name": "execute_command", "input": {"command": step.command}}
        said = f"Command executed in terminal within working directory '/'. Exit code: {step.exit_code}"
        result = {"type": "tool_result", "tool_use_id": step.id, "content": f"{said}\nOutput:\n{step.output}"}
        conversation += [message("assistant", asked, ts=step.start), message("user", result, ts=step.end)]
    return task(host, session.id, panel, conversation)
