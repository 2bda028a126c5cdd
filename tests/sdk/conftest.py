import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.sdk.support import LANGUAGES, RemoteClient, front_of
from tests.support.environment import ROOT, program

DRIVERS = Path(__file__).with_name("drivers")
# Taken before any test replaces HOME: npm needs the user's own registry and certificate settings.
NPM_ENVIRONMENT = dict(os.environ)


@pytest.fixture(scope="session")
def node_project(tmp_path_factory):
    """A user's project that has installed the packed TypeScript SDK, beside the copy that built it."""
    folder = tmp_path_factory.mktemp("node")
    source, project = folder / "source", folder / "project"
    shutil.copytree(ROOT / "sdk/typescript", source, ignore=shutil.ignore_patterns("node_modules", "dist"))
    project.mkdir()
    (project / "package.json").write_text(json.dumps({"type": "module"}))

    def npm(where, *arguments):
        quiet = ["--no-audit", "--no-fund", "--no-update-notifier", "--cache", folder / "cache"]
        command = [program("npm"), *arguments, *quiet]
        done = subprocess.run(command, cwd=where, env=NPM_ENVIRONMENT, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    npm(source, "install", "--ignore-scripts")
    npm(source, "pack")
    npm(project, "install", *source.glob("*.tgz"))
    for script in DRIVERS.glob("*.mjs"):
        shutil.copy(script, project)
    return project


@pytest.fixture(autouse=True)
def two_shards(home, monkeypatch):
    """Each shard in use costs a run of every step."""
    monkeypatch.setenv("ACR_SHARDS", "2")


@pytest.fixture(params=LANGUAGES)
def language(request):
    return request.param


@pytest.fixture
def start(request):
    """`start(language, url)` is a new process with a client in it. Keywords are its environment."""

    def command(language):
        if language == "typescript":
            return [program("node"), request.getfixturevalue("node_project") / "driver.mjs"]
        client = "AsyncACRClient" if language == "asyncio" else "ACRClient"
        return [sys.executable, DRIVERS / "driver.py", client]

    def start(language, url="", **environment):
        client = RemoteClient([*command(language), url], environment)
        request.addfinalizer(client.kill)
        return client

    return start


@pytest.fixture
def front(server):
    with front_of(server.url) as running:
        yield running
