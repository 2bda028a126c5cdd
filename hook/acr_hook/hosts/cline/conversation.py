"""The calls in what Cline sent to the model: as blocks, or as text that is known by its result's heading."""

import re
from typing import Any

from msgspec import Raw, Struct

from acr_hook.hosts.reading import Reading
from acr_hook.hosts.records import Call, Turn, result_size
from acr_hook.hosts.toolbox import arguments_of, count, dollars, mcp_name
from acr_hook.percall.fields import exit_outcome
from acr_hook.percall.lean import mapping, text

TOOLS = {
    **dict.fromkeys(("execute_command", "run_commands"), "Bash"),
    **dict.fromkeys(("read_file", "read_files"), "Read"),
    "write_to_file": "Write",
    **dict.fromkeys(("replace_in_file", "apply_diff", "apply_patch", "insert_content", "editor"), "Edit"),
    **dict.fromkeys(("search_and_replace", "search_replace", "edit", "edit_file", "delete_file"), "Edit"),
    **dict.fromkeys(("search_files", "search_codebase"), "Grep"),
    "list_files": "LS",
    "update_todo_list": "TodoWrite",
    **dict.fromkeys(("new_task", "use_subagents", "spawn_agent", "team_run_task"), "Agent"),
    **dict.fromkeys(("use_skill", "skill", "skills"), "Skill"),
    **dict.fromkeys(("web_fetch", "fetch_web_content"), "WebFetch"),
    "web_search": "WebSearch",
    **dict.fromkeys(("ask_followup_question", "ask_question"), "AskUserQuestion"),
}
# These are how the model speaks to the user.
_SPEECH = (
    "attempt_completion",
    "plan_mode_respond",
    "plan_mode_response",
    "act_mode_respond",
    "submit_and_exit",
)
_DETAILS = ("command", "commands", "url", "skill", "skill_name")
_HEADING = re.compile(r"\[(\w+)(?: for '(.*?)'| [^\n]*?)?(?: [^\n']*)?\] Result:\s*", re.DOTALL)
_DENIED = re.compile(r'The user denied this operation|\{"status":"denied"|.{0,200}" was not approved')
_BLOCKED = re.compile(r'Access to .{1,500} is blocked by the \.\w+ignore|.{18}"type":"access_denied"')
_STOPPED = re.compile(
    r"Task was interrupted|Skipping tool|Tool .{0,200} was (not executed|interrupted)"
    r"|(The c|C)ommand was cancelled"
)
_WRAPPING = "The tool execution failed with the following error:\n<error>\n"
_FAILED = ("The tool execution failed", '{"status":"error"', "Error:")
_TIMED_OUT = ("The command was terminated after exceeding", "Command failed: Command timed out")
_EXIT = re.compile(r"(?:[Ee]xit code:?|exited with code) (-?\d{1,9})\b")


class Block(Struct, gc=False):
    type: Any = None
    text: Any = ""
    id: Any = None
    name: Any = None
    input: Raw = Raw(b"null")
    tool_use_id: Any = None
    content: Any = None
    is_error: Any = False


class Message(Struct, rename="camel", gc=False):
    role: Any = None
    content: list[Block] | str | None = None
    id: Any = None
    ts: Any = None
    is_summary: Any = False
    model_info: Any = None
    metrics: Any = None

    def blocks(self) -> list[Block]:
        return self.content if isinstance(self.content, list) else [Block("text", self.content)]


class Use(Struct, gc=False):
    name: str
    # The command, URL or skill.
    detail: str
    id: str = ""
    # None until it has one.
    result: Any = None
    is_error: bool = False


def uses_of(reading: Reading, reply: Message, answer: Message) -> list[Use]:
    """The calls of the model's message, with their results from the message after it."""
    uses = []
    for block in reply.blocks():
        if block.type == "tool_use" and type(block.id) is type(block.name) is str:
            uses.append(_native(block))
        elif "tool" in text(block.type):
            reading.not_understood()
    by_id, blocks = {use.id: use for use in uses}, answer.blocks() if answer.role == "user" else []
    unanswered = iter([use for use in uses if all(block.tool_use_id != use.id for block in blocks)])
    for block, following in zip(blocks, [*blocks[1:], Block()], strict=False):
        if use := by_id.get(text(block.tool_use_id)):
            use.result, use.is_error = block.content or "", block.is_error is True
        elif heading := _HEADING.match(text(block.text)):
            if (use := next(unanswered, None)) is None:
                uses.append(use := Use(heading[1], heading[2] or ""))
            use.result = block.text[heading.end() :] or text(following.text)
    return [use for use in uses if use.name not in _SPEECH]


def _native(block: Block) -> Use:
    name = block.name
    is_needed = TOOLS.get(name) in ("Bash", "WebFetch", "Skill") or name == "use_mcp_tool"
    given = arguments_of(block.input) if is_needed else {}
    detail = next(filter(None, map(given.get, _DETAILS)), "")
    if isinstance(detail, list):
        detail = "\n".join(text(mapping(one).get("command") or one) for one in detail)
    if name == "use_mcp_tool":
        name = mcp_name(text(given.get("server_name")), text(given.get("tool_name")))
    elif halves := re.fullmatch(r"mcp--(.+?)--(.+)", name) or re.fullmatch(r"(.+?)__(.+)", name):
        name = mcp_name(*halves.groups())
    return Use(name, text(detail), block.id)


def set_outcome(call: Call, use: Use) -> None:
    if use.result is None:
        return
    call.result_bytes, is_shell = result_size(use.result), TOOLS.get(use.name) == "Bash"
    items = [mapping(one) for one in (use.result if isinstance(use.result, list) else [use.result])]
    # A newer tool does several things, and reports on each.
    error = next((text(one["error"]) for one in items if one.get("error")), "")
    said = error or text(use.result) or "".join(text(one.get("text")) for one in items[:2])
    said = said[heading.end() :] if (heading := _HEADING.match(said)) else said
    head = said[:1000].partition("Output")[0] if said.startswith("Command") else ""
    if (is_denied := bool(_DENIED.match(said))) or _BLOCKED.match(said.removeprefix(_WRAPPING)):
        call.status, call.is_prompted, call.can_prompt = "refused", is_denied, is_denied
    elif _STOPPED.match(said):
        call.status = "interrupted"
    elif is_shell and said.startswith(_TIMED_OUT):
        call.status = "timeout"
    elif is_shell and head.startswith("Command is still running"):
        call.is_background = True
    elif is_shell and (code := _EXIT.search(head)):
        call.status, call.error_code = exit_outcome(int(code[1]), use.detail)
    elif error or use.is_error or said.startswith(_FAILED) or (is_shell and "terminated by signal" in head):
        call.status = "failure"
    elif use.name != "execute_command":
        call.status = "success"


def set_tokens(turn: Turn, figures: list[object], *, is_cache_included: bool) -> None:
    """`figures` are the input, the output, the cache's reads and writes, and the cost."""
    prompt, output, reads, writes = map(count, figures[:4])
    if prompt or output:
        turn.input_tokens = prompt - (reads + writes if is_cache_included and prompt >= reads + writes else 0)
        turn.output_tokens, turn.cache_read_tokens, turn.cache_write_tokens = output, reads, writes
        turn.reported_cost_usd = dollars(figures[4])
