"""Reads Goose's database. The recipes and extension settings in its sessions' rows are not selected."""

import sqlite3
from bisect import bisect_left
from typing import Any

import msgspec
from msgspec import Struct, field

from acr_hook.hosts.database import columns_of, open_database, select
from acr_hook.hosts.host import Host
from acr_hook.hosts.reading import Reading, decode_leniently
from acr_hook.hosts.records import Call, Origin, Turn, model_name, result_size, share_tokens
from acr_hook.hosts.toolbox import Toolbox, count, dollars, mcp_name, object_in, origin_of, whole, with_id
from acr_hook.percall.fields import exit_outcome
from acr_hook.percall.lean import is_unique_id, mapping, text

# The developer extension's have no prefix here. `text_editor` goes by its command.
TOOLS = {
    "shell": "Bash",
    **dict.fromkeys(("view", "read_image"), "Read"),
    "write": "Write",
    **dict.fromkeys(("edit", "str_replace", "insert", "undo_edit", "text_editor"), "Edit"),
    "tree": "LS",
    **dict.fromkeys(("todo__todo_write", "todo__write"), "TodoWrite"),
    **dict.fromkeys(("subagent", "summon__delegate"), "Agent"),
}
_TABLES = ("sessions", "messages", "usage_ledger")
_AGENTS = ("claude-code", "codex", "gemini-cli", "cursor-agent")
_COUNTS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "cost")
_SESSION = ("id", "parent_session_id", "working_dir", "provider_name", "model_config_json", "updated_at")
_DECLINED = ("The user has declined to run this tool", "The user declined to run this tool")
_NOT_RUN = ("Let the user know the tool call was skipped", "This tool call was not handled")
_ITS = "WHERE session_id = ? ORDER BY created_timestamp, id"


class Block(Struct, rename="camel", gc=False):
    type: Any = None
    id: Any = None
    tool_call: Any = None
    tool_result: Any = None
    meta: Any = field(default=None, name="_meta")


_BLOCKS = msgspec.json.Decoder(list[Block])


def read_sessions(reading: Reading, host: Host) -> None:
    with open_database(reading.path, _TABLES) as db:
        columns = columns_of(db, _TABLES)
        if "content_json" not in columns["messages"]:
            return  # Another program's, with the same names for its tables.
        wanted = (*_SESSION, *(f"accumulated_{name}" for name in _COUNTS))
        sizes = dict(select(db, columns, "messages", ("session_id", "count(*)"), "GROUP BY 1"))
        for key, parent, folder, provider, config, *state in select(db, columns, "sessions", wanted):
            is_handed_on = provider in _AGENTS or text(provider).endswith("-acp")
            if is_handed_on or reading.policy.is_excluded(text(folder)):
                continue
            if key in sizes and reading.is_new(key, sizes[key], state):
                origin = origin_of(host, parent or key, text(folder), key if parent else None)
                model = model_name(object_in(config).get("model_name"))
                calls, began = _calls(reading, Toolbox(reading, host, text(folder), TOOLS), origin, db, key)
                wanted_usage = ("id", "created_timestamp", "model", "cost_source", "is_compaction", *_COUNTS)
                rows = select(db, columns, "usage_ledger", wanted_usage, _ITS, key)
                # Before it had a ledger, it kept only a session's sums.
                turns = _turns(origin, rows or [(0, 0, model, "carried_forward", 0, *state[1:])], began)
                named = [turn for turn in turns if turn.model]
                for call in calls:
                    index = min(bisect_left(named, call.start, key=lambda turn: turn.start), len(named) - 1)
                    call.model = named[index].model if named else model
                reading.calls += calls
                reading.turns += turns


