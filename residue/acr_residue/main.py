"""The `acr-residue` command line."""

import io
import json
import math
import os
import sys
from argparse import REMAINDER, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from typing import Any

import msgspec

from acr_residue import __version__, commands, settings
from acr_residue.errors import ResidueError
from acr_residue.model.requests import schema_of
from acr_residue.reports.render import printable
from acr_residue.storage.store import Store
from acr_residue.tasks.kept import Shelf
from acr_residue.tasks.observer import Observer
from acr_residue.tasks.operations import OPERATIONS, Connection

MAX_INPUT_BYTES = 16 * 2**20
GROUPS = {
    "session": "Begin or end observing an agent session. For hooks.",
    "event": "JSON: Append events to a task.",
    "report": "JSON: Get, retain or forget a report.",
    "candidate": "JSON: Resolve a candidate to its exact path.",
    "grant": "JSON: Grant one retrospective look.",
}
Handler = Callable[[Shelf, Namespace], int]


def main(arguments: list[str] | None = None) -> int:
    parser = build_parser()
    options = parser.parse_args(arguments)
    if options.handler is commands.run:
        if options.command[:1] == ["--"]:
            del options.command[0]
        if not options.command:
            parser.error("run needs a command, as in: acr-residue run -- make test")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A hook reads the card's line from a pipe, where Windows would default to its code page.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        code: int = options.handler(Shelf(Observer(Store(settings.store_home()))), options)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # Otherwise Python would complain again as it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ResidueError, OSError) as error:
        speaks_json = hasattr(options, "operation") or options.handler is commands.doctor
        message = json.dumps({"error": str(error)}) if speaks_json else printable(f"acr-residue: {error}")
        print(message, file=sys.stderr)
        return 1
    return code


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="acr-residue",
        description="Show the files, processes and ports that a task left behind. It never cleans up.",
        epilog="Example: acr-residue run -- make test",
    )
    parser.add_argument("--version", action="version", version=f"acr-residue {__version__}")
    groups: dict[str, Any] = {"": parser.add_subparsers(required=True, metavar="COMMAND")}

    def add(verb: str, handler: Handler, text: str) -> ArgumentParser:
        group, _, name = verb.rpartition(" ")
        if group not in groups:
            outer = groups[""].add_parser(group, help=GROUPS[group])
            groups[group] = outer.add_subparsers(required=True, metavar="COMMAND")
        command: ArgumentParser = groups[group].add_parser(
            name, help=text.partition("\n")[0], description=text
        )
        command.set_defaults(handler=handler)
        return command

    run = add(
        "run",
        commands.run,
        "Run a command, then report on standard error what it left behind.\n"
        "SIGTERM and SIGHUP are relayed to it, and its failure's exit code is passed on.",
    )
    _add_scope(run, workspace_required=False)
    run.add_argument("--fail-on-residue", action="store_true", help="exit 3 on residue, 4 if uncertain")
    run.add_argument(
        "--settle",
        type=_seconds,
        default=1.0,
        metavar="SECONDS",
        help="time for leftover processes to exit or open a port (1)",
    )
    run.add_argument("--keep-tmpdir", action="store_true", help="give the command no TMPDIR of its own")
    run.add_argument("command", nargs=REMAINDER, metavar="-- COMMAND")

    add("list", commands.list_kept, "List the observed sessions and runs.")
    for reader in (
        add("show", commands.show, "Print the report of a session or run."),
        add(
            "check", commands.check, "Verify a session or run. Exit 0 if clean, 3 on residue, 4 if uncertain."
        ),
    ):
        _add_name(reader)
        reader.add_argument("--open", metavar="DIRECTORY", help="list what is in a reported directory")
        reader.add_argument("--all", action="store_true", help=f"do not stop at {commands.PAGE} lines")
        reader.add_argument("--json", action="store_true", help="print the summary as JSON")
    _add_name(add("plan", commands.plan, "Print a checklist of what is left, with exact paths."))
    handle = add("handle", commands.print_handle, "Print the owner handle of a session or run, as JSON.")
    handle.add_argument("name", nargs="?", help="a listed name or a session id (default: the latest)")

    begin = add(
        "session begin",
        commands.session_begin,
        "Start observing an agent session. For hooks.\n"
        "A repeat keeps the first baseline. After an end, it starts a new observation. "
        "If the host dies, the next show or check ends the session.",
    )
    _add_scope(begin, workspace_required=True)
    begin.add_argument(
        "--host-pid", type=_pid, metavar="PID", help="the agent host, if it is not an ancestor"
    )
    end = add(
        "session end",
        commands.session_end,
        "End a session, and print a line if it left anything.\nA repeat looks again.",
    )
    for session in (begin, end):
        session.add_argument("--session", required=True, type=_session_id, metavar="ID", help="any id")

    add("mcp", _serve, "Serve the MCP tools on standard input and output.")
    add("doctor", commands.doctor, "Check the store and the process table. Exit 1 on a problem.")
    for operation in OPERATIONS:
        if operation.verb:
            first, _, rest = operation.description.partition(". ")
            text = (
                f"JSON: {first.rstrip('.')}.\n{rest} Reads one JSON value on standard input, and prints one."
            )
            command = add(operation.verb, _call, text)
            command.set_defaults(operation=operation)
            command.add_argument(
                "--schema", action="store_true", help="print the input's JSON Schema instead"
            )
    return parser


def _add_scope(parser: ArgumentParser, workspace_required: bool) -> None:
    parser.add_argument(
        "--workspace", default=".", required=workspace_required, metavar="DIR", help="the project"
    )
    parser.add_argument(
        "--temp-root", action="append", default=[], metavar="DIR", help="also observe DIR (repeatable)"
    )
    parser.add_argument(
        "--ignore", action="append", default=[], metavar="PATTERN", help="as in .gitignore (repeatable)"
    )


def _add_name(parser: ArgumentParser) -> None:
    text = (
        "a listed name, a session id, or - to read an owner handle from standard input "
        "(default: the latest in this directory, or else of all)"
    )
    parser.add_argument("name", nargs="?", help=text)


def _seconds(text: str) -> float:
    if not 0 <= float(text) < math.inf:
        raise ArgumentTypeError("must be zero or more seconds")
    return float(text)


def _pid(text: str) -> int:
    if not 0 < int(text) < 2**31:
        raise ArgumentTypeError("must be a process id")
    return int(text)


def _session_id(text: str) -> str:
    if not 0 < len(text) <= 256 or not text.isprintable():
        raise ArgumentTypeError("must be 1 to 256 printable characters")
    return text


def _serve(shelf: Shelf, _: Namespace) -> int:
    from acr_residue.mcp_server import serve

    serve(shelf.observer)
    return 0


def _call(shelf: Shelf, options: Namespace) -> int:
    if options.schema:
        result = schema_of(options.operation.request)
    else:
        result = options.operation.call(Connection(shelf.observer, lasting=False), _read_json())
    print(json.dumps(result, indent=2))
    return 0


def _read_json() -> object:
    content = sys.stdin.buffer.read(MAX_INPUT_BYTES + 1)
    if len(content) > MAX_INPUT_BYTES:
        raise ResidueError("the input is larger than 16 MiB")
    try:
        # Windows tools add a BOM, or write UTF-16.
        return msgspec.json.decode(content.decode(json.detect_encoding(content)))
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise ResidueError(f"standard input must be one JSON value in UTF-8: {error}") from None
