"""The registry of what a receipt may hold.

It yields the stored schema, the wire decoder, the merge of copies, the schema check and the data
dictionary. What is not listed here cannot be stored.
"""

from dataclasses import dataclass
from enum import Enum
from typing import Annotated, Any, Literal

import polars as pl
from msgspec import Meta

from acr_sdk.contracts import vocabulary as words


class Merge(Enum):
    """How one source's copies of a call settle a field. No rule depends on the order of arrival."""

    KEY = "identifies the row"
    LEAST = "least"
    GREATEST = "greatest"
    END = "earliest for a call, latest for a turn"
    BY_SOURCE = "highest-ranked source"
    BY_STATUS = "known over unknown, then highest-ranked source"
    BY_DURATION = "measured over none, then highest-ranked source"


@dataclass(frozen=True)
class Field:
    name: str
    dtype: pl.DataType
    description: str
    # Where a client sends it, and what is accepted there. None: the server fills it in.
    wire: str | None = None
    accepts: Any = None
    merge: Merge = Merge.GREATEST
    is_required: bool = False
    is_on_turns: bool = False
    is_on_calls: bool = True


def _text(name: str, wire: str, longest: int, description: str, **options: Any) -> Field:
    return Field(name, pl.String(), description, wire, Annotated[str, Meta(max_length=longest)], **options)


def _choice(name: str, wire: str, choices: tuple[str, ...], description: str, **options: Any) -> Field:
    return Field(name, pl.String(), description, wire, Literal[choices], **options)


def _flag(name: str, wire: str, description: str, **options: Any) -> Field:
    return Field(name, pl.Boolean(), description, wire, bool, **options)


def _count(name: str, wire: str, description: str, most: float = 1e12, **options: Any) -> Field:
    return Field(name, pl.Int64(), description, wire, Annotated[float, Meta(ge=0, le=most)], **options)


def _number(name: str, wire: str, most: float, description: str, **options: Any) -> Field:
    return Field(name, pl.Float64(), description, wire, Annotated[float, Meta(ge=0, le=most)], **options)


def _time(name: str, least: int, description: str, **options: Any) -> Field:
    accepts = Annotated[float, Meta(ge=least, le=1e14)]
    return Field(name, pl.Int64(), description, f"interaction.{name}", accepts, is_on_turns=True, **options)


def _category(name: str, longest: int, description: str) -> Field:
    return _text(name, f"categories.{name}", longest, description)


_TURNS_ONLY: dict[str, Any] = {"is_on_turns": True, "is_on_calls": False}


def _usage(name: str, description: str) -> Field:
    return _count(name, name, description, **_TURNS_ONLY)


_NAME = words.MAX_NAME_LENGTH
_LONGEST = words.MAX_DURATION_MS

