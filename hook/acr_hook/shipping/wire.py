"""A call and a model turn as the server takes them. Structs, since an import encodes very many."""

from functools import lru_cache

from msgspec import Struct

from acr_hook.hosts.records import Call, Turn
from acr_sdk.contracts.tools import Tool
from acr_sdk.contracts.vocabulary import QUESTION_TARGETS


class _Part(Struct, omit_defaults=True, gc=False):
    pass


class Target(_Part):
    system_id: str
    operation: str | None = None


class Categories(_Part):
    interaction_purpose: str | None = None
    activity_class: str | None = None


class Interaction(_Part):
    category: str
    status: str
    request_timestamp_ms: int
    response_timestamp_ms: int | None
    duration_ms: int | None = None
    error_code: str | None = None
    decision_tokens: int | None = None
    is_background: bool = False
    is_piped: bool = False
    is_time_approximate: bool = False
    timeout_ms: int | None = None
    can_prompt: bool | None = None
    is_prompted: bool = False
    ready_timestamp_ms: int | None = None
    response_size_bytes: int | None = None


class Receipt(_Part):
    receipt_id: str
    source: str
    target: Target
    categories: Categories
    interaction: Interaction
    host: str
    session_id: str | None
    subagent_id: str | None = None
    project: str | None = None
    label: str | None = None
    reader_version: int = 0
    model: str | None = None


class ModelTurn(_Part):
    turn_id: str
    request_timestamp_ms: int
    response_timestamp_ms: int
    tokens_used: int | None
    cache_read_tokens: int | None
    host: str
    session_id: str | None
    subagent_id: str | None = None
    project: str | None = None
    label: str | None = None
    reader_version: int = 0
    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_write_tokens: int | None = None
    cache_write_1h_tokens: int | None = None
    web_searches: int | None = None
    is_fast: bool = False
    reported_cost_usd: float | None = None
    turn_kind: str | None = None
    operation: str | None = None
    error_code: str | None = None
    is_first: bool = False


def wire_receipt(call: Call, *, with_project: bool) -> Receipt:
    origin, tool = call.origin, call.tool
    target, categories = _described(tool)
    interaction = Interaction(
        tool.category,
        call.status,
        call.start,
        call.end,
        # However a host times a question, that is the user's time.
        None if tool.target in QUESTION_TARGETS else call.duration,
        call.error_code,
        call.decision_tokens,
        call.is_background,
        call.is_piped,
        call.is_time_approximate,
        call.timeout,
        call.can_prompt,
        call.is_prompted,
        call.ready,
        call.result_bytes,
    )
    return Receipt(
        call.id,
        "hook" if call.is_from_hook else "transcript",
        target,
        categories,
        interaction,
        origin.host,
        origin.session,
        origin.subagent,
        origin.project if with_project else None,
        origin.label,
        # What is said of a call that has not ended gives way to what is said later.
        call.version - 1 if call.version and call.end is None and call.status == "unknown" else call.version,
        call.model,
    )


def wire_turn(turn: Turn, *, with_project: bool) -> ModelTurn:
    origin = turn.origin
    return ModelTurn(
        turn.id,
        turn.start,
        turn.end,
        turn.tokens_used,
        turn.cache_read_tokens,
        origin.host,
        origin.session,
        origin.subagent,
        origin.project if with_project else None,
        origin.label,
        turn.version,
        turn.model,
        turn.input_tokens,
        turn.output_tokens,
        turn.cache_write_tokens,
        turn.cache_write_1h_tokens,
        turn.web_searches,
        turn.is_fast,
        turn.reported_cost_usd,
        turn.kind,
        turn.operation,
        turn.error_code,
        turn.is_first,
    )


@lru_cache(maxsize=1024)
def _described(tool: Tool) -> tuple[Target, Categories]:
    return Target(tool.target, tool.operation), Categories(tool.purpose, tool.activity_class)
