"""The command lines that a host's settings run, and how ours are told from everyone else's."""

import shlex
import sys
from pathlib import Path
from typing import Any

import acr_hook
from acr_hook.hosts.host import HookedHost
from acr_hook.percall.lean import mapping, text

# `-c` rather than a script: Python exits 2, which blocks the user's tool, when a script is missing.
# An import also uses cached bytecode, which a script does not.
_PER_CALL_CODE = "import sys;sys.path.append(sys.argv[1]);from acr_hook.percall.record import run;run()"
SESSION_WORDS = ["-P", "-m", "acr_hook", "event"]
# If ACR has been uninstalled, the session's start says so once, and the calls say nothing.
_SILENCE = " 2>/dev/null || true"
_CALL_TIMEOUT_SECONDS = 10
_START_TIMEOUT_SECONDS = 30


def hook_entries(
    host: HookedHost, home: Path | None, *, python: str = sys.executable, platform: str = sys.platform
) -> dict[str, dict[str, Any]]:
    """Our entry for each event. Without a home, each user's own default one is used."""
    library = str(Path(acr_hook.__file__).parent.parent)
    paths = [python, library, *([str(home)] if home else [])]
    if "win32" in (platform, sys.platform):
        paths = [path.replace("\\", "/") for path in paths]  # Git Bash swallows backslashes.
    python, library, *where = paths
    per_call = [python, "-I", "-S", "-c", _PER_CALL_CODE, library, host.name, *where]
    session = [python, *SESSION_WORDS, host.name, *where]

    def entry(event: str, words: list[str], timeout_seconds: int) -> dict[str, Any]:
        if platform != "win32":
            return host.entry(event, shlex.join(words) + _SILENCE * (words is per_call), timeout_seconds)
        if not host.takes_args_on_windows:
            return host.entry(event, _for_powershell(words), timeout_seconds)
        made = host.entry(event, words[0], timeout_seconds)
        made["hooks"][0]["args"] = words[1:]
        return made

    return {
        **{
            event: entry(event, per_call, _CALL_TIMEOUT_SECONDS)
            for event in (*host.call_events, *host.newer_events())
        },
        host.start_event: entry(host.start_event, session, _START_TIMEOUT_SECONDS),
        host.end_event: entry(host.end_event, session, host.end_timeout_seconds),
    }


def command_line(handler: object) -> str:
    """What a handler runs, in either of its forms."""
    command, args = mapping(handler).get("command"), mapping(handler).get("args")
    return shlex.join(map(str, [command, *args])) if isinstance(args, list) else text(command)


def is_ours(handler: object) -> bool:
    command = command_line(handler)
    return "from acr_hook.percall" in command or " ".join(SESSION_WORDS) in command.replace("'", "")


def names_home(command: str, home: Path) -> bool:
    return command.rstrip("'").endswith(shlex.quote(home.as_posix()).strip("'"))


def missing_paths(command: str) -> list[str]:
    """The interpreter and package folder that one of our commands names, where they are gone."""
    try:
        words = shlex.split(command.removeprefix("& "))
    except ValueError:
        return []
    paths = words[:1]
    if _PER_CALL_CODE in words[:-1]:
        paths.append(f"{words[words.index(_PER_CALL_CODE) + 1]}/acr_hook")
    return [path for path in paths if not Path(path).exists()]


def _for_powershell(words: list[str]) -> str:
    return "& " + " ".join("'" + word.replace("'", "''") + "'" for word in words)
