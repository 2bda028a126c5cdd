"""Keeps track of who exports, so that a sender whose data yields nothing can be told."""

from acr_api.otlp.attributes import name
from acr_api.otlp.rows import Found, Recent
from acr_warehouse.catalog.database import Catalog
from acr_warehouse.catalog.telemetry_senders import MOST_SENDERS, note_export
from acr_warehouse.clock import MINUTE_MS, now_ms

_NOTHING = "Nothing was stored: no span or event so far was a tool call or a model request that ACR reads."
# The same news is written once a minute. By agent, service and news: when, and whether it ever gave a row.
_noted: Recent[tuple[str, str, bool, str | None], tuple[int, bool]] = Recent()


def note_senders(catalog: Catalog, agent_id: str, found: Found) -> str:
    """Gives a warning for the reply if none of this export's senders has ever given a row."""
    have_yielded = []
    for given, sender in list(found.senders.items())[:MOST_SENDERS]:
        # An SDK's default name goes on with the program's path.
        service = (
            "unknown_service" if given.startswith("unknown_service") else name(given) or "unknown_service"
        )
        key, now = (agent_id, service, sender.has_yielded, sender.cause), now_ms()
        at_ms, has_yielded = _noted.get(key) or (0, False)
        if now - at_ms > MINUTE_MS:
            with catalog.write() as connection:
                has_yielded = note_export(connection, agent_id, service, sender.has_yielded, sender.cause)
            _noted.add(key, (now, has_yielded))
        have_yielded.append(has_yielded or _noted.get((agent_id, service, True, None)) is not None)
    return _NOTHING if have_yielded and not any(have_yielded) else ""
