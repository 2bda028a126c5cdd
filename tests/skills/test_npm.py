"""The npm crawler, against a registry on loopback."""

import hashlib
import subprocess
import sys
from email.utils import formatdate
from time import time

import pytest

from acr_pipelines.skills import STEPS
from acr_pipelines.skills import npm as npm_crawler
from acr_sdk.errors import ACRError
from tests.skills.services import CUT, NpmRegistry, Service
from tests.support.environment import acr
from tests.support.receipts import DAY, HOUR, MINUTE
from tests.support.skills import skill_md


def publish_each(npm, *names):
    for name in names:
        npm.publish(f"{name}-package", "1.0.0", {"SKILL.md": skill_md(name)})


def test_crawlers_are_off_until_given_a_url(crawling, monkeypatch):
    assert [step.is_enabled() for step in STEPS] == [False, False]
    state = crawling.run("npm")
    assert (state["enabled"], state["status"]) == (False, None)

    with NpmRegistry() as npm:
        monkeypatch.setenv("ACR_SKILLS_NPM_URL", f"{npm.url}/")
        npm.publish("p", "1.0.0", {"SKILL.md": skill_md("pdf")}, keyword="claude-skill")
        assert [step.is_enabled() for step in STEPS] == [True, False]
        assert crawling.run("npm")["new"] == 1


def test_listing_the_steps_loads_no_crawler_and_no_dagster():
    heavy = {"dagster", "httpx", "acr_pipelines.skills.crawl"}
    code = f"import sys, acr_pipelines.skills; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.contract
def test_several_pages_of_packages(npm, crawling):
    npm.page_size = 2
    publish_each(npm, "a", "b", "c")
    pdf = skill_md("pdf", version="3.1")
    files = {
        "skills/pdf/SKILL.md": pdf,
        "for-another-host/skills/pdf/SKILL.md": pdf,
        "skills/xlsx/SKILL.md": skill_md("xlsx"),
        "node_modules/dependency/SKILL.md": skill_md("not-its-own"),
    }
    npm.publish("@acme/office", "2.0.0", files)
    npm.publish("no-skills", "1.0.0", {"index.js": ""})

    state = crawling.run("npm")

    assert [request.query["from"] for request in npm.asked("/search")] == ["0", "2", "4"]
    assert (state["status"], state["pages"], state["new"], state["rejected"]) == ("complete", 3, 5, 0)
    assert crawling.outcome.rows_written == {"npm_skills": 5}
    skills = crawling.skills()
    assert sorted(skills) == ["a", "b", "c", "pdf", "xlsx"]
    assert skills["pdf"]["current_hash"] == hashlib.sha256(pdf.strip().encode()).hexdigest()
    assert (skills["pdf"]["version"], skills["xlsx"]["version"]) == ("3.1", "2.0.0")
    assert skills["pdf"]["source_url"] == "https://npm.example/@acme/office"


def test_an_empty_page_ends_the_search_whatever_its_total(npm, crawling):
    npm.page_size = 1
    publish_each(npm, "a", "b")
    npm.fail("from=1", (200, {}, {"objects": [], "total": 40}))

    state = crawling.run("npm")

    assert (state["status"], state["pages"], state["new"], state["beyond_search_limit"]) == (
        "complete",
        2,
        1,
        39,
    )


def test_a_search_that_repeats_itself_ends_and_the_unseen_rest_stays(npm, crawling):
    npm.page_size = 2
    publish_each(npm, *"abcdefghi")
    crawling.run("npm")
    npm.repeats_from = 4

    state = crawling.run("npm", DAY)

    figures = [state[name] for name in ("status", "pages", "beyond_search_limit", "unchanged", "removed")]
    assert figures == ["complete", 3, 5, 9, 0]
    assert sorted(crawling.skills()) == list("abcdefghi")


def test_a_skill_saved_with_cr_endings_has_the_hash_of_a_clean_one(npm, crawling):
    text = skill_md("old-mac")
    npm.publish("p", "1.0.0", {"SKILL.md": text.replace("\n", "\r")})
    assert crawling.run("npm")["new"] == 1
    assert crawling.skills()["old-mac"]["current_hash"] == hashlib.sha256(text.strip().encode()).hexdigest()


