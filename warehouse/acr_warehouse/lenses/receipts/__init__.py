"""The receipt log: single calls, newest first, a page at a time."""

import re
from dataclasses import replace
from typing import Any, cast

from acr_sdk.answers.calls import Log, LoggedCall
from acr_sdk.contracts import ids
from acr_sdk.contracts.targets import system_type
from acr_sdk.contracts.vocabulary import CATEGORIES, FAILURES, OUTCOMES
from acr_warehouse.clock import iso
from acr_warehouse.errors import InvalidQueryError
from acr_warehouse.lenses.definition import Evidence, Lens, insufficient, lacking, ms, no_calls
from acr_warehouse.lenses.query import BOOLEANS, LensQuery, Window, one_of, with_filters
from acr_warehouse.lenses.shared.comparison import enrich_receipts
from acr_warehouse.storage.engine import Row

_PAGE_SIZE = 50
# A cursor is the place of a page's last call, so calls that arrive meanwhile shift no page.
_CURSOR = re.compile(r"([0-9]{1,15})\.(rcpt_[0-9a-f]{16})")
_FIRST_PAGE = (str(2**53), "")
_SWITCHES = ("anomaly", "failed")
_AS_STORED = (
    *("receipt_id", "target_system_id", "operation", "status", "error_code", "anomaly_category"),
    *("session_id", "subagent_id", "host", "project", "label", "source", "is_piped", "is_background"),
    *("retry_count", "queue_wait_ms", "tokens_used", "chain_id", "chain_position"),
)


def prepare(query: LensQuery) -> LensQuery:
    extra = dict(query.extra)
    one_of("status", extra.get("status"), OUTCOMES)
    one_of("category", extra.get("category"), CATEGORIES)
    for name in _SWITCHES:
        one_of(name, extra.get(name), BOOLEANS)
    if "cursor" in extra and not _CURSOR.fullmatch(extra["cursor"]):
        raise InvalidQueryError(
            f"Unknown cursor {extra['cursor']!r}. Valid: the next_cursor of the page before, or none."
        )
    if "receipt_id" in extra:
        extra["receipt_id"] = ids.receipt_id(extra["receipt_id"])
    return with_filters(
        replace(query, extra=extra), "target", "operation", "category", "status", "error_code", "receipt_id"
    )


def _switched_on(query: LensQuery) -> list[str]:
    return [name for name in _SWITCHES if query.extra.get(name) in ("true", "1")]


def values(query: LensQuery, window: Window) -> dict[str, Any]:
    cursor = _CURSOR.fullmatch(query.extra.get("cursor", ""))
    before_ms, before_id = cursor.groups() if cursor else _FIRST_PAGE
    return {
        "page_size": query.limit or _PAGE_SIZE,
        "before_ms": int(before_ms),
        "before_id": before_id,
        **{f"{name}_only": name in _switched_on(query) for name in _SWITCHES},
    }


def assemble(evidence: Evidence) -> Log:
    rows, extra = evidence.rows["receipts_page"], evidence.query.extra
    match_count = rows[0]["match_count"] if rows else 0
    has_more = match_count > len(rows)
    receipts = [_receipt(evidence, row) for row in rows]
    body: Log = {
        "state": "real",
        "receipts": receipts,
        "match_count": match_count,
        "limit": evidence.query.limit or _PAGE_SIZE,
        "next_cursor": f"{rows[-1]['request_timestamp_ms']}.{rows[-1]['receipt_id']}" if has_more else None,
    }
    if "receipt_id" in extra:
        body.update({"receipt": receipts[0] if receipts else None, "network_context": None, "baseline": None})
    if rows:
        return body
    if narrowed := ["cursor"] * ("cursor" in extra) or _switched_on(evidence.query):
        return lacking(body, insufficient(f"No call matches. Drop `{narrowed[0]}`, or widen the scope."))
    return lacking(body, no_calls(evidence))


def _receipt(evidence: Evidence, row: Row) -> LoggedCall:
    ended = row["response_timestamp_ms"]
    call = {
        **{name: row[name] for name in _AS_STORED},
        "target_system_type": system_type(row["target_system_id"]),
        "interaction_category": row["category"],
        "started_at": iso(row["request_timestamp_ms"]),
        # Existing clients read these two as text.
        "request_timestamp_ms": str(row["request_timestamp_ms"]),
        "response_timestamp_ms": ended and str(ended),
        "duration_ms": ms(row["duration_ms"]),
        "gap_ms": ms(row["gap_ms"]),
        "waiting_on_you_ms": ms(row["human_ms"]),
        "anomaly_flagged": bool(row["anomaly_flagged"]),
        "emitter_provider_class": evidence.agent.provider_class,
        "emitter_composition_hash": row["composition_hash"],
        "created_at": iso(row["received_at_ms"]),
    }
    return cast(LoggedCall, call)


LENS = Lens(
    name="receipts",
    description="The log of single calls, newest first.",
    queries=("receipts_page",),
    assemble=assemble,
    enrich=enrich_receipts,
    default_scope="all",
    parameters={
        "target": "Only calls to this target.",
        "operation": "Only calls of this operation.",
        "category": f"Only this category: {', '.join(CATEGORIES)}.",
        "status": f"Only this outcome: {', '.join(OUTCOMES)}.",
        "failed": f"true: only calls that failed, in any way: {', '.join(sorted(FAILURES))}.",
        "error_code": "Only calls with this error code.",
        "anomaly": "true: only calls flagged as anomalous.",
        "cursor": "The `next_cursor` of the page before.",
        "receipt_id": "One receipt, by its id or the host's call id, with the network's figures.",
    },
    prepare=prepare,
    values=values,
)
