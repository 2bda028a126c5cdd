"""Writes the manual's generated pages and blocks: `python -m scripts.reference`."""

import argparse
import importlib
import inspect
import pkgutil
import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import cast

from fastapi import FastAPI

from acr_api import routes
from acr_cli.main import build_parser, command_names
from acr_hook import cli as hook
from acr_hook.card.session_card import example
from acr_mcp.tools import TOOLS
from acr_pipelines.steps import STEPS
from acr_residue import main as residue
from acr_sdk import ACRClient
from acr_sdk import settings as client
from acr_sdk.contracts.receipts import Details, TurnDetails
from acr_sdk.contracts.watches import METRICS
from acr_sdk.present.presenter import Presenter
from acr_warehouse import settings as server
from acr_warehouse.lenses.coverage import RULES
from acr_warehouse.lenses.query import COMMON_PARAMETERS
from acr_warehouse.lenses.registry import LENSES
from acr_warehouse.lenses.views import VIEWS
from acr_warehouse.queries.catalog_tables import CATALOG_TABLES
from acr_warehouse.queries.tables import sources
from acr_warehouse.receipts.fields import FIELDS
from acr_warehouse.rollups.tables import FACTS
from acr_warehouse.storage.step import DAILY, Table
from acr_warehouse.storage.warehouse import Warehouse

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
BLOCK = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
_NOTE = "<!-- Written by `python -m scripts.reference`. Change the source, not this page. -->"


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def _type(dtype: object) -> str:
    return re.match(r"\w+", str(dtype))[0]  # type: ignore[index]


