"""Puts skills in the catalog, as a crawl would."""

import json
from types import SimpleNamespace

from acr_warehouse.catalog.registry.document import read_skill
from acr_warehouse.catalog.registry.skills import record_location, skill_id
from acr_warehouse.clock import now_ms


def skill_md(name, body="Follow these steps.", **front_matter):
    fields = {"name": name, "description": f"Helps with {name}.", **front_matter}
    lines = "".join(f"{key}: {json.dumps(value)}\n" for key, value in fields.items())
    return f"---\n{lines}---\n\n{body}\n"


def publish_skill(
    server, name, body="Follow these steps.", *, source="npm", location=None, at=None, **fields
):
    """Gives `.id`, `.hash` and `.text`. The same name again, with another text, is a new version."""
    text, location = skill_md(name, body, **fields), location or f"{name}-package"
    document = read_skill(text.encode())
    with server.warehouse.catalog.write() as connection:
        url = f"https://skills.example/{location}"
        record_location(connection, source, location, [document], at or now_ms(), url)
    return SimpleNamespace(id=skill_id(source, location, name), hash=document.hash, text=text)
