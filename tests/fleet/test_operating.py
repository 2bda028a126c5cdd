"""The procedures of docs/fleet.md, carried out."""

import json
import os
import re
import shutil
import subprocess
import tomllib

from acr_cli.main import build_parser
from tests.api.support import stored
from tests.fleet.support import SERVICES
from tests.support.environment import ROOT, acr, run, wait_until
from tests.support.fleet import BUCKET, S3, fleet_storage, postgres_program, shared
from tests.support.receipts import receipt
from tests.support.server import running_server

MANUAL = (ROOT / "docs/fleet.md").read_text()


def follow_manual(program, folder):
    """Runs the manual's own line for one of Postgres's programs."""
    (line,) = re.findall(rf"^{program} (.*)", MANUAL, re.MULTILINE)
    subprocess.run(f"'{postgres_program(program)}' {line}", shell=True, check=True, cwd=folder)


def total(agent):
    return agent.get("friction", scope="all")["summary"]["total_interactions"]


def test_a_running_fleet_is_backed_up_and_restored_elsewhere(fleet, monkeypatch, tmp_path):
    s3, prefix = shared(S3).client(), fleet["ACR_LAKE_URL"].removeprefix(f"s3://{BUCKET}/")
    with running_server() as server:
        agent = server.new_agent()
        agent.declare(mcps=["github"])
        agent.send(*[receipt()] * 3)
        server.run_steps()
        agent.send(*[receipt()] * 2)
        follow_manual("pg_dump", tmp_path)
        # Work goes on between the two halves of the backup, and replaces every file that the dump names.
        agent.send(receipt())
        server.run_steps()
        keys = [item["Key"] for item in s3.list_objects_v2(Bucket=BUCKET, Prefix=prefix)["Contents"]]
        backup = {key: s3.get_object(Bucket=BUCKET, Key=key)["Body"].read() for key in keys}
    for key in keys:
        s3.delete_object(Bucket=BUCKET, Key=key)

    with fleet_storage() as restored:
        for name, value in {**restored, "ACR_HOME": str(tmp_path / "new")}.items():
            monkeypatch.setenv(name, value)
        for key, content in backup.items():
            moved = restored["ACR_LAKE_URL"].removeprefix(f"s3://{BUCKET}/") + key.removeprefix(prefix)
            s3.put_object(Bucket=BUCKET, Key=moved, Body=content)
        follow_manual("pg_restore", tmp_path)
        with running_server() as server:
            agent.http = server.http
            # The dump knows of five calls. The sixth is found in the lake.
            assert total(agent) == 6
            agent.declare(mcps=["slack"])
            assert len(agent.get("compositions")["compositions"]) == 2
            agent.send(receipt())
            server.run_steps()
            assert total(agent) == 7


def test_a_stopped_embedded_home_is_restored_by_copying_it(home, monkeypatch, tmp_path):
    with running_server() as server:
        server.home_agent().send(receipt(), receipt())
        server.run_steps()
    shutil.copytree(home, tmp_path / "restored")
    shutil.rmtree(home)
    monkeypatch.setenv("ACR_HOME", str(tmp_path / "restored"))
    with running_server() as server:
        assert total(server.home_agent()) == 2


def test_a_user_joins_with_the_token_and_brings_history_only_when_asked(fleet, monkeypatch, tmp_path):
    monkeypatch.setenv("ACR_ENROLMENT_TOKEN", "secret")
    call = {"type": "tool_use", "id": "toolu_1", "name": "mcp__github__search", "input": {}}
    result = {"type": "tool_result", "tool_use_id": "toolu_1", "content": "PRIVATE-TEXT"}
    lines = [
        {
            "type": kind,
            "sessionId": "s",
            "uuid": kind,
            "cwd": "/PRIVATE-TEXT",
            "timestamp": at,
            "message": message,
        }
        for kind, at, message in [
            ("assistant", "2025-03-04T12:00:00Z", {"id": "msg_1", "role": "assistant", "content": [call]}),
            ("user", "2025-03-04T12:00:02Z", {"role": "user", "content": [result]}),
        ]
    ]
    transcript = tmp_path / "claude/projects/p/s.jsonl"
    transcript.parent.mkdir(parents=True)
    transcript.write_text("".join(json.dumps(line) + "\n" for line in lines))
    laptop = laptop_environment(tmp_path)
    with running_server() as server:
        joining = ("init", "--server", server.url)
        assert "enrolment token" in acr(*joining, "--token", "wrong", env=laptop, code=1).stderr
        acr(*joining, "--token", "secret", env=laptop)
        assert fleet_rows(server) == []
        acr(*joining, "--history", env=laptop)
        assert fleet_rows(server) == [("mcp:github", "search", None)]
    assert not (tmp_path / "laptop/lake").exists()


def test_hooks_from_managed_settings_enrol_a_user_who_never_ran_acr(fleet, monkeypatch, tmp_path):
    monkeypatch.setenv("ACR_ENROLMENT_TOKEN", "secret")
    hooks = json.loads(run("acr-hook", "init", "--print").stdout)["hooks"]
    with running_server() as server:
        given = {"ACR_API_URL": server.url, "ACR_ENROLMENT_TOKEN": "secret"}
        environment = {**os.environ, **laptop_environment(tmp_path), **given}
        call = {"tool_name": "mcp__github__search", "tool_use_id": "toolu_1", "tool_input": {}}
        for event, more in [("PreToolUse", call), ("PostToolUse", call), ("SessionEnd", {})]:
            payload = {"hook_event_name": event, "session_id": "s", "cwd": str(tmp_path), **more}
            command = hooks[event][0]["hooks"][0]["command"]
            subprocess.run(command, shell=True, input=json.dumps(payload), text=True, env=environment)
        assert wait_until(lambda: fleet_rows(server)) == [("mcp:github", "search", None)]
        acr("flush", env=environment)
    assert not (tmp_path / "claude/settings.json").exists()


def laptop_environment(folder):
    unset = dict.fromkeys(("ACR_LAKE_URL", "ACR_DATABASE_URL", "ACR_ENROLMENT_TOKEN"), "")
    return {**unset, "ACR_HOME": str(folder / "laptop"), "CLAUDE_CONFIG_DIR": str(folder / "claude")}


def fleet_rows(server):
    return [tuple(row.values()) for row in stored(server, "target_system_id, operation, project")]


def test_the_image_is_made_of_what_exists_and_the_manual_names_every_setting():
    dockerfile = (ROOT / "deploy/Dockerfile").read_text()
    copied = re.findall(r"^COPY (\S+) \S+$", dockerfile, re.MULTILINE)
    assert len(copied) == 3 and all((ROOT / path).exists() for path in copied)
    (extra,) = re.findall(r"/source\[(\w+)\]", dockerfile)
    assert extra in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    (command,) = re.findall(r"^CMD (.*)", dockerfile, re.MULTILINE)
    served = build_parser(["serve"]).parse_args(json.loads(command)[1:])
    assert not served.open_network and "ACR_ENROLMENT_TOKEN" in SERVICES["api-1"]["environment"]
    assert all(SERVICES[name]["ports"][0].endswith(f":{served.port}") for name in ("api-1", "api-2"))

    deployed = " ".join(path.read_text() for path in (ROOT / "deploy").glob("*.yaml"))
    listed = re.findall(r"^\| `(ACR_\w+)`", (ROOT / "docs/settings.md").read_text(), re.MULTILINE)
    assert set(re.findall(r"ACR_[A-Z_]+", deployed)) - set(listed) == set()
