"""Reports as text for a person."""

from acr_residue.files.scope import shown
from acr_residue.model.records import Port
from acr_residue.reports.summary import Group, Summary, Totals, Uncounted, View

CARD_PORTS = 3
APART_ROWS = 5
WHY = {
    "receipt": "named by an event with a receipt",
    "event": "named by an event",
    "launched": "started by the command",
    "working_directory": "works in a root",
    "open_candidate_path": "holds a listed file open",
    "descendant": "child of a listed process",
}
STATES = {
    "CHANGED_SINCE_REPORT": "changed since the report",
    "NO_LONGER_PRESENT": "gone",
    "UNKNOWN": "could not be looked up",
    "NOW_TRACKED": "now tracked by git",
}
HEADLINES = {
    "CLEAN": "Nothing left behind in the observed roots.",
    "UNCERTAIN": "Cannot tell whether anything was left behind.",
}
CAVEATS = {
    "INTERRUPTED_TASK": "The task was interrupted, so it may not have reached its own cleanup.",
    "OBSERVATION_FAILED": "The observation failed at the end of the task.",
}


def printable(text: str) -> str:
    """A name must not be able to move the cursor or fake a line of the report."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def card_line(view: View) -> str:
    """Such as `Left behind: 3 files · 1 process on :8080`, or nothing."""
    totals = view.totals()
    parts = []
    if totals.files:
        parts.append(_count(totals.files, "file", "files"))
    elif totals.directories:
        parts.append(_count(totals.directories, "directory", "directories"))
    if totals.processes:
        numbers = sorted({running.port.number for running in view.active() if running.port})
        ports = ", ".join(f":{number}" for number in numbers[:CARD_PORTS])
        if len(numbers) > CARD_PORTS:
            ports += f" and {len(numbers) - CARD_PORTS} more"
        parts.append(_count(totals.processes, "process", "processes") + (f" on {ports}" if ports else ""))
    if not parts:
        return ""
    return "Left behind: " + " · ".join(parts) + (" (partial evidence)" if view.is_partial() else "")


def report_text(view: View, summary: Summary, in_full: bool = False) -> str:
    lines = [HEADLINES.get(summary.verdict) or card_line(view)]
    if summary.status in CAVEATS:
        lines.append(CAVEATS[summary.status])
    if summary.candidates:
        lines += ["", *(_row(group, summary.revision) for group in summary.candidates)]
    lines += _more(summary.candidate_total - len(summary.candidates))
    rows, shared = None if in_full else APART_ROWS, shown(view.scope.shared_temp or b"")
    lines += _apart("Caches, not counted:", summary.caches[:rows], summary.cache_total)
    heading = f"New in {shared}, from this task or another program, not counted:"
    lines += _apart(heading, summary.shared_temp[:rows], summary.shared_temp_total)
    lines += ["", *_notes(summary.totals, summary.excluded)]
    lines += [f"Limitation: {limitation}" for limitation in summary.limitations]
    roots = [f"{shown(root.alias)} is {shown(root.path)}" for root in view.scope.roots]
    lines.append("Observed: " + " · ".join(roots + ([f"new names in {shared}"] if shared else [])))
    return "\n".join(map(printable, lines))


def subject(group: Group) -> str:
    if group.process is None:
        return f"{group.path}{'/' if group.kind == 'directory' else ''}"
    process = f"{group.process.name} (PID {group.process.pid})"
    return f"{_port(group.port)}, held by {process}" if group.port else process


def _row(group: Group, revision: int) -> str:
    details = []
    if group.process is None:
        if group.descendant_count:
            details.append(_count(group.descendant_count, "entry", "entries"))
        if group.kind == "file" or group.descendant_count:
            details.append(_size(group.aggregate_size_bytes))
    elif group.port is None:
        details.append(WHY[group.reason])
    if group.new_in_revision:
        details.append("new since the report")
    # In the revision that first lists it, the state only repeats the change.
    is_news = revision > group.new_in_revision and group.current_status in STATES
    if is_news and not (group.change == "deleted" and group.current_status == "NO_LONGER_PRESENT"):
        details.append(STATES[group.current_status])
    details += group.conflicts
    row = f"  {group.change or group.kind:<9}{subject(group)}"
    return row + (f"  ({', '.join(details)})" if details else "")


def _apart(heading: str, listed: list[Uncounted], total: int) -> list[str]:
    rows = [
        f"  {one.path}" + ("" if one.size_bytes is None else f"  ({_size(one.size_bytes)})") for one in listed
    ]
    return ["", heading, *rows, *_more(total - len(listed))] if total else []


def _more(hidden: int) -> list[str]:
    return [f"  … and {hidden:,} more (`acr-residue show --all`)"] if hidden else []


def _notes(totals: Totals, excluded: dict[str, int]) -> list[str]:
    notes = []
    if totals.modified or totals.deleted:
        notes.append(f"Of what was there before: {totals.modified:,} modified, {totals.deleted:,} deleted.")
    if count := excluded.get("tracked_files"):
        notes.append(f"Not counted: {_count(count, 'changed file', 'changed files')} that git tracks.")
    if count := excluded.get("unrelated_processes"):
        notes.append(f"Not counted: {_count(count, 'process', 'processes')} started outside the task.")
    return notes


def _port(port: Port) -> str:
    address = f"[{port.address}]" if ":" in port.address else port.address
    return f"{port.protocol} {address}:{port.number}"


def _count(number: int, one: str, many: str) -> str:
    return f"{number:,} {one if number == 1 else many}"


def _size(size: int) -> str:
    for unit, scale in (("TB", 10**12), ("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return f"{size} B"
