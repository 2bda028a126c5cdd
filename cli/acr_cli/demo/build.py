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
        agent_id, key = _register(url, member) if number else (connection.agent_id, connection.api_key())
        if member.team:
            body = {"name": f"{LABEL}-{number}", "team": member.team}
            _post(url, key, f"agent/{agent_id}/introduction", body)
        _send(url, key, member)
        calls += len(member.receipts)
    return calls


def run_pipeline() -> None:
    command = [sys.executable, "-P", "-m", "acr_cli", "pipeline", "run"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        raise ACRError(f"The demo's pipeline failed:\n{done.stderr.strip()[-2000:]}")


def _register(url: str, member: Member) -> tuple[str, str]:
    body = {**signing.signed_registration(*signing.new_key_pair()), "provider_class": member.provider_class}
    reply = transport.send(url, "POST", "/api/v1/register", body=body)
    return reply["agent_id"], reply["api_key"]


def _send(url: str, key: str, member: Member) -> None:
    for composition in member.compositions:
        _post(url, key, "composition/update", {"composition": composition})
    for start in range(0, len(member.receipts), _BATCH):
        part = slice(start, start + _BATCH)
        _post(url, key, "receipts", {"receipts": member.receipts[part], "turns": member.turns[part]})


def _post(url: str, key: str, route: str, body: object) -> None:
    headers = {"Authorization": f"Bearer {key}"}
    transport.send(url, "POST", f"/api/v1/{route}", body=body, headers=headers, timeout=120)
