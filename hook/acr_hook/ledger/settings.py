"""`capture.json`: the user's choices about capture."""

import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from acr_hook.percall.lean import digest
from acr_hook.percall.policy import SETTINGS_FORMAT, SETTINGS_NAME, Policy, path_key
from acr_sdk.delivery.home import read_record, write_record
from acr_sdk.errors import ACRError


@dataclass(repr=False)
class Settings:
    card: Literal["end", "start", "off"] = "end"
    residue: bool = False
    # Past pauses are kept, since an import must leave them out too.
    pauses: list[tuple[int, int]] = field(default_factory=list)
    paused_since: int | None = None
    # Hashes of folders.
    excluded: list[str] = field(default_factory=list)
    # When the last of them was added.
    excluded_ms: int | None = None
    # For each remote server, the time before which calls stay on this machine.
    shared_since: dict[str, int] = field(default_factory=dict)
    # For each server: the name, team and `share_project` of `acr init`, and those in each host's variables.
    introduced: dict[str, dict[str, str | bool]] = field(default_factory=dict)
    managed: dict[str, dict[str, dict[str, str | bool]]] = field(default_factory=dict)
    # The agent that has a ledger here, so that the ledger's loss is noticed.
    ledger_of: str | None = None
    # Added to the closed list of shell programs.
    programs: list[str] = field(default_factory=list)
    # When `init` wrote each host's hooks, and when `remove` last took them out.
    installed_ms: dict[str, int] = field(default_factory=dict)
    removed_ms: dict[str, int] = field(default_factory=dict)
    # Of hosts without hooks, what is older than this is read only by `acr import`, which sets it to 0.
    history_from: int | None = None


def load_settings(home: Path) -> Settings:
    path = home / SETTINGS_NAME
    record = read_record(path, SETTINGS_FORMAT) or {}
    # Every report reads this, and msgspec takes 15 ms to import. What nobody else has edited needs no check.
    if record.pop("checksum", None) == _checksum(record) or not record:
        settings = Settings(**{name: record[name] for name in record.keys() & Settings.__annotations__})
        settings.pauses = [(start, end) for start, end in settings.pauses]
    else:
        import msgspec

        try:
            settings = msgspec.convert(record, Settings)
        except msgspec.ValidationError as error:
            raise ACRError(f"Cannot read {path}: {error}. Repair it, or move it away.") from error
    if settings.excluded and settings.excluded_ms is None:
        settings.excluded_ms = path.stat().st_mtime_ns // 1_000_000
    return settings


def load_policy(home: Path) -> Policy:
    load_settings(home)  # For its clear errors.
    return Policy(str(home))


@contextmanager
def edit_settings(home: Path) -> Iterator[Settings]:
    from filelock import FileLock

    with FileLock(home / "capture.lock"):
        settings = load_settings(home)
        yield settings
        record = asdict(settings)
        write_record(home / SETTINGS_NAME, SETTINGS_FORMAT, {**record, "checksum": _checksum(record)})


def _checksum(record: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(record).encode())


def folder_keys(folder: Path) -> set[str]:
    """A host may report a folder through a symbolic link or without it."""
    folder = folder.expanduser()
    as_typed = os.path.join(os.environ.get("PWD", ""), folder)
    spellings = {os.path.abspath(folder), os.path.realpath(folder)}
    if os.path.realpath(as_typed) == os.path.realpath(folder):
        spellings.add(os.path.abspath(as_typed))
    # Some transcripts name their project only by the hash of its exact path.
    return {key(spelling) for spelling in spellings for key in (path_key, digest)}
