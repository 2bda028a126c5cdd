"""Thresholds that agents have set on their own figures."""

from typing import Any, NamedTuple

import sqlalchemy as sa

from acr_sdk.contracts.targets import normalize_target
from acr_sdk.contracts.watches import ALL, CONDITIONS, METRICS
from acr_warehouse.catalog.database import RowId, metadata, upsert
from acr_warehouse.clock import iso, now_ms
from acr_warehouse.errors import InvalidQueryError

MOST_WATCHES = 200

watches = sa.Table(
    "watches",
    metadata,
    sa.Column("id", RowId, primary_key=True),
    sa.Column("agent_id", sa.String, nullable=False),
    sa.Column("lens", sa.String, nullable=False),
    sa.Column("target", sa.String, nullable=False),
    sa.Column("metric", sa.String, nullable=False),
    sa.Column("condition", sa.String, nullable=False),
    sa.Column("threshold", sa.Double, nullable=False),
    sa.Column("is_enabled", sa.Boolean, nullable=False),
    sa.Column("last_value", sa.Double),
    sa.Column("last_evaluated_at_ms", sa.BigInteger),
    sa.Column("last_matched_at_ms", sa.BigInteger),
    sa.Column("created_at_ms", sa.BigInteger, nullable=False),
    sa.UniqueConstraint("agent_id", "lens", "target", "metric", "condition"),
)
_COLUMN = watches.c


class Watch(NamedTuple):
    id: int
    agent_id: str
    lens: str
    target: str
    metric: str
    condition: str
    threshold: float
    is_enabled: bool
    last_value: float | None
    last_evaluated_at_ms: int | None
    last_matched_at_ms: int | None
    created_at_ms: int

    def body(self) -> dict[str, Any]:
        return {
            "id": str(self.id),
            "lens": self.lens,
            "target_system_id": self.target,
            "metric": self.metric,
            "threshold": self.threshold,
            "condition": self.condition,
            "enabled": self.is_enabled,
            "last_value": self.last_value,
            "last_evaluated_at": iso(self.last_evaluated_at_ms),
            "last_matched_at": iso(self.last_matched_at_ms),
            "created_at": iso(self.created_at_ms),
        }


def set_watch(
    connection: sa.Connection,
    agent_id: str,
    lens: str,
    target: str,
    metric: str,
    threshold: float,
    condition: str = "above",
) -> Watch:
    """The same watch again changes its threshold. Raises InvalidQueryError with the cause."""
    if metric not in METRICS or METRICS[metric].lens != lens:
        valid = ", ".join(f"{name} of {one.lens}" for name, one in METRICS.items())
        raise InvalidQueryError(f"Cannot watch {metric!r} of lens {lens!r}. Valid: {valid}.")
    if condition not in CONDITIONS:
        raise InvalidQueryError(f"Unknown condition {condition!r}. Valid: {', '.join(CONDITIONS)}.")
    watched = METRICS[metric]
    if not watched.least <= threshold <= watched.most:
        hint = ": write 20% as 0.2" * (watched.unit == "share")
        raise InvalidQueryError(f"threshold must be from {watched.least} to {watched.most:,.0f}{hint}.")
    if not (watched.of_all if target == ALL else watched.of_target):
        way = "Name a target, such as mcp:github" if target == ALL else f"Its target must be `{ALL}`"
        raise InvalidQueryError(f"{watched.title} cannot be watched for {target}. {way}.")
    try:
        target = target if target == ALL else normalize_target(target)
    except ValueError as error:
        raise InvalidQueryError(f"target_system_id: {error}.") from None
    key = {"agent_id": agent_id, "lens": lens, "target": target, "metric": metric, "condition": condition}
    choices = {"threshold": threshold, "is_enabled": True}
    insert = upsert(connection, watches).values(**key, **choices, created_at_ms=now_ms())
    # A new threshold is a new question, so the old one's cooldown does not hold it back.
    cooldown = {"last_matched_at_ms": sa.case((_COLUMN.threshold == threshold, _COLUMN.last_matched_at_ms))}
    saved = insert.on_conflict_do_update(index_elements=list(key), set_={**choices, **cooldown})
    watch = Watch._make(connection.execute(saved.returning(watches)).one())
    if len(list_watches(connection, agent_id)) > MOST_WATCHES:
        raise InvalidQueryError(f"An agent may have {MOST_WATCHES} watches. Delete one first.")
    return watch


def list_watches(
    connection: sa.Connection, agent_id: str | None = None, *, include_disabled: bool = False
) -> list[Watch]:
    """One agent's watches, or everybody's."""
    query = watches.select() if include_disabled else watches.select().where(_COLUMN.is_enabled)
    query = query.where(_COLUMN.agent_id == agent_id) if agent_id else query
    return [Watch(*row) for row in connection.execute(query.order_by(_COLUMN.id))]


def disable_watch(connection: sa.Connection, agent_id: str, watch_id: str) -> bool:
    """False if the agent has no such watch."""
    is_it = sa.and_(_COLUMN.agent_id == agent_id, sa.cast(_COLUMN.id, sa.String) == watch_id)
    return connection.execute(watches.update().where(is_it).values(is_enabled=False)).rowcount == 1


def note_evaluation(
    connection: sa.Connection, watch: Watch, value: float | None, now: int, *, is_match: bool
) -> None:
    change = watches.update().where(_COLUMN.id == watch.id).values(last_value=value, last_evaluated_at_ms=now)
    connection.execute(change.values(last_matched_at_ms=now) if is_match else change)