def test_files_without_an_identity_are_rejected_and_counted_in_every_pass(npm, crawling):
    files = {
        "SKILL.md": skill_md("good"),
        "a/SKILL.md": "---\nname: [unclosed\n---\n",
        "b/SKILL.md": "# Only a heading",
        "c/SKILL.md": "---\ndescription: nameless\n---\n",
        "d/SKILL.md": skill_md("good", "Another text."),
    }
    npm.publish("mixed", "1.0.0", files)
    npm.publish("../-/user", "1.0.0", files)
    reasons = ("malformed_front_matter", "no_front_matter", "no_name", "duplicate_name", "unusable_location")

    for later in (0, DAY):
        state = crawling.run("npm", later)
        assert (state["rejected"], state["rejected_by_reason"]) == (5, dict.fromkeys(reasons, 1))
        assert list(crawling.skills()) == ["good"]


@pytest.mark.contract
def test_the_next_pass_fetches_only_what_changed(server, npm, crawling):
    publish_each(npm, "same", "changed", "rereleased", "unlisted", "unpublished")
    crawling.run("npm")
    old_hash = crawling.skills()["changed"]["current_hash"]
    npm.publish("changed-package", "1.1.0", {"moved/SKILL.md": skill_md("changed", "Better steps.")})
    npm.publish("rereleased-package", "2.0.0", {"SKILL.md": skill_md("rereleased")})
    npm.packages["unlisted-package"].keyword = "other"
    del npm.packages["unpublished-package"]
    npm.requests.clear()

    crawling.run("npm", HOUR)
    assert npm.requests == []
    state = crawling.run("npm", DAY)

    assert [state[name] for name in ("new", "changed", "unchanged", "removed")] == [0, 1, 3, 1]
    assert npm.asked("same-package") == []
    assert [request.status for request in npm.asked("unlisted-package")] == [304]
    assert list(crawling.skills(status="removed")) == ["unpublished"]
    assert server.get("/api/v1/skill-catalog/unpublished")["skill_content"] is None
    history = server.get("/api/v1/skill-catalog/changed/versions")["versions"]
    assert [(one["version"], one["change_type"]) for one in history] == [
        ("1.1.0", "minor"),
        ("1.0.0", "initial"),
    ]
    assert server.get(f"/v1/skill/{old_hash}")["versions_behind"] == 1
    assert len(server.get("/api/v1/skill-catalog/rereleased/versions")["versions"]) == 1


def test_a_run_under_a_clock_a_year_ahead_holds_up_no_later_pass(npm, crawling):
    crawling.run("npm", 365 * DAY)
    publish_each(npm, "a")
    assert crawling.run("npm")["new"] == 1


def test_a_short_retry_after_is_waited_out(npm, crawling):
    publish_each(npm, "a")
    npm.fail("/search", (429, {"Retry-After": 1}, {}))

    assert crawling.run("npm")["new"] == 1
    refused, repeated = npm.asked("/search")
    assert repeated.at - refused.at >= 1


@pytest.mark.parametrize("as_date", [False, True])
def test_a_long_retry_after_ends_the_run_and_a_later_one_resumes(npm, crawling, as_date):
    npm.page_size = 1
    publish_each(npm, "a", "b")
    npm.fail(
        "from=1", (429, {"Retry-After": formatdate(time() + 3600, usegmt=True) if as_date else 3600}, {})
    )

    state = crawling.run("npm")
    assert (state["status"], state["new"]) == ("rate_limited", 1)
    assert state["resumes_at"]
    npm.requests.clear()
    crawling.run("npm", 30 * MINUTE)
    assert npm.requests == []

    state = crawling.run("npm", 61 * MINUTE)
    assert (state["status"], state["new"], state["resumes_at"]) == ("complete", 2, None)
    assert [request.query["from"] for request in npm.asked("/search")] == ["1"]


def test_a_cut_download_is_tried_again_and_holds_up_no_other(npm, crawling):
    publish_each(npm, "a", "b", "c")
    npm.fail("a-package-1.0.0.tgz", CUT)
    npm.fail("b-package-1.0.0.tgz", CUT, CUT, CUT)

    assert crawling.run("npm")["status"] == "partial"
    assert sorted(crawling.skills()) == ["a", "c"]
    npm.requests.clear()

    assert crawling.run("npm")["status"] == "complete"
    assert sorted(crawling.skills()) == ["a", "b", "c"]
    assert npm.asked() == npm.asked("b-package")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (CUT, "RemoteProtocolError"),
        ((503, {}, {}), "answered 503"),
        ((200, {}, b"<html>"), "not what the API"),
    ],
)
def test_a_failed_search_fails_the_step_and_resumes_at_its_page(npm, crawling, fault, cause):
    npm.page_size = 1
    publish_each(npm, "a", "b")
    npm.fail("from=1", *[fault] * (1 if "API" in cause else 3))

    with pytest.raises(ACRError, match=cause):
        crawling.run("npm")
    state = crawling.state("npm")
    assert (state["status"], state["new"], cause in state["last_crawl_error"]) == ("failed", 1, True)

    state = crawling.run("npm")
    assert (state["status"], state["new"], state["last_crawl_error"]) == ("complete", 2, None)
    assert len(npm.asked("from=0")) == 1


