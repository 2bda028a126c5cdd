import pytest

from acr_pipelines.skills import STEPS, fetch
from acr_warehouse.clock import now_ms
from acr_warehouse.storage.step import Run
from tests.skills.services import GitHubApi, NpmRegistry


@pytest.fixture
def npm(monkeypatch):
    with NpmRegistry() as registry:
        monkeypatch.setenv("ACR_SKILLS_NPM_URL", registry.url)
        monkeypatch.setenv("ACR_SKILLS_NPM_QUERY", "keywords:agent-skills")
        yield registry


@pytest.fixture
def github(monkeypatch):
    with GitHubApi() as api:
        monkeypatch.setenv("ACR_SKILLS_GITHUB_URL", api.url)
        monkeypatch.setenv("ACR_SKILLS_GITHUB_TOKEN", api.TOKEN)
        yield api


class Crawling:
    def __init__(self, server):
        self.server = server

    def run(self, source, later=0):
        """Runs the source's step, `later` milliseconds from now, and gives its public state."""
        (step,) = (step for step in STEPS if step.name == f"crawl_{source}")
        self.outcome = step.build(Run(self.server.warehouse, now_ms() + later))
        return self.state(source)

    def state(self, source):
        sources = self.server.get("/api/v1/skill-catalog/sources")["sources"]
        (state,) = (one for one in sources if one["source_id"] == source)
        return {**state, **(state["last_crawl_stats"] or {}), "status": state["last_crawl_status"]}

    def skills(self, **query):
        found = self.server.get("/api/v1/skill-catalog/search", q="", limit=100, **query)["skills"]
        return {skill["skill_name"]: skill for skill in found}


@pytest.fixture
def crawling(server, monkeypatch):
    monkeypatch.setattr(fetch, "RETRY_WAITS_SECONDS", (0, 0))
    return Crawling(server)
