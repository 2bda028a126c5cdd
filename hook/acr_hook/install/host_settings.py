"""Edits a host's settings file, changing nothing in it but our own entries."""

import codecs
import copy
import errno
import json
import os
import stat
import sys
from pathlib import Path
from typing import Any

from acr_hook.hosts import jsonc
from acr_hook.hosts.host import HookedHost
from acr_hook.install.commands import command_line, is_ours
from acr_sdk.delivery.home import write_atomically
from acr_sdk.errors import ACRError

BACKUP_SUFFIX = ".acr-backup"


class SettingsFile:
    def __init__(self, host: HookedHost) -> None:
        """Raises an ACRError for a file that cannot be edited safely."""
        self.host = host
        self.path = host.settings_path
        # Beside the file, not under ACR_HOME: settings can hold secrets.
        self.backup = self.path.with_name(self.path.name + BACKUP_SUFFIX)
        self.content = _read(self.path)
        self.settings = self._parse(self.content or b"")

    def add(self, entries: dict[str, dict[str, Any]]) -> bool:
        """Puts our entries in, in place of any earlier ones. False if they were there already."""
        hooks = self.settings.get("hooks", {})
        is_current = all(
            our_commands(hooks.get(event)) == our_commands([entries[event]]) for event in entries
        )
        if is_current and set(our_events(self.settings)) == set(entries):
            return False
        self._require_writable()
        if not our_events(self.settings):
            self._back_up()
        settings = _without_ours(self.settings)
        for key, value in self.host.required_settings.items():
            settings.setdefault(key, value)
        for event, entry in entries.items():
            settings.setdefault("hooks", {}).setdefault(event, []).append(entry)
        self._write(self.path, self._format(settings))
        return True

    def remove(self) -> bool:
        """Takes our entries out. False if there were none."""
        if not our_events(self.settings):
            return False
        self._require_writable()
        remaining, before = _without_ours(self.settings), _read(self.backup)
        try:
            is_unchanged = self._essence(remaining) == self._essence(self._parse(before or b""))
            is_unchanged &= jsonc.comments(self.content or b"") == jsonc.comments(before or b"")
        except ACRError:
            is_unchanged = False  # A damaged backup is of no use.
        if is_unchanged and before is None and not self.path.is_symlink() and self.path.stat().st_nlink == 1:
            self.path.unlink()
        else:
            self._write(self.path, before if is_unchanged and before is not None else self._format(remaining))
        self.backup.unlink(missing_ok=True)
        return True

    def _require_writable(self) -> None:
        """Replacing a file needs no right to write it, and root has every right: so both are asked."""
        if self.content is not None and not (
            self.path.stat().st_mode & stat.S_IWUSR and os.access(self.path, os.W_OK)
        ):
            raise ACRError(
                f"{self.path} is read-only. It was left untouched. Make it writable, or edit it yourself: "
                f"`acr-hook init --print --host {self.host.name}` prints ACR's entries."
            )

    def _back_up(self) -> None:
        if self.content is None:
            self.backup.unlink(missing_ok=True)
        else:
            self._write(self.backup, self.content)

    def _essence(self, settings: dict[str, Any]) -> str:
        """The settings without what adding and removing our entries may have added or dropped."""
        hooks = {event: listed for event, listed in settings.get("hooks", {}).items() if listed != []}
        return json.dumps({**self.host.required_settings, **settings, "hooks": hooks}, sort_keys=True)

    def _parse(self, content: bytes) -> dict[str, Any]:
        untouched = "It was left untouched."
        try:
            source = content.decode("utf-8-sig")
            if self.host.allows_comments:
                source = jsonc.as_json(source.encode()).decode()
            settings = json.loads(source, parse_constant=_refuse) if source.strip() else {}
        except UnicodeDecodeError:
            raise ACRError(f"{self.path} is not UTF-8 text. {untouched} Save it as UTF-8 first.") from None
        except (ValueError, RecursionError) as error:
            raise ACRError(f"{self.path} is not valid JSON ({error}). {untouched} Repair it first.") from None
        hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
        events = (
            *self.host.call_events,
            *self.host.newer_events(),
            self.host.start_event,
            self.host.end_event,
        )
        if not isinstance(hooks, dict) or not all(isinstance(hooks.get(event, []), list) for event in events):
            raise ACRError(
                f"{self.path} must be a JSON object whose `hooks` holds a list for each event. {untouched}"
            )
        return dict(settings)

    def _format(self, settings: dict[str, Any]) -> bytes:
        before = self.content or b""
        source = before.removeprefix(codecs.BOM_UTF8)
        if not jsonc.as_json(source).strip():
            source = (source.rstrip() + b"\n{}\n").lstrip()
        content = jsonc.edited(source, settings)
        return codecs.BOM_UTF8 + content if before.startswith(codecs.BOM_UTF8) else content

    def _write(self, path: Path, content: bytes) -> None:
        target = Path(os.path.realpath(path))  # A symbolic link, as to a dotfiles repository, stays one.
        try:
            mode = 0o600 if self.content is None else stat.S_IMODE(self.path.stat().st_mode)
            target.parent.mkdir(parents=True, exist_ok=True)
            if target.exists() and (target.stat().st_nlink > 1 or target.stat().st_uid != _user_id()):
                _overwrite(target, content)  # A new file would lose its other names, or its owner.
            else:
                write_atomically(target, content, mode)
                target.chmod(mode)
        except OSError as error:
            raise ACRError(f"Cannot write {path}: {error.strerror}. It was left untouched.") from error


def our_commands(listed: object) -> list[str]:
    """Our commands in one event's list, whether it holds handlers or groups of them."""
    found = []
    for item in listed if isinstance(listed, list) else ():
        if is_ours(item):
            found.append(command_line(item))
        elif isinstance(item, dict):
            found += our_commands(item.get("hooks"))
    return found


def our_events(settings: dict[str, Any]) -> dict[str, list[str]]:
    hooks = settings.get("hooks")
    listed = hooks.items() if isinstance(hooks, dict) else ()
    return {event: commands for event, items in listed if (commands := our_commands(items))}


def _without_ours(settings: dict[str, Any]) -> dict[str, Any]:
    """Drops our handlers, and each group, event and `hooks` that this alone leaves empty."""
    settings = copy.deepcopy(settings)
    for event in our_events(settings):
        kept = []
        for item in settings["hooks"][event]:
            if not is_ours(item) and our_commands([item]):
                item["hooks"] = [handler for handler in item["hooks"] if not is_ours(handler)]
                kept += [item] if item["hooks"] else []
            elif not is_ours(item):
                kept.append(item)
        settings["hooks"][event] = kept
        if not kept:
            del settings["hooks"][event]
        if not settings["hooks"]:
            del settings["hooks"]
    return settings


def _user_id() -> int:
    return 0 if sys.platform == "win32" else os.geteuid()


def _overwrite(path: Path, content: bytes) -> None:
    with path.open("r+b", buffering=0) as file:
        before = file.read()
        try:
            file.seek(0)
            if file.write(content) != len(content):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        except OSError:
            file.seek(0)
            file.truncate(file.write(before))
            raise
        file.truncate()


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not a JSON value")


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise ACRError(f"Cannot read {path}: {error.strerror}.") from error
