"""Finds the command and reports its errors. Only the command asked for is imported."""

import atexit
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from acr_cli import commands
from acr_sdk import __version__
from acr_sdk.contracts.formatting import plain
from acr_sdk.errors import ACRError

if TYPE_CHECKING:
    import argparse


def _modules() -> dict[str, str]:
    # Not pkgutil, which takes a tenth of a status line's time to import.
    root = commands.__path__[0]
    return {
        name[:-3]: commands.__name__ + os.path.join(folder, name[:-3]).removeprefix(root).replace(os.sep, ".")
        for folder, _, files in os.walk(root)
        for name in files
        if name.endswith(".py") and name[0] not in "_."
    }


def command_names() -> list[str]:
    return sorted(_modules())


def build_parser(names: Sequence[str]) -> "argparse.ArgumentParser":
    import argparse

    parser = argparse.ArgumentParser(
        prog="acr", description="See where your AI agent's time goes, and what fails. Start with `acr init`."
    )
    parser.add_argument("--version", action="version", version=f"acr {__version__}")
    choices = parser.add_subparsers(title="commands", metavar="COMMAND")
    modules = _modules()
    for name in names:
        module = importlib.import_module(modules[name])
        description = (module.__doc__ or "").strip()
        command = choices.add_parser(
            name,
            help=description.partition("\n")[0],
            description=description,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        command.set_defaults(run=module.run)
        if hasattr(module, "add_arguments"):
            module.add_arguments(command)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A pipe on Windows, or in the C locale, cannot otherwise take the reports' symbols.
            stream.reconfigure(encoding="utf-8", errors="replace")
    if sys.argv[1:] == argv:
        _spare_the_collector(list(argv))
    try:
        code = _run(list(argv))
        sys.stdout.flush()
    except ACRError as error:
        print("acr:", "\n".join(map(plain, str(error).splitlines())), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader, such as `head`, has enough. Python would complain again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return code


def _spare_the_collector(argv: list[str]) -> None:
    """Only for a command that has the process to itself."""
    if argv[:1] in (["card"], ["import"]):
        from acr_hook.running import start_quickly

        start_quickly()
    elif argv[:1] == ["report"]:
        # It ends at once, and collecting what its imports made, also at exit, would be a tenth of its time.
        gc.disable()
        atexit.register(gc.freeze)
    elif argv[:2] == ["pipeline", "run"]:
        # It runs too long to collect nothing, but Dagster's import alone would set off many collections.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)


def _run(argv: list[str]) -> int:
    if argv in (["card"], ["card", "--line"], ["card", "--line", "-"]):
        # A host runs the line at every redraw, so these do without the parser.
        from acr_hook.card.session_card import print_card

        return print_card(*argv[2:], as_line=len(argv) > 1)
    names = command_names()
    parser = build_parser([argv[0]] if argv and argv[0] in names else names)
    arguments = parser.parse_args(argv)
    if "run" not in arguments:
        parser.print_help()
        return 0
    code: int = arguments.run(arguments)
    return code
