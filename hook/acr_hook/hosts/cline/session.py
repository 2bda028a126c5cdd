"""Reads one of Cline's newer sessions. A subagent's file lies beside its parent's."""

from typing import Any

import msgspec
from msgspec import Struct

from acr_hook.hosts.cline.conversation import TOOLS, Message, set_outcome, set_tokens, uses_of
from acr_hook.hosts.configuration import read_object
from acr_hook.hosts.host import Host
from acr_hook.hosts.reading import Reading, whole_file
from acr_hook.hosts.records import Turn, model_name, share_tokens
from acr_hook.hosts.toolbox import Toolbox, count, may_read, origin_of, with_id
from acr_hook.percall.lean import mapping, text

_FIGURES = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens", "cost")


class Session(Struct, rename="camel"):
    messages: list[Message]
    session_id: Any = None
    agent: Any = "lead"


_SESSION = msgspec.json.Decoder(Session)


def read_session(reading: Reading, host: Host) -> None:
    place = reading.path.parent
    manifest = read_object(place / f"{place.name}.json")
    folder = text(manifest.get("cwd") or manifest.get("workspace_root"))
    if not may_read(reading, folder):
        return
    if (session := whole_file(reading.path, _SESSION)) is None:
        reading.skipped_lines += 1
        return
    is_lead = session.agent == "lead"
    reading.host_session_id = (is_lead and text(session.session_id)) or place.name
    origin = origin_of(host, reading.host_session_id, folder, None if is_lead else reading.stem)
    tools, messages, at = Toolbox(reading, host, folder, TOOLS), session.messages, 0
    for before, reply, after in zip(
        [Message(), *messages], messages, [*messages[1:], Message()], strict=False
    ):
        at = count(reply.ts) or at
        if reply.role != "assistant":
            continue
        calls = []
        for use in uses_of(reading, reply, after):
            calls.append(call := tools.new_call(origin, use.id, at, reply.id))
            call.is_time_approximate = not reply.ts
            call.end = (
                count(after.ts) if use.result is not None and 0 < count(reply.ts) <= count(after.ts) else None
            )
            set_outcome(call, use)
            tools.name(call, use.name, use.detail, is_known=call.status == "success")
        start = min(count(before.ts) or at, at)
        turn = Turn("", origin, start, at, model=model_name(mapping(reply.model_info).get("id")))
        turn.kind = None if before.ts and reply.ts else "totals"
        set_tokens(turn, [*map(mapping(reply.metrics).get, _FIGURES)], is_cache_included=True)
        share_tokens(turn, calls)
        reading.calls += calls
        reading.turns.append(with_id(turn, reply.id, at))
    tools.finish()
