import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from acr_residue.main import build_parser
from acr_residue.tasks.operations import OPERATIONS
from tests.residue.support import RESIDUE, linux_only

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs" / "residue.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("", "one JSON value"),
        ("{} {}", "one JSON value"),
        ("[]", "Expected `object`"),
        ('{"task_id": "t"}', "missing required field `workspace`"),
        ('{"task_id": "t", "workspace": "x", "extra": 1}', "unknown field `extra`"),
        ('{"task_id": "t", "workspace": "x", "recovery_profile": "EPHEMERAL"}', "needs the MCP server"),
        pytest.param(" " * (16 * 2**20 + 1), "larger than 16 MiB", id="huge"),
    ],
)
def test_bad_input_names_its_cause(account, text, why):
    done = account.cli("begin", text=text)
    assert (done.returncode, done.stdout) == (1, "")
    assert why in json.loads(done.stderr)["error"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_input_as_windows_saves_it(account, workspace, encoding):
    text = json.dumps({"task_id": "tâche", "workspace": str(workspace)}, ensure_ascii=False) + "\r\n\r\n"
    output = subprocess.check_output([*RESIDUE, "begin"], input=text.encode(encoding), env=account.env)
    assert json.loads(output)["task_id"] == "tâche"


def test_usage_and_settings_errors(account):
    assert account.cli().returncode == account.cli("report").returncode == 2
    account.env["ACR_RESIDUE_MAX_STORE_MB"] = "lots"
    assert (
        account.cli("list").stderr
        == "acr-residue: ACR_RESIDUE_MAX_STORE_MB must be a positive number, not 'lots'\n"
    )


def verbs(parser, path=()):
    groups = [action.choices for action in parser._actions if isinstance(action.choices, dict)]
    if not groups:
        yield (
            " ".join(path),
            {
                action.option_strings[0]: action.help
                for action in parser._actions[1:]
                if action.option_strings
            },
        )
    for name, child in (groups[0] if groups else {}).items():
        yield from verbs(child, (*path, name))


def test_the_manual_or_the_help_explains_every_command_flag_tool_and_setting(account):
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "residue").rglob("*.py"))
    names = set(re.findall(r"ACR_[A-Z_]*(?:HOME|RESIDUE_[A-Z_]+)", source))
    names |= {operation.tool for operation in OPERATIONS if operation.tool}
    for operation in filter(lambda operation: operation.verb, OPERATIONS):
        schema = json.loads(account.cli(*operation.verb.split(), "--schema").stdout)
        assert tuple(schema["properties"]) == operation.request.__struct_fields__
    flags = {}
    for verb, own in verbs(build_parser()):
        names.add(verb)
        flags |= own
    assert {"session begin", "--fail-on-residue", "ACR_RESIDUE_MAX_ENTRIES"} <= names | flags.keys()
    assert [flag for flag, text in flags.items() if not text] == []
    assert [name for name in names if f"`{name}" not in MANUAL] == []


@linux_only
def test_the_demo_prints_what_the_manual_shows(account, tmp_path, adopt):
    [demo] = re.findall(r"```console\n(.*?)```", MANUAL, flags=re.DOTALL)
    script = "\n".join(line[2:] for line in demo.splitlines() if line.startswith("$ "))
    expected = [line for line in demo.splitlines() if not line.startswith("$ ")]
    account.env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-c", script],
        cwd=tmp_path,
        env=account.env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    if (pid_file := tmp_path / "demo" / "server.pid").exists():
        adopt(pid_file.read_text())

    def steady(line):
        line = re.sub(r"(?<= )/\S+", "PATH", line)
        return re.sub(r"\b[0-9a-f]{8}\b|(?<=PID )\d+|(?<=:)\d{4,5}|\d+ B", "N", line)

    assert list(map(steady, done.stdout.decode().splitlines())) == list(map(steady, expected))
