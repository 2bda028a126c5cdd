"""What capture has made of hooks and transcripts, read from the ledger. No server is needed."""

from pathlib import Path

from acr_hook.history.transcripts import read_transcripts
from acr_hook.hosts.finding import find_files
from acr_hook.hosts.host import host_named
from acr_hook.ledger.database import open_ledger
from acr_hook.ledger.store import decode_batch

CASES = Path(__file__).parent / "cases"


def read_all(home, *, again=False):
    """The calls and the turns, in the order of time, once Claude Code's transcripts are read."""
    with open_ledger(home) as db:
        read_transcripts(home, db, find_files(host_named("claude-code").transcript_folders()), again=again)
        batches = [decode_batch(records) for (records,) in db.execute("SELECT records FROM sessions")]
    calls = sorted((call for batch in batches for call in batch.calls), key=lambda call: call.start)
    return calls, sorted((turn for batch in batches for turn in batch.turns), key=lambda turn: turn.start)


def calls_of(home):
    return read_all(home)[0]
