"""What this machine tells a server beyond its calls: a name, a team, and its projects' names.

Each is off until it is set. A variable wins over what `acr init` saved.
"""

import json
import sqlite3
from typing import Any

from acr_hook.ledger.database import read_note, write_note
from acr_hook.ledger.settings import edit_settings, load_settings
from acr_hook.shipping.resending import RECOVERED_NOTE, server_key
from acr_sdk.delivery.connection import Connection
from acr_sdk.errors import APIError
from acr_sdk.settings import env

Choices = dict[str, str | bool]
CHOICES = ("name", "team", "share_project")


def chosen(connection: Connection, names: tuple[str, ...] = CHOICES) -> dict[str, tuple[Any, str]]:
    """Each choice for this server, with where it was made. Only the variables of `names` are read."""
    settings = load_settings(connection.home)
    saved = settings.introduced.get(server_key(connection.remote_url), {})
    found = {name: (value, "acr init") for name, value in saved.items()}
    for host, choices in sorted(settings.managed.get(server_key(connection.remote_url), {}).items()):
        found |= {name: (value, f"ACR_{name.upper()} in {host}") for name, value in choices.items()}
    return found | {name: (value, f"ACR_{name.upper()}") for name, value in _of_environment(names).items()}


def shares_projects(connection: Connection) -> bool:
    return bool(chosen(connection, ("share_project",)).get("share_project", (False,))[0])


def choose(connection: Connection, choices: Choices) -> None:
    """For this server only: another one starts with nothing. An empty choice is unset."""
    key = server_key(connection.remote_url)
    with edit_settings(connection.home) as settings:
        merged = settings.introduced.get(key, {}) | choices
        settings.introduced[key] = {name: value for name, value in merged.items() if value}


def note_managed(connection: Connection, host: str) -> None:
    """A host's managed settings reach its hooks, and not the user's shell, which also sends calls.

    So they are kept until a session of that host starts without them.
    """
    key, choices = server_key(connection.remote_url), _of_environment()
    if load_settings(connection.home).managed.get(key, {}).get(host, {}) != choices:
        with edit_settings(connection.home) as settings:
            settings.managed.setdefault(key, {})[host] = choices


def introduce(connection: Connection, db: sqlite3.Connection, *, again: bool = False) -> None:
    """Tells the server the name and the team, if they have changed or it may have lost them."""
    choices = chosen(connection)
    body = {name: choices[name][0] for name in ("name", "team") if name in choices}
    note = f"introduced:{server_key(connection.remote_url)}:{connection.agent_id}"
    told = json.dumps([body, read_note(db, RECOVERED_NOTE)]) if body else None
    if told == read_note(db, note) and not again:
        return
    try:
        connection.agent_request("POST", "introduction", body={"name": None, "team": None} | body)
    except APIError as error:
        if error.status in (404, 405):
            raise APIError(
                error.status, error.code, "This server keeps no name or team. Upgrade it first."
            ) from None
        raise
    write_note(db, note, told)


def _of_environment(names: tuple[str, ...] = CHOICES) -> Choices:
    return {name: value for name in names if (value := getattr(env, name)) not in ("", None)}
