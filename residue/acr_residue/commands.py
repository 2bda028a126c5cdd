"""The commands for people and hooks. Each returns its exit code."""

import json
import os
import sys
from argparse import Namespace
from collections import Counter

import msgspec

from acr_residue import __version__, settings
from acr_residue.errors import ResidueError, cause
from acr_residue.files import temp
from acr_residue.files.scope import WORKSPACE, alias_of, exact_path, shown
from acr_residue.model.records import Entry, Report, Running
from acr_residue.model.requests import Begin, GetReport
from acr_residue.reports import render
from acr_residue.reports.evidence import take_baseline
from acr_residue.reports.summary import Summary, View, candidate_id, moment
from acr_residue.storage.store import FORMAT_VERSION
from acr_residue.tasks.kept import Shelf
from acr_residue.tasks.observer import new_task, resolve

VERDICT_CODES = {"CLEAN": 0, "RESIDUE_REMAINS": 3, "UNCERTAIN": 4}
PAGE = 40
EVERYTHING = sys.maxsize


def run(shelf: Shelf, options: Namespace) -> int:
    from acr_residue.processes import runner

    command = options.command
    runner.adopt_orphans()
    program = shown(os.fsencode(os.path.basename(command[0])))[:256] or "command"
    task = new_task(_begin_request(options, program), "run", os.getpid())
    lent = None if options.keep_tmpdir else temp.lend(task.scope)
    try:
        label = shelf.keep(task, take_baseline(task.scope))
        variables = temp.variables(lent) if lent else {}
        try:
            code, interrupted = runner.run(command, task.observation_id, variables, options.settle)
        except OSError as error:
            shelf.observer.forget(label.handle)
            print(f"acr-residue: cannot run {render.printable(command[0])}: {cause(error)}", file=sys.stderr)
            return 127 if isinstance(error, FileNotFoundError) else 126
        # From here on the folder may hold what the command left, or serve a process that it left.
        used, lent = lent, None
    finally:
        if lent:
            temp.take_back(task.scope, lent)
    report = shelf.observer.end(label.handle, interrupted)
    if used and not report.running and not any(entry.path.startswith(used.alias) for entry in report.entries):
        temp.take_back(task.scope, used)
    view = View(report)
    summary = view.summary(GetReport(limit=PAGE))
    # Standard output stays the command's own.
    print(render.report_text(view, summary), file=sys.stderr)
    if summary.verdict != "CLEAN":
        print(f"\nAfter cleaning up: acr-residue check {label.name}", file=sys.stderr)
    return code or (VERDICT_CODES[summary.verdict] if options.fail_on_residue else 0)


def session_begin(shelf: Shelf, options: Namespace) -> int:
    shelf.begin_session(_begin_request(options, options.session), options.host_pid)
    return 0


def session_end(shelf: Shelf, options: Namespace) -> int:
    if (report := shelf.end_session(options.session)) and (line := render.card_line(View(report))):
        print(line)
    return 0


def list_kept(shelf: Shelf, _: Namespace) -> int:
    shelved = shelf.newest_first()
    for kept in shelved:
        label, header = kept.label, kept.header
        when = moment(header.created_at).astimezone().strftime("%Y-%m-%d %H:%M")
        state = "open" if kept.is_open else "retained" if header.expires_at is None else "ended"
        folder = shown(os.path.basename(label.workspace))
        print(render.printable(f"{label.name}  {when}  {state:<8}  {folder}  {label.origin} {label.task_id}"))
    if not shelved:
        print("No session or run has been observed yet. Try: acr-residue run -- COMMAND")
    return 0


def show(shelf: Shelf, options: Namespace) -> int:
    _print(_report(shelf, options.name, verify=False), options)
    return 0


def check(shelf: Shelf, options: Namespace) -> int:
    return VERDICT_CODES[_print(_report(shelf, options.name, verify=True), options).verdict]


