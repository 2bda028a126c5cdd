"""The parts of a chat that are read, from its one JSON value or from the log of changes that replaced it."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Raw, Struct, field

from acr_hook.hosts.reading import Reading, decode_leniently, whole_file
from acr_hook.hosts.toolbox import whole

_START, _SET, _PUSH = 0, 1, 2


class Part(Struct, rename="camel", gc=False):
    kind: Any = None
    tool_id: Any = None
    tool_call_id: Any = None
    sub_agent_invocation_id: Any = None
    source: Any = None
    is_confirmed: Any = None
    is_complete: Any = None
    tool_specific_data: Raw = Raw(b"null")
    result_details: Raw = Raw(b"null")
    result_error: Any = None


class Asked(Struct, gc=False):
    id: str = ""


class Round(Struct, rename="camel", gc=False):
    # It is made when the model has answered.
    timestamp: Any = None
    tool_calls: list[Asked] | None = None


class Metadata(Struct, rename="camel", gc=False):
    resolved_model: Any = None
    tool_call_rounds: list[Round] | None = None


class Result(Struct, gc=False):
    metadata: Metadata | None = None


class Request(Struct, rename="camel", gc=False):
    request_id: Any = None
    timestamp: Any = None
    model_id: Any = None
    model_state: Any = None
    response: list[Part | str] | None = None
    result: Result | None = None


class Chat(Struct, rename="camel", gc=False):
    session_id: Any = None
    creation_date: Any = None
    requests: list[Request] = field(default_factory=list)


class Change(Struct, gc=False):
    kind: int
    k: list[str | int] = field(default_factory=list)
    v: Raw = Raw(b"null")
    i: int | None = None


_CHAT, _CHANGE = msgspec.json.Decoder(Chat), msgspec.json.Decoder(Change, strict=False)
_REQUEST, _REQUESTS = msgspec.json.Decoder(Request), msgspec.json.Decoder(list[Request] | None)
_FIELDS: dict[object, tuple[str, "msgspec.json.Decoder[Any]"]] = {
    "response": ("response", msgspec.json.Decoder(list[Part | str] | None)),
    "result": ("result", msgspec.json.Decoder(Result | None)),
    "modelState": ("model_state", msgspec.json.Decoder()),
}


def load_chat(reading: Reading) -> Chat:
    if ".jsonl" not in reading.path.name.lower():
        found = whole_file(reading.path, _CHAT)
        reading.skipped_lines += found is None
        return found or Chat()
    chat, undone = Chat(), list[Request]()
    for change in reading.records(_CHANGE):
        try:
            if change.kind == _START:
                chat = _value(change, _CHAT)
            elif change.k[:1] == ["requests"]:
                undone += _apply(change, chat.requests)
        except (LookupError, ValueError):
            reading.skipped_lines += 1
    # What the user took back was still run.
    chat.requests = list({str(one.request_id): one for one in undone + chat.requests}.values())
    return chat


def _apply(change: Change, requests: list[Request]) -> list[Request]:
    """Returns those that it takes out."""
    gone = []
    path: Sequence[object] = change.k
    if len(path) > 1 and type(path[1]) is str:
        path = [path[0], whole(path[1]), *path[2:]]
    match path:
        case [_]:
            cut = 0 if change.kind != _PUSH else len(requests) if change.i is None else change.i
            gone, requests[cut:] = requests[cut:], _value(change, _REQUESTS) or []
        case [_, int(index)] if change.kind == _SET:
            gone, requests[index] = [requests[index]], _value(change, _REQUEST)
        case [_, int(index), key] if key in _FIELDS:
            name, decoder = _FIELDS[key]
            value = _value(change, decoder)
            if change.kind == _PUSH and key == "response":
                value = (requests[index].response or [])[: change.i] + (value or [])
            setattr(requests[index], name, value)
    return gone


def _value(change: Change, decoder: "msgspec.json.Decoder[Any]") -> Any:
    content = bytes(change.v)
    if (value := decode_leniently(decoder, content)) is None and (content != b"null" or decoder is _CHAT):
        raise ValueError
    return value
