"""One lens, shared behind a link that expires, and only when its agent asks."""

import html
import re
from datetime import datetime, timedelta

import pytest

from acr_warehouse.catalog import snapshots
from tests.dashboard.support import Visitor, send_a_session, words
from tests.support.receipts import DAY, now

SNAPSHOT = {"lens": "stable_corridors", "query": {"scope": "week", "limit": 5}, "result_text": "a <b>\n  é"}


@pytest.mark.contract
def test_a_snapshot_is_public_until_it_is_revoked(server, agent):
    created = agent.post("snapshots", SNAPSHOT)
    short_id = created["short_id"]
    assert re.fullmatch("[A-Za-z0-9]{10}", short_id)

    read = server.get(f"/api/v1/snapshots/{short_id}")
    assert read.items() >= {**SNAPSHOT, "agent_id": agent.id, "expires_at": created["expires_at"]}.items()
    assert datetime.fromisoformat(read["expires_at"]) - datetime.fromisoformat(
        read["created_at"]
    ) == timedelta(30)
    assert "a &lt;b&gt;\n  é" in server.http.get(created["url"]).text
    assert [row["short_id"] for row in agent.get("snapshots")["snapshots"]] == [short_id]

    stranger = server.new_agent()
    assert stranger.get("snapshots") == {"snapshots": []}
    assert stranger.request("DELETE", f"snapshots/{short_id}").status_code == 404
    assert agent.request("DELETE", f"snapshots/{short_id}").json() == {"success": True}
    assert server.http.get(f"/api/v1/snapshots/{short_id}").json()["error"]["code"] == "NOT_FOUND"
    assert "expired, or been revoked" in words(server.http.get(created["url"]).text)


@pytest.mark.contract
def test_an_expired_snapshot_is_gone_and_then_deleted(server, agent, monkeypatch):
    brief = agent.post("snapshots", {**SNAPSHOT, "expires_in_days": 1})
    lasting = agent.post("snapshots", SNAPSHOT)
    monkeypatch.setattr(snapshots, "now_ms", lambda: now() + DAY + 1)

    assert [server.http.get(made["url"]).status_code for made in (brief, lasting)] == [404, 200]
    assert len(agent.get("snapshots")["snapshots"]) == 1
    with server.warehouse.catalog.write() as connection:
        assert snapshots.purge_snapshots(connection, now() + 2 * DAY) == 1


def test_deleting_the_agent_ends_its_snapshots(server, agent):
    url = agent.post("snapshots", SNAPSHOT)["url"]
    assert agent.request("DELETE", "").is_success
    assert server.http.get(url).status_code == 404


@pytest.mark.contract
def test_bad_snapshots_are_refused_by_name(server, agent):
    for change, status, named in (
        ({"lens": "secrets"}, 400, "friction"),
        ({"result_text": ""}, 400, "result_text"),
        ({"result_text": "a\0"}, 400, "result_text"),
        ({"result_text": "x" * (256 * 1024 + 1)}, 413, "262,144"),
        ({"expires_in_days": 31}, 400, "expires_in_days"),
        ({"query": {"a": {"b": 1}}}, 400, "query"),
    ):
        response = agent.request("POST", "snapshots", json={**SNAPSHOT, **change})
        assert (response.status_code, named in response.json()["error"]["message"]) == (status, True)
    assert server.http.post(f"/api/v1/agent/{agent.id}/snapshots", json=SNAPSHOT).status_code == 401
    assert agent.get("snapshots") == {"snapshots": []}
    assert agent.post("snapshots", {**SNAPSHOT, "result_text": "é" * 256 * 1024})["short_id"]


def test_an_agent_has_only_so_many(agent, monkeypatch):
    monkeypatch.setattr(snapshots, "MOST_FOR_AN_AGENT", 2)
    statuses = [agent.request("POST", "snapshots", json=SNAPSHOT).status_code for _ in range(3)]
    assert statuses == [201, 201, 409]


def test_the_dashboard_shares_the_text_that_it_previewed_and_nothing_before(server, agent):
    send_a_session(agent)
    visitor = Visitor(server, agent)
    preview = html.unescape(
        re.search("<pre[^>]*>(.*)</pre>", visitor.page("share", lens="friction"), re.S)[1]
    )
    assert re.search(r"^  mcp:github +10s +76\.9% +#+ +2 +0 +10s +10s$", preview, re.M)
    assert agent.get("snapshots") == {"snapshots": []}

    visitor.post("share", action="create", lens="friction", days="7", text=preview.replace("\n", "\r\n"))

    (row,) = visitor.csv("share", "snapshots")
    short_id = row["url"].removeprefix(f"{server.url}/s/")
    assert server.get(f"/api/v1/snapshots/{short_id}")["result_text"] == preview
    visitor.post("share", action="revoke", short_id=short_id)
    assert server.http.get(row["url"]).status_code == 404


@pytest.mark.parametrize(("days_ago", "scope"), [(1, "month"), (40, "all")])
def test_a_snapshot_names_the_window_that_its_preview_covered(server, agent, days_ago, scope):
    send_a_session(agent, days_ago)
    visitor = Visitor(server, agent)
    form = visitor.page("share", lens="friction").rpartition("<form")[2]
    hidden = {name: html.unescape(value) for name, value in re.findall(r'name="(\w+)" value="([^"]*)"', form)}
    visitor.post("share", days="7", **hidden)

    (shared,) = agent.get("snapshots")["snapshots"]
    assert server.get(f"/api/v1/snapshots/{shared['short_id']}")["query"] == {"scope": scope}


def test_one_snapshot_too_many_is_not_taken_for_a_missing_sign_in(server, agent, monkeypatch):
    monkeypatch.setattr(snapshots, "MOST_FOR_AN_AGENT", 0)
    response = Visitor(server, agent).post("share", action="create", lens="friction", days="7", text="x")
    assert response.status_code == 409
    assert "<h1>That cannot be done</h1>" in response.text
