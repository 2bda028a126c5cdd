"""Runs the real proxy, around the example server or a few lines of Python."""

import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil

from acr_hook.shipping.shipper import flush
from acr_sdk.delivery.connection import Connection
from acr_warehouse.catalog.agents import find_agent
from acr_warehouse.receipts.window import read_rows
from tests.support.environment import SCRIPTS

EXAMPLE = [sys.executable, str(Path(__file__).with_name("example_server.py"))]
# Answers each request with whatever its arguments hold under `reply`, and a notification with nothing.
PUPPET = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    reply = request.get("params", {}).get("arguments", {}).get("reply", {"result": {}})
    if "id" in request and reply is not None:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
"""


def proxied(*command, name="github"):
    return [str(SCRIPTS / "acr-hook"), "proxy", "--name", name, "--", *command]


def python(source):
    return [sys.executable, "-I", "-S", "-c", source]


@contextmanager
def started(command, **options):
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, **options) as process:
        try:
            yield process
        finally:
            process.kill()


class Puppet:
    """A client that says who it is, in front of a server that answers as it is told."""

    def __init__(self, process):
        self.process, self.number = process, 0

    def send(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def request(self, method, params):
        self.number += 1
        self.send(id=self.number, method=method, params=params)
        if params.get("arguments", {}).get("reply", True):
            return json.loads(self.process.stdout.readline())
        return None

    def call(self, tool="search", meta=None, **arguments):
        return self.request("tools/call", {"name": tool, "arguments": arguments, "_meta": meta or {}})


@contextmanager
def puppet(client="Some Editor", name="github", **options):
    with started(proxied(*python(PUPPET), name=name), **options) as process:
        driver = Puppet(process)
        driver.request("initialize", {"clientInfo": {"name": client, "version": "1"}})
        yield driver
        driver.stderr = process.communicate()[1].decode()
        assert process.returncode == 0


def stored_calls(server, *columns):
    """The merged receipts of this home's agent, oldest first."""
    flush(Connection())
    agent_id = server.home_agent().id
    with server.warehouse.catalog.read() as connection:
        agent = find_agent(connection, agent_id)
    rows = read_rows(server.warehouse, [agent]).filter(is_turn=False)
    return rows.sort("request_timestamp_ms", "response_timestamp_ms").select(columns).rows()


def shippers(home):
    processes = psutil.process_iter(["cwd"])
    return [process for process in processes if process.info["cwd"] == str(home)]
