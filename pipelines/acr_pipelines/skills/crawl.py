"""One run of a crawl. Each page and each location is one transaction, so a run may end anywhere.

A pass reads the search's pages, fetches each package or file whose version or blob id changed, and then asks
with If-None-Match after those that no search listed. Only the source's own word removes a skill.
"""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager

import sqlalchemy as sa

from acr_pipelines.skills.fetch import Access, AccessError, Fetcher, FetchError, PausedError, RefusedError
from acr_pipelines.skills.source import Absent, Contents, Source
from acr_sdk.errors import ACRError
from acr_warehouse.catalog.jobs.leases import lease
from acr_warehouse.catalog.registry import crawls
from acr_warehouse.catalog.registry.crawls import Crawl, Location
from acr_warehouse.catalog.registry.document import RejectedSkillError, SkillDocument, read_skill
from acr_warehouse.catalog.registry.skills import confirm_location, record_location
from acr_warehouse.settings import env
from acr_warehouse.skills.sources import PASS_INTERVAL_MS, is_enabled
from acr_warehouse.storage.publish import Outcome
from acr_warehouse.storage.step import Run

logger = logging.getLogger("acr")
# PARTIAL: the run's time was up, or a download is to be tried again. The next run resumes all but COMPLETE.
COMPLETE, PARTIAL, RATE_LIMITED, FAILED = "complete", "partial", "rate_limited", "failed"
# After this many runs a location is left out of the pass, which it would otherwise never let end.
_MOST_FAILED_RUNS = 3
# This many in a row are the source's trouble, not the locations'.
_MOST_FAILURES_IN_A_ROW = 5


def crawl(run: Run, kind: type[Source]) -> Outcome:
    """Starts a pass if one is due, or carries on. Raises ACRError if the source cannot be read."""
    if not is_enabled(kind.name):
        return Outcome()
    fetcher = Fetcher(Access.from_environment(kind.name), env.skills_crawl_seconds)
    with closing(fetcher), lease(run.warehouse.catalog, f"crawl_{kind.name}", wait=False) as is_mine:
        source = kind(fetcher)
        state = _pass_to_work_on(run, source) if is_mine else None
        return _Crawler(run, source, state).work() if state else Outcome()


def _pass_to_work_on(run: Run, source: Source) -> Crawl | None:
    base_url = source.fetcher.base_url
    with run.warehouse.catalog.write() as connection:
        last = crawls.all_crawls(connection).get(source.name)
        # A run under a clock far ahead must not hold up the crawls until that date.
        if last and last.base_url == base_url and last.last_run_at_ms <= run.now + PASS_INTERVAL_MS:
            if run.now < last.not_before_ms:
                return None
            if last.query == source.query and last.status != COMPLETE:
                return last
            if last.query == source.query and run.now < last.started_at_ms + PASS_INTERVAL_MS:
                return None
        searches = source.first_searches()
        fresh = Crawl(source.name, base_url, source.query, searches, {}, PARTIAL, None, run.now, run.now, 0)
        crawls.reopen_locations(connection, source.name)
        crawls.save_crawl(connection, fresh)
        return fresh


