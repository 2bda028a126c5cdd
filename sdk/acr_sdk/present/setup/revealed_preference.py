"""Components by how much they are used."""

from acr_sdk.answers.setup import PreferenceReport
from acr_sdk.contracts.formatting import counted
from acr_sdk.present import words
from acr_sdk.present.blocks import Block, Headline
from acr_sdk.present.tables import Column, Table

TITLE = "Revealed preference"
_CLASSES = {
    "bound_uncalled": "Declared, not called",
    "called_unbound": "Called, not declared",
    "bound_underused": "Declared, called once or twice",
    "bound_active": "Declared and in use",
}
_COLUMNS = [
    words.TARGET,
    Column("Calls", "call_count", "number"),
    Column("Last called", "last_called", "time", is_minor=True),
    Column("Unused", "unused", tone=words.quiet),
]


def present(body: PreferenceReport) -> list[Block]:
    summary, built_in = body["summary"], len(body["built_in_targets"])
    differing = summary["binding_source_disagreements"]
    one_sided = f"{differing:,} by only one of the hook and the agent" if differing else ""
    left_out = f"{counted(built_in, 'built-in tool')} left out" if built_in else ""
    figures = [
        words.count("Declared", summary["bound_targets"], "bound_targets", one_sided),
        words.count("Called", summary["called_targets"], "called_targets", left_out),
    ]
    rows = [
        {
            **row,
            "target": row["target_system_id"],
            "interaction_count": row["call_count"],
            "unused": None if row["is_conclusive"] else "too early to say",
        }
        for row in body["targets"]
    ]
    tables = [
        Table(
            name,
            _COLUMNS,
            [r for r in rows if r["classification"] == name],
            "",
            title=title,
            total=summary[name],
        )
        for name, title in _CLASSES.items()
        if summary[name]
    ]
    return [Headline(figures), *tables]
