"""What each host lets ACR see, and what each gap would unlock."""

from acr_sdk.answers.setup import CoverageReport
from acr_sdk.contracts.formatting import counted
from acr_sdk.present import words
from acr_sdk.present.blocks import Actions, Block, Headline, Note
from acr_sdk.present.tables import Column, Table

TITLE = "Coverage"
_HOSTS = [
    Column("Host", "host", why=words.NO_HOST),
    Column("Calls", "total_receipts", "number"),
    Column("Measured", "measured_share", "percent"),
    Column("Timed at all", "timed_share", "percent"),
    Column("Known outcome", "known_outcome_share", "percent"),
    Column("Start known", "exact_time_share", "percent", is_minor=True),
    Column("In a session", "session_share", "percent", is_minor=True),
    Column("Model time", "model_time"),
]
_GAPS = [
    Column("Lacking", "title", "title"),
    Column("Calls that carry it", "filled_share", "share", is_minor=True),
    Column("Unlocks", "unlocks", "prose"),
    Column("How to fill it", "action", "prose"),
]


def present(body: CoverageReport) -> list[Block]:
    hosts = [
        {**row, "model_time": "seen" if row["has_model_time"] else "not seen"} for row in body["by_host"]
    ]
    gaps = [
        {**rule, "unlocks": f"Would unlock {rule['unlocks']}.", "action": rule["how"]}
        for rule in body["rules"]
        if rule["triggered"]
    ]
    figures = [
        words.tool_calls(sum(row["total_receipts"] for row in body["by_host"])),
        words.count("Signals lacking", body["gap_count"], "gap_count", f"of {len(body['rules'])}"),
    ]
    unknown = [
        Note(
            "warning",
            f"{counted(row['count'], 'tool record')} of {row['host']} "
            f"{row['host_version'] or '(version unknown)'} not understood",
            "Calls or their outcomes are missing. Upgrade ACR: it then reads those files again.",
        )
        for row in body.get("unknown_records", ())
    ]
    return [
        Headline(figures),
        *unknown,
        Table("hosts", _HOSTS, hosts, title="What each host lets ACR see"),
        Actions(Table("gaps", _GAPS, gaps, "Nothing is lacking.", title="Gaps", also=["signal"])),
    ]
