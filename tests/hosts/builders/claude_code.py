from tests.hook.support import SECRET, line, result, transcript, use
from tests.hosts.contract import INPUT_TOKENS, MODEL, OUTPUT_TOKENS, VERSION


def save(session):
    lines, about = [], {"session": session.id, "cwd": session.cwd, "version": VERSION}
    for step in session.steps:
        message = {"model": MODEL, "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}}
        said = f"Exit code {step.exit_code}\n" * bool(step.exit_code) + step.output
        asked = use(step.id, step.start, given={"command": step.command}, message=message, **about)
        if step.is_strange:
            asked["message"]["content"][0]["type"] = "quantum_tool_use"
        lines += [line("user", step.asked, SECRET, **about), asked]
        lines.append(result(step.id, step.end, said, bool(step.exit_code), **about))
    return transcript(lines, f"{session.id}.jsonl")
