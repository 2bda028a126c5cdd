"""Reads a SKILL.md. Strangers wrote it, so every field is bounded and printable."""

import json
import re
from typing import Any, NamedTuple

import yaml

from acr_sdk.contracts.ids import skill_hash
from acr_sdk.errors import ACRError

MOST_BYTES = 512 * 1024
_MOST_FRONT_MATTER = 16 * 1024
_MOST_LISTED = 32
_MOST_BRACKETS = 16
# Invisible, but part of the spelling of Persian and Indic words, and of emoji.
_JOINERS = "\u200c\u200d"
_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
# Looser than the Agent Skills rule, since hosts load names such as "PDF Tools".
SKILL_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9 ._:-]{0,63}")
_PLAIN_VALUE = re.compile(r"^([\w-]+): +([^\s\"'|>\[{].*)$", re.MULTILINE)


class RejectedSkillError(ACRError):
    """The file has no usable identity. Crawls count these by `reason`."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"This SKILL.md is not usable: {reason.replace('_', ' ')}.")
        self.reason = reason


class SkillDocument(NamedTuple):
    name: str
    hash: str
    text: str
    description: str | None
    version: str | None
    author: str | None
    category: str | None
    tags: list[str]
    requires: list[str]
    snippet: str


class _Loader(yaml.BaseLoader):
    """Builds only strings, lists and maps, so version 1.10 stays "1.10"."""

    def fetch_flow_collection_start(self, token_class: Any) -> None:
        # The scanner looks at every open bracket for each token: thousands would take it seconds.
        if self.flow_level >= _MOST_BRACKETS:
            raise yaml.YAMLError("nested too deeply")
        super().fetch_flow_collection_start(token_class)


def read_skill(content: bytes) -> SkillDocument:
    text = _decoded(content).replace("\r\n", "\n").strip()
    if "\n" not in text:  # Beside LF, a stray CR is part of the text and so of its hash.
        text = text.replace("\r", "\n")
    match = _FRONT_MATTER.match(text)
    if not match:
        raise RejectedSkillError("no_front_matter")
    fields = _fields(match[1])
    if not fields.get("name"):
        raise RejectedSkillError("no_name")
    if not isinstance(fields["name"], str) or not SKILL_NAME.fullmatch(name := fields["name"].strip()):
        raise RejectedSkillError("unusable_name")
    # The specification puts these under `metadata`; many authors put them at the top.
    if isinstance(fields.get("metadata"), dict):
        fields = fields["metadata"] | fields
    category = one_line(fields.get("category"), 64)
    return SkillDocument(
        name=name,
        hash=skill_hash(text),
        text=text,
        description=one_line(fields.get("description"), 1024),
        version=one_line(fields.get("version"), 64),
        author=one_line(fields.get("author"), 128),
        category=category and category.lower(),
        tags=_listed(fields.get("tags")),
        requires=_listed(fields.get("requires")),
        snippet=one_line(text[match.end() :][:2000], 280) or "",
    )


def one_line(value: object, longest: int) -> str | None:
    """Text without line breaks or control characters; None for anything that is not text."""
    if not isinstance(value, str):
        return None
    printable = "".join(c for c in value if c.isprintable() or c.isspace() or c in _JOINERS)
    return " ".join(printable.split())[:longest].rstrip() or None


def _decoded(content: bytes) -> str:
    if len(content) > MOST_BYTES:
        raise RejectedSkillError("too_large")
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        raise RejectedSkillError("not_text") from None
    if "\0" in text:
        raise RejectedSkillError("not_text")
    return text


def _fields(front_matter: str) -> dict[str, Any]:
    if len(front_matter) > _MOST_FRONT_MATTER:
        raise RejectedSkillError("too_large")
    # "description: Use when: …" is not YAML, but it is common, so the second try quotes plain values.
    quoted = _PLAIN_VALUE.sub(lambda m: "{}: '{}'".format(m[1], m[2].replace("'", "''")), front_matter)
    for attempt in (front_matter, quoted):
        try:
            fields = yaml.load(attempt, _Loader)
        except (yaml.YAMLError, RecursionError, ValueError, OverflowError):
            continue
        if fields is None or isinstance(fields, dict):
            return fields or {}
    raise RejectedSkillError("malformed_front_matter")


def _listed(value: object) -> list[str]:
    items = [value] if isinstance(value, str) else value if isinstance(value, list) else []
    parts = (part for item in items[:_MOST_LISTED] if isinstance(item, str) for part in item.split(","))
    lines = (one_line(part.lower(), 64) for part in parts)
    return list(dict.fromkeys(line for line in lines if line))[:_MOST_LISTED]
