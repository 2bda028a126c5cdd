"""Advice on what changed: since the period before, and since the composition did."""

from acr_sdk.answers.trouble import Change
from acr_sdk.contracts.formatting import counted, duration, percent
from acr_warehouse.clock import iso, to_datetime
from acr_warehouse.lenses.advice.item import Findings, Item, NotChecked, call_name, some_of
from acr_warehouse.lenses.definition import Evidence, total
from acr_warehouse.lenses.shared.changes import LEAST_CALLS, WORSE, Comparison
from acr_warehouse.lenses.shared.declarations import latest_change
from acr_warehouse.lenses.shared.totals import Totals

_LEAST_LOSS_MS = 1000
_VERDICTS = {
    "slower": "got slower",
    "faster": "got faster",
    "more_failures": "fails more",
    "fewer_failures": "fails less",
}


def slower_operations(evidence: Evidence, totals: Totals) -> Findings:
    comparison = Comparison(evidence, "period")
    if not comparison.measured_count:
        yield NotChecked(
            f"No operation has {LEAST_CALLS} calls, nearly all measured, in this period and the last."
        )
    for change in comparison.changes():
        if (lost_ms := _lost_ms(change, totals)) and lost_ms >= _LEAST_LOSS_MS:
            is_local = change["target"].startswith("platform:")
            yield Item(
                title=_headline(change),
                evidence=f"Against the period before, {_detail(change)}.",
                action=(
                    "Look for what changed in the project or on this machine."
                    if is_local
                    else "See in the friction lens whether the network is as slow; if not, check your set-up."
                ),
                figures=dict(change),
                target=change["target"],
                operation=change["operation"],
                time_saved_ms=lost_ms,
            )


def composition_change(evidence: Evidence, totals: Totals) -> Findings:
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
    found = comparison.changes(as_one_claim=True)
    found.sort(key=lambda item: -(_lost_ms(item, totals) or 0))
    figures = {
        "changed_at": iso(change.at_ms),
        "added": change.added,
        "removed": change.removed,
        "compared_count": comparison.compared_count,
        "changes": found,
    }
    compared = counted(comparison.compared_count, "operation")
    if not found:
        title = f"No clear change after {what}"
        yield Item(title, f"{compared} compared, before against after.", "Nothing to undo.", figures)
        return
    first, changed_count = found[0], len({(item["target"], item["operation"]) for item in found})
    yield Item(
        title=f"After {what}, {_headline(first)}",
        evidence=f"Of {compared} compared, {changed_count} changed: {_detail(first)}.",
        action=(
            "The timing may be chance: undo the change for a few sessions, and see whether this goes too."
            if first["verdict"] in WORSE
            else "Keep the change."
        ),
        figures=figures,
        target=first["target"],
        operation=first["operation"],
        time_saved_ms=total(_lost_ms(item, totals) for item in found),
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
