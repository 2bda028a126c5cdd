"""Decodes a body of receipts into checked columns. The accepted shape comes from the field registry."""

import json
import re
from collections.abc import Callable, Sequence
from operator import attrgetter
from types import SimpleNamespace
from typing import Annotated, Any, Literal

import msgspec
import polars as pl

from acr_api.errors import ApiError, invalid
from acr_api.intake.ingest import Rows
from acr_sdk.contracts import ids, vocabulary
from acr_sdk.contracts.targets import normalize_target
from acr_warehouse.clock import now_ms
from acr_warehouse.receipts.fields import CALL_FIELDS, TURN_FIELDS, Field

_RECEIPT_PATHS = {field.wire: field for field in CALL_FIELDS if field.wire}
_TURN_PATHS = {field.name.replace("receipt_id", "turn_id"): field for field in TURN_FIELDS if field.wire}
# Checked for existing clients' sake, and not stored: the key and the target's prefix say the same.
_UNSTORED: dict[str, Any] = {
    "emitter.agent_id": str,
    "emitter.provider_class": Literal[vocabulary.PROVIDERS],
    "target.system_type": Literal[(*vocabulary.SYSTEM_TYPES.values(), "unknown")],
}


def _struct(name: str, members: dict[str, tuple[Any, bool]]) -> Any:
    """A type from dotted paths, each with what it accepts and whether it is required."""
    fields: list[Any] = []
    for head in dict.fromkeys(path.partition(".")[0] for path in members):
        inner = {
            path.partition(".")[2]: rule for path, rule in members.items() if path.startswith(f"{head}.")
        }
        kind, is_required = members.get(head) or (
            _struct(head.title(), inner),
            any(r for _, r in inner.values()),
        )
        fields.append((head, kind) if is_required else (head, kind | None, None))
    return msgspec.defstruct(name, fields, kw_only=True, gc=False)


def _rules(paths: dict[str, Field]) -> dict[str, tuple[Any, bool]]:
    return {path: (field.accepts, field.is_required) for path, field in paths.items()}


Receipt = _struct(
    "Receipt", _rules(_RECEIPT_PATHS) | {path: (kind, False) for path, kind in _UNSTORED.items()}
)
Turn = _struct("Turn", _rules(_TURN_PATHS))


def _list_of(kind: Any) -> tuple[Any, bool]:
    return Annotated[list[kind], msgspec.Meta(max_length=vocabulary.MAX_BATCH_RECEIPTS)], False


Batch = _struct("Batch", {"receipts": _list_of(Receipt), "turns": _list_of(Turn)})
_BATCH, _SINGLE = msgspec.json.Decoder(Batch), msgspec.json.Decoder(Receipt)


def decode_body(body: bytes, agent_id: str) -> tuple[Rows, Rows]:
    """The receipts and the turns of a request. One invalid item refuses it all."""
    receipts, turns = _decode(body)
    if not receipts and not turns:
        raise invalid("A batch needs at least one receipt.")
    for index, receipt in enumerate(receipts):
        if receipt.emitter and receipt.emitter.agent_id not in (None, agent_id):
            message = f"receipts[{index}].emitter.agent_id: a request holds only the receipts of {agent_id}."
            place = {"list": "receipts", "index": index, "field": "emitter.agent_id"}
            raise ApiError(403, "FORBIDDEN", message, details=place)
    return receipt_rows(receipts, agent_id), turn_rows(turns, agent_id)


def receipt_rows(receipts: Sequence[Any], agent_id: str) -> Rows:
    """`receipts` are `Receipt`s, which `msgspec.convert` can make from dictionaries."""
    rows = _rows(receipts, _RECEIPT_PATHS, "receipts", agent_id)
    if not receipts:
        return rows
    columns, absent = rows.columns, [None] * rows.count
    sources = columns["source"] = [source or "agent" for source in columns.get("source", absent)]
    columns["category"] = [category or "tool_call" for category in columns.get("category", absent)]
    columns["status_source"] = sources
    if durations := columns.get("duration_ms"):
        columns["duration_source"] = [
            None if d is None else s for d, s in zip(durations, sources, strict=True)
        ]
    try:
        columns["target_system_id"] = list(map(normalize_target, columns["target_system_id"]))
    except ValueError as error:
        index = next(i for i, target in enumerate(columns["target_system_id"]) if not _as_target(target))
        raise _invalid_item("receipts", index, "target.system_id", str(error)) from None
    for name in ("preceded_by", "substitution_of"):
        _convert(columns, name, _as_target)
    return rows


def turn_rows(turns: Sequence[Any], agent_id: str) -> Rows:
    """`turns` are `Turn`s. One that gives only the parts of `tokens_used` gets their sum."""
    rows = _rows(turns, _TURN_PATHS, "turns", agent_id)
    columns, names = rows.columns, ("input_tokens", "cache_write_tokens", "output_tokens")
    if parts := [columns[name] for name in names if name in columns]:
        columns["tokens_used"] = [
            sum(filter(None, counts)) if used is None and counts.count(None) < len(counts) else used
            for used, *counts in zip(columns.get("tokens_used", [None] * rows.count), *parts, strict=True)
        ]
    return rows


