"""Advice on the user's own hooks, where the host waits long for them."""

from statistics import median_low

from acr_sdk.contracts.formatting import counted, duration
from acr_warehouse.lenses.advice.item import LEAST_MS, Findings, Item, Seen, recurring
from acr_warehouse.lenses.definition import count, ms
from acr_warehouse.storage.engine import Row

# Many quick runs add up too, but nobody notices one, and little can be cut from it.
_LEAST_TYPICAL_MS = 500
_ACTIONS = {
    "claude-code": '/hooks lists them. If the agent need not wait for one, add `"async": true` beside its '
    "`command` in settings.json; otherwise have it check only the files that changed."
}
_ELSE = "Have them check only the files that changed, or start their slow part in the background."


def slow_hooks(seen: Seen) -> Findings:
    events: dict[tuple[str | None, ...], list[Row]] = {}
    for row in seen.evidence.rows["delays"]:
        if row["turn_kind"] == "hook":
            events.setdefault((row["host"], row["project"], row["operation"]), []).append(row)
    for (host, project, event), rows in events.items():
        runs, spent_ms = count(rows, "delay_count"), count(rows, "delay_ms")
        durations = [one for row in rows for one in row["durations"] or ()]
        saved_ms = recurring(spent_ms, runs, durations)
        if saved_ms < LEAST_MS or (typical_ms := median_low(durations)) < _LEAST_TYPICAL_MS:
            continue
        failed = count((row for row in rows if row["error_code"]), "delay_count")
        yield Item(
            title=" ".join(filter(None, ("Your", event, "hooks", project and f"in {project}", "are slow"))),
            evidence=f"{counted(runs, 'run')} took {duration(spent_ms)}, typically {duration(typical_ms)}"
            + f"; {failed:,} failed" * bool(failed)
            + ".",
            action=_ACTIONS.get(host or "", _ELSE),
            figures={
                "event": event,
                "run_count": runs,
                "total_ms": ms(spent_ms),
                "median_ms": ms(typical_ms),
            },
            time_saved_ms=saved_ms,
            host=host,
        )
