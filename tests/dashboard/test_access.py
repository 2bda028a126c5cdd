"""A profile is its agent's alone: links, cookies, forms and the content security policy."""

import hashlib
import json
import time

import httpx
import pytest

from acr_api.dashboard.menu import PAGES
from acr_sdk import links
from acr_sdk.contracts import ids
from acr_sdk.delivery.signing import signed_registration
from tests.dashboard.support import Visitor, form_token, send_a_session, words
from tests.support.environment import acr, isolated_environment
from tests.support.server import running_server


def get(url, **options):
    return httpx.get(url, trust_env=False, verify=False, timeout=120, **options)


def token_link(server, agent, purpose=links.LINK, seconds=60):
    key_hash = hashlib.sha256(agent.key.encode()).hexdigest()
    return f"{server.url}/o/{links.sign_token(purpose, agent.id, key_hash, int(time.time()) + seconds)}"


@pytest.mark.contract
def test_a_link_is_traded_for_a_cookie_and_neither_holds_the_key(server, agent):
    link = links.link(server.url, agent.id, agent.key)
    response = get(link)

    assert (response.status_code, response.headers["location"]) == (303, f"/dashboard/{agent.id}/overview")
    cookie = response.headers["set-cookie"]
    assert {"HttpOnly", "SameSite=lax", f"Path=/dashboard/{agent.id}"} <= set(cookie.split("; "))
    for secret in (agent.key, hashlib.sha256(agent.key.encode()).hexdigest()):
        assert secret[4:20] not in link + cookie
    assert len(link) <= 72
    assert "Secure" not in cookie
    assert "Secure" in get(link, headers={"X-Forwarded-Proto": "https"}).headers["set-cookie"]


def test_a_link_that_expired_or_was_altered_says_to_run_acr_open(server, agent):
    good, other = token_link(server, agent), server.new_agent()
    claim, expiry, signature = good.rsplit(".", 2)
    assert get(good).status_code == 303
    for link in (
        token_link(server, agent, seconds=-1),
        token_link(server, agent, purpose="cookie"),
        good.replace(agent.id, other.id),
        f"{claim}.{int(expiry, 16) + 1:x}.{signature}",
        good[:-3],
        f"{server.url}/o/%C3%A9.1.{signature}",
    ):
        response = get(link)
        assert (response.status_code, "set-cookie" in response.headers) == (410, False)
        assert "acr open" in words(response.text)


def test_nothing_private_loads_without_the_cookie_or_with_another_agents(server, agent):
    send_a_session(agent)
    owner, stranger = Visitor(server, agent), Visitor(server, server.new_agent())
    assert "mcp:github" in owner.page("overview")
    ((name, theirs),) = stranger.http.cookies.items()
    for cookie in ("", f"{name}={theirs}", f"{name}={owner.link.rpartition('/')[2]}"):
        for page in (*PAGES, "overview?csv=sinks", "target?target=mcp:github"):
            response = server.http.get(f"{owner.root}/{page}", headers={"Cookie": cookie})
            assert response.status_code == 401, page
            assert "acr open" in words(response.text)
            assert "github" not in response.text


def test_a_cookie_is_no_key_for_the_api(server, agent):
    ((name, cookie),) = Visitor(server, agent).http.cookies.items()
    for headers in ({"Cookie": f"{name}={cookie}"}, {"Authorization": f"Bearer {cookie}"}):
        assert server.http.get(f"/api/v1/agent/{agent.id}/friction", headers=headers).status_code == 401


@pytest.mark.parametrize(("method", "path"), [("POST", "keys/rotate"), ("DELETE", "")])
def test_rotating_the_key_or_deleting_the_agent_ends_links_and_cookies(server, agent, method, path):
    visitor = Visitor(server, agent)
    assert visitor.request("overview").status_code == 200

    assert agent.request(method, path).is_success

    assert visitor.request("overview").status_code == 401
    assert get(visitor.link).status_code == 410


