"""Sends the generated fleet through a real server and pipeline, in a home of its own."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from acr_cli.demo.generator import LABEL, Member, generate_fleet
from acr_sdk.delivery import signing, transport
from acr_sdk.delivery.connection import Connection
from acr_sdk.delivery.home import acr_home, write_record
from acr_sdk.delivery.local_server import stop_server
from acr_sdk.errors import ACRError

_MARKER = "demo.json"
_BATCH = 5000


def enter_demo_home(home: Path) -> Connection:
    """Empties an earlier demo's folder, and points this process at it and at nothing of the user's."""
    try:
        if (home / _MARKER).is_file():
            stop_server(home)
            shutil.rmtree(home)
        elif home.exists() and any(home.iterdir()):
            raise ACRError(f"{home} is not empty and holds no earlier demo. Give --home a new folder.")
    except OSError as error:
        raise ACRError(f"Cannot use {home} for the demo: {error.strerror}.") from error
    # The user's settings may name a team's server, lake or webhook, which generated data must not reach.
    for name in [name for name in os.environ if name.startswith(("ACR_", "DAGSTER_HOME"))]:
        del os.environ[name]
    os.environ |= {"ACR_HOME": str(home), "ACR_SHARDS": "1", "ACR_PIPELINE_CHECK_SECONDS": "0"}
    write_record(acr_home() / _MARKER, 1, {"data": LABEL})
    return Connection(provider_class="anthropic")


def send_fleet(connection: Connection, size: int, seed: int) -> int:
    """The home's own agent is the first. Gives the number of calls."""
    url, calls = connection.base_url(), 0
    for number, member in enumerate(generate_fleet(size, seed, time.time_ns() // 1_000_000)):
        _send(url, _register(url, member, number) if number else connection.api_key(), member)
        calls += len(member.receipts)
    return calls


def run_pipeline() -> None:
    command = [sys.executable, "-P", "-m", "acr_cli", "pipeline", "run"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        raise ACRError(f"The demo's pipeline failed:\n{done.stderr.strip()[-2000:]}")


def _register(url: str, member: Member, number: int) -> str:
    body = {
        **signing.signed_registration(*signing.new_key_pair()),
        "name": f"{LABEL}-{number}",
        "provider_class": member.provider_class,
    }
    return str(transport.send(url, "POST", "/api/v1/register", body=body)["api_key"])


def _send(url: str, key: str, member: Member) -> None:
    headers = {"Authorization": f"Bearer {key}"}
    declaration = {"composition": member.composition}
    transport.send(url, "POST", "/api/v1/composition/update", body=declaration, headers=headers)
    for start in range(0, len(member.receipts), _BATCH):
        part = slice(start, start + _BATCH)
        batch = {"receipts": member.receipts[part], "turns": member.turns[part]}
        transport.send(url, "POST", "/api/v1/receipts", body=batch, headers=headers, timeout=120)
