"""One target, or one of its operations: latency, trend and failures."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from acr_sdk.answers.calls import Baseline, Step, TargetReport
from acr_sdk.answers.friction import TargetTimings
from acr_sdk.contracts.formatting import counted, duration
from acr_sdk.present import words
from acr_sdk.present.blocks import Block, Chart, Figure, Headline, Note
from acr_sdk.present.check import check
from acr_sdk.present.tables import Column, Ranked, Row, Table

TITLE = "Target"
# The steps of the lens's distribution.
_EDGES_MS = [0, *(step * 10**power for power in range(9) for step in (1, 2, 5))]
_LOCAL = "This target runs on your own machine, so it is only compared with its own history."
_STEPS = [
    Column("Duration", "range"),
    Column("Measured", "measured_count", "number"),
    Column("Gap (upper bound)", "gap_count", "number"),
]
_LINES = {
    replace(words.MEDIAN, why=""): "tools",
    replace(words.P95, why=""): "model",
    Column("Median gap", "gap_median_ms", "duration", bound=True): "other",
}
_FAILURES = [
    *(words.OPERATION, words.STATUS, words.CODE),
    Column(
        "Count",
        "count",
        "number",
        link=lambda row: words.to_calls(row, status=row["status"], error_code=row["error_code"]),
    ),
    Column("Last seen", "last_failed_at", "time"),
]


def present(body: TargetReport) -> list[Block]:
    summary, operation = body["summary"], body["filters"].get("operation")
    assert summary, "A real answer has a target with calls."
    days, network = words.days_of(body["days"], body), body.get("network")
    peers: Baseline | None = network if network and network["state"] == "real" else None
    if network and operation:
        peers = next((row for row in network["operations"] if row["operation"] == operation), None)
    blocks: list[Block] = []
    compared = summary.get("network")
    if not operation and compared and (verdict := compared["verdict_text"]):
        blocks.append(Note("info", verdict.capitalize(), check(body).text))
    blocks += [
        _headline(summary, operation),
        _distribution(body["distribution"], peers),
        _network(body, summary, peers),
    ]
    blocks += [_latency_by_day(days), words.calls_by_day(days)]
    if body["operations"] and not operation:
        rows = [{**words.timings(row), "target": body["target"]} for row in body["operations"]]
        columns = [replace(words.OPERATION, link=words.to_target), *words.TIMINGS]
        note, total = words.gap_note(summary["is_upper_bound"]), summary["operation_count"]
        blocks.append(
            Table("operations", columns, rows, shown=12, title="Operations", note=note, total=total)
        )
    failures = [{**row, "target": body["target"]} for row in body["failures"]]
    return [*blocks, Table("failures", _FAILURES, failures, "No visible failure.", 8, title="Failures")]


def _headline(summary: TargetTimings, operation: str | None) -> Headline:
    figures, failures = words.timings(summary), summary["failure_count"]
    is_gap = figures["percentiles_are_upper_bounds"]
    basis = (
        counted(summary["gap_count"], "gap")
        if is_gap
        else counted(summary["measured_count"], "measured call")
    )
    timed = Figure("", None, f"of {basis}", words.NO_TIMING, kind="duration", is_bound=is_gap)
    spent = f"{duration(summary['total_duration_ms'], summary['is_upper_bound'])} summed over its calls"
    subject = {"target": summary["target_system_id"], "operation": operation}
    calls = words.count("Calls", summary["interaction_count"], "interaction_count", f"to {subject['target']}")
    return Headline(
        [
            replace(
                timed,
                label="Tool time",
                value=summary["wall_ms"],
                note=spent,
                is_bound=summary["is_upper_bound"],
                key="wall_ms",
            ),
            replace(calls, link=words.to_calls(subject)),
            Figure(
                "Failure rate",
                summary["failure_rate"],
                counted(failures, "visible failure"),
                words.NO_OUTCOME,
                "bad" if failures else "",
                kind="percent",
                link=words.to_failures(subject),
            ),
            replace(timed, label="Median", value=figures["median_ms"], key="median_ms"),
            replace(timed, label="p95", value=figures["p95_ms"], key="p95_ms"),
        ]
    )


def _distribution(steps: list[Step], peers: Baseline | None) -> Chart | Note:
    title = "Latency distribution"
    if not steps:
        return Note("insufficient", "Not enough data", words.NO_TIMING, instead_of=(title, 7))
    theirs = (
        {"network median": peers["median_duration_ms"], "network p95": peers["p95_duration_ms"]}
        if peers
        else {}
    )
    marked = {name: ms for name, ms in theirs.items() if ms is not None}
    # Empty steps are added at either end until the network's figures have a place among them.
    least, most = min([steps[0]["from_ms"], *marked.values()]), max([steps[-1]["from_ms"], *marked.values()])
    edges = [(low, high) for low, high in pairwise(_EDGES_MS) if least < high and low <= most]
    known = {step["from_ms"]: step for step in steps}
    rows: list[Row] = [
        {
            "measured_count": 0,
            "gap_count": 0,
            **known.get(low, {}),
            "range": Ranked(f"{duration(low)} to {duration(high)}", low),
        }
        for low, high in edges
    ]
    colours = {"measured_count": "tools", "gap_count": "other"}
    return Chart(
        Table("distribution", _STEPS, rows, title=title, note="Calls, by duration.", width=7),
        "grouped",
        {key: colour for key, colour in colours.items() if any(row[key] for row in rows)},
        [f"<{high}ms" if high < 1000 else f"<{high // 1000:,}s" for _, high in edges],
        # Step n spans n - 0.5 to n + 0.5.
        {
            name: sum(min(1, max(0, (ms - low) / (high - low))) for low, high in edges) - 0.5
            for name, ms in marked.items()
        },
    )


def _network(body: TargetReport, summary: TargetTimings, peers: Baseline | None) -> Table | Note:
    title, network = "Against the network", body.get("network")
    if network is None:
        return Note("insufficient", "Yours alone", _LOCAL, instead_of=(title, 5))
    if peers is None:
        return Note("insufficient", "You are the baseline", words.UNDER_FLOOR, instead_of=(title, 5))
    rows: list[Row] = [{**summary, "who": "You"}, {**peers, "who": f"Network ({peers['agent_count']:,})"}]
    note = "Measured durations. The network's are for 7 days, with one vote for each agent."
    if peers is network:
        rows += [
            {**row, "who": f"{row['provider_class']} ({row['agent_count']:,})"} for row in network["cohorts"]
        ]
        if spread := network["agent_medians_ms"]:
            low, high = duration(spread["p10"]), duration(spread["p90"])
            note += f" Eight in ten agents have a median of {low} to {high}."
    columns = [Column("Agents", "who"), words.MEDIAN, words.P95, words.FAILURE_RATE]
    return Table("network", columns, rows, title=title, note=note, width=5)


def _latency_by_day(days: Sequence[Row]) -> Chart | Note:
    drawn = {c.key: colour for c, colour in _LINES.items() if any(row.get(c.key) is not None for row in days)}
    if not drawn:
        return Note("insufficient", "Not enough data", words.NO_TIMING, instead_of=("Trend", 7))
    return words.over_days(
        Table("trend", [words.DAY, *_LINES], days, title="Trend", width=7), drawn, as_lines=True
    )
