"""The TypeScript SDK's public names, read from its formatted source so that no compiler is needed."""

import re
from collections.abc import Iterator

from scripts.release.source import ROOT

_SOURCE = ROOT / "sdk/typescript/src"
# ACRClient and the classes that it extends.
_CLIENT = ("client", "agent-routes", "public-routes")
_METHOD = re.compile(r"^  (?:async |get )?(\w+)(?:<\w+>)?\((.*?)\)(?:: [^\n]+)? \{$", re.M | re.S)
_INTERFACE = re.compile(r"^export interface (\w+)(?: extends (\w+))?.*?\{$(.*?)^\}", re.M | re.S)
_BRACKETED = re.compile(r"\([^()]*\)|\{[^{}]*\}|<[^<>]*>")


def names() -> Iterator[str]:
    files = {path.stem: path.read_text("utf-8") for path in _SOURCE.rglob("*.ts")}
    exported = {
        *re.findall(
            r"\w+", " ".join(re.findall(r"^export (?:type )?\{(.*?)\}", files["index"], re.M | re.S))
        ),
        *re.findall(r"^export function (\w+)", files["index"], re.M),
        *re.findall(r"^export (?:type|interface) (\w+)", files["results"] + files["answers"], re.M),
    } - {"type"}
    yield from (f"typescript {name}" for name in exported)
    interfaces = {name: (base, body) for name, base, body in _INTERFACE.findall("\n".join(files.values()))}
    for name in exported & interfaces.keys():
        base, body = interfaces[name]
        body += interfaces.get(base, ("", ""))[1]
        yield from (f"typescript {name} {key}" for key in re.findall(r"^  (\w+)\??[:(]", body, re.M))
    for file in _CLIENT:
        for method, parameters in _METHOD.findall(files[file].partition(" class ")[2]):
            yield f"typescript ACRClient.{method}"
            while _BRACKETED.search(parameters):
                parameters = _BRACKETED.sub("", parameters)
            for place, name in enumerate(re.findall(r"(?:^|,)\s*(\w+)", parameters), 1):
                yield f"typescript ACRClient.{method} {name} (position {place})"
