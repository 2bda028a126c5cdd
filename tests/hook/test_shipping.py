"""Whatever happens to the server, no receipt is lost or doubled."""

import signal
import subprocess
import threading

import pytest

from acr_hook import cli
from acr_hook.ledger import spool
from acr_hook.ledger.collect import collect
from acr_hook.ledger.database import open_ledger
from acr_hook.shipping import background
from acr_hook.shipping.shipper import FlushResult, flush
from acr_sdk.delivery import transport
from acr_sdk.delivery.connection import Connection
from acr_sdk.delivery.local_server import find_server
from acr_sdk.errors import APIError, UnreachableError
from tests.hook.support import (
    SECRET,
    T0,
    call,
    event,
    files_holding,
    friction,
    hook_saw,
    hooked_call,
    outcomes,
    run_import,
    transcript,
)
from tests.sdk.support import front_of
from tests.support.environment import SCRIPTS, wait_until
from tests.support.receipts import DAY, now, receipt


def test_calls_wait_for_an_unreachable_server(home, server, offline, monkeypatch):
    hooked_call(home, "a", T0, 10)
    spool.append_receipt(home, receipt())
    transcript([*call("a", T0), *call("b", T0)])
    background.ship(home)
    with pytest.raises(UnreachableError, match="2 calls that were read are kept"):
        run_import()
    assert not (home / "capture-faults.log").exists()
    monkeypatch.delenv("ACR_API_URL")
    assert outcomes(friction()) == {"success": 3}
    assert flush(Connection()) == FlushResult(0, 0)


@pytest.mark.parametrize(
    ("kind", "content"), [("text/html", b"<h1>Sign in</h1>"), ("application/json", b'{"ok": true}')]
)
def test_calls_are_kept_when_something_else_answers_200(home, server, kind, content):
    hooked_call(home, "a", T0, 10)
    with front_of(server.url) as front:
        front.on_receipts((200, {"Content-Type": kind}, content))
        connection = Connection(front.url)
        with pytest.raises(APIError, match="did not answer as ACR does"):
            flush(connection)
        assert flush(connection) == FlushResult(shipped=1)
        assert outcomes(friction()) == {"success": 1}


@pytest.fixture
def serve(home):
    """Starts `acr serve` as a process of its own."""
    started = []

    def start():
        process = subprocess.Popen([SCRIPTS / "acr", "serve", "--port", "0"], stdout=subprocess.DEVNULL)
        started.append(process)
        wait_until(lambda: process.poll() is not None or find_server(home))
        assert process.returncode is None
        return process

    yield start
    for process in started:
        process.kill()
        process.wait()


def test_a_server_killed_mid_batch_costs_nothing(home, serve, monkeypatch):
    calls, send = 12_000, transport.send
    for number in range(calls):
        hook_saw(home, event("PostToolUse", f"c{number}", "Read", duration_ms=2), T0 + 10 * number)

    def killed_in_flight(process, *request, **options):
        """The process is frozen first, so the kill certainly finds the batch unanswered."""
        process.send_signal(signal.SIGSTOP)
        threading.Timer(0.2, process.kill).start()
        return send(*request, **options)

    def killed_before_its_answer_arrives(process, *request, **options):
        send(*request, **options)
        process.kill()
        raise UnreachableError("connection reset")

    for fate in (killed_in_flight, killed_before_its_answer_arrives):
        process, batches = serve(), []

        def second_batch_is_fatal(url, method, path, fate=fate, process=process, batches=batches, **options):
            batches += [path] if path.endswith("/receipts") else []
            is_fatal = len(batches) == 2
            return (
                fate(process, url, method, path, **options)
                if is_fatal
                else send(url, method, path, **options)
            )

        with monkeypatch.context() as patch, pytest.raises(UnreachableError):
            patch.setattr(transport, "send", second_batch_is_fatal)
            flush(Connection())
        assert process.wait() == -signal.SIGKILL

    serve()
    assert flush(Connection()).shipped == 2000
    summary = friction()["summary"]
    assert (summary["total_interactions"], summary["total_wait_time_ms"]) == (calls, 2 * calls)


def test_a_segment_that_is_collected_twice_counts_once(home, server):
    hooked_call(home, "a", T0, 10)
    spool.append_receipt(home, receipt())
    (segment,) = spool.segments(home)
    content = segment.read_bytes()
    with open_ledger(home) as db:
        collect(home, db)
    segment.write_bytes(content)  # As after a crash between the ledger's commit and the deletion.
    assert outcomes(friction()) == {"success": 2}
    assert spool.segments(home) == []


def test_bad_lines_and_invalid_receipts_are_set_aside_and_the_rest_goes_on(home, server, capsys):
    hooked_call(home, "a", T0, 10)
    with spool.segments(home)[0].open("ab") as segment:
        segment.write(b'{"v": 99}\n{"v":1,"tool":"Ba')
    spool.append_receipt(home, receipt(status="fine"))
    spool.append_receipt(home, receipt(at=now() + 500 * DAY))
    spool.append_receipt(home, {**receipt(session_id=SECRET), "anomaly": {"flagged": True, "detail": SECRET}})
    assert files_holding(home) == []
    assert flush(Connection()) == FlushResult(shipped=2, set_aside=4)
    assert flush(Connection()) == FlushResult(0, 0)
    assert outcomes(friction()) == {"success": 2}
    cli.main(["status", "--set-aside"])
    shown = capsys.readouterr().out
    assert all(
        cause in shown for cause in ("interaction.status", "ahead of", "newer ACR", "could not be read")
    )
