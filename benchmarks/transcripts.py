"""Generated Claude Code sessions: about 15 kB a call, in about 4.8 lines as in recorded transcripts."""

import json
import random
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tests.hook.support import line, result, stamp, use

TOOLS = ["Bash"] * 8 + ["Read"] * 5 + ["Edit"] * 3 + ["Grep", "Glob", "Write", "mcp__github__get_issue"]
COMMANDS = ["git diff --stat HEAD~{}", "cd app && npm test -- -t 'case {}' 2>&1 | tail -30", "ls -la src/{}"]
SOURCE = "".join(
    f'{number:>6}→    total = add(cart["item_{number}"], tax)  # rounded later\n' for number in range(4000)
)


def write_session(folder: Path, number: int, calls: int, start_ms: int) -> Path:
    chance = random.Random(number)
    session = str(uuid.UUID(int=chance.getrandbits(128)))
    path = folder / "projects" / "-srv-shop" / f"{session}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as file:
        for item in _lines(chance, calls, start_ms):
            ids = {name: str(uuid.UUID(int=chance.getrandbits(128))) for name in ("uuid", "parentUuid")}
            envelope = {
                "isSidechain": False,
                "userType": "external",
                "version": "2.1.200",
                "gitBranch": "main",
            }
            whole = {**envelope, **item, **ids, "sessionId": session}
            print(json.dumps(whole, ensure_ascii=False, separators=(",", ":")), file=file)
    return path


def _lines(chance: random.Random, calls: int, at: int) -> Iterator[dict[str, Any]]:
    def text(median: int) -> str:
        return SOURCE[: min(round(median * chance.lognormvariate(0, 1.4)), 60_000)]

    for index in range(calls):
        if index % 12 == 0:
            yield line("user", at, text(150))
        call_id, tool = f"toolu_{chance.getrandbits(96):024x}", chance.choice(TOOLS)
        usage = {"input_tokens": 3, "cache_creation_input_tokens": 900, "cache_read_input_tokens": 60_000}
        usage |= {"output_tokens": chance.randrange(50, 900)}
        cache = {"ephemeral_5m_input_tokens": 900, "ephemeral_1h_input_tokens": 0}
        message = {
            "id": f"msg_{call_id}",
            "model": "claude-opus-4-5",
            "type": "message",
            "stop_reason": "tool_use",
        }
        reply = {**message, "usage": {**usage, "cache_creation": cache, "service_tier": "standard"}}
        at += chance.randrange(1000, 8000)
        if chance.random() < 0.6:
            thought = {"type": "thinking", "thinking": text(200), "signature": "E" * 700}
            yield line("assistant", at, [thought], message=reply)
        given = {"file_path": "/srv/shop/src/cart.py", "new_string": text(400) if tool == "Edit" else ""}
        if tool == "Bash":
            given = {"command": chance.choice(COMMANDS).format(call_id), "description": "Check the change"}
        if chance.random() < 0.45:
            yield line("assistant", at, [{"type": "text", "text": text(100)}], message=reply)
        yield use(call_id, at, tool, given, message=reply)
        for _ in range(chance.choice((0, 1, 2, 2, 3))):
            progress = {"type": "hook_progress", "hookEvent": "PostToolUse", "command": "callback"}
            yield {"type": "progress", "timestamp": stamp(at), "parentToolUseID": call_id, "data": progress}
        at += chance.randrange(20, 3000)
        output = text(2000)
        report = {"stdout": output, "stderr": "", "interrupted": False, "isImage": False}
        yield result(call_id, at, output, chance.random() < 0.04, toolUseResult=report)
