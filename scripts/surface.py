"""Refreshes the snapshot of the public surface. A test fails when a line of it no longer holds.

Example: python -m scripts.surface
"""

import argparse
import inspect
import re
import tempfile
import typing
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec

import acr_sdk
import acr_warehouse
from acr_api.app import create_app
from acr_api.context import ServerOptions
from acr_cli import main as cli
from acr_hook import cli as hook_cli
from acr_hook import proxy
from acr_mcp.tools import TOOLS
from acr_residue import main as residue_cli
from acr_residue import mcp_server as residue_server
from acr_sdk import results
from acr_sdk import settings as client_settings
from acr_warehouse import settings as server_settings
from acr_warehouse.settings import Settings
from acr_warehouse.storage.warehouse import Warehouse
from scripts.release import typescript
from scripts.release.source import ROOT

SNAPSHOT = ROOT / "tests/release/surface.txt"
Schema = dict[str, Any]


def surface() -> set[str]:
    """One promise a line. Being optional is a promise of its own, so a parameter cannot become required."""
    return {*_commands(), *_routes(), *_tools(), *_python_sdk(), *typescript.names(), *_settings()}


def recorded() -> set[str]:
    return set(SNAPSHOT.read_text("utf-8").splitlines())


def _commands() -> Iterator[str]:
    parsers = [cli.build_parser(cli.command_names()), hook_cli.build_parser(), proxy.build_parser()]
    for parser in (*parsers, residue_cli.build_parser()):
        yield from _arguments(f"command {parser.prog}", parser)


def _arguments(command: str, parser: argparse.ArgumentParser) -> Iterator[str]:
    yield command
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, inner in action.choices.items():
                yield from _arguments(f"{command} {name}", inner)
        elif action.dest != "help" and action.help != argparse.SUPPRESS:
            # Whether a positional argument is `required` differs between Pythons.
            is_optional = not action.required if action.option_strings else action.nargs in ("?", "*")
            for name in action.option_strings or [action.dest.upper()]:
                yield from _parameter(command, name, is_optional)
                yield from (f"{command} {name} = {choice}" for choice in action.choices or ())


def _routes() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as home:
        warehouse = Warehouse(Settings(Path(home)))
        spec = create_app(warehouse, ServerOptions()).openapi()
        warehouse.close()
    for path, operations in spec["paths"].items():
        for method, operation in operations.items():
            route = f"route {method.upper()} {path}"
            yield route
            for one in operation.get("parameters", ()):
                if one["in"] != "path":
                    yield from _parameter(route, f"{one['in']}:{one['name']}", not one.get("required"))
            for body in operation.get("requestBody", {}).get("content", {}).values():
                yield from _fields(f"{route} body:", body.get("schema", {}), spec["components"]["schemas"])


def _tools() -> Iterator[str]:
    for name, tool in TOOLS.items():
        yield f"tool acr {name}"
        if tool.is_default:
            yield f"tool acr {name} (offered by default)"
        yield from _fields(f"tool acr {name} ", tool.schema, {})
    for name, operation in residue_server.TOOLS.items():
        schema = msgspec.json.schema(operation.request)
        yield f"tool acr-residue {name}"
        yield from _fields(f"tool acr-residue {name} ", schema, schema["$defs"])


def _fields(prefix: str, schema: Schema, definitions: dict[str, Schema]) -> Iterator[str]:
    """The fields of a JSON Schema, to any depth, and the values that each may take."""
    if "$ref" in schema:
        others = dict(definitions)  # A definition is entered once on a path, since some hold themselves.
        yield from _fields(prefix, others.pop(schema["$ref"].rpartition("/")[2], {}), others)
    for inner in [*schema.get("anyOf", ()), *filter(None, [schema.get("items")])]:
        yield from _fields(prefix, inner, definitions)
    yield from (f"{prefix.removesuffix('.')} = {value}" for value in schema.get("enum", ()))
    for name, inner in schema.get("properties", {}).items():
        yield prefix + name
        if name not in schema.get("required", ()):
            yield f"{prefix}{name} (optional)"
        yield from _fields(f"{prefix}{name}.", inner, definitions)


def _python_sdk() -> Iterator[str]:
    yield from (f"python acr_warehouse.{name}" for name in acr_warehouse.__all__)
    for name in acr_sdk.__all__:
        value = getattr(acr_sdk, name)
        yield from _signature(f"python {name}", value.__init__ if inspect.isclass(value) else value)
        if inspect.isclass(value) and not issubclass(value, Exception):
            for member, inner in inspect.getmembers(value):
                if not member.startswith("_"):
                    yield from _signature(f"python {name}.{member}", inner)
    for name, value in vars(results).items():
        if typing.is_typeddict(value):
            yield from (f"python results.{name} {key}" for key in value.__annotations__)


def _signature(name: str, function: Callable[..., object]) -> Iterator[str]:
    yield name
    if not inspect.isfunction(function):
        return
    parameters = [one for one in inspect.signature(function).parameters.values() if one.name != "self"]
    for place, one in enumerate(parameters, 1):
        if one.kind is one.VAR_KEYWORD:
            for options in filter(typing.is_typeddict, typing.get_args(one.annotation)):
                yield from (f"{name} {key}" for key in options.__annotations__)
            continue
        yield from _parameter(name, one.name, one.default is not one.empty)
        if one.kind is not one.KEYWORD_ONLY:
            yield f"{name} {one.name} (position {place})"


def _settings() -> Iterator[str]:
    declared = (*client_settings.env.declared(), *server_settings.env.declared())
    yield from (f"setting {setting.variable}" for setting in declared)
    # Residue imports no other package, and so declares none.
    code = " ".join(file.read_text("utf-8") for file in ROOT.glob("residue/acr_residue/**/*.py"))
    yield from (f"setting {name}" for name in re.findall(r'"(ACR_RESIDUE_\w+)"', code))


def _parameter(owner: str, name: str, is_optional: bool) -> Iterator[str]:
    yield f"{owner} {name}"
    if is_optional:
        yield f"{owner} {name} (optional)"


def main() -> None:
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter).parse_args()
    before, now = recorded() if SNAPSHOT.exists() else set(), surface()
    SNAPSHOT.write_bytes("".join(f"{line}\n" for line in sorted(now)).encode())
    for line in sorted(before - now):
        print(f"Gone, which breaks its users: {line}")
    print(f"{len(now):,} lines: {len(now - before):,} new, {len(before - now):,} gone.")


if __name__ == "__main__":
    main()
