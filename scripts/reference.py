"""Writes the manual's generated pages: `python -m scripts.reference`."""

import argparse
import importlib
import inspect
import pkgutil
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from fastapi import FastAPI

from acr_api import routes
from acr_cli.main import build_parser, command_names
from acr_pipelines.steps import STEPS
from acr_sdk import ACRClient
from acr_sdk import settings as client
from acr_sdk.contracts.receipts import Details, TurnDetails
from acr_warehouse import settings as server
from acr_warehouse.receipts.fields import FIELDS
from acr_warehouse.storage.step import DAILY, Table

DOCS = Path(__file__).parents[1] / "docs"
_NOTE = "<!-- Written by `python -m scripts.reference`. Change the source, not this page. -->"


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def _type(dtype: object) -> str:
    return re.match(r"\w+", str(dtype))[0]  # type: ignore[index]


def data_dictionary() -> Iterator[str]:
    yield "# Data dictionary"
    yield (
        "Every table is a Dagster asset, and those in the lake can be queried by name with `acr sql`. "
        "Times are UTC. A null means that the thing was not seen, never zero."
    )
    yield "## Receipts"
    yield (
        "A field that is not listed here cannot be stored. *Sent as* is its place in the body of "
        "`POST /api/v1/receipts`; the server fills in the others. *Copies* says which value stays when "
        "several sources report one call. In `acr sql`, `receipts` has the calls, `turns` the model's "
        "messages, and `calls` is `receipts` with each call's time split into `tool_ms` and `human_ms`."
    )
    yield _table(
        ("Column", "Type", "Meaning", "Sent as", "Copies"),
        (
            (f"`{f.name}`", _type(f.dtype), f.description, f"`{f.wire}`" if f.wire else "", f.merge.value)
            for f in FIELDS
        ),
    )
    yield "## Tables"
    tables = [(step, table) for step in STEPS for table in step.tables]
    yield _table(
        ("Table", "Rows", "Built", "Checks"),
        (
            (
                f"`{table.name}`",
                table.description + (" Public." if table.is_public else ""),
                "by day"
                if step.is_daily
                else "daily"
                if step.every_minutes == DAILY
                else f"{step.every_minutes} min",
                " ".join(table.checks.values()),
            )
            for step, table in tables
        ),
    )
    alike: dict[tuple[str, ...], list[Table]] = {}
    for _, table in tables:
        alike.setdefault(tuple(column.description for column in table.columns), []).append(table)
    for descriptions, group in alike.items():
        if descriptions and descriptions != tuple(field.description for field in FIELDS):
            yield "### " + ", ".join(f"`{table.name}`" for table in group)
            columns = ((f"`{c.name}`", _type(c.dtype), c.description) for c in group[0].columns)
            yield _table(("Column", "Type", "Meaning"), columns)


def _commands(parser: argparse.ArgumentParser, name: str) -> Iterator[str]:
    options, below = [], {}
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            below = action.choices
        elif action.dest != "help" and action.help != argparse.SUPPRESS:
            value = "|".join(map(str, action.choices or ())) or str(action.metavar or action.dest).upper()
            words = [*action.option_strings[-1:], *([] if action.nargs == 0 else [value])]
            options.append((f"`{' '.join(words)}`", (action.help or "") % vars(action)))
    text, *examples = re.split(r"\n\nexamples?:\n", parser.description or "")
    yield f"## `{name}`"
    yield text[0].upper() + text[1:].removesuffix(".") + "."
    yield from (f"```sh\n{re.sub(r'(?m)^  ', '', lines)}\n```" for lines in examples)
    if options:
        yield _table(("Argument", "Meaning"), options)
    for word, command in below.items():
        yield from _commands(command, f"{name} {word}")


def commands() -> Iterator[str]:
    yield "# Commands"
    yield (
        "`acr-hook` is described in [Capture](capture.md), `acr-mcp` in [MCP](mcp.md) and `acr-residue` in "
        "[Residue](residue.md). A command that fails says why on stderr, and exits with 1."
    )
    yield from _commands(build_parser(command_names()), "acr")


def http_routes() -> Iterator[str]:
    app = FastAPI()
    for module in pkgutil.walk_packages(routes.__path__, f"{routes.__name__}."):
        if not module.ispkg:
            app.include_router(importlib.import_module(module.name).router)
    by_tag: dict[str, list[tuple[str, ...]]] = {}
    for path, methods in app.openapi()["paths"].items():
        for method, route in methods.items():
            sentence = re.split(r"(?<=\.)\s", route.get("description") or route["summary"])[0]
            row = (f"`{method.upper()} {path}`", "yes" if route.get("security") else "", sentence)
            by_tag.setdefault(route.get("tags", ["other"])[0], []).append(row)
    yield "# HTTP routes"
    yield (
        "A server describes each route's parameters and body at `/docs` and `/openapi.json`. `acr start` "
        "prints the embedded server's address. Send an agent's key as `Authorization: Bearer KEY`, as "
        "`X-Api-Key`, or as the password of HTTP Basic. An error is "
        '`{"error": {"code": …, "message": …}}`.'
    )
    for tag, rows in sorted(by_tag.items()):
        yield f"## {tag[0].upper()}{tag[1:]}"
        yield _table(("Route", "Key", "Does"), (tuple(" ".join(c.split()) for c in row) for row in rows))


def settings() -> Iterator[str]:
    yield "# Settings"
    yield (
        "Each is an environment variable. An empty one is unset, and a bad value is refused by name. "
        "Residue's are in [Residue](residue.md)."
    )
    for title, env in (("Clients", client.env), ("The server and its pipeline", server.env)):
        yield f"## {title}"
        rows = ((f"`{setting.variable}`", setting.unset, setting.meaning) for setting in env.declared())
        yield _table(("Variable", "Default", "Meaning"), rows)


def sdk_reference() -> Iterator[str]:
    yield "# SDK reference"
    yield (
        "TypeScript's methods are the same in camel case, with keywords as a last object. An agent's methods "
        "take its id or name first; `None` or `undefined` is the client's own. "
        "The [data dictionary](data-dictionary.md) describes each detail."
    )
    for what, details in (("a call", Details), ("a turn", TurnDetails)):
        yield f"Details of {what}: " + ", ".join(f"`{name}`" for name in details.__annotations__) + "."
    rows = []
    for name, method in inspect.getmembers(ACRClient, callable):
        if name[0] != "_":
            takes = ", ".join(word for word in inspect.signature(method).parameters if word != "self")
            rows.append((f"`{name}`", takes, " ".join((inspect.getdoc(method) or "").split())))
    yield _table(("Method", "Takes", "Does"), rows)


def pages() -> dict[Path, str]:
    makers = {
        "data-dictionary.md": data_dictionary,
        "commands.md": commands,
        "routes.md": http_routes,
        "settings.md": settings,
        "sdk-reference.md": sdk_reference,
    }
    return {DOCS / name: "\n\n".join([_NOTE, *make()]) + "\n" for name, make in makers.items()}


if __name__ == "__main__":
    for page, content in pages().items():
        page.write_text(content, encoding="utf-8", newline="\n")
