"""Each Python and npm package, installed far from the checkout and run."""

import json
import shlex
import zipfile
from pathlib import Path

import pytest

from acr_sdk import __version__
from tests.hook.support import friction, installed_command, wait_for_shippers
from tests.release.support import (
    Installation,
    clean_environment,
    commit_copy,
    execute,
    git,
    play_session,
    write_history,
)
from tests.support.environment import ROOT, program

HEAVY = {"dagster", "duckdb", "fastapi", "polars", "pyarrow", "sqlalchemy"}


def checkout_files():
    return git(ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")


def play_installed_hooks(installed, home, **settings):
    assert Path(shlex.split(installed_command("PreToolUse"))[0]).parent == installed.scripts
    env = clean_environment(**settings)
    (card,) = play_session(lambda event: [installed_command(event)], env, installed.folder)
    wait_for_shippers(home)
    assert "2 tool calls" in card


def do_the_main_job(installed, home):
    write_history()
    assert "3 tool calls" in installed.run("acr", "init").stdout
    play_installed_hooks(installed, home)
    summary = installed.json("acr", "report", "--scope", "all", "--json")["summary"]
    assert (summary["total_interactions"], summary["outcomes"]["failure"]) == (5, 2)
    assert "platform:bash" in installed.run("acr", "report").stdout


def test_the_main_job_from_the_wheel(wheel, home, tmp_path):
    installed = Installation(tmp_path / "a place with spaces", wheel("agent_composition_records"))
    do_the_main_job(installed, home)
    installed.run("acr", "pipeline", "run")
    query = "select sum(call_count) as calls from daily_summaries"
    assert installed.json("acr", "sql", query, "--format", "json") == [{"calls": 5}]
    for command in ("acr", "acr-hook", "acr-mcp", "acr-residue"):
        assert installed.run(command, "--version").stdout == f"{command} {__version__}\n"
    assert installed.json("acr-residue", "doctor")["healthy"]

    assert "overwrite each other" not in installed.run("acr", "doctor", code=None).stdout
    for light in ("acr_hook", "acr_sdk", "acr_residue"):
        installed.add(wheel(light))
    mixed = installed.run("acr", "doctor", code=1).stdout
    assert "acr-hook, acr-sdk, acr-residue shares this environment" in mixed


def test_the_main_job_from_a_local_git_url(home, tmp_path):
    repository = commit_copy(tmp_path / "repository", checkout_files())
    do_the_main_job(Installation(tmp_path / "user's place", f"git+{repository.as_uri()}"), home)


def test_the_sdist_installs(dist, tmp_path):
    installed = Installation(tmp_path, dist / f"agent_composition_records-{__version__}.tar.gz")
    assert installed.run("acr", "--version").stdout == f"acr {__version__}\n"


@pytest.mark.parametrize(
    ("name", "folders"),
    [
        ("agent_composition_records", "api cli hook mcp_server pipelines residue sdk warehouse"),
        ("acr_hook", "hook sdk"),
        ("acr_sdk", "sdk"),
        ("acr_residue", "residue"),
    ],
)
def test_a_wheel_holds_its_packages_whole_and_the_licence(wheel, name, folders):
    paths = [file.split("/") for file in checkout_files() if (ROOT / file).is_file()]
    expected = {"/".join(path[1:]) for path in paths if path[0] in folders.split() and path[1][:4] == "acr_"}
    with zipfile.ZipFile(wheel(name)) as archive:
        assert {file for file in archive.namelist() if ".dist-info/" not in file} == expected
        licence = archive.read(f"{name}-{__version__}.dist-info/licenses/LICENSE")
    assert licence == (ROOT / "LICENSE").read_bytes()


def test_the_light_hook_sends_to_a_fleets_server(wheel, server, tmp_path):
    installed = Installation(tmp_path / "hook", wheel("acr_hook"))
    assert not installed.packages() & HEAVY
    # A home of its own, as on another machine: the server is known only by its address.
    client = {"ACR_HOME": str(tmp_path / "client")}
    installed.run("acr-hook", "init", ACR_API_URL=server.url, **client)
    installed.run("acr-hook", "ship", ACR_API_URL=server.url, **client)
    play_installed_hooks(installed, tmp_path / "client", **client)
    installed.run("acr-hook", "ship", **client)
    assert "Everything has been sent" in installed.run("acr-hook", "status", **client).stdout
    identity = json.loads((tmp_path / "client/identity.json").read_bytes())
    body = server.http.get(
        f"/api/v1/agent/{identity['agent_id']}/friction?scope=all", headers={"X-Api-Key": identity["api_key"]}
    ).json()
    assert (body["summary"]["total_interactions"], body["summary"]["outcomes"]["failure"]) == (2, 1)


def test_the_python_sdk(wheel, server, tmp_path):
    installed = Installation(tmp_path, wheel("acr_sdk"))
    assert not installed.packages() & HEAVY
    code = """if True:
        from acr_sdk import ACRClient, AsyncACRClient
        acr = ACRClient()
        acr.log_interaction("mcp:github", status="success", duration_ms=340)
        print(acr.get_friction_report(scope="week")["summary"]["total_wait_time_ms"])
    """
    assert installed.run("python", "-c", code).stdout == "340\n"
    assert friction()["summary"]["total_interactions"] == 1


def test_the_typescript_sdk(dist, server, tmp_path):
    (tmp_path / "package.json").write_text("{}")
    execute(program("npm"), "install", "--no-audit", dist / f"acr-sdk-{__version__}.tgz", cwd=tmp_path)
    code = """
        import { ACRClient } from 'acr-sdk';
        const acr = new ACRClient();
        await acr.logInteraction({ target_system_id: 'mcp:github', status: 'success', duration_ms: 340 });
        console.log((await acr.getFrictionReport(undefined, 'week')).summary.total_wait_time_ms);
    """
    assert execute(program("node"), "--input-type=module", "-", input=code, cwd=tmp_path).stdout == "340\n"
    assert friction()["summary"]["total_interactions"] == 1
    package = tmp_path / "node_modules/acr-sdk"
    assert "class ACRClient" in (package / "dist/client/client.d.ts").read_text("utf-8")
    assert (package / "LICENSE").read_bytes() == (ROOT / "LICENSE").read_bytes()


def test_residue_alone(wheel, tmp_path):
    installed = Installation(tmp_path / "residue", wheel("acr_residue"))
    assert not installed.packages() & HEAVY
    (work := tmp_path / "work").mkdir()
    command = [installed.scripts / "python", "-c", f"open({str(work / 'left.txt')!r}, 'w')"]
    done = installed.run(
        "acr-residue", "run", "--workspace", work, "--fail-on-residue", "--", *command, code=3
    )
    assert "left.txt" in done.stderr
