"""Decodes a body of receipts and checks it. The accepted shape comes from the field registry."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from operator import attrgetter
from typing import Annotated, Any, Literal

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from acr_api.errors import ApiError, invalid
from acr_api.intake.bulk import BulkDecoder
from acr_api.intake.rows import RECEIPT_PATHS, TURN_PATHS, Rows, mapped
from acr_sdk.contracts import ids, vocabulary
from acr_sdk.contracts.targets import normalize_target
from acr_warehouse.clock import now_ms
from acr_warehouse.receipts.fields import Field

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


_RECEIPT_RULES = _rules(RECEIPT_PATHS) | {path: (kind, False) for path, kind in _UNSTORED.items()}
Receipt, Turn = _struct("Receipt", _RECEIPT_RULES), _struct("Turn", _rules(TURN_PATHS))


def _list_of(kind: Any) -> tuple[Any, bool]:
    return Annotated[list[kind], msgspec.Meta(max_length=vocabulary.MAX_BATCH_RECEIPTS)], False


Batch = _struct("Batch", {"receipts": _list_of(Receipt), "turns": _list_of(Turn)})
_BATCH, _SINGLE = msgspec.json.Decoder(Batch), msgspec.json.Decoder(Receipt)
# Arrow would take more than JSON, and any number of items.
_OUTLINE = msgspec.json.Decoder(
    _struct("Outline", dict.fromkeys(("receipts", "turns"), _list_of(msgspec.Raw)))
)
_BULK_RECEIPTS, _BULK_TURNS = BulkDecoder(_RECEIPT_RULES), BulkDecoder(_rules(TURN_PATHS))
# About 300 receipts. With fewer, a column's fixed cost outweighs what each receipt saves.
_BULK_FROM_BYTES = 128 * 1024


def decode_body(body: bytes, agent_id: str) -> tuple[Rows, Rows]:
    """The receipts and the turns of a request. One invalid item refuses it all."""
    if len(body) >= _BULK_FROM_BYTES:
        with suppress(ValueError, RecursionError):
            return _bulk_rows(body, agent_id)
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
    """`receipts` are `Receipt`s, which `msgspec.convert` can make from dictionaries. They are changed."""
    now, targets = now_ms(), set()
    _check_clock([receipt.interaction.request_timestamp_ms for receipt in receipts], now, "receipts")
    for index, receipt in enumerate(receipts):
        try:
            receipt.target.system_id = target = normalize_target(receipt.target.system_id)
        except ValueError as error:
            raise _invalid_item("receipts", index, "target.system_id", str(error)) from None
        targets.add(target)
    return Rows(receipts, _hash_ids(receipts, "receipt_id", ids.receipt_id), targets, agent_id, False, now)


def turn_rows(turns: Sequence[Any], agent_id: str, source: str | None = None) -> Rows:
    """As `receipt_rows`, for `Turn`s."""
    now = now_ms()
    _check_clock([turn.request_timestamp_ms for turn in turns], now, "turns")
    return Rows(turns, _hash_ids(turns, "turn_id", ids.turn_id), (), agent_id, True, now, source)


def _bulk_rows(body: bytes, agent_id: str) -> tuple[Rows, Rows]:
    """Raises ValueError for whatever `decode_body` may refuse."""
    now, batch = now_ms(), _OUTLINE.decode(body)
    receipts, turns = _BULK_RECEIPTS.decode(batch.receipts), _BULK_TURNS.decode(batch.turns)
    named = receipts["emitter.agent_id"].unique().to_pylist() if "emitter.agent_id" in receipts else ()
    if not (receipts or turns) or set(named) - {None, agent_id}:
        raise ValueError

    def rows(sent: dict[str, Any], paths: dict[str, Field], hashed: Callable[[str], str]) -> Rows:
        columns = {paths[path].name: column for path, column in sent.items() if path in paths}
        if not columns:
            return Rows((), [], (), agent_id, paths is TURN_PATHS, now)
        starts, targets = columns["request_timestamp_ms"], ()
        if pc.max(starts).as_py() > now + vocabulary.MAX_CLOCK_LEAD_MS:
            raise ValueError
        if "target_system_id" in columns:
            columns["target_system_id"] = called = mapped(columns["target_system_id"], normalize_target)
            if None in (targets := called.unique().to_pylist()):
                raise ValueError
        given = columns["receipt_id"].to_pylist() if "receipt_id" in columns else [None] * len(starts)
        if (made := _hashed(given, hashed)) is not given:
            columns["receipt_id"] = pa.array(made, pa.string())
        return Rows(columns, made, targets, agent_id, paths is TURN_PATHS, now)

    return rows(receipts, RECEIPT_PATHS, ids.receipt_id), rows(turns, TURN_PATHS, ids.turn_id)


def _check_clock(starts: list[float], now: int, list_name: str) -> None:
    if starts and (latest := max(starts)) > now + vocabulary.MAX_CLOCK_LEAD_MS:
        path = "request_timestamp_ms" if list_name == "turns" else "interaction.request_timestamp_ms"
        lead = int(latest - now) // 1000
        cause = f"is {lead} s ahead of the server's clock; give milliseconds since the epoch"
        raise _invalid_item(list_name, starts.index(latest), path, cause)


def _hash_ids(items: Sequence[Any], name: str, hashed: Callable[[str], str]) -> list[str]:
    given = list(map(attrgetter(name), items))
    if (made := _hashed(given, hashed)) is not given:
        for item, new in zip(items, made, strict=True):
            setattr(item, name, new)
    return made


def _hashed(given: list[Any], hashed: Callable[[str], str]) -> list[str]:
    # Capture sends them hashed, and one test of them all is far quicker than one of each.
    if len(given) > 1 and all(given) and ids.are_hashed_alike(given) and hashed(given[0]) == given[0]:
        return given
    return [hashed(raw or ids.new_receipt_id()) for raw in given]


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
        paths = RECEIPT_PATHS | TURN_PATHS
        kind = paths[path].accepts if path in paths else _UNSTORED[path]
        cause = f"must be one of {', '.join(kind.__args__)}"
    elif path.endswith("request_timestamp_ms"):
        cause = "must be a number: milliseconds since the epoch, from 2020 on"
    return _invalid_item(list_name, int(index), path, cause)


def _invalid_item(list_name: str, index: int, path: str, cause: str) -> ApiError:
    place = f"{list_name}[{index}].{path}".rstrip(".")
    return invalid(f"{place}: {cause}", list=list_name, index=index, field=path)
