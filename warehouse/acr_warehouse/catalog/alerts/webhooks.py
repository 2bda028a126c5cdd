"""Where each agent wants the matches of its watches posted. An address is a secret, and is never served."""

from typing import Any, NamedTuple
from urllib.parse import urlsplit

import sqlalchemy as sa

from acr_warehouse.catalog.alerts.notifications import notifications
from acr_warehouse.catalog.database import metadata, upsert
from acr_warehouse.clock import iso

webhooks = sa.Table(
    "webhooks",
    metadata,
    sa.Column("agent_id", sa.String, primary_key=True),
    sa.Column("url", sa.String, nullable=False),
    # The last notification that is dealt with.
    sa.Column("posted_id", sa.BigInteger, nullable=False),
    sa.Column("posted_at_ms", sa.BigInteger),
    sa.Column("failure", sa.String),
)


class Webhook(NamedTuple):
    agent_id: str
    url: str
    posted_id: int
    posted_at_ms: int | None
    failure: str | None

    def body(self) -> dict[str, Any]:
        host = urlsplit(self.url).hostname
        return {"host": host, "last_posted_at": iso(self.posted_at_ms), "failure": self.failure}


def set_webhook(connection: sa.Connection, agent_id: str, url: str | None) -> None:
    """It gets the matches from now on. None removes it."""
    if url is None:
        connection.execute(webhooks.delete().where(webhooks.c.agent_id == agent_id))
        return
    latest = sa.select(sa.func.max(notifications.c.id)).where(notifications.c.agent_id == agent_id)
    row = Webhook(agent_id, url, connection.scalar(latest) or 0, None, None)._asdict()
    insert = upsert(connection, webhooks).values(row)
    connection.execute(insert.on_conflict_do_update(index_elements=["agent_id"], set_=row))


def list_webhooks(connection: sa.Connection, agent_id: str | None = None) -> list[Webhook]:
    query = webhooks.select().where(webhooks.c.agent_id == agent_id) if agent_id else webhooks.select()
    return [Webhook(*row) for row in connection.execute(query)]


def unposted_matches(connection: sa.Connection, webhook: Webhook, since_ms: int) -> dict[int, str]:
    """Their messages by id, oldest first."""
    column = notifications.c
    query = sa.select(column.id, column.message).where(
        column.agent_id == webhook.agent_id,
        column.notification_type == "watch_match",
        column.id > webhook.posted_id,
        column.created_at_ms >= since_ms,
    )
    return {row.id: row.message for row in connection.execute(query.order_by(column.id))}


def note_posting(connection: sa.Connection, webhook: Webhook, **outcome: object) -> None:
    is_it = sa.and_(webhooks.c.agent_id == webhook.agent_id, webhooks.c.url == webhook.url)
    connection.execute(webhooks.update().where(is_it).values(outcome))