def test_two_homes_on_one_machine_keep_their_cookies_apart(server, agent, tmp_path):
    first = Visitor(server, agent)
    with isolated_environment(tmp_path), running_server() as other:
        # The same key pair, so even the agent's id is the same in both.
        twin = other.new_agent(**signed_registration(*agent.key_pair))
        assert twin.id == agent.id
        assert first.http.get(links.link(other.url, twin.id, twin.key), follow_redirects=True).is_success
    assert first.request("overview").status_code == 200


def test_a_change_needs_the_pages_own_form(server, agent):
    visitor, stranger = Visitor(server, agent), Visitor(server, server.new_agent())
    change = {"action": "create", "lens": "friction", "text": "hello", "days": "1"}
    own, theirs = (form_token(v.page("share")) for v in (visitor, stranger))
    for token, site in (("", None), (theirs, None), ("é", None), (own, "cross-site"), (own, "same-site")):
        headers = {"Sec-Fetch-Site": site} if site else {}
        response = visitor.http.post(
            f"{visitor.root}/share", data={**change, "form_token": token}, headers=headers
        )
        assert response.status_code == 403
    assert agent.get("snapshots") == {"snapshots": []}

    assert visitor.post("share", **change).status_code == 303
    assert len(agent.get("snapshots")["snapshots"]) == 1


def test_signing_out_drops_the_cookie(server, agent):
    visitor = Visitor(server, agent)
    visitor.http.post(f"{visitor.root}/sign-out", data={"form_token": form_token(visitor.page("share"))})
    assert visitor.request("overview").status_code == 401


def test_pages_send_a_strict_policy_and_are_not_cached(server, agent):
    visitor = Visitor(server, agent)
    for response in (
        visitor.request("overview"),
        *map(server.http.get, ("/", "/docs", "/o/old", "/operator")),
    ):
        policy = dict(part.split(" ", 1) for part in response.headers["content-security-policy"].split("; "))
        assert policy["default-src"] == policy["frame-ancestors"] == policy["base-uri"] == "'none'"
        assert set(policy.values()) == {"'none'", "'self'"}
        assert response.headers["cache-control"] == "no-store"


def test_report_link_needs_only_the_homes_files(home):
    assert links.report_link(home) is None
    assert list(home.iterdir()) == []
    with running_server() as server:
        agent = server.home_agent()
    link = links.report_link(home, "a-hosts-session")

    with running_server():
        location = get(link).headers["location"]
    assert location == f"/dashboard/{agent.id}/session?session={ids.session_id('a-hosts-session')}"
    (home / "identity.json").write_text("{")
    assert links.report_link(home) is None


def test_report_link_follows_the_environment_and_drops_a_password(server, agent, tmp_path, monkeypatch):
    monkeypatch.setenv("ACR_API_URL", server.url.replace("//", f"//user:{agent.key}@") + "/")
    monkeypatch.setenv("ACR_AGENT_ID", agent.id)
    monkeypatch.setenv("ACR_API_KEY", agent.key)
    link = links.report_link(tmp_path)
    assert link.startswith(f"{server.url}/o/")
    assert get(link).status_code == 303


def test_acr_open_replaces_a_key_that_the_server_forgot(server, home):
    server.home_agent()
    identity = json.loads((home / "identity.json").read_text())
    (home / "identity.json").write_text(json.dumps({**identity, "api_key": "acr_forgotten"}))

    assert get(acr("open", "--print").stdout.strip()).status_code == 303


def test_acr_open_hands_the_link_to_the_browser(server, tmp_path):
    browser = tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > {tmp_path / "opened"}\n')
    browser.chmod(0o755)

    printed = acr("open", "some-session", env={"BROWSER": str(browser)}).stdout

    assert (tmp_path / "opened").read_text() == printed
    assert "/session?session=ses_" in get(printed.strip()).headers["location"]
