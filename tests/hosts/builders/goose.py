import json
import sqlite3
from contextlib import closing

from acr_hook.hosts.goose.adapter import HOST
from tests.hook.support import SECRET
from tests.hosts.contract import INPUT_TOKENS, MODEL, OUTPUT_TOKENS

LACKS = ("times",)
SCHEMA = """
CREATE TABLE IF NOT EXISTS schema_version (version INTEGER PRIMARY KEY);
CREATE TABLE IF NOT EXISTS sessions (
    id TEXT PRIMARY KEY, working_dir, parent_session_id, provider_name, model_config_json, updated_at,
    accumulated_input_tokens, accumulated_output_tokens
);
CREATE TABLE IF NOT EXISTS messages (id INTEGER PRIMARY KEY, session_id, created_timestamp, content_json);
CREATE TABLE IF NOT EXISTS usage_ledger (
    id INTEGER PRIMARY KEY, session_id, created_timestamp, model, input_tokens, output_tokens,
    cache_read_tokens, cost_source
);
"""


def exchange(at, key, name, arguments, said=SECRET, **value):
    asked = {"status": "success", "value": {"name": name, "arguments": arguments}}
    answer = {"status": "success", "value": {"content": [{"type": "text", "text": said}], **value}}
    return [
        (at, {"type": "toolRequest", "id": key, "toolCall": asked}),
        (at, {"type": "toolResponse", "id": key, "toolResult": answer}),
    ]


def database(key, cwd, blocks, usage=(), parent=None, provider="anthropic", sums=(None, None)):
    """Usage is a row's id, time, model, input, output, cache reads and source."""
    (path,) = HOST.transcript_folders()
    path.parent.mkdir(parents=True, exist_ok=True)
    row = (key, cwd, parent, provider, json.dumps({"model_name": MODEL}), len(str(blocks)), *sums)
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(SCHEMA)
        db.execute("REPLACE INTO sessions VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
        db.execute("DELETE FROM messages WHERE session_id = ?", (key,))
        for at, block in blocks:
            db.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?)", (key, at // 1000, json.dumps([block])))
        for number, at, *rest in usage:
            db.execute(
                "REPLACE INTO usage_ledger VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (number, key, at // 1000, *rest)
            )
    return path


def save(session):
    blocks, usage = [], []
    for step in session.steps:
        facts = {"isError": bool(step.exit_code), "structuredContent": {"exit_code": step.exit_code}}
        blocks += exchange(step.start, step.id, "shell", {"command": step.command}, step.output, **facts)
        if step.is_strange:
            blocks[-2][1]["type"] = "quantum"
        if not (session.parent and step in session.parent.steps):
            usage.append(
                (int(step.id[:8], 16), step.start, MODEL, INPUT_TOKENS, OUTPUT_TOKENS, 0, "estimated")
            )
    return database(session.id, session.cwd, blocks, usage)
