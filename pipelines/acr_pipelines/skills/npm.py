"""An npm registry: search by keyword, then the latest tarball of each package."""

import base64
import hashlib
import re
from urllib.parse import quote, urlencode

import msgspec

from acr_pipelines.skills.archive import skill_files
from acr_pipelines.skills.fetch import FetchError, RefusedError, web_page
from acr_pipelines.skills.source import MOST_JSON_BYTES, Absent, Contents, Page, Search, Source
from acr_warehouse.catalog.registry.crawls import Location
from acr_warehouse.catalog.registry.document import one_line

MOST_TARBALL_BYTES = 32 * 1024 * 1024
# The most that the API gives at once.
_PAGE_SIZE = 250
_MOST_RESULTS = 10_000
_PACKAGE_NAME = re.compile(r"(@[\w~-][\w.~-]{0,100}/)?[\w~-][\w.~-]{0,213}", re.ASCII)
_ABBREVIATED = {"Accept": "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8"}


class _Links(msgspec.Struct):
    npm: str | None = None


class _Package(msgspec.Struct):
    name: str = ""
    version: str | None = None
    links: _Links | None = None


class _Result(msgspec.Struct):
    package: _Package


class _Results(msgspec.Struct):
    objects: list[_Result]
    total: int


class _Dist(msgspec.Struct):
    tarball: str
    shasum: str | None = None
    integrity: str | None = None


class _Release(msgspec.Struct):
    dist: _Dist


class _Packument(msgspec.Struct):
    # Both are absent once a package is unpublished.
    tags: dict[str, str] = msgspec.field(name="dist-tags", default_factory=dict)
    # Left undecoded, so that an odd old release cannot hide the latest.
    versions: dict[str, msgspec.Raw] = {}


class Npm(Source):
    name = "npm"
    default_query = "keywords:agent-skills;keywords:agent-skill;keywords:claude-skills;keywords:claude-skill"

    def first_searches(self) -> list[Search]:
        return [{"text": text.strip(), "from": 0} for text in self.query.split(";") if text.strip()]

    def search(self, search: Search) -> Page:
        query = {"text": search["text"], "from": search["from"], "size": _PAGE_SIZE}
        url = f"{self.fetcher.base_url}/-/v1/search?{urlencode(query)}"
        results = self.fetcher.get(url, {"Accept": "application/json"}, MOST_JSON_BYTES).decoded(_Results)
        packages = [result.package for result in results.objects]
        # Past about 5,250 results npm gives an earlier page again, known here by its first package.
        firsts = search.get("firsts", [])
        if packages and packages[0].name in firsts:
            packages = []
        listed = [
            Location(
                self.name,
                package.name,
                web_page(package.links.npm if package.links else None) or self._url(package.name),
                one_line(package.version, 64) or "",
            )
            for package in packages
            if _PACKAGE_NAME.fullmatch(package.name)
        ]
        counts = {"rejected.unusable_location": len(packages) - len(listed)}
        offset = search["from"] + len(packages)
        if packages and offset < min(results.total, _MOST_RESULTS):
            return Page(listed, [{**search, "from": offset, "firsts": [*firsts, packages[0].name]}], counts)
        return Page(listed, [], {**counts, "beyond_search_limit": max(0, results.total - offset)})

    def read(self, location: Location) -> Contents | Absent:
        reply = self.fetcher.get(self._url(location.location), _ABBREVIATED, MOST_JSON_BYTES, location.etag)
        if reply.status != 200:
            return Absent.UNCHANGED if reply.status == 304 else Absent.GONE
        packument = reply.decoded(_Packument)
        if (latest := packument.tags.get("latest", "")) not in packument.versions:
            return Absent.GONE
        # A published version never changes.
        if (version := one_line(latest, 64)) == location.read_revision:
            return Absent.UNCHANGED
        dist = reply._replace(body=bytes(packument.versions[latest])).decoded(_Release).dist
        tarball = self.fetcher.get(dist.tarball, {}, MOST_TARBALL_BYTES)
        if tarball.status != 200:
            raise RefusedError("no_tarball")
        if not _is_intact(tarball.body, dist):
            raise FetchError("The tarball does not have the checksum that the registry gives.")
        return Contents(skill_files(tarball.body), version, reply.etag, version)

    def _url(self, package: str) -> str:
        return f"{self.fetcher.base_url}/{quote(package, safe='@')}"


def _is_intact(tarball: bytes, dist: _Dist) -> bool:
    if stated := re.findall(r"sha512-([A-Za-z0-9+/=]+)", dist.integrity or ""):
        return base64.b64encode(hashlib.sha512(tarball).digest()).decode() in stated
    return not dist.shasum or hashlib.sha1(tarball, usedforsecurity=False).hexdigest() == dist.shasum.lower()
