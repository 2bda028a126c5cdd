"""The plugin and the MCPB bundles, unpacked and run the way their hosts' documentation says."""

import json
import os
import re
import shutil
import zipfile

import pytest

from acr_hook.hosts.host import host_named
from acr_sdk import __version__
from tests.hook.support import event, friction, installed_command, wait_for_shippers
from tests.release.support import clean_environment, execute, only_uv, play_session
from tests.support.environment import ROOT, SCRIPTS, program, run, wait_until
from tests.support.mcp_client import connected
from tests.support.server import running_server

MCPB_TOOL = "@anthropic-ai/mcpb@2.1.2"
# What a host does with a manifest, by the format's own library.
LAUNCH_SETTINGS = """
    import { readFileSync } from 'node:fs';
    import { getMcpConfigForManifest } from '@anthropic-ai/mcpb';
    const [extensionPath, chosen] = process.argv.slice(2);
    const manifest = JSON.parse(readFileSync(`${extensionPath}/manifest.json`));
    const userConfig = JSON.parse(chosen);
    const given = { manifest, extensionPath, userConfig, systemDirs: {}, pathSeparator: '/' };
    console.log(JSON.stringify(await getMcpConfigForManifest(given)));
"""


def launch(settings, env, cwd):
    command = [shutil.which(settings["command"], path=env["PATH"]), *settings["args"]]
    return connected(command, env={**env, **settings.get("env", {})}, cwd=cwd)


class Plugin:
    def __init__(self, dist, folder):
        with zipfile.ZipFile(dist / f"acr-plugin-{__version__}.zip") as archive:
            archive.extractall(folder / "a marketplace")
        self.marketplace = json.loads((folder / "a marketplace/.claude-plugin/marketplace.json").read_bytes())
        self.root = folder / "a marketplace" / self.marketplace["plugins"][0]["source"]
        self.folder, self.data = folder, folder / "plugin data"
        self.manifest, self.hooks = (
            self.read(".claude-plugin/plugin.json"),
            self.read("hooks/hooks.json")["hooks"],
        )
        self.env = clean_environment(only_uv(folder / "bin"))

    def read(self, name):
        text = (self.root / name).read_text("utf-8").replace("${CLAUDE_PLUGIN_ROOT}", self.root.as_posix())
        return json.loads(text.replace("${CLAUDE_PLUGIN_DATA}", self.data.as_posix()))

    def commands(self, name):
        return [hook["command"] for entry in self.hooks[name] for hook in entry["hooks"]]

    def fire(self, name, *call_id, **settings):
        given, env = json.dumps(event(name, *call_id)), {**self.env, **settings}
        done = execute(program("bash"), "-c", *self.commands(name), cwd=self.folder, env=env, input=given)
        assert not done.stderr
        return done.stdout and json.loads(done.stdout)["systemMessage"]

    def wait_for_installation(self):
        def is_done():
            log = self.data / "install.log"
            said = log.read_text("utf-8") if log.exists() else ""
            assert not re.search(r"^(error|Traceback|\s*×)", said, re.M), said
            stamp = self.data / "installed.toml"
            return stamp.exists() and stamp.read_bytes() == (self.root / "pyproject.toml").read_bytes()

        wait_until(is_done, seconds=1200)


@pytest.fixture
def plugin(dist, tmp_path):
    return Plugin(dist, tmp_path)


def test_the_plugin_names_itself_and_hooks_what_init_hooks(plugin):
    assert plugin.marketplace["name"] == plugin.marketplace["plugins"][0]["name"] == plugin.manifest["name"]
    assert plugin.marketplace["owner"]["name"]
    assert plugin.manifest["version"] == __version__
    host = host_named("claude-code")
    assert set(plugin.hooks) == {*host.call_events, host.start_event, host.end_event}


