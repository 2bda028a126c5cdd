"""What follows a failure, and the chains that callers declared."""

from acr_sdk.answers.trouble import CompensationReport, RepeatedChain
from acr_sdk.contracts.formatting import counted
from acr_sdk.present import words
from acr_sdk.present.blocks import Block, Headline
from acr_sdk.present.tables import Column, Row, Table

TITLE = "Compensation"
_STEPS_SHOWN = 6
_NOT_SEEN = "It is seen only after the failure of a named operation, and `other` is many programs."
_COLUMNS = [
    Column("Sequence", "steps", "prose"),
    Column("Times", "frequency", "number"),
    Column("Put right", "recovered_count", "number", _NOT_SEEN),
    Column("Mean span", "avg_overhead_ms", "duration", is_minor=True),
    Column("Agents that do this", "fleet_agent_count", "number"),
]


def present(body: CompensationReport) -> list[Block]:
    summary = body["summary"]
    patterns, inferred = summary["distinct_patterns"], summary["inferred_chains"]
    judged = summary["judged_chains"]
    unseen = f"; not seen for {inferred - judged:,} more" * (inferred > judged)
    figures = [
        words.count("Chains", summary["total_chains"], "total_chains", f"in {counted(patterns, 'pattern')}"),
        words.count(
            "Put right",
            summary["recovered_chains"] if judged else None,
            "recovered_chains",
            f"of {counted(judged, 'failure')}, within 4 calls{unseen}" * bool(judged),
            _NOT_SEEN,
        ),
    ]
    note = "A sequence that starts with a failure is inferred from the order of calls." if inferred else ""
    rows = list(map(_row, body["patterns"]))
    table = Table(
        "patterns",
        _COLUMNS,
        rows,
        title="Sequences, commonest first",
        note=note,
        total=patterns,
        also=["is_inferred"],
    )
    return [Headline(figures), table]


def _row(chain: RepeatedChain) -> Row:
    steps = [
        words.named(target.removeprefix("platform:"), operation)
        for target, operation in zip(chain["chain_pattern"], chain["operations"], strict=True)
    ]
    steps[0] += " failed" * chain["is_inferred"]
    if len(steps) > _STEPS_SHOWN:
        steps[_STEPS_SHOWN - 1 :] = [f"{len(steps) - _STEPS_SHOWN + 1} more"]
    return {**chain, "steps": " → ".join(steps)}
