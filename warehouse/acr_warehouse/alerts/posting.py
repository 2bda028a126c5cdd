"""Posts the matches of an agent's watches to its own webhook."""

from itertools import islice
from urllib.parse import urlsplit

from acr_warehouse.catalog.agents import find_agent
from acr_warehouse.catalog.alerts.webhooks import list_webhooks, note_posting, unposted_matches
from acr_warehouse.catalog.database import Catalog
from acr_warehouse.clock import DAY_MS
from acr_warehouse.errors import InvalidQueryError
from acr_warehouse.network.signals import slack
from acr_warehouse.settings import env

_SLACK = "https://hooks.slack.com"
# One message for each agent and run. Any more matches go with the next.
_MOST_LINES = 12


def check_address(address: str, *, is_own_server: bool) -> None:
    """A member could otherwise have a team's server post into the network behind it."""
    try:
        url = urlsplit(address)
        is_url = url.scheme in ("http", "https") and url.hostname and url.port != 0 and "@" not in url.netloc
    except ValueError:
        is_url = False
    if not (is_url and address.isascii() and " " not in address):
        raise InvalidQueryError(f"A webhook must look like {_SLACK}/services/….")
    allowed = [one.strip().rstrip("/").lower() for one in (env.webhook_origins or _SLACK).split(",")]
    if not is_own_server and f"{url.scheme}://{url.netloc.lower()}" not in allowed:
        raise InvalidQueryError(
            f"This server posts only to {', '.join(allowed)}. Its operator sets that in ACR_WEBHOOK_ORIGINS."
        )


def post_matches(catalog: Catalog, now: int) -> None:
    """What cannot be posted is tried by every run for a day. Only its owner hears of the failure."""
    with catalog.read() as connection:
        due = [
            (webhook, matches, find_agent(connection, webhook.agent_id))
            for webhook in list_webhooks(connection)
            if (matches := unposted_matches(connection, webhook, now - DAY_MS))
        ]
    for webhook, matches, agent in due:
        if agent is None or agent.evicted_at_ms:
            continue
        lines = dict(islice(matches.items(), _MOST_LINES))
        text = "\n".join([f"ACR: watches of {agent.shared_name or agent.name}", *lines.values()])
        try:
            slack.post(webhook.url, slack.message(text), pauses=())
            outcome: dict[str, object] = {"posted_id": max(lines), "posted_at_ms": now, "failure": None}
        except slack.UndeliveredError as error:
            outcome = {"failure": str(error)}
        with catalog.write() as connection:
            note_posting(connection, webhook, **outcome)
