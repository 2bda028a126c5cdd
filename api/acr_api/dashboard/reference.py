"""The API's OpenAPI description, arranged for `templates/reference.html`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from acr_sdk.present.tables import Column, Table

Schema = Mapping[str, Any]
_COLUMNS = [
    Column("Name", "name"),
    Column("In", "place"),
    Column("Type", "type"),
    Column("Description", "description", "prose"),
]
_LIMITS = {
    "default": "Default",
    "minimum": "At least",
    "maximum": "At most",
    "maxLength": "Longest",
    "maxItems": "Most items",
}
_DEEPEST = 3


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    summary: str
    description: str
    needs_key: bool
    inputs: Table


def operations_by_tag(spec: Schema) -> dict[str, list[Operation]]:
    tags: dict[str, list[Operation]] = {}
    for path, methods in spec["paths"].items():
        for method, operation in methods.items():
            rows = [
                _row(p["name"], p["in"], {**p, **p.get("schema", {})}, p.get("required", False), spec)
                for p in operation.get("parameters", [])
            ]
            for content in list(operation.get("requestBody", {}).get("content", {}).values())[:1]:
                rows += _fields(content.get("schema", {}), "", spec)
            # FastAPI's own summary is only the function's name.
            text = " ".join((operation.get("description") or operation.get("summary", "")).split())
            summary, _, description = text.partition(". ")
            described = Operation(
                method.upper(),
                path,
                summary.rstrip("."),
                description,
                bool(operation.get("security")),
                Table("inputs", _COLUMNS, rows, "No parameters.", shown=len(rows)),
            )
            tags.setdefault(operation.get("tags", ["other"])[0], []).append(described)
    return dict(sorted(tags.items()))


def _choices(schema: Schema, spec: Schema) -> list[Schema]:
    """What a schema can be, with references followed and null left out."""
    if reference := schema.get("$ref"):
        return _choices(spec["components"]["schemas"][reference.rpartition("/")[2]], spec)
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return [choice for option in options for choice in _choices(option, spec)]
    return [] if schema.get("type") == "null" else [schema]


def _fields(schema: Schema, prefix: str, spec: Schema) -> list[dict[str, str]]:
    rows = []
    for choice in _choices(schema, spec) if prefix.count(".") < _DEEPEST else []:
        if "items" in choice:
            rows += _fields(choice["items"], f"{prefix.rstrip('.')}[].", spec)
        for name, field in choice.get("properties", {}).items():
            rows.append(_row(prefix + name, "body", field, name in choice.get("required", []), spec))
            rows += _fields(field, f"{prefix}{name}.", spec)
    return rows


def _row(name: str, place: str, schema: Schema, is_required: bool, spec: Schema) -> dict[str, str]:
    choices = _choices(schema, spec)
    facts = {key: value for part in (*choices, schema) for key, value in part.items() if value is not None}
    notes = ["Required."] * is_required + [facts.get("description", "")]
    if "enum" in facts:
        notes.append(f"One of {', '.join(map(str, facts['enum']))}.")
    notes += [f"{label}: `{facts[key]}`." for key, label in _LIMITS.items() if key in facts]
    kinds = " or ".join(dict.fromkeys(str(choice.get("type", "string")) for choice in choices))
    return {"name": name, "place": place, "type": kinds, "description": " ".join(filter(None, notes))}
