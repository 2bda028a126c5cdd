"""The few fields of MCP's messages that the proxy reads. Arguments and results are skipped, not decoded."""

from typing import Any

from msgspec import Raw, Struct, field
from msgspec.json import Decoder

from acr_hook.hosts.reading import decode_leniently

_MAX_LINE_BYTES = 256 * 1024 * 1024


class Message(Struct, gc=False):
    id: int | float | str | None = None
    method: str | None = None
    params: Raw = Raw()
    result: Raw = Raw()
    error: Any = None


class Params(Struct, rename="camel", gc=False):
    name: Any = None
    meta: Any = field(default=None, name="_meta")
    client_info: Any = None
    request_id: Any = None
    reason: Any = None
    request_state: Any = None
    input_responses: Raw = Raw()


class Result(Struct, rename="camel", gc=False):
    is_error: Any = None
    result_type: Any = None
    request_state: Any = None
    task: Any = None
    roots: Any = None
    tools: Any = None


# The protocol of March 2025 allowed a list of messages on one line.
_LINE: Decoder[Message | list[Message]] = Decoder(Message | list[Message])
_PARAMS, _RESULT = Decoder(Params), Decoder(Result)


def params_of(message: Message) -> Params:
    return decode_leniently(_PARAMS, bytes(message.params)) or Params()


def result_of(message: Message) -> Result | None:
    return decode_leniently(_RESULT, bytes(message.result))


class MessageReader:
    """Joins one direction's chunks into messages, and passes over whatever is not one."""

    def __init__(self) -> None:
        self._line = bytearray()

    def read(self, chunk: bytes) -> list[Message]:
        *ended, rest = (chunk or b"\n").split(b"\n")
        messages: list[Message] = []
        for line in ended:
            whole, self._line = b"".join((self._line, line)), bytearray()
            if found := decode_leniently(_LINE, whole):
                messages += found if isinstance(found, list) else [found]
        if len(self._line) > _MAX_LINE_BYTES:
            self._line.clear()
        self._line += rest
        return messages
