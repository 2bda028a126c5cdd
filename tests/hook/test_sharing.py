"""What reaches a team's server, which here is the server of another home."""

import socket
import sys
import threading

import httpx
import pytest

from tests.hook.support import (
    T0,
    call,
    event,
    files_holding,
    fire,
    hooked_call,
    transcript,
    wait_for_shippers,
)
from tests.support.environment import acr, run
from tests.support.receipts import now, receipt
from tests.support.server import running_server


@pytest.fixture
def team(home, server, tmp_path, monkeypatch):
    monkeypatch.setenv("ACR_HOME", str(tmp_path / "team"))
    with running_server() as running:
        monkeypatch.setenv("ACR_HOME", str(home))
        yield running
        wait_for_shippers(home)


def tools_on(server):
    body = server.home_agent().get("receipts", scope="all")
    return sorted(row["target_system_id"].removeprefix("mcp:") for row in body["receipts"])


def used(name, at, **fields):
    return call(name, at, tool=f"mcp__{name}__run", **fields)


def test_history_leaves_out_what_was_excluded_after_capture(home, team, tmp_path):
    transcript(used("open", T0) + used("visited", T0 + 5000, cwd="/srv/client/docs"))
    transcript(used("below", T0, session="s2", cwd="/srv/client/app"), "s2.jsonl")
    acr("init")
    hooked_call(home, "h", now(), 10, "mcp__hooked__run", session="s3", cwd="/srv/client")
    acr("flush")
    run("acr-hook", "exclude", "/srv/client")
    acr("init", "--server", team.url, "--history")
    assert tools_on(team) == ["open"]
    assert files_holding(tmp_path / "team", "shop") == []
    assert team.home_agent().get("receipts", scope="all")["receipts"][0]["project"] is None


def test_an_exclusion_holds_for_what_waits_to_be_sent(home, team, tmp_path):
    acr("init", "--server", team.url)
    (private := tmp_path / "private/sub").mkdir(parents=True)
    for folder in (tmp_path, private):
        spooled = receipt(f"mcp:{'proxied' if folder is tmp_path else 'hidden'}", at=now())
        append = f"s.append_receipt(pathlib.Path({str(home)!r}), {spooled})"
        code = f"import pathlib, acr_hook.ledger.spool as s; {append}"
        run(sys.executable, "-c", code, cwd=folder)
    hooked_call(home, "a", now(), 10, "mcp__hooked__run", cwd=str(private))
    # As 0.1.0 recorded it: without its folder.
    hooked_call(home, "b", now() - 1, 10, "mcp__unplaced__run", cwd="")
    run("acr-hook", "exclude", private.parent)
    hooked_call(home, "c", now(), 10, "mcp__later__run", cwd="")
    run("acr-hook", "ship", "--host", "claude-code", "--project", private)
    assert tools_on(team) == ["later", "proxied"]
    assert team.home_agent().get("compositions")["compositions"] == []


def test_resuming_an_old_session_sends_only_its_new_calls(home, team):
    old = used("old", T0)
    transcript(old)
    other = transcript(used("other", T0, session="s2"), "s2.jsonl")
    acr("init", "--server", team.url)
    path = transcript(old + used("new", now()))
    fire(event("SessionEnd", transcript_path=str(path)))
    wait_for_shippers(home)
    assert tools_on(team) == ["new"]
    assert "stay on this machine" in acr("import").stderr
    assert tools_on(team) == ["new"]
    acr("import", other)
    assert tools_on(team) == ["new", "other"]
    acr("init", "--history")
    assert tools_on(team) == ["new", "old", "other"]


def test_a_server_that_the_environment_names_gets_history_only_from_an_import(home, team, monkeypatch):
    monkeypatch.setenv("ACR_API_URL", team.url)
    run("acr-hook", "init")
    hooked_call(home, "new", at := now(), 10, "mcp__new__run")
    fire(event("SessionEnd", transcript_path=str(transcript(used("old", T0) + used("new", at)))))
    wait_for_shippers(home)
    assert tools_on(team) == ["new"]
    acr("import")
    assert tools_on(team) == ["new", "old"]


def test_the_first_card_has_a_link_that_works(home, server):
    run("acr-hook", "init")
    hooked_call(home, "a", now() - 5000, 1000)
    shown = fire(event("SessionEnd")).stderr.decode()
    (link,) = (word for word in shown.split() if word.startswith("http"))
    wait_for_shippers(home)
    with httpx.Client(trust_env=False, follow_redirects=True) as browser:
        page = browser.get(link)
    assert page.status_code == 200 and "pytest" in page.text


def test_a_proxy_is_given_its_credentials():
    seen = []
    with socket.create_server(("127.0.0.1", 0)) as proxy:

        def refuse():
            with proxy.accept()[0] as client:
                seen.append(client.recv(4096).decode())
                client.sendall(b"HTTP/1.1 502 Bad Gateway\r\n\r\n")

        threading.Thread(target=refuse, daemon=True).start()
        via = f"http://me:p%40ss@127.0.0.1:{proxy.getsockname()[1]}"
        settings = {"HTTPS_PROXY": via, "https_proxy": via, "NO_PROXY": "", "no_proxy": ""}
        done = acr("agent", "show", env={**settings, "ACR_API_URL": "https://acr.invalid"}, code=1)
    assert seen[0].startswith("CONNECT acr.invalid:443")
    assert "basic bwu6cebzcw==" in seen[0].lower()  # me:p@ss
    assert "Cannot reach" in done.stderr and "p%40ss" not in done.stderr
