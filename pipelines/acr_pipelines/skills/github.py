"""GitHub's REST API: code search for SKILL.md, then each file from its default branch."""

import re
from urllib.parse import quote, urlencode

import msgspec

from acr_pipelines.skills.fetch import web_page
from acr_pipelines.skills.source import MOST_JSON_BYTES, Absent, Contents, Page, Search, Source
from acr_warehouse.catalog.registry.crawls import Location
from acr_warehouse.catalog.registry.document import MOST_BYTES, one_line

# The API's documented limits: results on a page, results of a search, size of a searchable file.
_PAGE_SIZE = 100
_MOST_RESULTS = 1000
_LARGEST_FILE = 384 * 1024
_JSON = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_RAW = {**_JSON, "Accept": "application/vnd.github.raw+json"}
_REPOSITORY = re.compile(r"[\w.-]+/[\w.-]+", re.ASCII)


class _Repository(msgspec.Struct):
    full_name: str
    private: bool = True


class _File(msgspec.Struct):
    path: str
    sha: str
    repository: _Repository
    html_url: str | None = None


class _Results(msgspec.Struct):
    total_count: int
    items: list[_File]
    incomplete_results: bool = False


class GitHub(Source):
    name = "github"
    default_query = ""

    def first_searches(self) -> list[Search]:
        return [self._sized(0, _LARGEST_FILE)]

    def search(self, search: Search) -> Page:
        reply = self.fetcher.get(search["url"], _JSON, MOST_JSON_BYTES)
        results, (least, most) = reply.decoded(_Results), search["sizes"]
        counts = {"incomplete_pages": int(results.incomplete_results), "rejected.unusable_location": 0}
        beyond = max(0, results.total_count - _MOST_RESULTS) if search["page"] == 1 else 0
        following = []
        if beyond and least < most:
            # Narrower ranges of file size reach the results that one search withholds.
            middle = (least + most) // 2
            return Page([], [self._sized(least, middle), self._sized(middle + 1, most)])
        if reply.next_url and search["page"] < _MOST_RESULTS // _PAGE_SIZE:
            following = [{**search, "url": reply.next_url, "page": search["page"] + 1}]
        listed: list[Location] = []
        private: list[Location] = []
        for file in results.items:
            # The qualifier also matches longer names, and any letter case.
            if file.path.rpartition("/")[2] != "SKILL.md":
                continue
            if not _is_usable(file):
                counts["rejected.unusable_location"] += 1
                continue
            place = f"{file.repository.full_name}/{file.path}"
            location = Location(self.name, place, web_page(file.html_url), one_line(file.sha, 64) or "")
            (private if file.repository.private else listed).append(location)
        return Page(listed, following, {**counts, "beyond_search_limit": beyond}, private)

    def read(self, location: Location) -> Contents | Absent:
        owner, repository, path = location.location.split("/", 2)
        url = f"{self.fetcher.base_url}/repos/{owner}/{repository}"
        reply = self.fetcher.get(f"{url}/contents/{quote(path)}", _RAW, MOST_BYTES, location.etag)
        if reply.status != 200:
            return Absent.UNCHANGED if reply.status == 304 else Absent.GONE
        if location.listed_revision is None:
            # No search has vouched for it in this pass, and the token may open private repositories.
            about = self.fetcher.get(url, _JSON, MOST_JSON_BYTES)
            if about.status != 200 or about.decoded(_Repository).private:
                return Absent.GONE
        return Contents([reply.body], location.listed_revision, reply.etag)

    def _sized(self, least: int, most: int) -> Search:
        text = f"filename:SKILL.md size:{least}..{most} {self.query}".strip()
        url = f"{self.fetcher.base_url}/search/code?{urlencode({'q': text, 'per_page': _PAGE_SIZE})}"
        return {"url": url, "sizes": [least, most], "page": 1}


def _is_usable(file: _File) -> bool:
    """Its location becomes part of a URL that is requested with the token."""
    place = f"{file.repository.full_name}/{file.path}"
    return bool(
        _REPOSITORY.fullmatch(file.repository.full_name)
        and place.isprintable()
        and len(place.encode()) <= 1024
        and not {"", ".", ".."} & set(place.split("/"))
    )
