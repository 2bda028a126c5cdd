"""Coverage: which signals the receipts carry, and what each missing one would unlock."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from acr_sdk.answers.setup import Coverage, CoverageRule, HostCoverage
from acr_warehouse.catalog.agents import Agent
from acr_warehouse.catalog.unknown_records import find_unknown_records
from acr_warehouse.lenses.definition import Body, Evidence, Lens, lacking, no_calls, ratio
from acr_warehouse.lenses.query import Window
from acr_warehouse.storage.engine import Row
from acr_warehouse.storage.warehouse import Warehouse

_ALL = "total_receipts"
_CALLER_ONLY = "Hooks cannot see it: send it from an SDK or `log_interaction`."
_IMPORT = "Run `acr import`: transcripts hold it."
# The counts of `coverage_signals.sql` and `coverage_variety.sql`.
_SIGNALS = (
    *(_ALL, "total_failed_receipts", "failed_receipts_with_error_code", "tool_receipts", "model_turns"),
    *(f"distinct_{name}" for name in ("targets", "target_types", "categories", "chains")),
    *(
        f"receipts_with_{name}"
        for name in (
            *("measured_duration", "any_duration", "known_outcome", "exact_time", "session", "chain"),
            *("queue_wait", "retry_field_set", "nonzero_retry_count", "anomaly_flag", "activity_class"),
            *("any_category", "tokens_used"),
        )
    ),
)


class Rule(NamedTuple):
    # As the protocol names it, and as people do.
    signal: str
    title: str
    # When it is a gap, in words and as a test of `counted` and `among`.
    rule: str
    is_gap: Callable[[int, int], bool]
    counted: str
    unlocks: str
    how: str
    # What `counted` is a part of.
    among: str = _ALL
    is_share: bool = True


def _never(signal: str, title: str, counted: str, unlocks: str, how: str, *, is_share: bool = True) -> Rule:
    rule = "over 20 calls, and none has it"
    return Rule(signal, title, rule, lambda n, of: of > 20 and n == 0, counted, unlocks, how, _ALL, is_share)


# fmt: off
RULES = (
    Rule("log_interaction", "Any calls", "no calls", lambda n, of: n == 0, _ALL,
         "every lens", "Run `acr init`, or send receipts.", is_share=False),
    Rule("interaction.duration_ms", "Measured durations",
         "under half of the tool calls are measured", lambda n, of: 2 * n < of,
         "receipts_with_measured_duration", "trends, corridors, slowdown advice and network comparisons",
         "Capture with hooks or `acr-hook proxy`: transcripts mostly hold gaps.", "tool_receipts"),
    Rule("interaction.status", "Whether each call worked",
         "over a tenth of the outcomes are unknown", lambda n, of: 10 * n < 9 * of,
         "receipts_with_known_outcome", "a full list of failures, and their rates",
         "The host records no outcome for these. `acr-hook proxy` sees those of MCP servers."),
    Rule("interaction.request_timestamp_ms", "When each call began",
         "a call bears only its session's time", lambda n, of: n < of,
         "receipts_with_exact_time", "the timeline, what follows a failure, and inferred retries",
         "The host recorded no time for these calls. Hooks do."),
    Rule("session_id", "Each call's session", "under half of the calls have one", lambda n, of: 2 * n < of,
         "receipts_with_session", "sessions and their timelines", "Send `session_id`; hooks do."),
    _never("turns", "The model's turns", "model_turns", "model time in friction and sessions", _IMPORT,
           is_share=False),
    _never("interaction.tokens_used", "Tokens of each call", "receipts_with_tokens_used",
           "wasted tokens in friction", _IMPORT),
    Rule("interaction.error_code", "Why calls failed", "5 or more failures, under half with a code",
         lambda n, of: of >= 5 and 2 * n < of, "failed_receipts_with_error_code",
         "failures by error code", "Send `error_code` with each failure.", "total_failed_receipts"),
    Rule("chain_id", "Which calls belong together",
         "under a quarter of the calls are chained", lambda n, of: 4 * n < of,
         "receipts_with_chain", "declared chains in friction and compensation", _CALLER_ONLY),
    _never("interaction.queue_wait_ms", "Time in a queue", "receipts_with_queue_wait",
           "queue wait in friction", _CALLER_ONLY),
    _never("interaction.retry_count", "Retries inside a call", "receipts_with_retry_field_set",
           "reported retries in friction", _CALLER_ONLY),
    Rule("interaction.category", "Kinds of call", "over 20 calls, in under 3 categories",
         lambda n, of: of > 20 and n < 3,
         "distinct_categories", "friction by category", "Send each call's own category.", is_share=False),
    Rule("target.system_type", "Kinds of target", "over 50 calls, all to one type of target",
         lambda n, of: of > 50 and n < 2, "distinct_target_types", "a whole picture of what the agent uses",
         "Record calls to APIs, skills and agents too.", is_share=False),
    _never("categories.activity_class", "The kind of work", "receipts_with_activity_class",
           "friction by activity class", "From an SDK, send each call's activity class."),
    Rule("categories.*", "What calls were for", "over 100 calls, under half with any",
         lambda n, of: of > 100 and 2 * n < of, "receipts_with_any_category",
         "friction by target type and purpose", "From an SDK, send each call's categories."),
)
# fmt: on


def assemble(evidence: Evidence) -> Coverage:
    hosts = evidence.rows["coverage_signals"]
    counts = Counter(evidence.row("coverage_variety"))
    for host in hosts:
        counts.update({name: value for name, value in host.items() if name != "host"})
    rules: list[CoverageRule] = [
        {
            "signal": rule.signal,
            "title": rule.title,
            "rule": rule.rule,
            "observed": {name: counts[name] for name in (rule.counted, rule.among)},
            "filled_share": ratio(counts[rule.counted], counts[rule.among]) if rule.is_share else None,
            "triggered": rule.is_gap(counts[rule.counted], counts[rule.among]),
            "unlocks": rule.unlocks,
            "how": rule.how,
        }
        for rule in RULES
    ]
    body: Coverage = {
        "state": "real",
        "signals": {
            **{name: counts[name] for name in _SIGNALS},
            "chain_coverage": ratio(counts["receipts_with_chain"], counts[_ALL]),
        },
        "gap_count": sum(rule["triggered"] is True for rule in rules),
        "rules": rules,
        "by_host": [_host(row) for row in hosts],
        "unknown_records": [],
    }
    return body if hosts else lacking(body, no_calls(evidence))


def _host(row: Row) -> HostCoverage:
    return {
        "host": row["host"],
        "total_receipts": row[_ALL],
        "measured_share": ratio(row["receipts_with_measured_duration"], row["tool_receipts"]),
        "timed_share": ratio(row["receipts_with_any_duration"], row["tool_receipts"]),
        "known_outcome_share": ratio(row["receipts_with_known_outcome"], row[_ALL]),
        "exact_time_share": ratio(row["receipts_with_exact_time"], row[_ALL]),
        "session_share": ratio(row["receipts_with_session"], row[_ALL]),
        "has_model_time": row["model_turns"] > 0,
    }


def _add_unknown_records(warehouse: Warehouse, agent: Agent, window: Window, body: Body) -> None:
    """They have no time that could be trusted, so they are those of all windows."""
    with warehouse.catalog.read() as connection:
        body["unknown_records"] = find_unknown_records(connection, agent.agent_id)
    if body["unknown_records"] and body["state"] == "insufficient":
        body["action"] += " ACR did not understand some of a host's tool records: run `acr doctor`."


LENS = Lens(
    name="coverage",
    description="Which signals the receipts carry, and which lens each missing one would unlock.",
    queries=("coverage_signals", "coverage_variety"),
    assemble=assemble,
    enrich=_add_unknown_records,
    default_scope="all",
)
