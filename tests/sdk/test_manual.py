"""The manual's examples run and print what it says, on SDKs installed as a user installs them."""

import inspect
import json
import os
import re
import subprocess
import sys
import tomllib
import zipfile
from datetime import UTC, datetime
from importlib.metadata import distribution

import pytest

import acr_sdk
from acr_sdk.contracts.receipts import Details
from tests.support.environment import ROOT, program


def examples(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    assert found
    return [pytest.param(code, id=f"{page}-{number}") for number, code in enumerate(found, 1)]


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def promised(code):
    return re.findall(r"prints: (.*)", code)


@pytest.fixture
def at_midday(monkeypatch):
    """The examples ask for today, which must not end between their write and their read."""
    monkeypatch.setenv("TZ", f"Etc/GMT{datetime.now(UTC).hour - 12 or 1:+}")


@pytest.fixture(scope="module")
def installed_alone(tmp_path_factory):
    """A folder with the SDK's own wheel and its declared dependencies, and nothing else."""
    folder = tmp_path_factory.mktemp("alone")
    output_of(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT / "sdk")
    (wheel,) = folder.glob("acr_sdk-*.whl")
    site = folder / "site"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    assert sorted(os.listdir(site)) == ["acr_sdk", f"acr_sdk-{acr_sdk.__version__}.dist-info"]
    assert (site / "acr_sdk/py.typed").exists()
    wanted = tomllib.loads((ROOT / "sdk/pyproject.toml").read_text())["project"]["dependencies"]
    for name in ["cffi", *(re.match(r"\w+", requirement)[0] for requirement in wanted)]:
        package = distribution(name)
        for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            (site / top).symlink_to(package.locate_file(top))
    return site


def run_alone(site, code, **environment):
    return output_of(sys.executable, "-SP", "-c", code, env={**os.environ, "PYTHONPATH": site, **environment})


@pytest.mark.parametrize("code", examples("sdks.md", "python"))
def test_a_python_example_runs_on_the_sdk_alone(code, installed_alone, server, at_midday):
    assert run_alone(installed_alone, code).splitlines() == promised(code)


@pytest.mark.parametrize("code", examples("migrating.md", "python"))
def test_a_migration_example_runs(code, server):
    environment = {**os.environ, "ACR_API_URL": server.url, "no_proxy": "127.0.0.1", "NO_PROXY": "127.0.0.1"}
    assert output_of(sys.executable, "-c", code, env=environment).splitlines() == promised(code)


@pytest.mark.parametrize("code", examples("sdks.md", "ts"))
def test_a_typescript_example_compiles_and_runs(code, node_project, server, at_midday):
    # Without Node's own types, which a user of the package need not have.
    misuse = "// @ts-expect-error\n() => acr.logInteraction({ target_system_id: 'a', status: 'ok' });"
    (node_project / "example.ts").write_text(f"{code}\n{misuse}\n")
    compiler = node_project.parent / "source/node_modules/.bin/tsc"
    output_of(
        compiler, "--strict", "--module", "nodenext", "--target", "es2022", "example.ts", cwd=node_project
    )
    assert output_of(program("node"), node_project / "example.js").splitlines() == promised(code)


def test_alone_and_without_a_server_the_python_sdk_says_what_to_do(installed_alone, tmp_path):
    code = "from acr_sdk import *\ntry: ACRClient().get_health()\nexcept UnreachableError as e: print(e)"
    assert "Set ACR_API_URL" in run_alone(installed_alone, code, PATH=str(tmp_path))


def test_the_package_and_the_modules_that_commands_use_stay_cheap_to_import(installed_alone):
    def loaded(modules):
        code = f"import sys; before = set(sys.modules); import {modules}; print(*set(sys.modules) - before)"
        return set(run_alone(installed_alone, code).split())

    assert loaded("acr_sdk") == {"acr_sdk"}
    heavy = {
        "asyncio",
        "cryptography",
        "filelock",
        "logging",
        "platformdirs",
        "tzlocal",
        "urllib3",
        "acr_sdk.client.sync_client",
    }
    assert not heavy & loaded(
        "acr_sdk.delivery.connection, acr_sdk.contracts.targets, acr_sdk.contracts.formatting"
    )


def test_the_typescript_package_needs_nothing_and_has_our_version(node_project):
    package = json.loads((node_project / "node_modules/acr-sdk/package.json").read_text())
    assert package["version"] == acr_sdk.__version__
    assert [name for name in os.listdir(node_project / "node_modules") if name[0] != "."] == ["acr-sdk"]
    code = "import { skillHash } from 'acr-sdk'; console.log(skillHash('\\ufeff abc\\r\\n'))"
    assert output_of(program("node"), "--input-type=module", "-e", code, cwd=node_project).startswith(
        "ba7816bf"
    )


def test_the_reference_names_every_method_and_detail():
    methods = {name for name, _ in inspect.getmembers(acr_sdk.ACRClient, callable) if name[0] != "_"}
    page = (ROOT / "docs/sdk-reference.md").read_text()
    assert set(re.findall(r"^\| `(\w+)`", page, re.MULTILINE)) == methods
    assert Details.__annotations__.keys() <= set(re.findall(r"`(\w+)`", page))
