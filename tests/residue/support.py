"""Drivers for the real CLI and the real MCP server, and the processes that tests leave behind."""

import atexit
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import psutil
import pytest

from tests.support.environment import program
from tests.support.mcp_client import connected

RESIDUE = [sys.executable, "-m", "acr_residue"]
# The same program, with its clock moved by the seconds in the file that CLOCK_FILE names.
CLOCKED = """
import os, pathlib, sys, time
real, clock = time.time, pathlib.Path(os.environ['CLOCK_FILE'])
time.time = lambda: real() + float(clock.read_text())
from acr_residue.main import main
sys.exit(main())
"""
WITH_CLOCK = [sys.executable, "-c", CLOCKED]
# Imports are most of a command's time. This does them once, and forks a process for each command.
FORKER = """
import json, os, sys
import acr_residue.main
for line in sys.stdin:
    arguments, environment, cwd, streams = json.loads(line)
    if not (pid := os.fork()):
        break
    print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
else:
    sys.exit()
for descriptor, path in enumerate(streams):
    os.dup2(os.open(path, os.O_RDWR), descriptor)
os.environ.clear()
os.environ.update(environment)
os.chdir(cwd)
sys.argv[1:] = arguments
"""
LISTENER = (
    "import socket, sys\n"
    "server = socket.create_server(('127.0.0.1', 0))\n"
    "print(server.getsockname()[1], flush=True)\n"
    "for line in sys.stdin:\n"
    "    exec(line)\n"
    "    print('done', flush=True)\n"
)
SLEEPER = [sys.executable, "-c", "import time; time.sleep(300)"]
HOUR, DAY = 3600, 86400

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


class RefusedError(Exception):
    pass


def denied():
    return pytest.raises(RefusedError, match=r"^access denied$")


@cache
def forker():
    process = subprocess.Popen(
        [sys.executable, "-c", FORKER + CLOCKED],
        cwd="/",
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    atexit.register(process.communicate)
    return process


def forked(arguments, environment, cwd, text):
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("in", "out", "err")]
        for path, content in zip(streams, (text, "", ""), strict=True):
            path.write_bytes(content.encode())
        print(
            json.dumps([arguments, environment, cwd, streams], default=str), file=forker().stdin, flush=True
        )
        code = int(forker().stdout.readline())
        return subprocess.CompletedProcess(
            arguments, code, *(path.read_text("utf-8") for path in streams[1:])
        )


class Account:
    """A temporary home with its own store and clock."""

    def __init__(self, base):
        self.home, self.store, self.clock = base / "home", base / "store", base / "clock"
        self.temp = base.resolve() / "tmp"
        self.home.mkdir()
        self.temp.mkdir()
        self.set_clock(0)
        self.env = {
            name: value for name, value in os.environ.items() if not name.startswith(("ACR_", "GIT_"))
        }
        self.env |= {
            "HOME": str(self.home),
            "USERPROFILE": str(self.home),
            "ACR_RESIDUE_HOME": str(self.store),
            "CLOCK_FILE": str(self.clock),
            "TMPDIR": str(self.temp),
        }

    def set_clock(self, seconds_ahead):
        self.clock.write_text(str(seconds_ahead))

    def cli(self, *arguments, cwd=None, text="", prefix=()):
        arguments = list(map(str, arguments))
        # `run` hands on its own start-up environment, so it needs a start of its own.
        if hasattr(os, "fork") and not prefix and arguments[:1] != ["run"]:
            return forked(arguments, self.env, cwd or self.home, text)
        command = [*prefix, *WITH_CLOCK, *arguments]
        return subprocess.run(
            command, env=self.env, cwd=cwd or self.home, input=text, capture_output=True, encoding="utf-8"
        )

    def verb(self, verb, prefix=(), **arguments):
        done = self.cli(*verb.split(), text=json.dumps(arguments), prefix=prefix)
        if done.returncode:
            assert (done.returncode, done.stdout) == (1, "")
            raise RefusedError(json.loads(done.stderr)["error"])
        return json.loads(done.stdout)

    def records(self):
        return sorted((self.store / "records").iterdir())

    @contextmanager
    def server(self):
        with connected([*WITH_CLOCK, "mcp"], env=self.env, cwd=self.home) as client:
            yield Tools(client, self)


class Tools:
    def __init__(self, client, account):
        self._client, self.account = client, account

    def listed(self):
        return self._client.tools()

    def call(self, tool, **arguments):
        result = self._client.call(tool, arguments)
        if result.is_error:
            raise RefusedError(result.content[0].text)
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    def begin(self, workspace, task_id="task", **more):
        begun = self.call("begin_task_observation", task_id=task_id, workspace=str(workspace), **more)
        return Observation(self, begun)


class Observation:
    def __init__(self, tools, begun):
        self.tools, self.begun = tools, begun
        key = "owner_handle" if "owner_handle" in begun else "observation_id"
        self.access = {key: begun[key]}

    def append(self, *events):
        return self.tools.call("append_task_events", events=list(events), **self.access)

    def end(self):
        return self.tools.call("end_task_observation", **self.access)

    def get(self, **query):
        return self.tools.call("get_residue_report", **query, **self.access)

    def verify(self):
        return self.tools.call("verify_task_residue", **self.access)

    def resolve(self, candidate_id):
        return self.tools.call("resolve_residue_candidate", candidate_id=candidate_id, **self.access)

    def delegate(self, types, aliases, seconds=600):
        return self.tools.call(
            "delegate_task_executor",
            expires_at=stamp(time.time() + seconds),
            allowed_event_types=types,
            allowed_root_aliases=aliases,
            **self.access,
        )["executor_handle"]


def stamp(timestamp):
    return datetime.fromtimestamp(timestamp, UTC).isoformat()


def event(type="artifact_declared", event_id="e1", **more):
    return {
        "schema_version": "agent-task-event/2.0",
        "task_id": "task",
        "event_id": event_id,
        "type": type,
        "timestamp": stamp(time.time()),
    } | more


def column(summary, *fields):
    rows = [tuple(group.get(field) for field in fields) for group in summary["candidates"]]
    return [row[0] for row in rows] if len(fields) == 1 else rows


def write(root, *names, content="x"):
    for name in names:
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)


def git(directory, *arguments):
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull}
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    subprocess.run(
        ["git", *identity, *arguments], cwd=directory, env=environment, check=True, capture_output=True
    )


def repository(directory, *names):
    write(directory, *names)
    for arguments in (["init"], ["add", "."], ["commit", "-m", "start"]):
        git(directory, *arguments)


def unprivileged():
    """A command prefix under which permissions hold even when the tests run as root."""
    if os.geteuid():
        return []
    return [program("setpriv"), "--bounding-set=-all", "--inh-caps=-all"]


def has_exited(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Listener:
    """A loopback server that runs each line of Python it is told."""

    def __init__(self, cwd, prefix=()):
        self.process = subprocess.Popen(
            [*prefix, sys.executable, "-c", LISTENER],
            cwd=cwd,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.pid, self.port = self.process.pid, int(self.process.stdout.readline())

    def tell(self, line):
        print(line, file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "done\n"

    def named(self, seconds_off=0):
        return {"pid": self.pid, "created_at": stamp(psutil.Process(self.pid).create_time() + seconds_off)}

    def stop(self):
        if self.process.poll() is None:
            for child in psutil.Process(self.pid).children(recursive=True):
                child.kill()
            self.process.kill()
            self.process.communicate()
