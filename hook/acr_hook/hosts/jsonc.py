"""JSON with comments and trailing commas: read, and edited in place so that all else keeps its bytes."""

import json
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tree_sitter import Node


def as_json(source: bytes) -> bytes:
    """With blanks for comments and trailing commas, so that each value and each error keeps its place."""
    plain, before, last = bytearray(source), None, None
    for token in _tokens(source):
        if token.type == "comment":
            plain[token.start_byte : token.end_byte] = re.sub(rb"[^\r\n]", b" ", token.text or b"")
            continue
        if token.type in ("}", "]") and last and last.type == "," and before not in ("{", "["):
            plain[last.start_byte] = ord(" ")
        before, last = last.type if last else None, token
    return bytes(plain)


def comments(source: bytes) -> list[bytes]:
    return [_text(source, token) for token in _tokens(source) if token.type == "comment"]


def edited(source: bytes, wanted: dict[str, Any]) -> bytes:
    """`source`, with members removed and appended until it reads as `wanted`."""
    while (found := json.loads(plain := as_json(source))) != wanted:
        source = _edit_once(source, _parse(plain).named_children[0], found, wanted)
    return source


def _edit_once(source: bytes, node: "Node", found: Any, wanted: Any) -> bytes:
    members = node.named_children
    if isinstance(found, dict):
        # Of two equal keys the last counts.
        pairs = {json.loads(_text(source, pair.named_children[0])): pair for pair in members}
        for key, value in found.items():
            if key not in wanted:
                return _remove(source, pairs[key])
            if value != wanted[key]:
                return _edit_once(source, pairs[key].named_children[1], value, wanted[key])
        return _append(source, node, next({key: wanted[key]} for key in wanted if key not in found))
    for index, value in enumerate(found):
        if wanted[index : index + 1] != [value]:
            if index < len(wanted) and _is_part(wanted[index], value):
                return _edit_once(source, members[index], value, wanted[index])
            return _remove(source, members[index])
    return _append(source, node, [wanted[len(found)]])


def _is_part(part: Any, whole: Any) -> bool:
    """Whether taking items out of its lists makes `part` of `whole`."""
    if isinstance(part, dict) and isinstance(whole, dict):
        return part.keys() == whole.keys() and all(_is_part(part[key], whole[key]) for key in part)
    if isinstance(part, list) and isinstance(whole, list):
        return all(item in whole for item in part)
    return bool(part == whole)


def _remove(source: bytes, member: "Node") -> bytes:
    start, end, edited = member.start_byte, member.end_byte, bytearray(source)
    tokens = [token for token in _tokens(source) if token.type != "comment"]
    after = next(token for token in tokens if token.start_byte >= end)
    before = next(token for token in reversed(tokens) if token.end_byte <= start)
    if after.type == ",":
        del edited[after.start_byte]
    kept = b"".join(comment + _newline(source) for comment in comments(source[start:end]))
    if not kept and edited[end:].lstrip(b" \t").startswith((b"\r", b"\n")):
        start = len(source[:start].rstrip())  # Its line goes with it.
    edited[start:end] = kept
    if after.type != "," and before.type == ",":
        del edited[before.start_byte]
    return bytes(edited)


def _append(source: bytes, container: "Node", alone: object) -> bytes:
    """`alone` is an object or a list that holds only the new member."""
    newline, close = _newline(source), container.end_byte - 1
    step = re.search(rb'\n([ \t]+)"', source)
    line = source[source.rfind(b"\n", 0, container.start_byte) + 1 :]
    margin = line[: len(line) - len(line.lstrip(b" \t"))]
    text = json.dumps(alone, indent=step[1].decode() if step else 2, ensure_ascii=False)
    added = text[1:-1].encode("utf-8", "backslashreplace").replace(b"\n", newline + margin)
    tokens = (token for token in _tokens(source) if token.type != "comment" and token.end_byte <= close)
    *_, last = tokens
    comma = b"" if last.type in ("{", "[", ",") else b","
    between = source[last.end_byte : close].rstrip()
    return source[: last.end_byte] + comma + between + added + source[close:]


def _text(source: bytes, node: "Node") -> bytes:
    return source[node.start_byte : node.end_byte]


def _newline(source: bytes) -> bytes:
    return b"\r\n" if b"\r\n" in source else b"\n"


def _tokens(source: bytes) -> Iterator["Node"]:
    pending = [_parse(source)]
    while pending:
        node = pending.pop()
        if node.child_count and node.type != "string":
            pending += reversed(node.children)
        elif not node.is_missing:
            yield node


def _parse(source: bytes) -> "Node":
    import tree_sitter_json
    from tree_sitter import Language, Parser

    # The grammar has no plus sign in an exponent, which JSON allows.
    source = re.sub(rb"(?<=\d[eE])\+", b"-", source)
    return Parser(Language(tree_sitter_json.language())).parse(source).root_node
