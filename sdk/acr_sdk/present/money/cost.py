"""The cost and what it was paid for, then by model, day, project, host, session and subagent."""

from collections.abc import Sequence
from dataclasses import replace

from acr_sdk.answers.cost import CostReport
from acr_sdk.contracts.formatting import counted, money, percent, tokens
from acr_sdk.contracts.prices import NO_MESSAGES
from acr_sdk.present import words
from acr_sdk.present.blocks import Block, Facts, Figure, Headline, Note
from acr_sdk.present.money import COST, priced
from acr_sdk.present.tables import Column, Ref, Row, Table

TITLE = "Cost"
_UNCOUNTED = "Their tokens were not recorded by kind."
_HIT_RATE = Column("From cache", "cache_hit_rate", "percent", _UNCOUNTED)
_REQUESTS = Column("Requests", "request_count", "number", is_minor=True)
_BRIEF = [COST, _REQUESTS, Column("Output", "output_tokens", "tokens", _UNCOUNTED), _HIT_RATE]
_FULL = [
    COST,
    _REQUESTS,
    Column("Input", "input_tokens", "tokens", _UNCOUNTED),
    Column("Output", "output_tokens", "tokens", _UNCOUNTED),
    Column("Cache write", "cache_write_tokens", "tokens", _UNCOUNTED),
    Column("Cache read", "cache_read_tokens", "tokens", _UNCOUNTED),
    replace(_HIT_RATE, is_minor=True),
]
_KINDS = {
    "cache_read": "Cache reads",
    "cache_write": "Cache writes",
    "output": "Output",
    "input": "Uncached input",
    "other": "Searches and hosts' own figures",
}


def present(body: CostReport) -> list[Block]:
    totals, saved = body["totals"], body["cache_saved_usd"]
    cache = "" if saved is None else f"the cache {'saved' if saved >= 0 else 'added'} {money(abs(saved))}"
    requests = counted(totals["request_count"], "request")
    # A host can report a run, which friction counts, without the subagent's own transcript.
    subagents = f"{body['subagent_count']:,} whose own requests were recorded"
    parts = (
        priced("Subagents", body["subagents_usd"], "subagents_usd", subagents),
        priced("Failed calls", body["failed_calls_usd"], "failed_calls_usd", "the messages that made them"),
    )
    headline = [
        priced("Estimated cost", totals["cost_usd"], "cost_usd", f"{requests}, at list prices or your own"),
        Figure(
            "Input from cache",
            totals["cache_hit_rate"],
            cache,
            _UNCOUNTED,
            kind="percent",
            key="cache_hit_rate",
        ),
        *(part if body["unpriced_models"] else replace(part, why=NO_MESSAGES) for part in parts),
    ]
    kinds = [
        priced(_KINDS[part["kind"]], part["cost_usd"], f"{part['kind']}_usd", percent(part["share"]))
        for part in sorted(body["by_kind"], key=lambda part: -(part["cost_usd"] or 0))
    ]
    models = [{**row, "model": row["model"] or "(not recorded)"} for row in body["by_model"]]
    blocks: list[Block] = [Headline(headline), *_unpriced(body)]
    blocks += [Facts("What it paid for", kinds)] if kinds else []
    blocks.append(
        Table("models", [Column("Model", "model"), *_FULL], models, title="By model", note=body["note"])
    )
    if len(body["by_day"]) > 1:
        days = Table("days", [words.DAY, *_BRIEF], words.days_of(body["by_day"], body), title="By day")
        filled = [{"cost_usd": 0, "request_count": 0, **row} for row in days.rows]
        columns = [replace(column, why="") if column.key != "cost_usd" else column for column in days.columns]
        blocks.append(words.over_days(replace(days, rows=filled, columns=columns), {"cost_usd": "model"}))
    blocks += [*_by("project", body["by_project"]), *_by("host", body["by_host"])]
    if not body["session_id"]:
        started = Column("Started about", "started_about", "time", link=words.to_session)
        columns = [
            started,
            Column("Project", "project"),
            *_BRIEF,
            Column("Session", "session_id", tone=words.quiet, is_to_copy=True),
        ]
        title = "Sessions, dearest first"
        blocks.append(
            Table("sessions", columns, body["by_session"], title=title, total=body["session_count"])
        )
    if body["by_subagent"]:
        columns = [
            Column("Subagent", "subagent_id", link=words.to_session),
            Column("Model", "model"),
            *_BRIEF,
        ]
        title, total = "Subagents, dearest first", body["subagent_count"]
        blocks.append(
            Table("subagents", columns, body["by_subagent"], title=title, total=total, also=["session_id"])
        )
    return blocks


def _by(name: str, rows: Sequence[Row]) -> list[Table]:
    """A single row would only repeat the total."""
    column = Column(name.capitalize(), name, link=lambda row: row["link"])
    named = [
        {**row, name: row[name] or "(none)", "link": row[name] and Ref("cost", {name: row[name]})}
        for row in rows
    ]
    return [Table(f"{name}s", [column, *_BRIEF], named, title=f"By {name}")] if len(rows) > 1 else []


def _unpriced(body: CostReport) -> list[Note]:
    if not body["unpriced_models"]:
        return []
    named = [model for model in body["unpriced_models"] if model]
    text = f"{tokens(body['totals']['unpriced_tokens'])} tokens are in no cost here."
    if named:
        text += (
            f" No price is known for {', '.join(named[:5])}, or for its fast mode: set one in prices.toml."
        )
    if None in body["unpriced_models"]:
        text += " Some turns were recorded without their model."
    return [Note("warning", "Some usage has no price", text)]
