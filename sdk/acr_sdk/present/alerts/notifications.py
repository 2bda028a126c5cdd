"""What was reported of, or measured on, the agent's components."""

from acr_sdk.answers.alerts import Notification, Notifications
from acr_sdk.present import words
from acr_sdk.present.blocks import Actions, Block, Headline
from acr_sdk.present.tables import Column, Table

TITLE = "Notifications"
_COLUMNS = [
    words.SEVERITY,
    Column("Notification", "title", "title", link=words.to_target),
    Column("Details", "message", "prose"),
    Column("Id", "id", tone=words.quiet),
    Column("Basis", "basis", "badge", tone=words.quiet),
    Column("Raised", "created_at", "time"),
    Column("Already", "already", is_minor=True),
]
_NONE = (
    "Nothing unread. You hear only of components that you declare or use, and of your watches, "
    "so this is no all-clear."
)


def present(body: Notifications) -> list[Block]:
    unread = body["unread_count"]
    return [Headline([words.count("Unread", unread, "unread_count")]), listed(body["notifications"], unread)]


def listed(notifications: list[Notification], total: int = 0) -> Actions:
    rows = [
        {**n, "already": "acknowledged" if n["acknowledged"] else "read" * n["read"]} for n in notifications
    ]
    return Actions(
        Table(
            "notifications",
            _COLUMNS,
            words.by_severity(rows),
            _NONE,
            title="Notifications, worst first",
            total=total,
        )
    )