def test_the_plugin_installs_itself_then_records_shows_a_card_and_answers(plugin, home, tmp_path):
    assert plugin.fire("PreToolUse", "too early") == plugin.fire("SessionEnd") == ""
    assert "installing itself" in plugin.fire("SessionStart")
    plugin.wait_for_installation()
    (card,) = play_session(plugin.commands, plugin.env, tmp_path)
    assert "2 tool calls" in card
    wait_for_shippers(home)
    with launch(plugin.manifest["mcpServers"]["acr"], plugin.env, tmp_path) as client:
        answer = client.call("get_friction_report", {"scope": "week"})
    assert answer.structured_content["total_interactions"] == 2

    # Beside the hooks of `acr init`, in a second home, there is still one card and one receipt a call.
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ACR_HOME", str(second := tmp_path / "second"))
        with running_server():
            run("acr-hook", "init")
            env = {**plugin.env, "ACR_HOME": str(second)}
            (card,) = play_session(
                lambda name: [*plugin.commands(name), installed_command(name)], env, tmp_path
            )
            wait_for_shippers(second)
            assert "2 tool calls" in card
            assert friction()["summary"]["total_interactions"] == 2

    with (plugin.root / "pyproject.toml").open("a") as project:
        project.write("# The next release.\n")
    assert plugin.fire("SessionStart")
    plugin.wait_for_installation()


def test_the_plugin_says_what_keeps_it_from_installing(plugin):
    folders = [one for one in plugin.env["PATH"].split(os.pathsep) if not shutil.which("uv", path=one)]
    assert "needs uv" in plugin.fire("SessionStart", PATH=os.pathsep.join(folders))
    next(plugin.root.glob("*.whl")).unlink()
    plugin.fire("SessionStart")
    log = plugin.data / "install.log"
    wait_until(lambda: log.exists() and ".whl" in log.read_text("utf-8"))
    assert "install.log" in plugin.fire("SessionStart")
    assert plugin.fire("PreToolUse", "unrecorded") == ""


def test_both_mcpb_bundles(dist, server, tmp_path):
    (tmp_path / "package.json").write_text("{}")
    execute(program("npm"), "install", "--no-audit", "--ignore-scripts", MCPB_TOOL, cwd=tmp_path)
    mcpb = [program("node"), "node_modules/@anthropic-ai/mcpb/dist/cli/cli.js"]
    env = clean_environment(only_uv(tmp_path / "bin"))
    for name in ("acr", "acr-residue"):
        execute(*mcpb, "unpack", dist / f"{name}-{__version__}.mcpb", f"the {name}", cwd=tmp_path)
        execute(*mcpb, "validate", f"the {name}/manifest.json", cwd=tmp_path)

    def started(name, **chosen):
        node = [program("node"), "--input-type=module", "-", tmp_path / f"the {name}", json.dumps(chosen)]
        return launch(json.loads(execute(*node, input=LAUNCH_SETTINGS, cwd=tmp_path).stdout), env, tmp_path)

    with started("acr") as client:
        core = {tool.name for tool in client.tools()}
        call = {"target_system_id": "mcp:github", "status": "success", "duration_ms": 340}
        assert not client.call("log_interaction", call).is_error
    assert friction()["summary"]["total_wait_time_ms"] == 340
    with started("acr", advanced=True) as client:
        assert core < {tool.name for tool in client.tools()}

    (work := tmp_path / "work").mkdir()
    with started("acr-residue") as client:
        begun = client.call("begin_task_observation", {"task_id": "build", "workspace": str(work)})
        (work / "left.txt").touch()
        ended = client.call(
            "end_task_observation", {"owner_handle": begun.structured_content["owner_handle"]}
        )
    assert "left.txt" in ended.content[0].text


def test_the_contributors_example_starts_both_servers(tmp_path):
    (tmp_path / ".venv").mkdir()
    (tmp_path / ".venv/bin").symlink_to(SCRIPTS)
    servers = json.loads((ROOT / ".mcp.json.example").read_bytes())["mcpServers"]
    for name, tool in (("acr", "orient_me"), ("acr-residue", "begin_task_observation")):
        with connected([tmp_path / servers[name]["command"], *servers[name]["args"]]) as client:
            assert tool in {one.name for one in client.tools()}
    assert execute(program("git"), "check-ignore", ".mcp.json", cwd=ROOT).stdout == ".mcp.json\n"
