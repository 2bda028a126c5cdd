"""Each failing target, and below it its failing operations."""

from dataclasses import replace

from acr_sdk.answers.trouble import Failing, FailuresReport
from acr_sdk.present import words
from acr_sdk.present.blocks import Block, Figure, Headline
from acr_sdk.present.money import priced
from acr_sdk.present.tables import Column, Row, Table

TITLE = "Failures"
_CODES_SHOWN = 3
_COLUMNS = [
    replace(words.TREE, link=words.to_failures),
    replace(words.FAILED_LINKED, key="total_count", tone=None),
    words.CALLS_LINKED,
    replace(words.FAILURE_RATE, kind="share"),
    Column("Time lost", "wall_ms", "duration", bound="is_upper_bound"),
    Column("Cost", "cost_usd", "money"),
    Column("Commonest codes", "error_codes"),
    Column("Last failed", "last_failed_at", "time", is_minor=True),
]


def present(body: FailuresReport) -> list[Block]:
    failing, rate = body["distinct_failing_targets"], body["failure_rate"]
    figures = [
        words.visible_failures(body["total_failures"], rate, body["hidden_status_count"]),
        words.tool_calls(body["total_interactions"]),
        words.count("Failing targets", failing, "distinct_failing_targets"),
    ]
    if body["cost_usd"] is not None:
        figures.append(priced("Their cost", body["cost_usd"], "cost_usd", "the messages that made them"))
    rows = [
        {**_row(target), "operations": list(map(_row, target["operations"]))} for target in body["failures"]
    ]
    is_bound = any(target["is_upper_bound"] for target in body["failures"])
    note = f"Refused and interrupted calls are not failures. {words.gap_note(is_bound)}".strip()
    table = Table(
        "failures", _COLUMNS, rows, "No visible failure.", title="By target", note=note, total=failing
    )
    headline = Headline(figures, [Figure("Failure rate", rate, why=words.NO_OUTCOME, kind="percent")])
    return [headline, replace(table, operations_shown=8, also=["total_duration_on_failures_ms"])]


def _row(failing: Failing) -> Row:
    return {**failing, "error_codes": dict(list(failing["error_codes"].items())[:_CODES_SHOWN])}
