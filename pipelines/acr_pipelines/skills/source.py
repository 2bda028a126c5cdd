"""What a crawl needs from a place that publishes skills."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any, ClassVar, NamedTuple

from acr_pipelines.skills.fetch import Fetcher
from acr_warehouse.catalog.registry.crawls import Location
from acr_warehouse.skills.sources import setting

MOST_JSON_BYTES = 32 * 1024 * 1024
# A page of results that is still to be read. It is stored, so it is JSON.
Search = dict[str, Any]


class Page(NamedTuple):
    listed: Sequence[Location]
    following: Sequence[Search]
    # What the page adds to the crawl's stats.
    counts: Mapping[str, int] = {}
    # Locations that must not be shown, whatever was known of them.
    withdrawn: Sequence[Location] = ()


class Contents(NamedTuple):
    files: Sequence[bytes]
    revision: str | None
    etag: str | None
    # For a skill that states no version of its own.
    version: str | None = None


class Absent(Enum):
    UNCHANGED = "the same as when it was last read"
    GONE = "deleted, unpublished or private"


class Source(ABC):
    name: ClassVar[str]
    default_query: ClassVar[str]

    def __init__(self, fetcher: Fetcher) -> None:
        self.fetcher = fetcher
        self.query = setting(self.name, "QUERY") or self.default_query

    @abstractmethod
    def first_searches(self) -> list[Search]: ...

    @abstractmethod
    def search(self, search: Search) -> Page: ...

    @abstractmethod
    def read(self, location: Location) -> Contents | Absent: ...