def plan(shelf: Shelf, options: Namespace) -> int:
    """A checklist of what was left and is still there, each item resolved at this moment."""
    report = _report(shelf, options.name, verify=False)
    candidates: list[Entry | Running] = [*report.running, *report.entries]
    by_id = {candidate_id(report, candidate): candidate for candidate in candidates}
    items = []
    for group in View(report).summary(GetReport(limit=EVERYTHING)).candidates:
        if group.change in ("modified", "deleted") or group.current_status == "NOW_TRACKED":
            continue
        try:
            resolved = resolve(report, by_id[group.id])
        except ResidueError as error:
            # Its old path would now name something else, which must not be put up for removal.
            items.append(f"- [ ] {group.kind}: {render.subject(group)} (no exact path: {error})")
            continue
        if resolved.current_status != "NO_LONGER_PRESENT":
            note = render.STATES.get(resolved.current_status)
            where = resolved.exact_path or render.subject(group)
            items.append(f"- [ ] {group.kind}: {where}" + (f" ({note})" if note else ""))
    heading = "To review. Any of these may be wanted: Residue does not judge what is safe to remove."
    print("\n".join(map(render.printable, [heading, *items] if items else ["Nothing listed is left."])))
    return 0


def print_handle(shelf: Shelf, options: Namespace) -> int:
    print(json.dumps({"owner_handle": shelf.find(options.name).label.handle}))
    return 0


def doctor(shelf: Shelf, _: Namespace) -> int:
    import shutil

    from acr_residue.processes.process_table import ProcessTable

    store = shelf.observer.store
    records = Counter(header.kind for header in store.headers().values())
    size, limit = store.size(), settings.max_store_bytes()
    problems = ProcessTable().limitations
    if records["damaged"]:
        problems.append(f"{records['damaged']} damaged records; they are removed after 7 days")
    if size > limit:
        problems.append("retained reports and open tasks alone exceed the store's limit; forget some")
    if not os.access(store.home / "records", os.W_OK):
        problems.append("the store is not writable")
    health = {
        "healthy": not problems,
        "problems": problems,
        "version": __version__,
        "state_home": str(store.home),
        "store_format": FORMAT_VERSION,
        "store_bytes": size,
        "store_limit_bytes": limit,
        "open_tasks": records["task"],
        "reports": records["report"],
        "git_found": shutil.which("git") is not None,
        "network_access": False,
        "telemetry": False,
    }
    print(json.dumps(health, indent=2))
    return 1 if problems else 0


def _begin_request(options: Namespace, task_id: str) -> Begin:
    # A person's `..` or symlinked project folder is meant as the directory it leads to.
    roots = [path and os.path.realpath(path) for path in (options.workspace, *options.temp_root)]
    return Begin(
        task_id=task_id,
        workspace=roots[0],
        temp_roots=roots[1:],
        ignore=[shown(os.fsencode(pattern)) for pattern in options.ignore],
        observation_mode="MANAGED",
    )


def _report(shelf: Shelf, name: str | None, verify: bool) -> Report:
    observer = shelf.observer
    if name == "-":
        handle = sys.stdin.readline().lstrip("\ufeff").strip()
        return observer.verify(handle) if verify else observer.report(handle)
    kept = shelf.find(name)
    label = kept.label
    title = f"{label.origin} {label.task_id} in {shown(os.path.basename(label.workspace))} ({label.name})"
    if kept.is_open and not shelf.close_if_abandoned(kept):
        print(render.printable(f"{title}, still open: this is how it stands now"), file=sys.stderr)
        return observer.preview(label.handle)
    print(render.printable(title), file=sys.stderr)
    return observer.verify(label.handle) if verify and not kept.is_open else observer.report(label.handle)


def _print(report: Report, options: Namespace) -> Summary:
    query = GetReport(limit=EVERYTHING if options.all or options.json else PAGE)
    if options.open:
        query.group_id = candidate_id(report, _directory(report, options.open))
    view = View(report)
    summary = view.summary(query)
    if options.json:
        print(json.dumps(msgspec.to_builtins(summary), indent=2))
    else:
        print(render.report_text(view, summary, options.all))
    return summary


def _directory(report: Report, path: str) -> Entry:
    """By its alias, its exact path, or its path from the workspace."""
    alias = path.rstrip("/")
    if "://" not in path:
        scope = report.task.scope
        whole = os.path.normpath(os.path.join(exact_path(scope, WORKSPACE), path))
        found = alias_of(scope, whole) or alias_of(scope, os.path.realpath(whole))
        if found is None:
            raise ResidueError(f"{path} is outside the observed roots")
        alias = shown(found)
    for entry in report.entries:
        if shown(entry.path) == alias:
            return entry
    raise ResidueError(f"{alias} is not in the report")
