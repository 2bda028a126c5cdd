"""The GitHub crawler, against an API on loopback."""

import re
import time
from types import SimpleNamespace

import pytest

from acr_pipelines.skills import fetch
from acr_sdk.errors import ACRError
from tests.skills.services import CUT, Service
from tests.support.environment import ROOT
from tests.support.receipts import DAY, MINUTE
from tests.support.skills import skill_md


def commit_each(github, *names):
    for name in names:
        github.files[f"acme/{name}", "SKILL.md"] = skill_md(name)


def spent_for(seconds):
    return {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + seconds}


@pytest.fixture
def waits(monkeypatch):
    """The crawler's sleeps, which pass at once."""
    slept = []
    clock = SimpleNamespace(
        time=lambda: time.time() + sum(slept), sleep=slept.append, monotonic=time.monotonic
    )
    monkeypatch.setattr(fetch, "time", clock)
    return slept


def test_pages_are_followed_by_their_links(github, crawling):
    github.page_size = 2
    commit_each(github, "a", "b", "c")
    github.files["acme/d", "my skills/50% #1?/SKILL.md"] = skill_md("d")
    github.files["acme/d", "docs/NOT-A-SKILL.md"] = skill_md("lookalike")
    github.files["acme/d", "broken/SKILL.md"] = "---\nname: 'unclosed\n---\n"
    github.files["acme/d", "../../../user/SKILL.md"] = skill_md("escape")

    state = crawling.run("github")

    assert (state["status"], state["pages"], state["new"]) == ("complete", 4, 4)
    assert state["rejected_by_reason"] == {"malformed_front_matter": 1, "unusable_location": 1}
    assert crawling.skills()["d"]["location"] == "acme/d/my skills/50% #1?/SKILL.md"


def test_an_empty_page_is_not_the_end_while_it_has_a_link(github, crawling):
    github.page_size = 1
    commit_each(github, "a", "b", "c")
    link = f'<{github.url}/search/code?q=size:0..999&page=3>; rel="next"'
    github.fail("page=2", (200, {"Link": link}, {"total_count": 3, "incomplete_results": True, "items": []}))

    assert crawling.run("github")["incomplete_pages"] == 1
    assert sorted(crawling.skills()) == ["a", "c"]


def test_a_search_is_split_to_reach_past_its_first_thousand_results(github, crawling):
    # The search lists these too, but they are not fetched, which keeps the test quick.
    for index in range(1050):
        github.files[f"acme/r{index}", "skill.md"] = "x" * (10 + index % 2)
    for index in range(1010):
        github.files[f"acme/r{index}", "OTHER-SKILL.md"] = "x" * 20
    commit_each(github, "last")

    state = crawling.run("github")

    assert (state["status"], state["beyond_search_limit"]) == ("complete", 10)
    assert list(crawling.skills()) == ["last"]


def test_the_next_pass_is_conditional_and_finds_changes(server, github, crawling):
    commit_each(github, "same", "changed", "unindexed", "deleted", "renamed")
    crawling.run("github")
    github.files["acme/changed", "SKILL.md"] = skill_md("changed", "Better steps.")
    github.files["acme/renamed", "SKILL.md"] = skill_md("new-name")
    del github.files["acme/deleted", "SKILL.md"]
    github.unindexed.add("acme/unindexed")
    github.requests.clear()

    state = crawling.run("github", DAY)

    assert [state[name] for name in ("new", "changed", "unchanged", "removed")] == [1, 1, 2, 2]
    assert github.asked("acme/same") == []
    assert [request.status for request in github.asked("acme/unindexed")] == [304]
    (change,) = server.get("/api/v1/skill-catalog/changes")["changes"]
    assert change["skill_name"] == "changed"
    assert "Better steps." in server.get(f"/api/v1/skill-catalog/{change['skill_id']}")["skill_content"]


def test_nothing_from_a_private_repository_is_published(github, crawling):
    commit_each(github, "private", "turns-private", "turns-private-unseen", "public")
    github.private.add("acme/private")
    assert crawling.run("github")["private"] == 1
    assert github.asked("acme/private") == []

    github.private |= {"acme/turns-private", "acme/turns-private-unseen"}
    github.unindexed.add("acme/turns-private-unseen")
    github.files["acme/turns-private-unseen", "SKILL.md"] = skill_md("secret-plan")
    crawling.run("github", DAY)

    assert list(crawling.skills()) == ["public"]
    assert "secret-plan" not in crawling.skills(status="all")


@pytest.mark.parametrize("status", [403, 429])
def test_a_spent_limit_is_not_tried_again_before_its_reset(github, crawling, status):
    commit_each(github, "a", "b", "c")
    github.fail("acme/b", (status, spent_for(3600), {"message": "API rate limit exceeded"}))

    state = crawling.run("github")
    assert (state["status"], state["new"], state["rejected"]) == ("rate_limited", 1, 0)
    github.requests.clear()
    crawling.run("github", 30 * MINUTE)
    assert github.requests == []

    state = crawling.run("github", 61 * MINUTE)
    assert (state["status"], state["new"]) == ("complete", 3)
    assert [request.path.split("/")[3] for request in github.requests] == ["b", "c"]


