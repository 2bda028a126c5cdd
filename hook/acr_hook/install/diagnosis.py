"""What is wrong with capture, and how to put it right."""

import os
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from acr_hook.history.arrivals import read_arrivals
from acr_hook.hosts.configuration import read_text
from acr_hook.hosts.finding import find_files
from acr_hook.hosts.host import HookedHost, Host, all_hosts, host_named
from acr_hook.hosts.reading import Reading, recognise
from acr_hook.install import notifiers
from acr_hook.install.commands import missing_paths
from acr_hook.install.host_settings import SettingsFile, our_events
from acr_hook.ledger.collect import collect
from acr_hook.ledger.database import open_ledger, read_note, unknown_records
from acr_hook.ledger.settings import Settings, load_policy, load_settings
from acr_hook.percall.files import FAULTS_NAME, SHIPPER_STAMP_NAME, now_ms
from acr_sdk.contracts.formatting import counted
from acr_sdk.contracts.vocabulary import DAY_MS
from acr_sdk.errors import ACRError

_STUCK_MS = 15 * 60_000
_SILENT_MS = 10 * 60_000
_RECENT_MS = 7 * DAY_MS
_TRANSCRIPTS_CHECKED = 3


@dataclass(frozen=True)
class Finding:
    name: str
    ok: bool
    detail: str
    fix: str | None = None


def findings(home: Path) -> list[Finding]:
    found: list[Finding] = []
    try:
        tempfile.TemporaryFile(dir=home).close()
    except OSError as error:
        detail = f"Nothing can be recorded in {home}: {error.strerror}."
        return [Finding("Capture", False, detail, "Make it writable, or set ACR_HOME to a folder that is.")]
    try:
        settings = load_settings(home)
        found.append(_capture(home, settings))
        with open_ledger(home) as db:
            collect(home, db)
            read_arrivals(home, db)
            found += [*_hosts(home, db, settings), *_formats(db)]
            found += [_spool(home, db), _set_aside(db)]
    except (ACRError, OSError) as error:
        found.append(Finding("Capture's files", False, str(error), "Then run `acr doctor` again."))
    return [*found, _faults(home)]


def _capture(home: Path, settings: Settings) -> Finding:
    if settings.paused_since is not None:
        return Finding("Capture", False, f"Paused since {_when(settings.paused_since)}.", "acr-hook resume")
    detail = f"On; card: {settings.card}; Residue: {'on' if settings.residue else 'off'}."
    if settings.excluded:
        is_here = load_policy(home).is_excluded(os.getcwd())
        detail += f" Some folders are excluded, and this one is{'' if is_here else ' not'}."
    return Finding("Capture", True, detail)


def _hosts(home: Path, db: sqlite3.Connection, settings: Settings) -> Iterator[Finding]:
    hosts = [host for host in all_hosts() if host.is_installed() or host.name in settings.installed_ms]
    if not hosts:
        yield Finding("Hooks", False, "No supported agent host was found.", "Install one, then: acr init")
    for host in hosts:
        if not isinstance(host, HookedHost):
            yield _watched(home, host, settings)
            continue
        last_event = int(read_note(db, f"last_event:{host.name}") or 0)
        hooks = _hooks(host, settings, last_event)
        yield hooks
        if hooks.ok and (watched_since := max(last_event, settings.installed_ms.get(host.name, 0))):
            yield _activity(home, host, last_event, watched_since)


def _watched(home: Path, host: Host, settings: Settings) -> Finding:
    name, notifier = f"{host.title} sessions", notifiers.notifier_of(host, home.absolute())
    if not settings.installed_ms:
        return Finding(name, False, "Only `acr import` reads them.", "acr-hook init")
    if notifier and notifiers.is_current(notifier):
        return Finding(name, True, f"Read when {notifier.path} tells of them.")
    detail = "Read whenever ACR sends or reports."
    return Finding(name, True, f"{detail} `acr-hook init` makes that sooner." if notifier else detail)


def _formats(db: sqlite3.Connection) -> Iterator[Finding]:
    for host, version, count in unknown_records(db):
        title = host_named(host).title
        yield Finding(
            f"{title} format",
            False,
            f"ACR does not understand {counted(count, 'tool record')} of {title} "
            f"{version or '(version unknown)'}, so calls or their outcomes are missing.",
            "Upgrade ACR: it then reads those files again.",
        )


