"""Finds the session that a user names, among those that capture has seen."""

from pathlib import Path

from acr_hook.ledger.collect import collect
from acr_hook.ledger.database import open_ledger
from acr_sdk.contracts import ids
from acr_sdk.errors import ACRError

_CHOICES_SHOWN = 5


def resolve_session(home: Path, text: str) -> str:
    """The hashed id for a hashed id, a host's id, or a unique prefix of either.

    Text that matches nothing here is taken as a host's whole id: a server may know more sessions.
    """
    text = text.strip()
    if not text:
        raise ACRError("Name a session. `acr card --list` shows the recent ones.")
    whole = ids.session_id(text)
    with open_ledger(home) as db:
        collect(home, db)
        names = [name for (name,) in db.execute("SELECT name FROM transcripts WHERE name IS NOT NULL")]
        sessions = {session for (session,) in db.execute("SELECT id FROM sessions")}
    known = sessions.union(map(ids.session_id, names))
    if whole == text or whole in known:
        return whole
    matches = {ids.session_id(name): name for name in names if name.startswith(text)}
    # A host's id is what people see, so it is tried before the hash without its `ses_`.
    matches = matches or {session: session for session in known if session.startswith((text, f"ses_{text}"))}
    if len(matches) > 1:
        shown = ", ".join(sorted(matches.values())[:_CHOICES_SHOWN])
        more = ", …" if len(matches) > _CHOICES_SHOWN else ""
        raise ACRError(f"{text!r} fits {len(matches)} sessions ({shown}{more}). Give more of the id.")
    return next(iter(matches), whole)