class _Crawler:
    def __init__(self, run: Run, source: Source, state: Crawl) -> None:
        self._run, self._source = run, source
        self._state = state._replace(status=PARTIAL, error=None, last_run_at_ms=run.now)
        self._outcome = Outcome()
        self._failed: set[str] = set()
        self._failures_in_a_row = 0

    def work(self) -> Outcome:
        try:
            self._visit_pending(listed_only=True)
            while self._state.searches:
                self._search()
                self._visit_pending(listed_only=True)
            # What no search listed may be gone, or only ranked too low.
            self._visit_pending(listed_only=False)
        except PausedError:
            self._end(RATE_LIMITED if self._source.fetcher.is_held_back else PARTIAL)
        except (AccessError, FetchError, RefusedError) as error:
            self._end(FAILED, str(error))
            raise ACRError(f"The crawl of {self._source.name} stopped, and will resume. {error}") from error
        else:
            self._end(PARTIAL if self._pending(listed_only=False) else COMPLETE)
        return self._outcome

    def _end(self, status: str, error: str | None = None) -> None:
        self._state = self._state._replace(status=status, error=error)
        with self._saving():
            pass

    @contextmanager
    def _saving(self) -> Iterator[sa.Connection]:
        with self._run.warehouse.catalog.write() as connection:
            yield connection
            not_before_ms = round(self._source.fetcher.not_before * 1000)
            crawls.save_crawl(connection, self._state._replace(not_before_ms=not_before_ms))

    def _count(self, counts: Mapping[str, int]) -> None:
        self._state = self._state._replace(stats=dict(Counter(self._state.stats) + Counter(counts)))
        written = sum(counts.get(change, 0) for change in ("new", "changed", "removed"))
        self._outcome.rows_written[f"{self._source.name}_skills"] += written

    def _search(self) -> None:
        self._source.fetcher.check_time()
        search, *rest = self._state.searches
        try:
            page = self._source.search(search)
        except RefusedError:
            # A later page that is refused for good would never let the pass end. A first one is a
            # wrong setting, and must go on failing.
            if self._state.stats.get("pages"):
                self._count({"refused_pages": 1})
                self._state = self._state._replace(searches=rest)
            raise
        with self._saving() as connection:
            for location in page.listed:
                crawls.note_listed(connection, location)
            for location in page.withdrawn:
                self._remove(connection, location)
            self._count({**page.counts, "pages": 1, "private": len(page.withdrawn)})
            self._state = self._state._replace(searches=[*page.following, *rest])

    def _pending(self, *, listed_only: bool) -> list[Location]:
        with self._run.warehouse.catalog.read() as connection:
            return crawls.pending_locations(connection, self._source.name, listed_only=listed_only)

    def _visit_pending(self, *, listed_only: bool) -> None:
        for location in self._pending(listed_only=listed_only):
            if location.location not in self._failed:
                self._source.fetcher.check_time()
                self._visit(location)

    def _visit(self, location: Location) -> None:
        is_known = location.read_revision and location.listed_revision == location.read_revision
        done = location._replace(is_pending=False)
        self._outcome.rows_read += 1
        try:
            contents = Absent.UNCHANGED if is_known else self._source.read(location)
        except FetchError as error:
            return self._note_failure(location, error)
        except RefusedError as error:
            logger.warning("Skipped %s. %s", location.location, error)
            with self._saving() as connection:
                self._count({f"rejected.{error.reason}": 1})
                return crawls.save_location(connection, done)
        self._failures_in_a_row = 0
        # Parsed before the transaction, which holds up every other writer.
        documents, rejected = _documents(contents) if isinstance(contents, Contents) else ([], done.rejected)
        place, now = (location.source, location.location), self._run.now
        with self._saving() as connection:
            if contents is Absent.GONE:
                return self._remove(connection, location)
            if contents is Absent.UNCHANGED:
                self._count({"unchanged": confirm_location(connection, *place, now)})
            else:
                self._count(record_location(connection, *place, documents, now, location.page_url))
                done = done._replace(read_revision=contents.revision, etag=contents.etag, rejected=rejected)
            self._count(Counter(f"rejected.{reason}" for reason in rejected))
            return crawls.save_location(connection, done)

    def _remove(self, connection: sa.Connection, location: Location) -> None:
        self._count(record_location(connection, location.source, location.location, [], self._run.now))
        crawls.forget_location(connection, location)

    def _note_failure(self, location: Location, error: FetchError) -> None:
        logger.warning("Could not read %s. %s", location.location, error)
        failures = location.failures + 1
        is_given_up = failures >= _MOST_FAILED_RUNS
        self._failed.add(location.location)
        with self._saving() as connection:
            crawls.save_location(connection, location._replace(failures=failures, is_pending=not is_given_up))
            self._count({"unreachable": int(is_given_up)})
        self._failures_in_a_row += 1
        if self._failures_in_a_row >= _MOST_FAILURES_IN_A_ROW:
            raise error


def _documents(contents: Contents) -> tuple[list[SkillDocument], tuple[str, ...]]:
    """The usable skills, and the reason for each file that is not one."""
    found: dict[str, SkillDocument] = {}
    rejected = []
    for file in contents.files:
        try:
            document = read_skill(file)
        except RejectedSkillError as error:
            rejected.append(error.reason)
            continue
        # Packages often hold one skill several times, once for each host.
        first = found.setdefault(
            document.name, document._replace(version=document.version or contents.version)
        )
        if first.hash != document.hash:
            rejected.append("duplicate_name")
    return list(found.values()), tuple(rejected)
