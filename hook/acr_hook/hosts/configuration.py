"""Reads a host's configuration . What is absent declares nothing; what is damaged is told to `acr doctor`."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from acr_hook.hosts import jsonc
from acr_hook.percall.files import find_home, note_fault
from acr_hook.percall.lean import mapping

_NAME = re.compile(r"^name:[ \t]*[\"']?([\w.:-]+)[\"']?[ \t]*$", re.MULTILINE)


def read_text(path: Path) -> str:
    try:
        content = path.read_bytes()
    except (OSError, ValueError):
        return ""
    return content.decode(json.detect_encoding(content), "replace").replace("\r\n", "\n")


def read_object(path: Path) -> dict[str, Any]:
    source = read_text(path).strip() or "{}"
    try:
        with suppress(ValueError):  # Most are plain JSON, and some are very large.
            return mapping(json.loads(source))
        return mapping(json.loads(jsonc.as_json(source.encode())))
    except (ValueError, RecursionError) as error:
        note_fault(find_home(), f"reading {path.parent.name}/{path.name}", error)
        return {}


def skill_files(folder: Path) -> dict[str, Path]:
    try:
        files = [Path(folder, name, "SKILL.md") for name in sorted(os.listdir(folder))]
    except (OSError, ValueError):
        return {}
    return {file.parent.name: file for file in files if os.path.isfile(file)}


def declared_name(markdown: Path) -> str | None:
    """The `name` in a file's front matter."""
    parts = read_text(markdown).split("---", 2)
    match = _NAME.search(parts[1]) if len(parts) == 3 and not parts[0].strip() else None
    return match[1] if match else None
