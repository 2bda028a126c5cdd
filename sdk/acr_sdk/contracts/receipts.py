"""From a call's flat fields to a receipt as the wire has it. What is not named here is never kept."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, TypedDict

from acr_sdk.contracts import ids
from acr_sdk.contracts.targets import normalize_target
from acr_sdk.contracts.vocabulary import CATEGORIES, OUTCOMES

Status = Literal["success", "failure", "timeout", "partial", "refused", "interrupted", "unknown"]
Category = Literal[
    "tool_call",
    "delegation",
    "data_exchange",
    "skill_install",
    "commerce",
    "research",
    "code",
    "communication",
]


class _Interaction(TypedDict, total=False):
    category: Category
    error_code: str | None
    queue_wait_ms: float | None
    retry_count: int | None
    response_size_bytes: int | None
    tokens_used: int | None
    cache_read_tokens: int | None
    decision_tokens: int | None
    context_bytes: int | None
    prompt_cache_hit_ratio: float | None
    result_used: bool | None
    substitution_of: str | None
    is_background: bool | None


class _Categories(TypedDict, total=False):
    activity_class: str | None
    target_type: str | None
    interaction_purpose: str | None
    workflow_role: str | None
    workflow_phase: str | None
    data_shape: str | None
    criticality: str | None


class Origin(TypedDict, total=False):
    """Where a call or a turn ran."""

    subagent_id: str | None
    host: str | None
    project: str | None
    label: str | None


class TurnDetails(Origin, total=False):
    """What a caller may add about a turn. `input_tokens` are those that the cache had no part in."""

    session_id: str | None
    model: str | None
    input_tokens: int | None
    output_tokens: int | None
    cache_read_tokens: int | None
    cache_write_tokens: int | None
    cache_write_1h_tokens: int | None
    web_searches: int | None
    is_fast: bool | None
    reported_cost_usd: float | None


class _Context(Origin, total=False):
    session_id: str | None
    model: str | None
    chain_id: str | None
    chain_position: int | None
    preceded_by: str | None
    transport_type: Literal["stdio", "streamable-http"] | None


class Details(_Interaction, _Categories, _Context, total=False):
    """What a caller may add about a call. The data dictionary describes each."""

    operation: str | None
    anomaly_flagged: bool | None
    anomaly_category: str | None


# Each field's object in the receipt ("" for the receipt itself), and its key there.
_PLACES = {
    **{name: ("interaction", name) for name in _Interaction.__annotations__},
    **{name: ("categories", name) for name in _Categories.__annotations__},
    **{name: ("", name) for name in _Context.__annotations__},
    **{name: ("interaction", name) for name in ("status", "duration_ms", "request_timestamp_ms")},
    "is_logged_later": ("interaction", "is_logged_later"),
    "receipt_id": ("", "receipt_id"),
    "target_system_id": ("target", "system_id"),
    "operation": ("target", "operation"),
    "anomaly_flagged": ("anomaly", "flagged"),
    "anomaly_category": ("anomaly", "category"),
}
_OF_A_TURN = ("request_timestamp_ms", "response_timestamp_ms", "turn_kind", "error_code")
_TURN_PLACES = {name: ("", name) for name in (*TurnDetails.__annotations__, *_OF_A_TURN)}
# Done here and not left to the server, since the receipt waits on disk first.
_CONVERSIONS: dict[str, Callable[[str], str]] = {
    "target_system_id": normalize_target,
    "preceded_by": normalize_target,
    "substitution_of": normalize_target,
    "session_id": ids.session_id,
    "subagent_id": ids.subagent_id,
    "error_code": str,
    # As the hooks cut them, so that one `ACR_LABEL` is one label.
    **dict.fromkeys(("label", "project"), lambda text: "".join(filter(str.isprintable, text.strip()[:128]))),
}
_CHOICES = {"status": OUTCOMES, "category": CATEGORIES}
_ESSENTIAL = ("target_system_id", "status")


def wire_receipt(fields: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The receipt, and why any field was left out of it. Raises ValueError if the call itself is unclear."""
    return _placed(fields, _PLACES)


def wire_turn(fields: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    return _placed(fields, _TURN_PLACES)


def _placed(
    fields: Mapping[str, Any], places: dict[str, tuple[str, str]]
) -> tuple[dict[str, Any], list[str]]:
    receipt: dict[str, Any] = {}
    complaints = []
    for name, value in fields.items():
        if value is None and name not in _ESSENTIAL:
            continue
        try:
            if name not in places:
                raise ValueError("a receipt has no such field")
            if name in _CONVERSIONS:
                value = _CONVERSIONS[name](str(value))
            elif name in _CHOICES and value not in _CHOICES[name]:
                raise ValueError(f"must be one of {', '.join(_CHOICES[name])}")
        except ValueError as error:
            if name in _ESSENTIAL:
                raise ValueError(f"{name}: {error}") from None
            complaints.append(f"{name}: {error}")
            continue
        parent, key = places[name]
        (receipt.setdefault(parent, {}) if parent else receipt)[key] = value
    return receipt, complaints