def test_the_last_allowed_request_is_used_and_no_further_one_is_made(github, crawling):
    commit_each(github, "a", "b")
    github.fail("acme/a", (200, spent_for(3600), skill_md("a").encode()))

    state = crawling.run("github")

    assert (state["status"], state["new"], github.asked("acme/b")) == ("rate_limited", 1, [])


def test_a_secondary_limit_waits_a_minute_and_then_longer(github, crawling, waits, monkeypatch):
    monkeypatch.setenv("ACR_SKILLS_CRAWL_SECONDS", "3000")
    commit_each(github, "a")
    github.fail("/search", *[(403, {}, {"message": "You have exceeded a secondary rate limit."})] * 3)

    assert crawling.run("github")["new"] == 1
    assert [round(wait / 60) for wait in waits if wait] == [1, 2, 4]


def test_a_run_ends_when_its_time_is_up_and_the_next_carries_on(github, crawling, waits):
    commit_each(github, "a", "b")
    answer = github.answer
    github.answer = lambda request: waits.append(400 * ("acme/a" in request.url)) or answer(request)

    assert (crawling.run("github")["status"], list(crawling.skills())) == ("partial", ["a"])
    assert (crawling.run("github")["status"], list(crawling.skills())) == ("complete", ["a", "b"])


def test_a_plain_403_a_cut_and_a_moved_repository_each_cost_no_other_file(github, crawling):
    commit_each(github, "blocked", "cut", "moved")
    github.fail("acme/blocked", (403, {"x-ratelimit-remaining": 4000}, {"message": "Resource protected"}))
    github.fail("acme/cut", CUT)
    github.fail("acme/moved", (301, {"Location": f"{github.url}/repos/acme/moved/contents/SKILL.md?new"}, {}))

    state = crawling.run("github")

    assert (state["status"], state["rejected_by_reason"]) == ("complete", {"http_403": 1})
    assert sorted(crawling.skills()) == ["cut", "moved"]


def test_a_link_to_another_host_is_not_followed(github, crawling):
    with Service() as other:
        link = {"Link": f'<{other.url}/search/code?page=2>; rel="next"'}
        github.fail("/search", (200, link, {"total_count": 200, "items": []}))
        with pytest.raises(ACRError, match="other host"):
            crawling.run("github")
        assert other.requests == []


def test_a_wrong_token_is_named_and_removes_nothing(github, crawling, monkeypatch):
    commit_each(github, "a")
    crawling.run("github")
    monkeypatch.setenv("ACR_SKILLS_GITHUB_TOKEN", "expired")

    with pytest.raises(ACRError, match="its token is missing, wrong or expired"):
        crawling.run("github", DAY)
    assert list(crawling.skills()) == ["a"]


def test_a_new_query_starts_a_new_pass(github, crawling, monkeypatch):
    commit_each(github, "a")
    github.files["other/b", "SKILL.md"] = skill_md("b")
    monkeypatch.setenv("ACR_SKILLS_GITHUB_QUERY", "org:acme")
    assert crawling.run("github")["skill_count"] == 1
    monkeypatch.delenv("ACR_SKILLS_GITHUB_QUERY")
    assert crawling.run("github")["skill_count"] == 2


@pytest.mark.parametrize(
    ("url", "token", "cause"),
    [
        ("git.example", "", "must look like https://host/path"),
        ("https://user:password@git.example", "", "no password"),
        ("http://git.example", "t", "must be https"),
        ("https://git.example", "two\nlines", "ACR_SKILLS_GITHUB_TOKEN holds a character"),
    ],
)
def test_bad_settings_are_named(monkeypatch, url, token, cause):
    monkeypatch.setenv("ACR_SKILLS_GITHUB_URL", url)
    monkeypatch.setenv("ACR_SKILLS_GITHUB_TOKEN", token)
    with pytest.raises(ACRError, match=cause):
        fetch.Access.from_environment("github")


def test_the_manual_explains_every_reason_and_count(github, crawling):
    sources = [
        *(ROOT / "pipelines/acr_pipelines/skills").glob("*.py"),
        ROOT / "warehouse/acr_warehouse/catalog/registry/document.py",
    ]
    code = "".join(path.read_text("utf-8") for path in sources)
    reasons = set(re.findall(r'(?:RefusedError\("|RejectedSkillError\("|append\("|"rejected\.)(\w+)"', code))
    assert {"no_name", "other_host", "duplicate_name", "unusable_location"} <= reasons

    manual = (ROOT / "docs/skills.md").read_text("utf-8")
    names = [*reasons, *crawling.run("github")["last_crawl_stats"]]
    assert [name for name in names if f"`{name}`" not in manual] == []