def test_a_refused_first_page_keeps_failing_and_a_later_one_is_left_out(npm, crawling):
    npm.page_size = 1
    publish_each(npm, "a", "b")
    npm.fail("from=0", *[(400, {}, {})] * 2)
    npm.fail("from=1", *[(400, {}, {})] * 9)

    for _ in range(3):
        with pytest.raises(ACRError, match="http 400"):
            crawling.run("npm")

    state = crawling.run("npm")
    assert (state["status"], state["new"], state["refused_pages"]) == ("complete", 1, 1)


def test_the_pipeline_runs_an_enabled_crawler(npm, crawling):
    publish_each(npm, "a")
    acr("pipeline", "run")
    assert list(crawling.skills()) == ["a"]


def test_an_outage_stops_the_run_instead_of_trying_every_package(npm, crawling):
    publish_each(npm, *"abcdefgh")
    npm.fail("-package", *[(500, {}, {})] * 100)

    with pytest.raises(ACRError, match="answered 500"):
        crawling.run("npm")
    assert len({request.path for request in npm.asked("-package")}) == 5


@pytest.mark.parametrize("dist", [{"integrity": "sha512-AAAA"}, {"integrity": None, "shasum": "00"}])
def test_a_tarball_with_the_wrong_checksum_is_never_read(npm, crawling, dist):
    npm.publish("p", "1.0.0", {"SKILL.md": skill_md("pdf")}, **dist)

    states = [crawling.run("npm") for _ in range(3)]

    assert [state["status"] for state in states] == ["partial", "partial", "complete"]
    assert (states[-1]["unreachable"], crawling.skills()) == (1, {})


def test_downloads_are_bounded_with_or_without_a_stated_length(npm, crawling, monkeypatch):
    monkeypatch.setattr(npm_crawler, "MOST_TARBALL_BYTES", 1000)
    publish_each(npm, "stated", "unstated", "small")
    npm.fail("/stated-package-1.0.0.tgz", (200, {}, bytes(1001)))
    npm.fail("/unstated-package-1.0.0.tgz", (200, {"Content-Length": None}, bytes(1001)))
    npm.publish("not-an-archive", "1.0.0", b"plain text")

    assert crawling.run("npm")["rejected_by_reason"] == {"too_large": 2, "bad_archive": 1}
    assert list(crawling.skills()) == ["small"]


def test_downloads_stay_on_the_configured_hosts_and_the_token_on_its_own(npm, crawling, monkeypatch):
    monkeypatch.setenv("ACR_SKILLS_NPM_TOKEN", "token-for-npm")
    with Service() as mirror:
        publish_each(npm, "redirected")
        npm.publish("elsewhere", "1.0.0", {"SKILL.md": skill_md("elsewhere")}, tarball=f"{mirror.url}/e.tgz")
        npm.fail("redirected-package-1.0.0.tgz", *[(302, {"Location": f"{mirror.url}/r.tgz"}, b"")] * 2)
        mirror.fail("e.tgz", (200, {}, npm.packages["elsewhere"].content))
        mirror.fail("r.tgz", (200, {}, npm.packages["redirected-package"].content))

        assert crawling.run("npm")["rejected_by_reason"] == {"other_host": 2}
        assert mirror.requests == []

        monkeypatch.setenv("ACR_SKILLS_NPM_DOWNLOAD_URLS", mirror.url)
        assert crawling.run("npm", DAY)["new"] == 2

    assert [request.headers["Authorization"] for request in mirror.requests] == [None, None]
    assert {request.headers["Authorization"] for request in npm.requests} == {"Bearer token-for-npm"}
    assert "token-for-npm" not in str(crawling.state("npm"))


def test_a_redirect_loop_and_a_broken_redirect_cost_only_their_package(npm, crawling):
    publish_each(npm, "loop", "nonsense", "fine")
    npm.fail("loop-package", *[(302, {"Location": "/loop-package"}, b"")] * 50)
    npm.publish("nonsense-package", "1.0.0", {}, tarball=f"{npm.url}/\0")

    assert crawling.run("npm")["rejected_by_reason"] == {"too_many_redirects": 1, "bad_url": 1}
    assert list(crawling.skills()) == ["fine"]
