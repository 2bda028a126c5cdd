import hashlib
import json
from pathlib import Path

import pytest

from acr_hook import cli
from acr_hook.hosts.host import hooked_names, host_named
from acr_hook.shipping.background import composition
from tests.hook.support import (
    SECRET,
    T0,
    event,
    files_holding,
    fire,
    friction,
    hooked_call,
    targets,
    wait_for_shippers,
    write,
)

SERVER = {"command": SECRET, "args": [SECRET], "env": {"TOKEN": SECRET}}
SKILL = f"---\nname: review\n---\n{SECRET}"


def servers(*names):
    return {"mcpServers": dict.fromkeys(names, SERVER)}


def names(found):
    return [[component["id"] for component in found[kind]] for kind in ("mcp_components", "skill_components")]


@pytest.fixture
def project(tmp_path):
    config = host_named("claude-code").folder()
    local = {**servers("my.db"), "disabledMcpServers": ["off"]}
    write(
        config / ".claude.json",
        {**servers("linear-server", "acr", "off"), "projects": {str(tmp_path): local}},
    )
    write(tmp_path / ".mcp.json", json.dumps(servers("team__tools")).encode("utf-8-sig"))
    write(
        tmp_path / ".claude" / "skills" / "review" / "SKILL.md",
        SKILL.replace("\n", "\r\n").encode("utf-8-sig"),
    )
    write(tmp_path / ".claude" / "settings.json", {"enabledPlugins": {"kit@shop": True, "idle@shop": False}})
    for plugin in ("kit", "idle"):
        root = config / "plugins" / "cache" / "shop" / plugin / "1.0"
        write(root / ".mcp.json", servers("search"))
        write(root / "skills" / "deploy" / "SKILL.md", b"Deploy.")
    return tmp_path


def test_only_names_and_hashes_are_taken(project):
    found = composition(host_named("claude-code"), str(project))
    assert found == {
        "mcp_components": [{"id": name} for name in ("linear-server", "my_db", "plugin:kit:search", "team")],
        "skill_components": [
            {"id": "kit:deploy", "hash": hashlib.sha256(b"Deploy.").hexdigest()},
            {"id": "review", "hash": hashlib.sha256(SKILL.encode()).hexdigest()},
        ],
    }


@pytest.mark.usefixtures("installed")
def test_a_sessions_start_declares_it_and_the_names_meet_the_receipts(home, server, project):
    done = fire(event("SessionStart", cwd=str(project)))
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    wait_for_shippers(home)
    for name in ("linear-server", "my_db", "plugin_kit_search", "team__tools"):
        hooked_call(home, name, T0, 5, f"mcp__{name}__run")
    for name in ("deploy", "review"):
        hooked_call(home, name, T0, 5, "Skill", cwd=str(project), tool_input={"skill": name})
    used = set(targets(friction()))
    diff = server.home_agent().get("composition-diff", scope="all")
    assert len(used) == 6 and {row["target"] for row in diff["declared_and_used"]} == used
    assert files_holding(home) == [] and files_holding(home, str(project)) == []


@pytest.mark.usefixtures("installed")
def test_an_excluded_project_declares_nothing(home, server, project):
    cli.main(["exclude", str(project)])
    fire(event("SessionStart", cwd=str(project)))
    wait_for_shippers(home)
    assert server.home_agent().get("compositions")["compositions"] == []


def test_the_other_hosts_configurations(tmp_path):
    config = f'[mcp_servers.docs]\ncommand = "{SECRET}"\n[mcp_servers.off]\nenabled = false\n'
    write(host_named("codex").folder() / "config.toml", config.encode("utf-8-sig"))
    write(Path.home() / ".agents" / "skills" / "shared" / "SKILL.md", b"")
    write(host_named("gemini-cli").settings_path, b"// mine\n" + json.dumps(servers("maps")).encode())
    write(tmp_path / ".cursor" / "mcp.json", servers("figma"))
    write(tmp_path / ".mcp.json", b"{broken")
    found = {name: names(composition(host_named(name), str(tmp_path))) for name in hooked_names()}
    assert found == {
        "claude-code": [[], []],
        "codex": [["docs"], ["shared"]],
        "cursor": [["figma"], []],
        "gemini-cli": [["maps"], ["shared"]],
    }
