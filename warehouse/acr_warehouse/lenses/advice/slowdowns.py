"""Advice on what changed: since the period before, and since the composition did."""

from acr_sdk.answers.trouble import Change
from acr_sdk.contracts.formatting import counted, duration, percent
from acr_sdk.contracts.tools import call_name
from acr_warehouse.clock import iso, to_datetime
from acr_warehouse.lenses.advice.item import LEAST_MS, Findings, Item, NotChecked, Seen, some_of
from acr_warehouse.lenses.definition import total
from acr_warehouse.lenses.shared.changes import LEAST_CALLS, WORSE, Comparison
from acr_warehouse.lenses.shared.declarations import latest_change
from acr_warehouse.lenses.shared.totals import Totals

_VERDICTS = {"slower": "got slower", "more_failures": "fails more"}


def slower_operations(seen: Seen) -> Findings:
    comparison = Comparison(seen.evidence, "period")
    if not comparison.measured_count:
        yield NotChecked(
            f"No operation has {LEAST_CALLS} calls, nearly all measured, in this period and the last."
        )
    for change in _own_troubles(seen, comparison.changes()):
        target, network = change["target"], seen.network.get(change["target"])
        # What is slow for this agent alone has its own advice, which says more.
        is_told = (
            network and network["latency_verdict"] == "your_setup" and (network["excess_ms"] or 0) >= LEAST_MS
        )
        if (lost_ms := _lost_ms(change, seen.totals) or 0) >= LEAST_MS and not is_told:
            yield Item(
                title=_headline(change),
                evidence=f"Against the period before, {_detail(change)}.",
                action=(
                    "Look for what changed in the project or on this machine."
                    if target.startswith("platform:")
                    else "Look for a change in its version, your route to it, or the size of the requests."
                ),
                figures=dict(change),
                target=target,
                operation=change["operation"],
                time_saved_ms=lost_ms,
            )


def _own_troubles(seen: Seen, changes: list[Change]) -> list[Change]:
    """The changes for the worse that the network does not share."""

    def is_shared(change: Change) -> bool:
        if not (network := seen.network.get(change["target"])):
            return False
        if change["metric"] == "latency":
            return network["latency_verdict"] == "network_wide"
        return network["failure_verdict"] == "network_wide" or network["incident_failure_count"] > 0

    return [change for change in changes if change["verdict"] in WORSE and not is_shared(change)]


def composition_change(seen: Seen) -> Findings:
    evidence, totals = seen.evidence, seen.totals
    change = latest_change(evidence.compositions, evidence.window.start_ms, evidence.window.end_ms)
    if change is None:
        return
    parts = {"adding": change.added, "removing": change.removed}
    what = " and ".join(f"{verb} {some_of(names)}" for verb, names in parts.items() if names)
    what = f"{what or 'updating a component'} on {to_datetime(change.at_ms):%Y-%m-%d} (UTC)"
    comparison = Comparison(evidence, "composition")
    if not comparison.compared_count:
        yield NotChecked(f"No operation has {LEAST_CALLS} calls both before and after {what}.")
        return
    found = _own_troubles(seen, comparison.changes(as_one_claim=True))
    lost_ms = total(_lost_ms(item, totals) for item in found) or 0
    if lost_ms < LEAST_MS and not any(item["verdict"] == "more_failures" for item in found):
        return
    found.sort(key=lambda item: -(_lost_ms(item, totals) or 0))
    figures = {
        "changed_at": iso(change.at_ms),
        "added": change.added,
        "removed": change.removed,
        "compared_count": comparison.compared_count,
        "changes": found,
    }
    compared = counted(comparison.compared_count, "operation")
    first, changed_count = found[0], len({(item["target"], item["operation"]) for item in found})
    yield Item(
        title=f"After {what}, {_headline(first)}",
        evidence=f"Of {compared} compared, {changed_count} changed: {_detail(first)}.",
        action="The timing may be chance: undo the change for a few sessions, and see whether this goes too.",
        figures=figures,
        target=first["target"],
        operation=first["operation"],
        time_saved_ms=lost_ms if lost_ms >= LEAST_MS else None,
    )


def _lost_ms(change: Change, totals: Totals) -> float | None:
    """What the later calls took beyond the earlier median, had each been a median one."""
    if change["verdict"] != "slower":
        return None
    lost_ms = (change["after"] - change["before"]) * change["after_count"]
    return totals.at_most_its_time(change["target"], change["operation"], lost_ms)


def _headline(change: Change) -> str:
    return f"{call_name(change['target'], change['operation'])} {_VERDICTS[change['verdict']]}"


def _detail(change: Change) -> str:
    counts = f"{change['before_count']:,} and {change['after_count']:,} calls"
    if change["metric"] == "latency":
        return (
            f"its median went from {duration(change['before'])} to {duration(change['after'])} "
            f"({counts}; the interval is {change['low']:.2f} to {change['high']:.2f} times as long)"
        )
    return (
        f"its failure rate went from {percent(change['before'])} to {percent(change['after'])} "
        f"({counts}; the interval is {100 * change['low']:+.0f} to {100 * change['high']:+.0f} points)"
    )
