"""What can be relied on."""

from dataclasses import replace

from acr_sdk.answers.setup import CorridorsReport
from acr_sdk.contracts.formatting import counted
from acr_sdk.present import words
from acr_sdk.present.blocks import Block, Headline
from acr_sdk.present.tables import Column, Table

TITLE = "Stable corridors"
_FIGURES = [
    words.CALLS,
    words.MEDIAN,
    Column("Standard deviation", "stddev_duration_ms", "duration", is_minor=True),
    Column("As a share of the median", "coefficient_of_variation", "percent", is_minor=True),
]


def present(body: CorridorsReport) -> list[Block]:
    rule, stable = body["filter_applied"], body["match_count"]
    among = f"of {counted(body['candidate_count'], 'target')} with {rule['min_receipts']:g}+ measured calls"
    note = (
        "Stable means no failure or anomaly, and a standard deviation under "
        f"{rule['max_coefficient_of_variation']:.0%} of the median."
    )
    targets = Table(
        "targets", [words.TARGET, *_FIGURES], body["matches"], "No target is that steady.", note=note
    )
    columns = [Column("Target", "target"), replace(words.OPERATION, link=words.to_target), *_FIGURES]
    operations = Table("operations", columns, body["stable_operations"], "No operation is that steady.")
    columns = [words.TARGET, *_FIGURES, words.FAILED_LINKED, Column("Anomalies", "anomaly_count", "number")]
    return [
        Headline([words.count("Stable targets", stable, "match_count", among)]),
        replace(targets, title="Targets you can rely on", total=stable),
        replace(operations, title="Operations you can rely on"),
        *(
            [Table("unstable", columns, rows, title="Not stable")]
            if (rows := body["unstable_targets"])
            else []
        ),
    ]
