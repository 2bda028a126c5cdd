"""What a session's start and end do. Neither waits for a server, but once for a first key."""

import json
import os
import sqlite3
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from acr_hook.card import session_card as card
from acr_hook.history.transcripts import read_transcripts
from acr_hook.hosts.finding import find_files
from acr_hook.hosts.host import HookedHost
from acr_hook.ledger.collect import collect, note_hook_ran
from acr_hook.ledger.database import open_ledger, read_note, write_note
from acr_hook.ledger.settings import load_policy, load_settings
from acr_hook.percall import files
from acr_hook.percall.lean import hashed, text
from acr_hook.percall.policy import path_key, user_label
from acr_hook.percall.record import events_module

_RESIDUE_SECONDS = 8
_WAITED_NOTE = "waited_for_link"
_FIRST_KEY_SECONDS = 10
_MAX_RESIDUE_LINE = 200
_SHOW_STDERR = 2


class SessionEvent:
    def __init__(self, home: Path, host: HookedHost, payload: dict[str, Any]) -> None:
        self.home, self.host, self.payload = home, host, payload
        self.settings, policy = load_settings(home), load_policy(home)
        self.session = hashed("ses", payload.get("conversation_id") or payload.get("session_id"))
        self.transcript = text(payload.get("transcript_path"))
        folders: list[str] = events_module(host.name).folders(payload)
        self.project = folders[0] if folders else ""
        self.is_recorded = not (policy.is_paused(files.now_ms()) or policy.is_excluded(*folders))

    def start(self) -> int:
        declare = ["--host", self.host.name, f"--project={self.project}"] if self.is_recorded else []
        files.start_shipper(str(self.home), *declare)
        if self.payload.get("source") == "compact":
            return 0  # The same session goes on.
        if self.is_recorded and self.settings.residue and self.session and self.project:
            self._begin_residue(self.session)
        with open_ledger(self.home) as db:
            self._note_hook_ran(db)
            if self.settings.card != "off" and self.host.shows_start_message and not self.host.is_headless():
                self._show_due_card(db)
        return 0

    def end(self) -> int:
        try:
            with open_ledger(self.home) as db:
                return self._end(db)
        finally:
            files.start_shipper(str(self.home))

    def _end(self, db: sqlite3.Connection) -> int:
        self._note_hook_ran(db)
        is_headless = self.host.is_headless()
        if self.transcript and self.host.transcript_folders():
            paths = find_files(self.host.session_files(Path(self.transcript).expanduser()))
            is_headless |= read_transcripts(self.home, db, paths, label=user_label()).is_headless
        collect(self.home, db)
        if self.session is None:
            return 0
        # Hooks from a plugin and from settings both get here. Only one of them changes this row.
        is_first = db.execute(
            "UPDATE sessions SET ended_with_calls = call_count"
            " WHERE id = ? AND ended_with_calls IS NOT call_count",
            (self.session,),
        ).rowcount
        is_wanted = is_first and not is_headless and self.settings.card != "off"
        is_deferred = self.settings.card == "start" or self.host.end_route is None
        if is_wanted and is_deferred:  # Before Residue, which can outlast a host's patience.
            write_note(db, f"card_due:{self.host.name}", self.session)
        if self.settings.residue:
            line = self._residue_line(self.session)
            db.execute("UPDATE sessions SET residue_line = ? WHERE id = ?", (line, self.session))
        if not is_wanted or is_deferred:
            return 0
        self._wait_for_link(db)
        if not (shown := card.session_card(self.home, db, self.session)):
            return 0
        # The host puts its own words before ours, so the card starts on a line of its own.
        sys.stderr.buffer.write(f"\n{shown}\n".encode())
        return _SHOW_STDERR

    def _wait_for_link(self, db: sqlite3.Connection) -> None:
        """A link is signed with a key, which the very first session may end without. The shipper gets one."""
        from acr_sdk.links import report_link

        # Only once: a server that cannot be reached must not hold up every session's end.
        if report_link(self.home) or read_note(db, _WAITED_NOTE):
            return
        write_note(db, _WAITED_NOTE, 1)
        shipper = files.start_detached([sys.executable, "-P", "-m", "acr_hook", "ship"], str(self.home))
        deadline = time.monotonic() + _FIRST_KEY_SECONDS
        while shipper.poll() is None and time.monotonic() < deadline and not report_link(self.home):
            time.sleep(0.05)

    def _show_due_card(self, db: sqlite3.Connection) -> None:
        key = f"card_due:{self.host.name}"
        due = read_note(db, key)
        # Of two hooks that start together, only one deletes the note.
        is_ours = db.execute("DELETE FROM notes WHERE key = ?", (key,)).rowcount
        if not (due and is_ours):
            return
        self._wait_for_link(db)
        if shown := card.session_card(self.home, db, due):
            # Plain text on stdout would enter the model's context.
            print(json.dumps({"systemMessage": f"Your last session:\n{shown}"}))

    def _note_hook_ran(self, db: sqlite3.Connection) -> None:
        key = path_key(self.transcript) if self.transcript and self.is_recorded else None
        note_hook_ran(db, self.host.name, key, files.now_ms())

    def _begin_residue(self, session: str) -> None:
        begin = [_residue_program(), "session", "begin", "--session", session, "--workspace", self.project]
        try:
            # While we wait, Residue can find the host among its ancestors, and no tool has run yet.
            files.start_detached(begin, str(self.home)).wait(_RESIDUE_SECONDS)
        except subprocess.TimeoutExpired:
            return  # A very large tree. It carries on by itself.
        except OSError as error:
            files.note_fault(str(self.home), "starting Residue", error)

    def _residue_line(self, session: str) -> str | None:
        try:
            done = subprocess.run(
                [_residue_program(), "session", "end", "--session", session],
                env={**os.environ, "ACR_HOME": str(self.home), "PYTHONUTF8": "1"},
                cwd=self.home,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_RESIDUE_SECONDS,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            files.note_fault(str(self.home), "asking Residue", error)
            return None
        line = done.stdout.decode("utf-8", "replace").strip().partition("\n")[0][:_MAX_RESIDUE_LINE]
        return "".join(filter(str.isprintable, line)) if line and done.returncode == 0 else None


def _residue_program() -> str:
    """The one installed beside this interpreter: a host's PATH often lacks that folder."""
    import shutil

    beside = shutil.which("acr-residue", path=os.path.dirname(sys.executable))
    return beside or shutil.which("acr-residue") or "acr-residue"
