"""`log_interaction`: what the agent knows about a call, as a new receipt or as more of a hook's."""

from typing import Annotated

import msgspec
from pydantic import Field

from acr_hook.hosts.host import host_names
from acr_hook.hosts.records import Call
from acr_hook.ledger.claims import unclaimed_calls
from acr_hook.ledger.settings import load_policy
from acr_hook.ledger.spool import append_receipt, working_folders
from acr_hook.percall.files import now_ms
from acr_hook.percall.policy import user_label
from acr_hook.shipping.shipper import flush
from acr_hook.shipping.wire import wire_receipt
from acr_mcp.agent import Agent, Body
from acr_mcp.answer import Answer
from acr_mcp.arguments import AnomalyCategory, Category, Count, Outcome, Target, one_word
from acr_mcp.tools.known_words import CLASSES, known_class, known_code
from acr_sdk.contracts import ids
from acr_sdk.contracts.targets import target_for
from acr_sdk.contracts.tools import is_own_tool
from acr_sdk.contracts.vocabulary import FAILURES, MAX_DURATION_MS
from acr_sdk.errors import ACRError

SOURCE = "agent"
_SAME_CALL_MS = 5 * 60_000
# The receipt is safe by then, so a slow server is not worth the agent's time.
_SEND_SECONDS = 2
Milliseconds = Annotated[float, Field(ge=0, le=MAX_DURATION_MS)]
Word = Annotated[str, one_word(32)]
LongWord = Annotated[str, one_word(64)]


def log_interaction(
    agent: Agent,
    target_system_id: Annotated[
        Target, Field(description="mcp:github, api:stripe.com, skill:pdf, agent:NAME or platform:bash")
    ],
    status: Outcome,
    category: Category = "tool_call",
    duration_ms: Annotated[Milliseconds | None, Field(description="Only if measured; never a guess.")] = None,
    error_code: Annotated[
        Annotated[str, one_word(50)] | None, Field(description="A code such as 429.")
    ] = None,
    anomaly_flagged: Annotated[
        bool | None, Field(description="The target misbehaved. Counts toward warnings to its other users.")
    ] = None,
    anomaly_category: AnomalyCategory | None = None,
    retry_count: Count | None = None,
    queue_wait_ms: Milliseconds | None = None,
    response_size_bytes: Count | None = None,
    tokens_used: Count | None = None,
    decision_tokens: Count | None = None,
    context_bytes: Count | None = None,
    prompt_cache_hit_ratio: Annotated[float, Field(ge=0, le=1)] | None = None,
    result_used: bool | None = None,
    substitution_of: Annotated[Target | None, Field(description="The target this one stood in for.")] = None,
    chain_id: Annotated[LongWord | None, Field(description="The same for each call of a sequence.")] = None,
    chain_position: Count | None = None,
    preceded_by: Annotated[Target | None, Field(description="The target called just before.")] = None,
    activity_class: Word | None = None,
    target_type: LongWord | None = None,
    interaction_purpose: Word | None = None,
    workflow_role: Word | None = None,
    workflow_phase: Word | None = None,
    data_shape: Word | None = None,
    criticality: Word | None = None,
) -> Answer:
    """Record one call that you just made, as metadata only. Where hooks already record your calls, use it
    only to add what they cannot see (an anomaly, retries, a chain): it then adds to the receipt of
    that target from the last 5 minutes. Text fields take one common word.
    """
    now, policy = now_ms(), load_policy(agent.home)
    target_system_id = _without_address(target_system_id)
    if is_own_tool(target_system_id):
        return _not_recorded("ACR's own tools stay out of your profile")
    if policy.is_paused(now):
        return _not_recorded("the user has paused capture")
    if policy.is_excluded(*working_folders()):
        return _not_recorded("the user has excluded this folder")
    receipt: Body = {
        "receipt_id": ids.new_receipt_id(),
        "source": SOURCE,
        "host": agent.host,
        "label": user_label(),
        "target": {"system_id": target_system_id},
        "chain_id": chain_id and ids.chain_id(chain_id),
        "chain_position": chain_position,
        "preceded_by": preceded_by and _without_address(preceded_by),
        "anomaly": {
            "flagged": True if anomaly_category and anomaly_flagged is None else anomaly_flagged,
            "category": anomaly_category,
        },
        "interaction": {
            "category": category,
            "status": status,
            "request_timestamp_ms": now - round(duration_ms or 0),
            "duration_ms": duration_ms,
            "is_logged_later": True,
            "error_code": error_code and known_code(error_code),
            "retry_count": retry_count,
            "queue_wait_ms": queue_wait_ms,
            "response_size_bytes": response_size_bytes,
            "tokens_used": tokens_used,
            "decision_tokens": decision_tokens,
            "context_bytes": context_bytes,
            "prompt_cache_hit_ratio": prompt_cache_hit_ratio,
            "result_used": result_used,
            "substitution_of": substitution_of and _without_address(substitution_of),
        },
        "categories": {
            "activity_class": activity_class,
            "target_type": target_type,
            "interaction_purpose": interaction_purpose,
            "workflow_role": workflow_role,
            "workflow_phase": workflow_phase,
            "data_shape": data_shape,
            "criticality": criticality,
        },
    }
    said = {name: word for name, word in receipt["categories"].items() if word}
    receipt["categories"] = {name: known_class(name, word) for name, word in said.items()}
    overruled: Body = {}
    with unclaimed_calls(agent.home, SOURCE, now - _SAME_CALL_MS) as hooked:
        # A client that ACR does not know by name may be any host, or run another's hooks.
        hosts = [agent.host] if agent.host in host_names() else host_names()
        candidates = [c for c in hooked if c.tool.target == target_system_id and c.origin.host in hosts]
        seen = max(candidates, key=lambda call: _likeness(call, status), default=None)
        if seen:
            hooked.remove(seen)
            overruled = _fit_to(receipt, msgspec.to_builtins(wire_receipt(seen, with_project=False)))
        append_receipt(agent.home, receipt)
    answer = _confirm(agent, receipt, seen is not None, overruled)
    for name, word in said.items():
        if receipt["categories"][name] != word.lower():
            answer.note(f"{name} is stored as other. Its words are: {CLASSES[name]}.")
    return answer


