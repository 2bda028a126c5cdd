"""A tool's output in each form that a rollout has it."""

from typing import Any

import msgspec
from msgspec import Struct

from acr_hook.hosts.reading import decode_leniently
from acr_hook.percall.fields import milliseconds
from acr_hook.percall.lean import mapping, text
from acr_sdk.contracts.hosts import codex_exit, codex_output

ANYTHING = msgspec.json.Decoder()


class Output(Struct, gc=False):
    """As a `CodexOutput`."""

    exit_code: int | None
    duration: int | None
    running: str | None
    verdict: str | None


def read_output(output: Any) -> Output:
    if isinstance(output, list):
        output = mapping(output[0]).get("text") if output else ""
    output = text(output.get("content") if isinstance(output, dict) else output)
    if output.startswith('{"output"'):
        whole = mapping(decode_leniently(ANYTHING, output.encode()))
        metadata = mapping(whole.get("metadata"))
        code = whole_number(metadata.get("exit_code"))
        said = codex_exit(code, metadata.get("duration_seconds"), text(whole.get("output")))
    else:
        said = codex_output(output)
    return Output(said.exit_code, milliseconds(said.seconds, 1000), said.running, said.verdict)


def whole_number(value: Any) -> int | None:
    try:
        return msgspec.convert(value, int, strict=False)
    except msgspec.ValidationError:
        return None