def _rows(items: Sequence[Any], paths: dict[str, Field], list_name: str, agent_id: str) -> Rows:
    count, now, is_turn = len(items), now_ms(), list_name == "turns"
    if not items:
        return Rows(0, {})
    columns = _columns(items, paths)
    starts = columns["request_timestamp_ms"]
    if (latest := max(starts)) > now + vocabulary.MAX_CLOCK_LEAD_MS:
        path = "request_timestamp_ms" if is_turn else "interaction.request_timestamp_ms"
        cause = (
            f"is {(latest - now) // 1000} s ahead of the server's clock; give milliseconds since the epoch"
        )
        raise _invalid_item(list_name, starts.index(latest), path, cause)
    if ends := columns.get("response_timestamp_ms"):
        # A clock that was set during the call leaves its end unknown, not the call invalid.
        columns["response_timestamp_ms"] = [
            end if end is not None and 0 <= end - start <= vocabulary.MAX_DURATION_MS else None
            for start, end in zip(starts, ends, strict=True)
        ]
    hashed = ids.turn_id if is_turn else ids.receipt_id
    columns["receipt_id"] = [
        hashed(raw or ids.new_receipt_id()) for raw in columns.get("receipt_id", [None] * count)
    ]
    _convert(columns, "session_id", ids.session_id)
    _convert(columns, "subagent_id", ids.subagent_id)
    columns |= {"agent_id": [agent_id] * count, "is_turn": [is_turn] * count, "received_at_ms": [now] * count}
    return Rows(count, columns)


def _columns(items: Sequence[Any], paths: dict[str, Field], prefix: str = "") -> dict[str, list[Any]]:
    """The filled columns of some structs, and of those inside them. An item may be None."""
    names = next(filter(None, items)).__struct_fields__
    blank = SimpleNamespace(**dict.fromkeys(names))
    filled = [item or blank for item in items]
    columns: dict[str, list[Any]] = {}
    for name in names:
        values = list(map(attrgetter(name), filled))
        if values[0] is None and values.count(None) == len(values):
            continue
        path = prefix + name
        if field := paths.get(path):
            is_whole = isinstance(field.dtype, pl.Int64)
            columns[field.name] = [None if v is None else int(v) for v in values] if is_whole else values
        elif path not in _UNSTORED:
            columns |= _columns(values, paths, f"{path}.")
    return columns


def _convert(columns: dict[str, list[Any]], name: str, function: Callable[[str], str | None]) -> None:
    if values := columns.get(name):
        converted = {value: function(value) if value else None for value in set(values)}
        columns[name] = [converted[value] for value in values]


def _as_target(text: str) -> str | None:
    """Free text here could be a path or a URL, so what is not a target is dropped."""
    try:
        return normalize_target(text)
    except ValueError:
        return None


def _decode(body: bytes) -> tuple[list[Any], list[Any]]:
    try:
        try:
            return _decode_strictly(body)
        except msgspec.ValidationError:
            raise
        except (msgspec.DecodeError, UnicodeDecodeError):
            # Half an emoji, or UTF-16 from PowerShell: the standard parser reads what msgspec refuses.
            return _decode_strictly(json.dumps(json.loads(body), ensure_ascii=False).encode(errors="replace"))
    except msgspec.ValidationError as error:
        raise _located(str(error)) from None
    except (ValueError, RecursionError) as error:
        raise invalid(f"The body is not valid JSON: {error}.") from None


def _decode_strictly(body: bytes) -> tuple[list[Any], list[Any]]:
    batch = _BATCH.decode(body)
    if batch.receipts is None and batch.turns is None:
        try:
            return [_SINGLE.decode(body)], []
        except msgspec.ValidationError as error:
            cause, _, place = str(error).partition(" - at `$")
            raise msgspec.ValidationError(f"{cause} - at `$.receipts[0]{place or '`'}") from None
    return batch.receipts or [], batch.turns or []


def _located(message: str) -> ApiError:
    place = re.fullmatch(r"(.*) - at `\$\.(receipts|turns)\[(\d+)\]\.?(.*)`", message, re.DOTALL)
    if not place:
        return invalid(f'{message}. Send one receipt, or {{"receipts": [...]}}.')
    cause, list_name, index, path = place.groups()
    if missing := re.fullmatch(r"Object missing required field `(\w+)`", cause):
        path, cause = f"{path}.{missing[1]}".lstrip("."), "is required"
    elif cause.startswith("Invalid enum value"):
        paths = _RECEIPT_PATHS | _TURN_PATHS
        kind = paths[path].accepts if path in paths else _UNSTORED[path]
        cause = f"must be one of {', '.join(kind.__args__)}"
    elif path.endswith("request_timestamp_ms"):
        cause = "must be a number: milliseconds since the epoch, from 2020 on"
    return _invalid_item(list_name, int(index), path, cause)


def _invalid_item(list_name: str, index: int, path: str, cause: str) -> ApiError:
    place = f"{list_name}[{index}].{path}".rstrip(".")
    return invalid(f"{place}: {cause}", list=list_name, index=index, field=path)
