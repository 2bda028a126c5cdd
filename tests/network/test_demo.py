"""`acr demo`, as a newcomer runs it."""

import json
import re

from acr_sdk.delivery.local_server import stop_server
from tests.support.environment import acr


def test_the_demo_finds_what_it_planted_and_leaves_the_users_data_alone(server, home):
    demo = home / "demo"
    demo.mkdir()
    (demo / "demo.json").write_text("{}")
    (demo / "left-by-an-earlier-demo").touch()
    try:
        shown = acr("demo", "--agents", 6, env={"ACR_API_URL": server.url}).stdout
        labels = json.loads(acr("report", "--split", "label", "--json", env={"ACR_HOME": str(demo)}).stdout)
    finally:
        stop_server(demo)

    assert shown.startswith("Everything below is generated data.")
    assert re.search(r"\d+% slower than the network on api:openai.com: your set-up", shown)
    assert re.search(r"failed more than usual \(measured\)\n   mcp:github: \d agents saw", shown)
    assert re.search(r"visible failures on mcp:github, .*: network-wide", shown)
    assert "mcp:team-wiki" not in shown.partition("Friction")[0]
    assert re.search(r"\n  data +2 .*\$\d+.*\n  web +3 .*\n  \(no team\) +1 ", shown)
    for advice in (
        "1. Allow `npm test` in Claude Code",
        "Fix mcp:jira",
        "Remove mcp:notion",
        "Update skill:pdf: 2",
    ):
        assert advice in shown
    assert f"ACR_HOME={demo} acr open" in shown
    assert "Unset ACR_API_URL first" in shown
    assert [group["value"] for group in labels["split"]["groups"]] == ["generated"]
    assert not (demo / "left-by-an-earlier-demo").exists()
    assert server.warehouse.live_files() == []


def test_the_demo_will_not_empty_a_folder_that_is_not_its_own(tmp_path, home):
    assert "your own ACR_HOME" in acr("demo", "--home", home, code=1).stderr
    (tmp_path / "notes.txt").write_text("mine")
    assert "is not empty" in acr("demo", "--home", tmp_path, code=1).stderr
    assert "Cannot use" in acr("demo", "--home", tmp_path / "notes.txt", code=1).stderr
    assert (tmp_path / "notes.txt").read_text() == "mine"
