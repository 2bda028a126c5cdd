"""What an agent is made of: its declared components, their targets, and the hash of it all."""

import hashlib
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from acr_sdk.contracts.targets import target_for, unmarked
from acr_sdk.contracts.tools import describe_tool
from acr_sdk.contracts.vocabulary import SYSTEM_TYPES

# The wire form, with absent lists and fields left out.
Composition = dict[str, list[Any]]

_NAME_LISTS = {"skills": "skill", "mcps": "mcp", "tools": "tool"}
_COMPONENT_LISTS = {f"{kind}_components": kind for kind in ("skill", "mcp", "api", "tool")}


class Component(NamedTuple):
    kind: str
    id: str
    name: str
    # None for a skill that is known by its hash alone.
    target: str | None
    skill_hash: str | None = None


def components(composition: Composition) -> list[Component]:
    found = [Component("skill", item, item, None, item) for item in composition.get("skill_hashes", [])]
    for key, kind in _NAME_LISTS.items():
        found += [Component(kind, name, name, _target(kind, name)) for name in composition.get(key, [])]
    for key, kind in _COMPONENT_LISTS.items():
        for item in composition.get(key, []):
            name = item.get("name") or item["id"]
            found.append(Component(kind, item["id"], name, _target(kind, item["id"]), item.get("hash")))
    return found


def composition_hash(composition: Composition) -> str:
    hashes = list(composition.get("skill_hashes", []))
    for key, kind in _NAME_LISTS.items():
        hashes += [_sha256(f"{kind}:{name}") for name in composition.get(key, [])]
    for key, kind in _COMPONENT_LISTS.items():
        for item in composition.get(key, []):
            hashes.append(_sha256(f"{kind}:{item['id']}@{item.get('version', '')}"))
            hashes += [item["hash"]] if "hash" in item else []
            hashes += [
                _sha256(f"{kind}:{item['id']}:{part['id']}@{part.get('version', '')}")
                for part in item.get("sub_components", [])
            ]
    return _sha256(":".join(sorted(hashes)))


def meet(declared: Iterable[Component], called: Collection[str]) -> dict[str, str]:
    """For each called target that is one of the declared components, that component's target.

    A host replaces punctuation in a server's name, and a plugin's name may be left off either side. Such a
    short name counts only where no component has that very name and just one could be meant.
    """
    exact: dict[str, str] = {}
    named = [(component, component.target) for component in declared if component.target]
    for component, target in named:
        exact[host_spelling(target)] = target
        exact.setdefault(host_spelling(_target(component.kind, component.name)), target)
        if component.kind == "tool":
            exact.setdefault(describe_tool(component.id).target, target)
    for _, target in named:
        if target.startswith("mcp:"):
            exact.setdefault(f"mcp:{host_spelling(unmarked(target))[4:].replace(':', '_')}", target)
    met = {}
    for target in called:
        name = host_spelling(target)
        if name in exact:
            met[target] = exact[name]
        elif name.startswith(("mcp:", "skill:")):
            meant = {exact[other] for other in exact if _in_plugin(name, other) or _in_plugin(other, name)}
            met |= {target: meant.pop()} if len(meant) == 1 else {}
    return met


def host_spelling(target: str) -> str:
    return target.replace(".", "_") if target.startswith("mcp:") else target


def _in_plugin(full: str, short: str) -> bool:
    prefix, _, name = short.partition(":")
    if prefix == "mcp":
        return full.startswith("mcp:plugin_") and full.endswith(f"_{name}")
    return prefix == "skill" and full.startswith("skill:") and full.split(":", 2)[2:] == [name]


@lru_cache(maxsize=8192)
def _target(kind: str, name: str) -> str:
    if kind != "tool":
        return target_for(kind, name)
    prefix, colon, _ = name.lower().partition(":")
    if colon and prefix in SYSTEM_TYPES:
        return target_for(prefix, name)
    # A host's own tool has a target of its own. Any other name is taken for an MCP server's.
    tool = describe_tool(name)
    is_known = name.startswith("mcp__") or tool.purpose is not None
    return tool.target if is_known else target_for("mcp", name)


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
