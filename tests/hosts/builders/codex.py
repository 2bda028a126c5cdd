import json

from acr_hook.hosts.codex.adapter import HOST
from tests.hook.support import SECRET, jsonl, stamp, write
from tests.hosts.contract import INPUT_TOKENS, MODEL, OUTPUT_TOKENS, VERSION


def save(session):
    meta = {"id": session.id, "cwd": session.cwd, "cli_version": VERSION}
    items = [(session.steps[0].asked, "session_meta", meta)]
    for number, step in enumerate(session.steps, 1):
        kind = "quantum_call" if step.is_strange else "function_call"
        call = {"type": kind, "name": "exec_command", "arguments": json.dumps({"cmd": step.command})}
        wall = f"Wall time: {(step.end - step.start) / 1000} seconds"
        output = f"{wall}\nProcess exited with code {step.exit_code}\nOutput:\n{step.output}"
        used = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
        total = {name: count * number for name, count in used.items()}
        total["total_tokens"] = sum(total.values())
        info = {"last_token_usage": used, "total_token_usage": total}
        items += [
            (step.asked, "turn_context", {"cwd": session.cwd, "model": MODEL, "turn_id": step.id}),
            (step.asked, "event_msg", {"type": "user_message", "message": SECRET}),
            (step.asked, "response_item", {"type": "message", "role": "user", "content": []}),
            (step.start, "response_item", {**call, "call_id": step.id}),
            (step.start, "event_msg", {"type": "token_count", "info": info}),
            (
                step.end,
                "response_item",
                {"type": "function_call_output", "call_id": step.id, "output": output},
            ),
        ]
    lines = [{"timestamp": stamp(at), "type": kind, "payload": item} for at, kind, item in items]
    return write(HOST.folder() / "sessions" / f"rollout-{session.id}.jsonl", jsonl(lines))