def _hooks(host: HookedHost, settings: Settings, last_event: int) -> Finding:
    name, path = f"{host.title} hooks", host.settings_path
    try:
        content = SettingsFile(host).settings
    except ACRError as error:
        return Finding(name, False, str(error), "Repair the file, then: acr-hook init")
    ours, was_installed = our_events(content), host.name in settings.installed_ms
    if reason := host.why_disabled(content):
        return Finding(name, False, f"Switched off: {reason}.", f"Change that setting of {host.title}.")
    events_arrive = last_event > max(now_ms() - _RECENT_MS, settings.removed_ms.get(host.name, 0))
    if not ours and not was_installed and events_arrive:
        return Finding(name, True, f"Not in {path}, but events arrive, as from a plugin or managed settings.")
    if not ours:
        return Finding(
            name, False, f"{'Removed from' if was_installed else 'Not in'} {path}.", "acr-hook init"
        )
    if absent := [
        event for event in (*host.call_events, host.start_event, host.end_event) if event not in ours
    ]:
        return Finding(name, False, f"Missing from {path}: {', '.join(absent)}.", "acr-hook init")
    if gone := [path for commands in ours.values() for line in commands for path in missing_paths(line)]:
        return Finding(name, False, f"They run {gone[0]}, which has moved or is gone.", "acr-hook init")
    return Finding(name, True, f"Installed in {path}.")


def _activity(home: Path, host: Host, last_event: int, watched_since: int) -> Finding:
    """Quiet is not broken: capture is silent only if a transcript has a call that no hook told of."""
    name, policy = f"{host.title} events", load_policy(home)
    seen = f"The last came at {_when(last_event)}." if last_event else "None has come yet."
    for path in find_files(host.transcript_folders())[-_TRANSCRIPTS_CHECKED:]:
        if path.stat().st_mtime * 1000 < watched_since + _SILENT_MS or not recognise(path, [host])[0]:
            continue
        reading = Reading(path, policy)
        reading.since = watched_since
        host.read(reading)
        latest = max((call.start for call in reading.calls if not policy.is_paused(call.start)), default=0)
        if latest > watched_since + _SILENT_MS:
            return Finding(
                name,
                False,
                f"Capture has gone silent: a transcript has a call at {_when(latest)}. {seen}",
                f"Check that {host.title} trusts the folder and the hooks, and that no managed or project "
                "setting disables them. `acr import` recovers the missed calls.",
            )
    return Finding(name, True, seen)


def _spool(home: Path, db: sqlite3.Connection) -> Finding:
    count, oldest = db.execute("SELECT sum(item_count), min(queued_ms) FROM outbox").fetchone()
    if not count:
        return Finding("Spool", True, "Everything has been sent.")
    waiting, error = f"{counted(count, 'record')} waiting since {_when(oldest)}.", read_note(db, "send_error")
    # A session's last calls wait for the next shipper, so they are stuck only if one has come and gone.
    stamp = read_text(home / SHIPPER_STAMP_NAME)
    was_passed_over = stamp.isdecimal() and int(stamp) - oldest > _STUCK_MS
    if error or was_passed_over or now_ms() - oldest > DAY_MS:
        return Finding("Spool", False, f"It does not drain: {waiting} {error or ''}".strip(), "acr flush")
    return Finding("Spool", True, waiting)


def _set_aside(db: sqlite3.Connection) -> Finding:
    query = "SELECT reason FROM set_aside WHERE at_ms > ? ORDER BY at_ms"
    reasons = [reason for (reason,) in db.execute(query, (now_ms() - _RECENT_MS,))]
    if not reasons:
        return Finding("Receipts set aside", True, "None in the last 7 days.")
    return Finding(
        "Receipts set aside",
        False,
        f"{len(reasons):,} in the last 7 days. The latest: {reasons[-1]}",
        "See them with `acr-hook status --set-aside`. Once the cause is gone (such as an older "
        "server), `acr import --again` sends the hosts' calls anew.",
    )


def _faults(home: Path) -> Finding:
    noted = [line.partition(" ") for line in read_text(home / FAULTS_NAME).splitlines()]
    recent = [(int(at), what) for at, _, what in noted if at.isdecimal() and now_ms() - int(at) < _RECENT_MS]
    if not recent:
        return Finding("Hook faults", True, "None in the last 7 days.")
    at_ms, what = recent[-1]
    return Finding(
        "Hook faults",
        False,
        f"{len(recent):,} in the last 7 days. The latest, at {_when(at_ms)}, while {what}.",
        f"`acr import` recovers missed calls. Delete {home / FAULTS_NAME} to clear this.",
    )


def _when(at_ms: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(at_ms / 1000))
