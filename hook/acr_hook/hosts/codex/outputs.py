"""What the text of a tool's output says of the call. Only Codex's own words count, never a command's."""

import re
from typing import Any

import msgspec
from msgspec import Struct

from acr_hook.hosts.reading import decode_leniently
from acr_hook.percall.fields import milliseconds
from acr_hook.percall.lean import mapping, text

ANYTHING = msgspec.json.Decoder()
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,10})$", re.MULTILINE)
_WALL_TIME = re.compile(r"^Wall time:? (\d+(?:\.\d+)?) seconds", re.MULTILINE)
_STILL_RUNNING = re.compile(r"^(?:Process running with session|Script running with cell) ID (\S+)$", re.M)
_ABORTED = re.compile(r"(?:Wall time: ([\d.]+) seconds\n)?aborted(?: by user after ([\d.]+)s)?")
_REJECTED = r"(?:(?:exec_command|write_stdin) failed.*?Rejected\W+|exec command |patch )?"
# By the opening words. `denied` is a refusal that nobody was asked about, and `no tool` an invented name.
_PHRASES = re.compile(
    rf"(?P<refused>{_REJECTED}rejected by user(?! approval)|user (?:cancelled|rejected) MCP tool call)"
    r"|(?P<denied>(?:exec_command|write_stdin) failed.*?Rejected|patch rejected|approval policy is "
    r"|approval required by policy|`.*?` rejected: |(?:Command|Tool call) blocked by PreToolUse hook)"
    r"|(?P<no_tool>unsupported (?:custom tool )?call|tool call error: .*?unknown MCP server)"
    r"|(?P<timeout>command timed out|tool call error: .*?timed out)"
    r"|(?P<interrupted>Script terminated)"
    r"|(?P<failure>Script failed|apply_patch verification failed|failed to parse|tool call error|err: "
    r"|execution error|unable to |collab \w+ failed|[\w/]+ failed\b)"
    r'|(?P<success>Script completed|Plan updated|Success\.|\{"(?:answers|agent_id|status|previous_status)")',
    re.DOTALL,
)


class Output(Struct, gc=False):
    exit_code: int | None = None
    duration: int | None = None
    # The id of the process or script, if it is still running.
    running: str | None = None
    # A group of `_PHRASES`.
    verdict: str | None = None


def read_output(output: Any) -> Output:
    if isinstance(output, list):
        output = mapping(output[0]).get("text") if output else ""
    output = text(output.get("content") if isinstance(output, dict) else output)
    if output.startswith('{"output"'):
        whole = mapping(decode_leniently(ANYTHING, output.encode()))
        metadata = mapping(whole.get("metadata"))
        duration = milliseconds(metadata.get("duration_seconds"), 1000)
        return _exited(whole_number(metadata.get("exit_code")), duration, text(whole.get("output")))
    if aborted := _ABORTED.match(output):
        return Output(duration=_seconds(aborted[1] or aborted[2]), verdict="interrupted")
    header, has_header, body = output[:500].partition("\nOutput:")
    if not has_header:
        return Output(verdict=verdict_of(output))
    wall, running = _WALL_TIME.search(header), _STILL_RUNNING.search(header)
    duration = _seconds(wall[1]) if wall else None
    if code := _EXIT_CODE.search(header):
        return _exited(int(code[1]), duration, body.lstrip())
    verdict = verdict_of(header)
    # Where Codex could not make an MCP call, it puts its own words in the place of the result.
    own_words = body.lstrip().removeprefix('[{"type":"text","text":"')
    if not verdict and not running and own_words.startswith(("tool call error", "user ")):
        verdict = verdict_of(own_words)
    return Output(None, duration, running[1] if running else None, verdict)


def verdict_of(words: str) -> str | None:
    phrase = _PHRASES.match(words[:2000])
    return phrase.lastgroup if phrase else None


def whole_number(value: Any) -> int | None:
    try:
        return msgspec.convert(value, int, strict=False)
    except msgspec.ValidationError:
        return None


def _exited(code: int | None, duration: int | None, body: str) -> Output:
    has_timed_out = code == 124 and body.startswith("command timed out")
    return Output(code, duration, verdict="timeout" if has_timed_out else None)


def _seconds(number: str | None) -> int | None:
    try:
        return milliseconds(float(number or ""), 1000)
    except ValueError:
        return None
