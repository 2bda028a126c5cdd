"""What `acr doctor` looks at beyond capture: the installation, the server, the pipeline and the lake."""

import socket
from collections.abc import Iterator
from datetime import datetime
from importlib import metadata
from typing import Any
from urllib.parse import urlsplit

from acr_hook.install import diagnosis
from acr_hook.install.diagnosis import Finding
from acr_hook.ledger.database import open_ledger, read_note
from acr_hook.percall.files import now_ms
from acr_hook.shipping.resending import RECOVERED_NOTE, catch_up, server_storage
from acr_hook.shipping.shipper import flush
from acr_sdk import __version__
from acr_sdk.contracts.formatting import counted
from acr_sdk.contracts.vocabulary import DAY_MS
from acr_sdk.delivery import local_server
from acr_sdk.delivery.connection import Connection
from acr_sdk.delivery.home import acr_home
from acr_sdk.errors import ACRError, APIError

_FULL = "agent-composition-records"
# Each holds files that the full package holds too.
_LIGHT = ("acr-hook", "acr-sdk", "acr-residue")


def findings() -> list[Finding]:
    found = [_installation(), *diagnosis.findings(acr_home())]
    try:
        found += _server_side(Connection(timeout=20))
    except ACRError as error:
        found.append(Finding("Identity", False, str(error), "Then run `acr doctor` again."))
    return found


def _installation() -> Finding:
    installed = {(dist.name or "").lower().replace("_", "-") for dist in metadata.distributions()}
    if mixed := [name for name in _LIGHT if name in installed]:
        detail = (
            f"{', '.join(mixed)} shares this environment with {_FULL}, and they overwrite each other's files."
        )
        fix = f"Uninstall {' and '.join(mixed)}, then install {_FULL} again with --force-reinstall."
        return Finding("Installation", False, detail, fix)
    return Finding("Installation", True, f"ACR {__version__}, with its data in {acr_home()}.")


def _server_side(connection: Connection) -> Iterator[Finding]:
    is_embedded = connection.remote_url is None
    was_running = not is_embedded or local_server.find_server(connection.home) is not None
    if not was_running and (port := _taken_port(connection)):
        detail = f"Another program holds port {port}, which earlier cards' links name. It is sent no key."
        yield Finding("Port", False, detail, "ACR moves to a free port now. `acr open` gives a new link.")
    try:
        health = connection.public("GET", "/api/v1/health")
    except ACRError as error:
        fix = (
            "`acr serve` shows why it cannot start."
            if is_embedded
            else "Check the URL and the network, or ask its operator."
        )
        yield Finding("Server", False, str(error), f"{fix} Calls wait in the spool meanwhile.")
        return
    yield Finding(
        "Server",
        True,
        f"{'Embedded' if is_embedded else 'Remote'}, version {health.get('version', 'unknown')}.",
    )
    yield from _clock(health)
    yield from _recovery(connection)
    yield _access(connection)
    yield from _telemetry(connection)
    yield _pipeline(health, is_embedded=is_embedded, was_running=was_running)


def _clock(health: dict[str, Any]) -> Iterator[Finding]:
    if timestamp := health.get("timestamp"):
        lead_ms = now_ms() - datetime.fromisoformat(timestamp).timestamp() * 1000
        if abs(lead_ms) > 60_000:
            way = "ahead of" if lead_ms > 0 else "behind"
            detail = f"It is {abs(lead_ms) / 60_000:,.0f} min {way} the server's, and calls carry its time."
            yield Finding("Clock", False, detail, "Set this machine's clock, or tell the server's operator.")


