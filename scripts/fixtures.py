"""Writes this version's ACR_HOME and Residue store, which every later release must open.

tests/release/test_stored_formats.py expects the same calls in every version's, so add but do not change.

Example: python -m scripts.fixtures
"""

import argparse
import gzip
import io
import json
import sys
import tarfile
import tempfile
from pathlib import Path

from acr_hook.ledger.collect import collect
from acr_hook.ledger.database import open_ledger
from acr_sdk import ACRClient, __version__
from acr_sdk.contracts.receipts import wire_receipt
from acr_sdk.delivery.connection import Connection
from acr_sdk.delivery.journal import Journal
from tests.hook.support import call, hooked_call, run_import, transcript
from tests.support.environment import ROOT, SCRIPTS, isolated_environment, run
from tests.support.mcp_client import connected
from tests.support.receipts import DAY, MINUTE, at_utc, now, receipt
from tests.support.server import running_server

FIXTURES = ROOT / "tests/release/fixtures"
# These belong to the processes that wrote the fixture. A test must never dial the port in server.json.
_PASSING = ("server.json", "lock", "*.lock", "*.log", "*.stamp")


def write_home(home: Path) -> None:
    """A day in each place where a call can be. The first has 1 call of 1 s, the second 2, and so on."""

    def starts(day: str, count: int) -> list[int]:
        return [at_utc(f"{day}T10:00") + number * MINUTE for number in range(count)]

    def receipts(day: str, count: int) -> list[dict[str, object]]:
        return [receipt(at=at, duration_ms=1000, receipt_id=f"at-{at}") for at in starts(day, count)]

    run("acr-hook", "programs", "deploy.sh")
    with running_server() as server:
        agent = server.home_agent()
        agent.declare(mcp_components=[{"id": "github"}])
        ACRClient().register(public_key="a-second-agent-of-the-same-home-0", name="second")
        with connected([SCRIPTS / "acr-mcp"], env={"ACR_ADVANCED": "1"}) as client:
            assert not client.call("configure_deep_composition", {"enabled": False}).is_error
        agent.send(*receipts("2025-03-01", 1))
        server.run_steps("staged", "receipts", "daily_summaries", "archival", now=now() + 8 * DAY)
        transcript([line for at in starts("2025-06-02", 2) for line in call(f"at-{at}", at, session="read")])
        run_import()
        server.run_steps()
        agent.send(*receipts("2025-06-03", 3))
    for at in starts("2025-06-04", 4):
        hooked_call(home, f"at-{at}", at, 1000, session="in the ledger")
    with open_ledger(home) as db:
        collect(home, db)
    for at in starts("2025-06-05", 5):
        hooked_call(home, f"at-{at}", at, 1000, session="in the spool")
    unsent = Journal(home, Connection().destination)
    for at in starts("2025-06-06", 6):
        fields = {"target_system_id": "mcp:github", "status": "success", "request_timestamp_ms": at}
        wire, _ = wire_receipt({**fields, "duration_ms": 1000})
        unsent.append(json.dumps(wire).encode() + b"\n")


def write_store(workspace: Path) -> None:
    """A retained report of a run that left two files, and a session that is still open."""
    workspace.mkdir()
    leave = "open('left.txt', 'w'); open('debug.log', 'w')"
    run("acr-residue", "run", "--settle", "0", "--", sys.executable, "-c", leave, cwd=workspace)
    run("acr-residue", "report", "retain", input=run("acr-residue", "handle").stdout)
    run("acr-residue", "session", "begin", "--session", "unfinished", "--workspace", workspace)


def pack(folder: Path, archive: Path) -> None:
    """Without the owner's name or the files' times."""
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as tar:
        for path in sorted(folder.rglob("*")):
            if path.is_file() and not any(map(path.match, _PASSING)):
                entry = tarfile.TarInfo(path.relative_to(folder).as_posix())
                entry.size, entry.mode = path.stat().st_size, 0o600
                tar.addfile(entry, io.BytesIO(path.read_bytes()))
    archive.write_bytes(gzip.compress(content.getvalue(), mtime=0))
    print(f"Wrote {archive} ({archive.stat().st_size:,} bytes).")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--output", type=Path, default=FIXTURES, metavar="DIR")
    parser.add_argument("--replace", action="store_true", help="for a version that is not yet published")
    options = parser.parse_args()
    homes, stores = (options.output / f"{kind}-{__version__}.tar.gz" for kind in ("home", "residue"))
    if (homes.exists() or stores.exists()) and not options.replace:
        sys.exit(f"Version {__version__} has its fixtures. Raise it, or if it is unpublished give --replace.")
    options.output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        with isolated_environment(Path(folder, "first")) as home:
            write_home(home)
            pack(home, homes)
        with isolated_environment(Path(folder, "second")) as home:
            write_store(Path(folder, "shop"))
            pack(home / "residue", stores)


if __name__ == "__main__":
    main()
