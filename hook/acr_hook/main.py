"""The entry point of `acr-hook`. What hosts run is dispatched before anything heavy is imported."""

import sys

from acr_hook.percall import files, record
from acr_hook.percall.lean import text
from acr_hook.percall.policy import Policy

_DEFAULT_HOST = "claude-code"


def main(argv: list[str] | None = None) -> int:
    is_own_process, argv = argv is None, sys.argv[1:] if argv is None else argv
    if argv[:1] == ["event"] and not {"-h", "--help"} & set(argv):
        return _event(is_own_process, *argv[1:3])
    if argv[:1] == ["proxy"]:
        from importlib import import_module

        status: int = import_module("acr_hook.proxy").main(argv[1:])
        return status
    from acr_hook import cli

    return cli.main(argv)


def _event(is_own_process: bool, host_name: str = _DEFAULT_HOST, installed_home: str = "") -> int:
    """Handles any hook event on stdin. It exits 2 only to show a card, once the session is over."""
    at_ms, home = files.now_ms(), files.find_home(installed_home)
    payload = record.read_payload(home)
    host_name = record.actual_host(host_name, payload)
    if "tool_name" in payload:
        record.record(home, host_name, payload, at_ms)
        return 0
    try:
        from pathlib import Path

        from acr_hook.hosts.host import HookedHost, host_named

        Path(home).mkdir(mode=0o700, parents=True, exist_ok=True)
        host = host_named(host_name)
        if not isinstance(host, HookedHost):
            return _notified(home, host_name, text(payload.get("cwd")))
        if is_own_process:
            from acr_hook.running import start_quickly

            start_quickly()
        from acr_hook.session import SessionEvent

        event = SessionEvent(Path(home).absolute(), host, payload)
        name = str(payload.get("hook_event_name", "")).lower()
        if name == event.host.start_event.lower():
            return event.start()
        # A host has been seen to send nothing at all at a session's end.
        return event.end() if not payload or name == event.host.end_event.lower() else 0
    except Exception as error:
        files.note_fault(home, "handling a session's start or end", error)
        return 0


def _notified(home: str, host_name: str, project: str) -> int:
    policy = Policy(home)
    if not (policy.is_paused(files.now_ms()) or policy.is_excluded(project)):
        files.start_shipper(home, "--host", host_name, f"--project={project}")
    return 0