def _recovery(connection: Connection) -> Iterator[Finding]:
    """Compares the ledger with the server, and sends again what the server has lost."""
    try:
        with open_ledger(connection.home) as db:
            if catch_up(connection, db):
                flush(connection)
            at_ms = int(read_note(db, RECOVERED_NOTE) or 0)
        missing = server_storage(connection)["missing"]
    except ACRError as error:
        if not isinstance(error, APIError) or error.status >= 500:  # `_access` words a refusal.
            yield Finding("Recovery", False, str(error), "acr flush")
        return
    if missing:
        yield Finding("Recovery", False, missing["note"], missing["action"])
    elif now_ms() - at_ms < 7 * DAY_MS:
        detail = "The server or the ledger lost data lately. The ledger and the transcripts were sent again."
        yield Finding("Recovery", True, detail)


def _taken_port(connection: Connection) -> int | None:
    if not (last := local_server.recorded_server(connection.home)):
        return None
    url = urlsplit(last.url)
    try:
        socket.create_connection((url.hostname, url.port or 0), timeout=2).close()
    except OSError:
        return None
    return url.port


def _access(connection: Connection) -> Finding:
    """Reading all history through a lens proves the key and every file that holds the agent's calls."""
    try:
        body = connection.agent_request("GET", "activity", query={"scope": "all"})
    except ACRError as error:
        fixes = {
            "LENS_DEGRADED": "Restore that file from a backup; see Recovery on the operations page.",
            "EVICTED": "Ask the server's operator. Calls wait on this machine meanwhile.",
            "SHUT_OUT": "Use the identity.json of the machine that rotated the key. Calls wait meanwhile.",
            "CONFLICT": "`acr agent delete` clears this machine's copy; `acr init` makes a new agent.",
        }
        fix = fixes.get(error.code) if isinstance(error, APIError) else None
        return Finding(
            "Data", False, str(error), fix or "Check ACR_AGENT_ID, ACR_API_KEY and ACR_ENROLMENT_TOKEN."
        )
    return Finding("Data", True, f"{connection.agent_id} has {counted(body['total_interactions'], 'call')}.")


def _telemetry(connection: Connection) -> Iterator[Finding]:
    """Exporters rarely show what the server answered, so it keeps that for each service."""
    try:
        senders = connection.agent_request("GET", "telemetry")["senders"]
    except ACRError:
        return  # `_access` has said why.
    for sender in senders:
        service, exported_at = sender["service"], sender["exported_at_ms"]
        if now_ms() - exported_at > 7 * DAY_MS:
            continue
        if exported_at - (sender["rejected_at_ms"] or 0) < DAY_MS:
            detail = f"Records from {service} were rejected: {sender['cause']}."
            yield Finding("Telemetry", False, detail, "Upgrade or correct the sender, or use `acr import`.")
        elif exported_at - (sender["yielded_at_ms"] or 0) > 7 * DAY_MS:
            detail = (
                f"{service} exports, but nothing in it was a tool call or a model request that ACR reads."
            )
            fix = "Export logs too if it is an agent host. The OpenTelemetry page lists what is read."
            yield Finding("Telemetry", False, detail, fix)
        else:
            yield Finding("Telemetry", True, f"{service} exports calls or model requests.")


def _pipeline(health: dict[str, Any], *, is_embedded: bool, was_running: bool) -> Finding:
    troubled = [job for job in health.get("jobs", []) if job["status"] not in ("ok", "pending")]
    last_run = health.get("last_aggregation_at")
    # An on-demand server that was idle has missed its runs, and with no new data has missed nothing.
    has_backlog = (health.get("last_data_observed_at") or "") > (last_run or "")
    if not any(job["failure"] or was_running or has_backlog for job in troubled):
        return Finding(
            "Pipeline", True, f"Last run: {last_run}." if last_run else "Its first run is still to come."
        )
    first, *others = troubled
    detail = f"{first['name']} is {first['status']}" + (f" ({first['failure']})" if first["failure"] else "")
    detail += f", with {counted(len(others), 'other step')}" if others else ""
    fix = (
        "`acr pipeline run --due` catches up, or says why it cannot."
        if is_embedded
        else "Its operator should look at Dagster's daemon and workers."
    )
    return Finding("Pipeline", False, f"{detail}; last success: {first['last_success_at'] or 'never'}.", fix)
