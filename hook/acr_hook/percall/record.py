"""Turns one hook event into one line of the spool."""

import sys

from acr_hook.percall import files
from acr_hook.percall.lean import is_unique_id, mapping, parse_json, system, text, to_json
from acr_hook.percall.policy import Policy, folder_marks, path_key, user_label

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn


def run() -> "NoReturn":
    """The installed per-call command, given a folder to import from, the host and perhaps a home."""
    try:
        at_ms = files.now_ms()
        home = files.find_home(*sys.argv[3:4])
        if payload := read_payload(home):
            record(home, actual_host(sys.argv[2], payload), payload, at_ms)
    finally:
        # Any other exit would show an error in the host, or block the call. It also skips the
        # interpreter's clean-up, which costs more than the work above.
        system._exit(0)


def read_payload(home: str) -> "dict[str, Any]":
    try:
        content = sys.stdin.buffer.read()
        return mapping(parse_json(content)) if content.strip() else {}
    except Exception as error:
        files.note_fault(home, "reading a hook event", error)
        return {}


def actual_host(installed_for: str, payload: "dict[str, Any]") -> str:
    """Cursor also runs the hooks that were installed for Claude Code, with its own payload."""
    return "cursor" if "cursor_version" in payload else installed_for


def events_module(host: str) -> "Any":
    return __import__(f"acr_hook.hosts.{host.replace('-', '_')}.events", fromlist=["reduce"])


def record(home: str, host: str, payload: "dict[str, Any]", at_ms: int) -> None:
    try:
        events, policy = events_module(host), Policy(home)
        folders = events.folders(payload)
        if policy.is_paused(at_ms) or policy.is_excluded(*folders):
            return
        event = events.reduce(payload, policy.programs)
        if event is None:
            return
        transcript = text(payload.get("transcript_path"))
        event.update(host=host, at=at_ms, label=user_label(), transcript=transcript and path_key(transcript))
        event["folders"] = folder_marks(*folders)
        event["is_id_loose"] = bool(raw := text(payload.get("tool_use_id"))) and not is_unique_id(raw)
        files.append_line(home, to_json({"v": files.SPOOL_FORMAT, **event}))
        if files.is_shipper_due(home):
            files.start_shipper(home)
    except Exception as error:
        files.note_fault(home, "recording a call", error)