def data_dictionary() -> Iterator[str]:
    yield "# Data dictionary"
    yield (
        "These are the tables that the pipeline builds and that you can [query](query.md). "
        "Times are UTC. A null means that the thing was not seen, never zero."
    )
    yield "## Receipts"
    yield (
        "A field that is not listed here cannot be stored. *Sent as* is its place in the body of "
        "`POST /api/v1/receipts`; the server fills in the others. *Copies* says which value stays when "
        "several sources report one call. In `acr sql`, `receipts` has the calls, `turns` the model's "
        "messages, and `calls` is `receipts` with each call's classified time and cost."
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
    yield from _queried({table.name for _, table in tables if table.columns})


def _queried(built: set[str]) -> Iterator[str]:
    """What a query can name besides the tables that are built. No schema needs the warehouse."""
    yield "## Read when queried"
    rows, found = [], sources(cast(Warehouse, None))
    archives = {table.archived_name: table.name for table in FACTS.values()}
    for name in sorted(found.keys() - built):
        if name in archives:
            rows.append((f"`{name}`", "The archived days.", f"As `{archives[name]}`"))
        else:
            origin = "From the catalog." if name in CATALOG_TABLES else "From the receipts."
            holds = VIEWS[name].description if name in VIEWS else origin
            rows.append((f"`{name}`", holds, _code(found[name].schema)))
    yield _table(("Table", "Rows", "Columns"), rows)


def _commands(parser: argparse.ArgumentParser, name: str) -> Iterator[str]:
    options, below = [], {}
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            below = action.choices
        elif action.dest not in ("help", "version") and action.help != argparse.SUPPRESS:
            value = "|".join(map(str, action.choices or ())) or str(action.metavar or action.dest).upper()
            words = [*action.option_strings[-1:], *([] if action.nargs == 0 else [value])]
            options.append((f"`{' '.join(words)}`", (action.help or "") % vars(action)))
    text, *examples = re.split(r"\n\nexamples?:\n", parser.description or "")
    yield f"## `{name}`"
    if text:
        yield text[0].upper() + text[1:].removesuffix(".") + "."
    yield from (f"```sh\n{re.sub(r'(?m)^  ', '', lines)}\n```" for lines in examples)
    if options:
        yield _table(("Argument", "Meaning"), options)
    for word, command in below.items():
        yield from _commands(command, f"{name} {word}")


def commands() -> Iterator[str]:
    yield "# Commands"
    yield "A command that fails says why on stderr, and exits with 1. For `acr-mcp`, see [MCP](mcp.md)."
    yield from _commands(build_parser(command_names()), "acr")
    yield from _commands(hook.build_parser(), "acr-hook")
    yield from _commands(residue.build_parser(), "acr-residue")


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


def _code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _lenses() -> str:
    rows = (
        (
            f"`{name}`",
            lens.description,
            f"`{Presenter(name).scope}`",
            f"`{lens.default_scope}`",
            _code(VIEWS[lens.table].after),
        )
        for name, lens in LENSES.items()
    )
    return _table(("Lens", "Answers", "Default scope", "The route's", "Reads"), rows)


def _parameters() -> str:
    rows = [(f"`{name}`", "all", text) for name, text in COMMON_PARAMETERS.items()]
    for lens in LENSES.values():
        rows += [(f"`{name}`", f"`{lens.name}`", text) for name, text in lens.parameters.items()]
    return _table(("Parameter", "Lens", "Meaning"), rows)


def _tools(*, is_default: bool) -> str:
    rows = []
    for name, tool in TOOLS.items():
        if tool.is_default == is_default:
            required = tool.schema.get("required", ())
            takes = ", ".join(f"`{one}`" + "*" * (one in required) for one in tool.schema["properties"])
            rows.append((f"`{name}`", takes, tool.description))
    return _table(("Tool", "Arguments", "Does"), rows)


def _watches() -> str:
    rows = (
        (one.title, f"`{one.word}`", f"`{one.lens}`", f"`{name}`", "yes" * one.of_target, "yes" * one.of_all)
        for name, one in METRICS.items()
    )
    return _table(("Figure", "In `acr watch`", "`lens`", "`metric`", "Of a target", "Of all"), rows)


def _rooms() -> str:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]
    contracts = project["importlinter"]["contracts"]
    layers = {one["containers"][0]: one["layers"] for one in contracts if "containers" in one}
    rows = []
    for path in project["hatch"]["build"]["targets"]["wheel"]["packages"]:
        folder, package = ROOT / path, Path(path).name
        rooms = (
            _code(name for name in layer.split(" | ") if (folder / name).is_dir())
            for layer in reversed(layers[package])
        )
        job = re.split(r"\.\s|\.$", importlib.import_module(package).__doc__ or "")[0]
        rows.append((f"`{path}`", job, " → ".join(filter(None, rooms))))
    return _table(("Package", "Job", "Rooms, from the bottom up"), rows)


def blocks() -> dict[str, str]:
    gaps = ((f"`{rule.signal}`", rule.rule, rule.unlocks) for rule in RULES)
    return {
        "card": f"```\n{example()}\n```",
        "lenses": _lenses(),
        "parameters": _parameters(),
        "coverage": _table(("Signal", "Is a gap when", "Would unlock"), gaps),
        "default_tools": _tools(is_default=True),
        "advanced_tools": _tools(is_default=False),
        "watches": _watches(),
        "rooms": _rooms(),
    }


MAKERS = {
    DOCS / "data-dictionary.md": data_dictionary,
    DOCS / "commands.md": commands,
    DOCS / "routes.md": http_routes,
    DOCS / "settings.md": settings,
    DOCS / "sdk-reference.md": sdk_reference,
}


def pages() -> dict[Path, str]:
    """Every page as it should be."""
    made, filled = {}, blocks()
    for page in {ROOT / "README.md", *DOCS.glob("*.md")} - MAKERS.keys():
        made[page] = BLOCK.sub(lambda at: f"{at[1]}{filled[at[2]]}\n{at[3]}", page.read_text("utf-8"))
    return made | {page: "\n\n".join([_NOTE, *make()]) + "\n" for page, make in MAKERS.items()}


if __name__ == "__main__":
    for page, content in pages().items():
        page.write_text(content, encoding="utf-8", newline="\n")
