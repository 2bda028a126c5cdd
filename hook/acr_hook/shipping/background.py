"""The detached shipper: everything that needs a server, done where no host waits for it."""

import json
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from acr_hook.history.transcripts import read_followed
from acr_hook.hosts.configuration import read_text
from acr_hook.hosts.host import Host
from acr_hook.ledger.database import OUTAGES_NOTE, UNREAD_NOTE, open_ledger, prune, write_note
from acr_hook.ledger.store import load_session
from acr_hook.percall.files import note_fault, now_ms
from acr_hook.percall.policy import path_key
from acr_hook.shipping.introduction import note_managed
from acr_hook.shipping.marking import mark_changed_rules
from acr_hook.shipping.sharing import Sharing
from acr_hook.shipping.shipper import flush
from acr_sdk.contracts import ids
from acr_sdk.contracts.prices import REMEMBERED_FILE_NAME, Prices
from acr_sdk.contracts.targets import target_for
from acr_sdk.contracts.tools import is_own_tool
from acr_sdk.contracts.vocabulary import MAX_NAME_LENGTH
from acr_sdk.delivery.connection import Connection
from acr_sdk.errors import ACRError, APIError, UnreachableError

_SESSIONS_PRICED = 5
_MAX_COMPONENTS = 512


def ship(home: Path, host: Host | None = None, project: str = "") -> None:
    """With a host, also declares what a session in that project can use."""
    steps: dict[str, Callable[[], object]] = {
        "reading transcripts": lambda: _tend_ledger(home),
        "reading managed settings": lambda: note_managed(Connection(home=home), host.name) if host else None,
        # Before any request can fail: a server that only the environment names counts from its first use.
        "deciding what to share": lambda: _sharing_allows(Connection(home=home), project),
        "sending receipts": lambda: flush(Connection(home=home)),
        "declaring the composition": lambda: _declare(Connection(home=home), host, project),
        "counting notifications": lambda: _count_unread(Connection(home=home)),
        "noting outages": lambda: _note_outages(Connection(home=home)),
    }
    for name, step in steps.items():
        try:
            step()
        except UnreachableError:
            return  # Being offline is no fault. `acr doctor` tells of a spool that does not drain.
        except Exception as error:
            note_fault(str(home), name, error)


def composition(host: Host, project: str) -> dict[str, Any]:
    """Names and SKILL.md hashes. Nothing else of the configuration is looked at."""
    found = host.components(project)
    servers = sorted({name for name in found.mcp_servers if not is_own_tool(target_for("mcp", name))})
    return {
        "mcp_components": [{"id": name} for name in _sendable(servers)],
        "skill_components": [
            {"id": name, "hash": ids.skill_hash(read_text(found.skills[name]))}
            for name in _sendable(sorted(found.skills))
        ],
    }


def _sendable(names: list[str]) -> list[str]:
    return [name for name in names if 0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()][
        :_MAX_COMPONENTS
    ]


def _tend_ledger(home: Path) -> None:
    with open_ledger(home) as db:
        prune(db, now_ms())
        read_followed(home, db)
        recent = db.execute("SELECT id FROM sessions ORDER BY last_ms DESC LIMIT ?", (_SESSIONS_PRICED,))
        models = {turn.model for (name,) in recent.fetchall() for turn in load_session(db, name).turns}
    # Loading the price list takes longer than a whole card, so it is done here, where nobody waits.
    with suppress(ACRError):  # The card names a fault in the user's own prices.
        prices = Prices(home, home / REMEMBERED_FILE_NAME)
        for model in models:
            prices.rates(model, now_ms())


def _sharing_allows(connection: Connection, project: str) -> bool:
    with open_ledger(connection.home) as db:
        return Sharing(connection, db).allows_composition(project)


def _declare(connection: Connection, host: Host | None, project: str) -> None:
    if host is None or not _sharing_allows(connection, project):
        return
    body = {
        "composition": composition(host, project),
        "composition_source": "mcp_observed",
        # The agent's id salts it, so that two agents with the same path do not look alike.
        "origin": f"{host.name}:{path_key(f'{connection.agent_id}/{project}')}",
    }
    connection.request("POST", "/api/v1/composition/update", body=body)
    mark_changed_rules(connection, host, project)


def _count_unread(connection: Connection) -> None:
    try:
        unread = int(connection.agent_request("GET", "notifications")["unread_count"])
    except APIError as error:
        if error.status != 404:
            raise
        unread = 0
    with open_ledger(connection.home) as db:
        write_note(db, UNREAD_NOTE, unread)


def _note_outages(connection: Connection) -> None:
    """For the status line, which asks no server."""
    try:
        episodes = connection.request("GET", "/api/v1/network/status").get("recent_escalations", [])
    except APIError as error:
        if error.status not in (403, 404):
            raise
        episodes = []
    seen = [
        (one["target"], one["signal"], datetime.fromisoformat(one["last_seen_at"]).timestamp() * 1000)
        for one in episodes
    ]
    with open_ledger(connection.home) as db:
        write_note(db, OUTAGES_NOTE, json.dumps(seen))
