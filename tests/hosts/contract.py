"""One small session that every host can hold, and how the suite gets it in a host's own form.

`builders/<host>.py` has `save(session)`, which writes the session where the host keeps it, in place of an
earlier state of it, and returns the file to import. Its `LACKS` names what the host does not record:
"times", "exit codes", "tokens", "folders", "forks" (copies that can be told from their originals) and
"formats" (a way to tell a tool record of unknown form, which `Step.is_strange` asks for).
"""

import importlib
import uuid
from dataclasses import dataclass, field, replace

from acr_hook.hosts.host import host_names
from acr_hook.hosts.reading import Reading
from acr_hook.percall.policy import Policy
from tests.hook.support import CWD, SECRET, T0
from tests.support.environment import ROOT

MODEL = "claude-sonnet-4-5"
VERSION = "9.8.7"
# Of each step's message.
INPUT_TOKENS, OUTPUT_TOKENS = 100, 10
NAMES = [
    name
    for name in host_names()
    if (ROOT / "tests" / "hosts" / "builders" / f"{name.replace('-', '_')}.py").exists()
]


def new_id():
    return str(uuid.uuid4())


@dataclass(frozen=True)
class Step:
    """The user prompts at `asked`, and the model answers with one shell call from `start` to `end`."""

    asked: int
    start: int
    end: int
    exit_code: int = 0
    is_strange: bool = False
    command: str = f"pytest {SECRET}"
    output: str = f"{SECRET} é"
    id: str = field(default_factory=new_id)


@dataclass(frozen=True)
class Session:
    steps: tuple[Step, ...]
    cwd: str = CWD
    # A fork's first steps are copies of its parent's.
    parent: "Session | None" = None
    id: str = field(default_factory=new_id)

    def then(self, exit_code=0, **facts):
        """With one more step: 2 s of the model, and 5 s of the command."""
        at = self.steps[-1].end + 1000
        return replace(self, steps=(*self.steps, Step(at, at + 2000, at + 7000, exit_code, **facts)))


def two_steps(at=T0, **facts):
    return Session((Step(at, at + 2000, at + 7000),), **facts).then(exit_code=2)


def builder(name):
    return importlib.import_module(f"tests.hosts.builders.{name.replace('-', '_')}")


def lacks(name, what):
    return what in getattr(builder(name), "LACKS", ())


def hosts_with(what):
    return [name for name in NAMES if not lacks(name, what)]


def read(host, path):
    """What a host's reader alone makes of a file."""
    host.read(reading := Reading(path, Policy("/nonexistent")))
    return reading
