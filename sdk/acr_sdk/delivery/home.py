"""Where ACR keeps its files, and how it writes the small ones."""

import json
import os
import time
from pathlib import Path
from typing import Any

from acr_sdk.errors import ACRError
from acr_sdk.settings import env


def home_path() -> Path:
    """`ACR_HOME`, else the platform's user data folder, whether or not it exists."""
    if setting := env.home:
        return Path(setting).expanduser().absolute()
    from platformdirs import user_data_path

    return user_data_path("acr", appauthor=False)


def acr_home(home: Path | None = None) -> Path:
    """The home, created on first use, for its owner alone."""
    home = home or home_path()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ACRError(f"Cannot use {home} as ACR_HOME: {error.strerror}.") from error
    return home


def write_atomically(path: Path, content: bytes, mode: int = 0o600, *, replace: bool = True) -> None:
    """Readers see the old content or the new, never a part, even after a crash.

    Without `replace`, a file that is already there stays.
    """
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if not replace:
            try:
                return os.link(draft, path)
            except OSError:
                if path.exists():
                    return None
                # Otherwise this file system has no hard links.
        _replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _replace(draft: Path, path: Path) -> None:
    # Windows refuses to replace a file for as long as another process is reading it.
    for _ in range(20 if os.name == "nt" else 0):
        try:
            return os.replace(draft, path)
        except PermissionError:
            time.sleep(0.05)
    return os.replace(draft, path)


def write_record(path: Path, version: int, record: dict[str, Any], *, replace: bool = True) -> None:
    content = json.dumps({"format": version, **record}, indent=2).encode() + b"\n"
    write_atomically(path, content, replace=replace)


def read_record(path: Path, version: int) -> dict[str, Any] | None:
    """A versioned JSON file, or None if it is absent. A damaged or newer one is refused, untouched."""
    try:
        record = json.loads(path.read_bytes())
    except FileNotFoundError:
        return None
    except (OSError, ValueError) as error:
        raise ACRError(f"Cannot read {path}: {error}. Repair it, or move it away.") from error
    if not isinstance(record, dict):
        raise ACRError(f"Cannot read {path}: it is not a JSON object. Repair it, or move it away.")
    found = record.pop("format", version)
    if not isinstance(found, int):
        raise ACRError(f"Cannot read {path}: its format is not a whole number. Repair it, or move it away.")
    if found > version:
        raise ACRError(f"{path} has format {found}, and this ACR reads up to {version}. Upgrade ACR.")
    return record