def _without_address(target: str) -> str:
    return target_for(*target.split(":", 1))


def _likeness(call: Call, status: str) -> tuple[bool, int]:
    ended_alike = call.status == status or (call.status in FAILURES and status in FAILURES)
    # A call with neither outcome nor end is still running, or was refused.
    may_be_it = ended_alike or (call.status == "unknown" and (call.end is not None or status == "refused"))
    return may_be_it, call.end or call.start


def _fit_to(receipt: Body, seen: Body) -> Body:
    """Makes the receipt a copy of the hook's. Returns what the hook will overrule when the two merge."""
    receipt |= {name: seen.get(name) for name in ("receipt_id", "host", "session_id", "subagent_id")}
    receipt["interaction"] |= {
        name: seen["interaction"][name] for name in ("request_timestamp_ms", "category")
    }
    return {
        name: value
        for part in ("interaction", "categories")
        for name, value in seen[part].items()
        if value not in (None, "unknown") and receipt[part].get(name) not in (None, value)
    }


def _confirm(agent: Agent, receipt: Body, is_enrichment: bool, overruled: Body) -> Answer:
    target, receipt_id = receipt["target"]["system_id"], receipt["receipt_id"]
    done = "Added to the hook's receipt of this call to" if is_enrichment else "Recorded a call to"
    answer = Answer(
        f"{done} {target} ({receipt_id}).",
        recorded=True,
        receipt_id=receipt_id,
        target=target,
        enriched=is_enrichment,
    )
    if overruled:
        kept = ", ".join(f"{name} {value}" for name, value in overruled.items())
        answer.say(f"What the hook saw stands: {kept}.", kept_from_hook=overruled)
    agent.connection.timeout = _SEND_SECONDS
    try:
        if flush(agent.connection).set_aside:
            answer.note("The server refused a receipt: `acr-hook status --set-aside` says which, and why.")
    except ACRError as error:
        answer.note(f"It is kept here and will be sent later; do not log it again. {str(error)[:200]}")
    return answer


def _not_recorded(why: str) -> Answer:
    return Answer(f"Not recorded: {why}.", recorded=False, reason=why)
