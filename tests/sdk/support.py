"""A client in another process, and a front for the real server that misbehaves on request."""

import json
import os
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from unittest import mock

import httpx
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from acr_api.guards import guards_for
from acr_api.serve import Listening
from acr_sdk.delivery import signing
from tests.support.receipts import MINUTE, now, receipt
from tests.support.server import running_server

LANGUAGES = ("python", "typescript")
CALL = {"target_system_id": "mcp:github", "status": "success", "duration_ms": 340}
LOSE_REPLY = "forward the request, then cut the connection"


class ClientError(Exception):
    """The ACRError that the client raised, with its attributes."""

    def __init__(self, attributes):
        super().__init__(attributes["message"])
        vars(self).update(attributes)


class RemoteClient:
    """Has the methods of the Python client, whatever language its process speaks."""

    def __init__(self, command, environment):
        self.called = set()
        self._errors = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env={**os.environ, **environment},
            encoding="utf-8",
        )

    def __getattr__(self, name):
        def call(*arguments, **options):
            self.called.add(name)
            print(json.dumps([name, arguments, options]), file=self.process.stdin, flush=True)
            answer = json.loads(self.process.stdout.readline() or "null")
            assert answer, self.end()
            if "error" in answer:
                raise ClientError(answer["error"])
            return answer["result"]

        return call

    def end(self):
        """Lets the program reach its end, and returns its warnings."""
        self.process.communicate(timeout=120)
        self._errors.seek(0)
        warnings = self._errors.read()
        assert self.process.returncode == 0, warnings
        return warnings

    def kill(self):
        with self.process:
            self.process.kill()
        self._errors.close()


class _Forwarder(BaseHTTPRequestHandler):
    def forward(self):
        front = self.server.front
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = SimpleNamespace(
            method=self.command, path=self.path, headers=self.headers, body=body, at=time.time()
        )
        front.requests.append(request)
        fault = front.fault(request)
        if fault in (None, LOSE_REPLY):
            reply = front.http.request(self.command, self.path, content=body, headers=dict(self.headers))
            if fault:
                return
            kept = {name: reply.headers[name] for name in ("content-type",) if name in reply.headers}
            fault = (reply.status_code, kept, reply.content)
        request.status, headers, content = fault
        self.send_response(request.status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_DELETE = forward

    def log_message(self, *_):
        pass


class Front:
    """`fault(request)` gives None to forward, LOSE_REPLY, or a reply: status, headers and content."""

    def __init__(self, url, http):
        self.url, self.http, self.requests = url, http, []
        self.fault = lambda request: None

    def on_receipts(self, *faults):
        """The next batches meet these, one each."""
        waiting = list(faults)
        self.fault = lambda request: waiting.pop(0) if waiting and is_batch(request) else None

    @property
    def batches(self):
        return [request for request in self.requests if is_batch(request)]


@contextmanager
def front_of(url):
    with (
        httpx.Client(base_url=url, timeout=120, trust_env=False, verify=False) as http,
        ThreadingHTTPServer(("127.0.0.1", 0), _Forwarder) as listener,
    ):
        listener.front = Front(f"http://127.0.0.1:{listener.server_port}", http)
        thread = threading.Thread(target=listener.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield listener.front
        finally:
            listener.shutdown()
            thread.join()


@contextmanager
def keyless_server():
    keyless = partial(Listening, guards=guards_for("127.0.0.1", keyless=True))
    with mock.patch("tests.support.server.Listening", keyless), running_server() as server:
        yield server


def is_batch(request):
    return request.path == "/api/v1/receipts"


def sent(front):
    """Every receipt that passed, copies included."""
    return [receipt for batch in front.batches for receipt in json.loads(batch.body).get("receipts", ())]


def refusal(status, code, **headers):
    content = json.dumps({"error": {"code": code, "message": "Not now."}}).encode()
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return status, {"Content-Type": "application/json", **named}, content


def calls_of(agent):
    return agent.get("friction", scope="all")["summary"]["total_interactions"]


def unsent(home):
    return sorted(home.glob("unsent/*/*"))


def raise_signal(server, target):
    """Five agents declare a target and call it ten times each, flagging three: 15 of 50."""
    for _ in range(5):
        kind, name = target.split(":")
        calls = [receipt(target, at=now() - MINUTE, anomaly_flagged=number < 3) for number in range(10)]
        server.new_agent(composition={f"{kind}s": [name]}).send(*calls)


def signed_at(key_pair, timestamp_ms):
    """A registration signed by the wire's own rule, without the code under test."""
    public_key, private_key = key_pair
    key = Ed25519PrivateKey.from_private_bytes(signing.decode(private_key))
    return {
        "public_key": public_key,
        "registration_timestamp_ms": timestamp_ms,
        "signature": signing.encode(key.sign(f"register:v1:{public_key}:{timestamp_ms}".encode())),
        "provider_class": "anthropic",
    }