# fmt: off
FIELDS: tuple[Field, ...] = (
    Field("agent_id", pl.String(), "The agent whose key sent the row.", merge=Merge.KEY, is_on_turns=True),
    _text("receipt_id", "receipt_id", 256,
          "Hash of the host's call id (for a turn, of its message id); random if none was sent.",
          merge=Merge.KEY, is_on_turns=True),
    Field("is_turn", pl.Boolean(), "The row is a turn, not a call.", is_on_turns=True),
    _time("request_timestamp_ms", words.OLDEST_TIMESTAMP_MS, "When it started.",
          merge=Merge.LEAST, is_required=True),
    _time("response_timestamp_ms", 0, "When its result was seen. The gap includes approval prompts.",
          merge=Merge.END),
    _count("ready_timestamp_ms", "interaction.ready_timestamp_ms",
           "When its turn came, if it stood in line behind other calls.", most=1e14),
    Field("received_at_ms", pl.Int64(), "When the first copy reached the server.",
          merge=Merge.LEAST, is_on_turns=True),
    _text("session_id", "session_id", 256, "Hash of the host's session id.", is_on_turns=True),
    _text("subagent_id", "subagent_id", 256, "Hash of the subagent's id; null in the main thread.",
          is_on_turns=True),
    _text("host", "host", _NAME, "The program that ran the agent, such as claude-code.", is_on_turns=True),
    _text("project", "project", _NAME, "The project's folder name. Sent to the embedded server only.",
          is_on_turns=True),
    _text("label", "label", _NAME, "A label that the user set.", is_on_turns=True),
    _text("model", "model", _NAME, "The model as its host names it; for a call, the one that made it.",
          is_on_turns=True),
    _choice("source", "source", words.SOURCES, "What saw the call.", merge=Merge.BY_SOURCE),
    _count("reader_version", "reader_version",
           "The version of the rules that read it from a hook or transcript. A higher one replaces a lower.",
           is_on_turns=True),
    Field("sightings", pl.String(), "If several sources saw the call: what each said, as lines of JSON."),
    _text("target_system_id", "target.system_id", 256, "What was called, normalised.",
          merge=Merge.BY_SOURCE, is_required=True),
    _text("operation", "target.operation", _NAME,
          "The MCP tool, the shell call's main program, the subagent's type, or a hook's event.",
          is_on_turns=True),
    _choice("category", "interaction.category", words.CATEGORIES, "The kind of interaction.",
            merge=Merge.BY_SOURCE),
    _choice("status", "interaction.status", words.OUTCOMES, "The outcome.",
            merge=Merge.BY_STATUS, is_required=True),
    Field("status_source", pl.String(), "Which source gave `status`.", merge=Merge.BY_STATUS),
    _number("duration_ms", "interaction.duration_ms", _LONGEST,
            "Running time as measured by host, caller or proxy. Never derived from timestamps.",
            merge=Merge.BY_DURATION),
    Field("duration_source", pl.String(), "Which source gave `duration_ms`.", merge=Merge.BY_DURATION),
    _count("timeout_ms", "interaction.timeout_ms", "The longest that the host would let the call block."),
    _flag("can_prompt", "interaction.can_prompt",
          "Whether the host's mode could ask the user about the call. False for a denial by a rule.",
          merge=Merge.LEAST),
    _flag("is_prompted", "interaction.is_prompted", "The host said that it asked the user about the call."),
    _flag("is_background", "interaction.is_background", "The call's work ran on after it had returned."),
    _flag("is_piped", "interaction.is_piped", "A shell call whose exit status a pipe hid."),
    _flag("is_time_approximate", "interaction.is_time_approximate",
          "The host recorded no time for the call, so it bears its session's."),
    _flag("is_logged_later", "interaction.is_logged_later",
          "The caller logged it afterwards, so its times are those of the logging."),
    _text("error_code", "interaction.error_code", 50, "A code such as exit_1 or 429; never error text.",
          is_on_turns=True),
    _number("queue_wait_ms", "interaction.queue_wait_ms", _LONGEST, "Time queued before it ran."),
    _count("retry_count", "interaction.retry_count", "Retries that the caller reported."),
    _count("response_size_bytes", "interaction.response_size_bytes", "Size of the result."),
    _count("tokens_used", "interaction.tokens_used",
           "Tokens spent. For a turn: input, cache writes and output.", is_on_turns=True),
    _count("cache_read_tokens", "interaction.cache_read_tokens", "Tokens read from the prompt cache.",
           is_on_turns=True),
    _choice("turn_kind", "turn_kind", words.TURN_KINDS,
            "Null for a message. `totals` is usage that the host gives only for many requests together.",
            **_TURNS_ONLY),
    _usage("input_tokens", "Input that was neither read from the prompt cache nor written to it."),
    _usage("output_tokens", "Output, with thinking."),
    _usage("cache_write_tokens", "Input written to the prompt cache."),
    _usage("cache_write_1h_tokens", "The part of `cache_write_tokens` that is kept for an hour."),
    _usage("web_searches", "Searches that the model's provider ran and bills."),
    _flag("is_fast", "is_fast", "The request ran in fast mode, at a higher price.", **_TURNS_ONLY),
    _flag("is_first", "is_first", "The first message of its session or subagent.", **_TURNS_ONLY),
    _number("reported_cost_usd", "reported_cost_usd", 1e6,
            "The host's own figure for the cost. Used where ACR has no price.", **_TURNS_ONLY),
    _count("decision_tokens", "interaction.decision_tokens",
           "The call's share of the tokens of the message that made it."),
    _count("context_bytes", "interaction.context_bytes", "Size of the context sent with the call."),
    _number("prompt_cache_hit_ratio", "interaction.prompt_cache_hit_ratio", 1, "Share of the prompt cached."),
    _flag("result_used", "interaction.result_used", "Whether the agent used the result."),
    _text("substitution_of", "interaction.substitution_of", 200, "The target that this call stood in for."),
    _text("chain_id", "chain_id", 64, "The caller's name for a sequence of calls."),
    _count("chain_position", "chain_position", "The call's place in its chain."),
    _text("preceded_by", "preceded_by", 256, "The target called just before, in the chain."),
    _flag("anomaly_flagged", "anomaly.flagged", "The agent reported something unusual."),
    _choice("anomaly_category", "anomaly.category", words.ANOMALY_CATEGORIES, "What kind of anomaly."),
    _choice("transport_type", "transport_type", words.TRANSPORTS, "How an MCP server was reached."),
    _text("composition_hash", "emitter.composition_hash", _NAME, "The composition that the caller named."),
    _category("activity_class", 32, "The caller's class of work, such as language or deterministic."),
    _category("target_type", 64, "The caller's finer type of target."),
    _category("interaction_purpose", 32, "What the call was for, such as read or execute."),
    _category("workflow_role", 32, "The call's role in its workflow."),
    _category("workflow_phase", 32, "The workflow's phase."),
    _category("data_shape", 32, "The shape of the data, such as text or tabular."),
    _category("criticality", 32, "How much the call mattered."),
)
# fmt: on

SCHEMA = pl.Schema({field.name: field.dtype for field in FIELDS})
_SHOWN = tuple(field for field in FIELDS if field.name not in ("is_turn", "sightings"))
CALL_FIELDS = tuple(field for field in _SHOWN if field.is_on_calls)
TURN_FIELDS = tuple(field for field in _SHOWN if field.is_on_turns)
