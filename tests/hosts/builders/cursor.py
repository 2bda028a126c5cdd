import json
import sqlite3
from contextlib import closing

from acr_hook.hosts.cursor.adapter import HOST
from tests.hook.support import SECRET, stamp
from tests.hosts.contract import MODEL

LACKS = ("times", "tokens")


def bubble(key, start, end=None, name="run_terminal_command_v2", params=None, result=None, **data):
    tool = {"toolCallId": key, "name": name, "status": "completed", **data}
    tool |= {"params": json.dumps(params or {"command": f"pytest {SECRET}"}), "result": json.dumps(result)}
    times = {"startedAtMs": start, "completedAtMs": end} if end else {}
    return {"type": 2, "bubbleId": f"b-{key}", "createdAt": stamp(start), "toolFormerData": tool, **times}


def chat(key, began, cwd, bubbles, **fields):
    (path,) = HOST.transcript_folders()
    path.parent.mkdir(parents=True, exist_ok=True)
    header = {"createdAt": began, "lastUpdatedAt": began, "blobEncryptionKey": SECRET, **fields}
    header |= {"workspaceIdentifier": {"uri": {"fsPath": cwd}}} if cwd else {}
    prompt = {"type": 1, "bubbleId": "q", "createdAt": stamp(began), "modelInfo": {"modelName": MODEL}}
    rows = {f"bubbleId:{key}:{one['bubbleId']}": one for one in [{**prompt, "text": SECRET}, *bubbles]}
    with closing(sqlite3.connect(path)) as db, db:
        for table in ("ItemTable", "cursorDiskKV"):
            db.execute(
                f"CREATE TABLE IF NOT EXISTS {table} (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB)"
            )
        db.execute("INSERT INTO ItemTable VALUES ('cursorAuth/accessToken', ?)", (SECRET,))
        for name, value in {f"composerData:{key}": header, **rows}.items():
            db.execute("INSERT INTO cursorDiskKV VALUES (?, ?)", (name, json.dumps(value)))
    return path


def save(session):
    bubbles = [
        bubble(
            step.id,
            step.start,
            step.end,
            params={"command": step.command},
            result={"output": step.output, **({"exitCode": step.exit_code} if step.exit_code else {})},
            status="quantum" if step.is_strange else "completed",
        )
        for step in session.steps
    ]
    return chat(session.id, session.steps[-1 if session.parent else 0].asked, session.cwd, bubbles)
