"""Writes one call to a server and reads it back through two lenses. Exits 1 if it does not come back.

The server is ACR_API_URL, else an embedded one in a temporary home. Give ACR_AGENT_ID and ACR_API_KEY,
or each run registers a new agent.

Example: python -m scripts.smoke
"""

import argparse
import secrets
import sys
import tempfile
from pathlib import Path

from acr_sdk import ACRClient, ACRError
from acr_sdk.delivery.local_server import stop_server

_TARGET = "platform:acr-smoke-test"


def write_and_read_back(client: ACRClient) -> None:
    # A session and a duration of its own, so that an earlier run's call cannot pass for this one.
    session, duration_ms = secrets.token_hex(16), 1 + secrets.randbelow(999)
    client.get_agent()  # Logging never raises, so an absent server or a wrong key must show here.
    sent = client.log_interaction(_TARGET, status="success", duration_ms=duration_ms, session_id=session)
    if not client.flush():
        raise ACRError("The server did not take the receipt.")
    found = client.get_receipts(scope="week", receipt_id=str(sent)).get("receipt")
    if not found:
        raise ACRError(f"The server acknowledged {sent}, but its receipt log does not have it.")
    summary = client.get_friction_report(session=found["session_id"])["summary"]
    seen = summary["total_interactions"], summary["total_wait_time_ms"]
    if seen != (1, duration_ms):
        raise ACRError(f"Wrote 1 call of {duration_ms} ms, but friction shows {seen[0]} of {seen[1]} ms.")
    print(f"Wrote {sent} and read it back.")


def main() -> None:
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter).parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        try:
            with ACRClient(home=home) as client:
                write_and_read_back(client)
        except ACRError as error:
            sys.exit(f"The smoke test failed. {error}")
        finally:
            stop_server(Path(home))


if __name__ == "__main__":
    main()
