"""What is declared, against what is used."""

from acr_sdk.answers.setup import CompositionDiffReport, DiffedTarget
from acr_sdk.present import words
from acr_sdk.present.blocks import Block, Headline
from acr_sdk.present.tables import Column, Row, Table, Tone

TITLE = "Composition"
_SOURCES: dict[str | None, str] = {"agent_reported": "by the agent", "mcp_observed": "as the hook found"}
_COLUMNS = [
    words.TARGET,
    Column("Kind", "kind", is_minor=True),
    Column("Declared as", "name", is_minor=True),
    Column("Use", "use", "badge", tone=lambda row: row["tone"]),
    words.CALLS,
]


def present(body: CompositionDiffReport) -> list[Block]:
    counts = body["counts"]
    source = f"{_SOURCES[body['declared_source']]}, {words.when(body['declared_updated_at'], body)}"
    labels = {
        "declared_total": ("Declared", source),
        "declared_and_used": ("Declared and used", ""),
        "declared_but_unused": ("Declared, unused", "no call in this window"),
        "used_but_undeclared": ("Used, undeclared", "called, but in no declaration"),
    }
    rows = [
        *(_row(row, "declared, unused", "warn") for row in body["declared_but_unused"]),
        *(_row(row, "used, undeclared", "warn") for row in body["used_but_undeclared"]),
        *(_row(row, "declared and used", "good") for row in body["declared_and_used"]),
    ]
    note = "The host's built-in tools need no declaration, and are left out."
    if by_hash := len(body["declared_by_hash_only"]):
        note += f" So are skills declared by hash alone ({by_hash:,}), which no call can be matched with."
    total, empty = counts["declared_total"] + counts["used_but_undeclared"], "Only built-in tools were used."
    return [
        Headline([words.count(label, counts[key], key, caption) for key, (label, caption) in labels.items()]),
        Table("composition", _COLUMNS, rows, empty, title="Declared against used", note=note, total=total),
    ]


def _row(row: DiffedTarget, use: str, tone: Tone) -> Row:
    if not row.get("is_conclusive", True):
        use, tone = "declared, no calls yet", "quiet"
    return {"kind": row["target"].partition(":")[0], "interaction_count": 0, **row, "use": use, "tone": tone}
