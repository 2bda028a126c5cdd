"""Where each crawl has got to, so that the next run carries on from there."""

from typing import Any, NamedTuple

import sqlalchemy as sa

from acr_warehouse.catalog.database import metadata, upsert

crawls = sa.Table(
    "crawls",
    metadata,
    sa.Column("source", sa.String, primary_key=True),
    sa.Column("base_url", sa.String, nullable=False),
    sa.Column("query", sa.String, nullable=False),
    sa.Column("searches", sa.JSON, nullable=False),
    sa.Column("stats", sa.JSON, nullable=False),
    sa.Column("status", sa.String, nullable=False),
    sa.Column("error", sa.String),
    sa.Column("started_at_ms", sa.BigInteger, nullable=False),
    sa.Column("last_run_at_ms", sa.BigInteger, nullable=False),
    sa.Column("not_before_ms", sa.BigInteger, nullable=False),
)
crawl_locations = sa.Table(
    "crawl_locations",
    metadata,
    sa.Column("source", sa.String, primary_key=True),
    sa.Column("location", sa.String, primary_key=True),
    sa.Column("page_url", sa.String),
    sa.Column("listed_revision", sa.String),
    sa.Column("read_revision", sa.String),
    sa.Column("etag", sa.String),
    sa.Column("rejected", sa.JSON, nullable=False),
    sa.Column("is_pending", sa.Boolean, nullable=False),
    sa.Column("failures", sa.Integer, nullable=False),
    sa.Index(None, "source", "is_pending", "location"),
)


class Crawl(NamedTuple):
    """A source's latest pass, which may take many runs."""

    source: str
    base_url: str
    query: str
    # The result pages still to be read, in a form of the source's own.
    searches: list[dict[str, Any]]
    stats: dict[str, int]
    status: str
    error: str | None
    started_at_ms: int
    last_run_at_ms: int
    not_before_ms: int


class Location(NamedTuple):
    source: str
    location: str
    page_url: str | None = None
    # The package version or blob id that this pass's search gave; None if it has not listed the location.
    listed_revision: str | None = None
    read_revision: str | None = None
    etag: str | None = None
    # The reason for each file of `read_revision` that was rejected.
    rejected: tuple[str, ...] = ()
    is_pending: bool = True
    failures: int = 0


def all_crawls(connection: sa.Connection) -> dict[str, Crawl]:
    return {row.source: Crawl(*row) for row in connection.execute(crawls.select())}


def save_crawl(connection: sa.Connection, crawl: Crawl) -> None:
    row = crawl._asdict()
    connection.execute(
        upsert(connection, crawls).values(row).on_conflict_do_update(index_elements=["source"], set_=row)
    )


def reopen_locations(connection: sa.Connection, source: str) -> None:
    """Starts a pass: every known location is to be looked at again."""
    theirs = crawl_locations.update().where(crawl_locations.c.source == source)
    connection.execute(theirs.values(listed_revision=None, is_pending=True, failures=0))


def note_listed(connection: sa.Connection, listed: Location) -> None:
    changes = {"listed_revision": listed.listed_revision, "page_url": listed.page_url}
    insert = upsert(connection, crawl_locations).values(listed._asdict())
    connection.execute(insert.on_conflict_do_update(index_elements=["source", "location"], set_=changes))


def pending_locations(connection: sa.Connection, source: str, *, listed_only: bool) -> list[Location]:
    column = crawl_locations.c
    query = crawl_locations.select().where(column.source == source, column.is_pending)
    if listed_only:
        query = query.where(column.listed_revision.is_not(None))
    return [Location(*row) for row in connection.execute(query.order_by(column.failures, column.location))]


def save_location(connection: sa.Connection, location: Location) -> None:
    connection.execute(crawl_locations.update().where(_is(location)).values(location._asdict()))


def forget_location(connection: sa.Connection, location: Location) -> None:
    connection.execute(crawl_locations.delete().where(_is(location)))


def _is(location: Location) -> sa.ColumnElement[bool]:
    column = crawl_locations.c
    return sa.and_(column.source == location.source, column.location == location.location)
