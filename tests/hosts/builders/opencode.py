import json
import sqlite3
from contextlib import closing

from acr_hook.hosts.opencode.adapter import HOST
from tests.hook.support import SECRET
from tests.hosts.contract import INPUT_TOKENS, MODEL, OUTPUT_TOKENS, VERSION

TOKENS = {
    "input": INPUT_TOKENS,
    "output": OUTPUT_TOKENS - 4,
    "reasoning": 4,
    "cache": {"read": 0, "write": 0},
}
TABLES = """
    PRAGMA journal_mode = WAL;
    CREATE TABLE IF NOT EXISTS session
        (id PRIMARY KEY, parent_id, directory, version, time_created, time_updated);
    CREATE TABLE IF NOT EXISTS message (id PRIMARY KEY, session_id, time_created, time_updated, data);
    CREATE TABLE IF NOT EXISTS part
        (id PRIMARY KEY, message_id, session_id, time_created, time_updated, data);
"""


def connect():
    HOST.folder().mkdir(parents=True, exist_ok=True)
    db = sqlite3.connect(HOST.folder() / "opencode.db")
    db.executescript(TABLES)
    return db


def tool(key, name, start, end, given=None, **state):
    state = {"status": "completed", "input": given or {}, "output": SECRET, **state}
    return {
        "type": "tool",
        "callID": key,
        "tool": name,
        "state": {**state, "time": {"start": start, "end": end}},
    }


def reply(asked, end, *parts, **fields):
    """A message and its parts."""
    message = {"role": "assistant", "time": {"created": asked, "completed": end}, "modelID": MODEL}
    finish = {"type": "step-finish", "tokens": TOKENS, "cost": 0}
    return {**message, "tokens": TOKENS, **fields}, [{"type": "step-start"}, *parts, finish]


def insert(db, key, cwd, messages, parent=None, began=0):
    """A part may name its row's `time_created`."""
    (changed,) = db.execute("SELECT coalesce(max(time_updated), 0) + 1 FROM part").fetchone()
    db.execute("REPLACE INTO session VALUES (?, ?, ?, ?, ?, 0)", (key, parent, cwd, VERSION, began))
    for number, (message, parts) in enumerate(messages):
        row = (f"msg_{key}_{number}", key)
        db.execute("REPLACE INTO message VALUES (?, ?, 0, ?, ?)", (*row, changed, json.dumps(message)))
        for index, part in enumerate(parts):
            values = (f"{row[0]}_{index}", *row, part.pop("time_created", 0), changed, json.dumps(part))
            db.execute("REPLACE INTO part VALUES (?, ?, ?, ?, ?, ?)", values)
    db.commit()


def messages_of(session):
    for step in session.steps:
        facts = {
            "status": "quantum" if step.is_strange else "completed",
            "metadata": {"exit": step.exit_code},
        }
        call = tool(
            step.id, "bash", step.start, step.end, {"command": step.command}, output=step.output, **facts
        )
        yield {"role": "user", "time": {"created": step.asked}}, [{"type": "text", "text": SECRET}]
        yield reply(step.asked, step.end, call)


def save(session):
    with closing(connect()) as db:
        insert(db, session.id, session.cwd, messages_of(session), began=int(bool(session.parent)))
    return HOST.folder() / "opencode.db"
