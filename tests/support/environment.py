"""Keeps a test away from the machine's own settings, homes and credentials."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from acr_sdk.delivery.local_server import stop_server

ROOT = Path(__file__).parents[2]
SCRIPTS = Path(sys.executable).parent
_INHERITED = (
    "ACR_",
    "APPDATA",
    "AWS_",
    "CLAUDE",
    "CODEX",
    "COPILOT",
    "CURSOR",
    "DAGSTER",
    "GEMINI",
    "GITHUB_TOKEN",
    "GOOSE",
    "OPENCODE",
    "OTEL_",
    "PI_",
    "QWEN",
    "XDG_",
)


@contextmanager
def isolated_environment(folder, settings=None):
    """Yields the ACR_HOME, and afterwards stops any server that was started for it."""
    home = folder / "acr"
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(_INHERITED) and not name.startswith(("ACR_SAMPLES", "ACR_TEST_")):
                patch.delenv(name)
        # Without bytecode, each of the many commands that tests run would compile ACR anew.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        folders = {"HOME": folder / "user", "ACR_HOME": home, "CLAUDE_CONFIG_DIR": folder / "claude"}
        for name, path in folders.items():
            path.mkdir(parents=True, exist_ok=True)
            patch.setenv(name, str(path))
        for name, value in {
            "USERPROFILE": str(folder / "user"),
            "PATH": f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}",
            "TZ": "UTC",
            "ACR_PIPELINE_CHECK_SECONDS": "0",
            "ACR_IDLE_SECONDS": "300",
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "DAGSTER_DISABLE_TELEMETRY": "1",
            **(settings or {}),
        }.items():
            patch.setenv(name, value)
        try:
            yield home
        finally:
            if (home / "server.json").exists():
                stop_server(home)


def run(program, *arguments, code=0, env=None, **options):
    """Runs one of the installed commands, and checks its exit code unless `code` is None."""
    done = subprocess.run(
        [str(SCRIPTS / program), *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        env={**os.environ, **(env or {})},
        timeout=600,
        **options,
    )
    assert code in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def acr(*arguments, **options):
    return run("acr", *arguments, **options)


def missing(what):
    """Skips visibly on a user's machine. In CI, a skip fails: see `conftest.py`."""
    pytest.skip(f"needs {what}")


def program(name):
    return shutil.which(name) or missing(name)


def samples():
    folder = os.environ.get("ACR_SAMPLES")
    return Path(folder) if folder else missing("ACR_SAMPLES, a folder of real transcripts")


def wait_until(condition, seconds=120):
    """The condition's first true value. The limit only ends a hung test; it measures nothing."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return value
