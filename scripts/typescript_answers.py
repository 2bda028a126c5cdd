"""Rewrites the TypeScript SDK's types of answers: `python -m scripts.typescript_answers`."""

import json
import textwrap
from pathlib import Path

from acr_api.shapes.responses import PREFIX, Schema, answer_schemas

FILE = Path(__file__).parents[1] / "sdk/typescript/src/contracts/answers.ts"
_HEAD = """// Generated from the Python SDK's `acr_sdk.answers` by `python -m scripts.typescript_answers`.
// Null is "not measured", never zero. Answers may gain fields.
"""


def typescript(schema: Schema) -> str:
    if "$ref" in schema:
        return _name(schema["$ref"].rpartition(PREFIX)[2])
    if "anyOf" in schema:
        return " | ".join(dict.fromkeys(map(typescript, schema["anyOf"])))
    if "enum" in schema:
        return " | ".join(json.dumps(value).replace('"', "'") for value in schema["enum"])
    match schema.get("type"):
        case "array":
            item = typescript(schema.get("items", {}))
            return f"({item})[]" if "|" in item else f"{item}[]"
        case "object":
            return f"Record<string, {typescript(schema.get('additionalProperties', {}))}>"
        case "integer":
            return "number"
        case kind:
            return str(kind or "any")


def _name(name: str) -> str:
    """`Split_Friction_` is the split of `Friction`."""
    return "".join(reversed(name.split("_")))


def generated() -> str:
    parts = [_HEAD]
    for name, schema in sorted(answer_schemas()[1].items()):
        lines = [f"/** {line} */" for line in textwrap.wrap(schema.get("description", ""), 1000)]
        lines.append(f"export interface {_name(name)} {{")
        for key, field in schema["properties"].items():
            lines.append(f"  {key}{'?' * (key not in schema['required'])}: {typescript(field)};")
        parts.append("\n".join([*lines, "}\n"]))
    return "\n".join(parts)


if __name__ == "__main__":
    FILE.write_text(generated(), encoding="utf-8")
