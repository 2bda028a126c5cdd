"""The spool: lines that any process appends, and segments that a collector takes away."""

import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from acr_hook.percall import files
from acr_hook.percall.policy import folder_marks
from acr_sdk.contracts import ids
from acr_sdk.errors import ACRError

_SEALED_SUFFIX = ".sealed"


def append_receipt(home: Path, receipt: dict[str, Any], folders: Sequence[str] = ()) -> None:
    """Queues a wire-format receipt. It gets its id now, so that sending it twice counts once."""
    given_id = receipt.get("receipt_id")
    kept = {**receipt, "receipt_id": ids.receipt_id(str(given_id)) if given_id else ids.new_receipt_id()}
    for field, hashed in (("session_id", ids.session_id), ("subagent_id", ids.subagent_id)):
        if kept.get(field):
            kept[field] = hashed(str(kept[field]))
    if isinstance(anomaly := kept.get("anomaly"), dict):
        kept["anomaly"] = {name: value for name, value in anomaly.items() if name != "detail"}
    kept["folders"] = folder_marks(*working_folders(), *folders)  # For `sharing`, which takes it out.
    line = json.dumps({"v": files.SPOOL_FORMAT, "receipt": kept}, separators=(",", ":"))
    try:
        files.append_line(str(home), line.encode())
    except OSError as error:
        raise ACRError(f"Cannot write to the spool in {home}: {error.strerror or error}.") from error


def working_folders() -> list[str]:
    """Where the client that started this process works, as far as the process shows it."""
    folders = [os.environ.get("CLAUDE_PROJECT_DIR", "")]
    with suppress(FileNotFoundError):
        here, as_typed = os.getcwd(), os.environ.get("PWD", "")
        folders += [here, as_typed] if os.path.realpath(as_typed) == here else [here]
    return folders


def segments(home: Path) -> list[Path]:
    folder = home / files.SPOOL_FOLDER
    try:
        names = os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []
    return [folder / name for name in sorted(names) if name.endswith((files.OPEN_SUFFIX, _SEALED_SUFFIX))]


def seal(home: Path) -> list[Path]:
    """Takes the open segments from their writers, and returns all sealed ones, oldest first."""
    for segment in segments(home):
        if segment.suffix == files.OPEN_SUFFIX:
            try:
                segment.rename(segment.with_name(f"{time.time_ns()}-{segment.stem}{_SEALED_SUFFIX}"))
            except (FileNotFoundError, PermissionError):
                continue  # Another collector was quicker, or Windows says that a writer still has it.
    return [segment for segment in segments(home) if segment.suffix == _SEALED_SUFFIX]