def _calls(
    reading: Reading, tools: Toolbox, origin: Origin, db: sqlite3.Connection, session: str
) -> tuple[list[Call], int]:
    """With the time of the session's first message."""
    asked: dict[str, tuple[int, Block]] = {}
    answers: dict[str, dict[str, Any]] = {}
    latest: dict[str, str] = {}
    began = 0
    # An answer can bear an earlier time than its request.
    query = (
        "SELECT created_timestamp, CAST(content_json AS BLOB) FROM messages WHERE session_id = ? ORDER BY id"
    )
    for stamp, content in db.execute(query, (session,)):
        at, blocks = _ms(stamp), decode_leniently(_BLOCKS, content or b"[]")
        began = began or at
        reading.skipped_lines += blocks is None
        for block in blocks or ():
            key = text(block.id)
            if block.type in ("toolRequest", "frontendToolRequest") and key:
                # A compaction writes messages again, and some providers repeat their ids.
                latest[key] = key if is_unique_id(key) else f"{key} {at}"
                asked.setdefault(latest[key], (at, block))
            elif block.type == "toolResponse":
                answers.setdefault(latest.get(key, ""), mapping(block.tool_result))
            elif block.tool_call or block.tool_result:
                reading.not_understood()
    calls = []
    for key, (at, block) in asked.items():
        value = mapping(mapping(block.tool_call).get("value"))
        name, command = _name(value, text(mapping(block.meta).get("goose_extension")))
        calls.append(call := tools.new_call(origin, block.id, at, at))
        if answer := answers.get(key):
            _set_outcome(call, answer, command if name == "shell" else None)
        is_run = bool(answer and answer.get("status") == "success")
        tools.name(call, name, command, is_known=is_run and call.status != "interrupted")
    tools.finish()
    return calls, began


def _name(value: dict[str, Any], extension: str) -> tuple[str, str]:
    name, command = text(value.get("name")), text(mapping(value.get("arguments")).get("command"))
    server, _, tool = name.partition("__") if "__" in name else (extension, "", name)
    if server in ("", "developer"):
        return command if tool == "text_editor" and command in ("view", "write") else tool, command
    return f"{server}__{tool}" if f"{server}__{tool}" in TOOLS else mcp_name(server, tool), command


def _set_outcome(call: Call, answer: dict[str, Any], command: str | None) -> None:
    value = answer.get("value")
    content = mapping(value).get("content", value)
    blocks = [mapping(one) for one in content] if isinstance(content, list) else []
    said, facts = (
        text(blocks[0].get("text")) if blocks else "",
        mapping(mapping(value).get("structuredContent")),
    )
    for_model = [one for one in blocks if mapping(one.get("annotations")).get("audience") != ["user"]]
    call.result_bytes = result_size(
        [[one.get("text"), one.get("data")] for one in for_model] or answer.get("error")
    )
    if said.startswith(_DECLINED):
        call.status = "refused"
    elif said.startswith(_NOT_RUN):
        call.status = "interrupted"
    elif command is not None and facts.get("timed_out") is True:
        call.status = "timeout"
    elif command is not None and (code := whole(facts.get("exit_code"))) is not None:
        call.status, call.error_code = exit_outcome(code, command)
    elif answer.get("status") == "error" or mapping(value).get("isError") is True:
        call.status = "failure"
    elif command is None:
        call.status = "success"


def _turns(origin: Origin, rows: list[tuple[Any, ...]], began: int) -> list[Turn]:
    turns = []
    for key, stamp, model, source, is_compaction, *counts, cost in rows:
        # The sums from before the ledger are restated in it, and may have been read already.
        key, at = (0, began) if source == "carried_forward" else (key, _ms(stamp))
        turn = Turn(
            "", origin, at, at, kind="compaction" if is_compaction else "totals", model=model_name(model)
        )
        prompt, turn.output_tokens, turn.cache_read_tokens, turn.cache_write_tokens = map(whole, counts)
        if prompt is not None:
            turn.input_tokens = max(
                prompt - count(turn.cache_read_tokens) - count(turn.cache_write_tokens), 0
            )
        turn.reported_cost_usd = dollars(cost)
        share_tokens(turn, [])
        if turn.tokens_used:
            turns.append(with_id(turn, origin.session, origin.subagent, key, at))
    return sorted(turns, key=lambda turn: turn.start)


def _ms(stamp: object) -> int:
    """Seconds, and in some rows milliseconds."""
    return count(stamp) * (1000 if count(stamp) < 10**10 else 1)
