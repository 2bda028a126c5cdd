"""A signed-in HTTP client that reads pages as a person would, and a week of calls to look at."""

import csv
import html
import io
import re
from urllib.parse import urljoin

import httpx

from acr_sdk.links import link
from acr_warehouse.errors import StorageError
from tests.support.receipts import DAY, MINUTE, SECOND, now, receipt, turn


class Visitor:
    """Follows an agent's link, and keeps the cookie."""

    def __init__(self, server, agent):
        self.link = link(server.url, agent.id, agent.key)
        self.root = f"{server.url}/dashboard/{agent.id}"
        self.http = httpx.Client(timeout=120, trust_env=False, verify=False)
        assert self.http.get(self.link).status_code == 303

    def request(self, page, **query):
        return self.http.get(f"{self.root}/{page}", params=query)

    def page(self, page, **query):
        response = self.request(page, **query)
        assert response.status_code == 200, words(response.text)
        return response.text

    def follow(self, page, label, on=""):
        """The page that the first link with that text leads to. A bare query stays `on` a page."""
        href = re.search(rf'<a [^>]*?href="([^"]*)"[^>]*>\s*{re.escape(label)}\s*</a>', page)[1]
        return self.http.get(urljoin(f"{self.root}/{on}", html.unescape(href))).text

    def csv(self, page, table, **query):
        return csv_rows(self.page(page, csv=table, **query))

    def post(self, page, **fields):
        token = form_token(self.page(page))
        return self.http.post(f"{self.root}/{page}", data={"form_token": token, **fields})


def csv_rows(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"), newline="")))


def form_token(page):
    return re.search(r'name="form_token" value="(\w+)"', page)[1]


def words(page):
    """The text of a page's main part."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page.partition("<main")[2])).split())


def stat(page, label):
    """A headline figure and its caption."""
    found = re.search(rf'data-stat="{label}">.*?<dd[^>]*>(.*?)</dd>\s*<dd[^>]*>(.*?)</dd>', page, re.S)
    return html.unescape(re.sub("<[^>]*>", "", found[1])).strip(), html.unescape(found[2]).strip()


def states(page):
    return re.findall(r'data-state="(\w+)"', page)


def break_the_lake(server, monkeypatch):
    def fail(*_):
        raise StorageError("The lake does not answer.")

    monkeypatch.setattr(type(server.warehouse.lake), "opened", fail)


def send_a_session(agent, days_ago=1, **fields):
    """Six calls in a minute. Tools ran for 10 + 10 + 1 + 1 + 1 s, the first two at once: 13 s."""
    at = now() - days_ago * DAY - 5 * MINUTE
    fields = {"session_id": "first", "host": "claude-code", **fields}
    github = {"target": "mcp:github", "operation": "search", **fields}
    shell = {"target": "platform:bash", "operation": "pytest", "duration_ms": 1000, **fields}
    agent.send(
        receipt(at=at, duration_ms=10 * SECOND, **github),
        receipt(at=at, duration_ms=10 * SECOND, **github),
        receipt(at=at + 20 * SECOND, status="failure", error_code="exit_1", **shell),
        receipt(at=at + 25 * SECOND, **shell),
        receipt(at=at + 30 * SECOND, subagent_id="helper", **shell),
        receipt(**{**shell, "duration_ms": None}, at=at + 40 * SECOND, status="refused", gap_ms=20 * SECOND),
        turns=[turn(at + 12 * SECOND, 5 * SECOND, session_id=fields["session_id"])],
    )
    return at
