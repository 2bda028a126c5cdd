"""The catalog's routes, without signals."""

import pytest

from acr_warehouse.catalog.registry.skills import published_skills
from tests.support.receipts import DAY, at_utc, now
from tests.support.skills import publish_skill

CATALOG = "/api/v1/skill-catalog"


def names(body, key="skills"):
    return [skill["skill_name"] for skill in body[key]]


@pytest.mark.contract
def test_search_matches_every_word_and_counts_all_matches(server):
    publish_skill(
        server, "a-reader", description="Reads PDF forms", tags=["forms", "ocr"], category="Documents"
    )
    publish_skill(server, "merge-pdf", description="Joins files", source="github", tags=["formset"])
    publish_skill(server, "pdf", description="Fills 100% of FORMS", author="ÉCOLE")
    publish_skill(server, "git", description="Commits", location="acme/tools/SKILL.md")

    def found(q, **query):
        body = server.get(f"{CATALOG}/search", q=q, **query)
        return names(body), body["total"]

    assert found("PDF") == (["pdf", "merge-pdf", "a-reader"], 3)
    assert found("pdf", limit=1, offset=1) == (["merge-pdf"], 3)
    assert found("pdf", offset=50) == ([], 3)
    assert found("reads  forms") == (["a-reader"], 1)
    assert found("pdf", source="github") == (["merge-pdf"], 1)
    assert found("pdf", category="DOCUMENTS") == (["a-reader"], 1)
    assert found("", tags="forms") == found("", tags="OCR, forms") == (["a-reader"], 1)
    assert found("école") == found("%") == (["pdf"], 1)
    assert found("acme/tools") == (["git"], 1)
    assert found("p_f") == found("' OR 1=1 --") == found("skill") == found("pdf", min_agents=1) == ([], 0)


@pytest.mark.contract
def test_the_listing_gives_each_skill_once(server):
    for name in "abcd":
        publish_skill(server, name)
    first = server.get(CATALOG, limit=2)
    second = server.get(CATALOG, limit=2, cursor=first["next_cursor"])

    assert sorted(names(first) + names(second)) == list("abcd")
    assert second["next_cursor"] is None


@pytest.mark.contract
def test_a_skill_is_found_by_id_by_any_hash_and_by_name(server):
    versions = ("1.0.0", "1.0.1", "1.1.0", "v2.0", "2.0.0")
    published = [publish_skill(server, "pdf", version=version, at=now() - DAY) for version in versions]
    latest = publish_skill(server, "pdf", version="2.0.0")
    copy = publish_skill(server, "PDF", "Other steps.", source="github")

    for reference in (latest.id, published[0].hash.upper(), "pdf"):
        body = server.get(f"{CATALOG}/{reference}")
        assert (body["skill_id"], body["current_hash"]) == (latest.id, latest.hash)
    assert body["skill_content"] == latest.text.strip()
    assert [one["skill_id"] for one in body["related_skills"]] == [copy.id]
    assert body["agent_count"] is body["anomaly_signal_rate"] is None
    assert body["versions"] == server.get(f"{CATALOG}/{latest.id}/versions")["versions"]
    assert [(one["version"], one["previous_version"], one["change_type"]) for one in body["versions"]] == [
        ("2.0.0", "v2.0", "content"),
        ("v2.0", "1.1.0", "major"),
        ("1.1.0", "1.0.1", "minor"),
        ("1.0.1", "1.0.0", "patch"),
        ("1.0.0", None, "initial"),
    ]


def test_a_hash_is_superseded_only_once_nobody_publishes_it(server):
    def superseded():
        with server.warehouse.catalog.read() as connection:
            found = published_skills(connection, [first.hash, "unknown"])
        return {digest: one.versions_behind for digest, one in found.items() if one.is_superseded}

    first = publish_skill(server, "pdf", "One.", location="a-copy")
    publish_skill(server, "pdf", "One.")
    publish_skill(server, "pdf", "The copy was edited.", location="a-copy")
    assert superseded() == {}
    publish_skill(server, "pdf", "Two.")
    assert superseded() == {first.hash: 1}
    publish_skill(server, "pdf", "One.")
    assert superseded() == {}


def test_changes_since_a_time(server):
    noon = at_utc("2025-06-02T12:00:00")
    old = publish_skill(server, "old", "One.", at=noon - DAY)
    publish_skill(server, "old", "Two.", at=noon)
    publish_skill(server, "recent", "One.")
    publish_skill(server, "recent", "Two.")
    publish_skill(server, "never-changed")

    def since(text):
        return server.http.get(f"{CATALOG}/changes?since={text}").json()

    assert names(server.get(f"{CATALOG}/changes"), "changes") == ["recent"]
    assert names(since("2025-06-02T14:00:00+02:00"), "changes") == ["recent", "old"]
    assert names(since("2025-06-02T14:00:01+02:00"), "changes") == ["recent"]
    assert since("2025-06-02")["changes"][1]["previous_hash"] == old.hash


@pytest.mark.contract
def test_bad_requests_name_their_cause(server):
    for path, status, cause in [
        ("/search", 400, "q: Field required"),
        ("/search?q=a&limit=101", 400, "limit"),
        ("/search?q=a&offset=-1", 400, "offset"),
        ("/search?q=%01", 400, "q"),
        ("/search?q=a&min_scan_score=5", 400, "does not scan"),
        ("/changes?since=yesterday", 400, "ISO 8601"),
        ("/changes?since=0001-01-01T00:00:00%2B12:00", 400, "ISO 8601"),
        ("/nothing", 404, "no skill"),
        ("/é😀/versions", 404, "no skill"),
    ]:
        response = server.http.get(CATALOG + path)
        assert (response.status_code, cause in response.json()["error"]["message"]) == (status, True), path
