"""The MCP servers, skills and subagents in Claude Code's configuration, by name."""

import os
import re
from functools import lru_cache
from pathlib import Path

from acr_hook.hosts.claude_code.events import SHELL_TIMEOUT_NAME, default_timeout
from acr_hook.hosts.configuration import declared_name, read_object, skill_files
from acr_hook.percall.lean import mapping, text


def config_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()


def skills(project: str) -> dict[str, Path]:
    """Each skill's SKILL.md. A plugin's skill is named `plugin:skill`."""
    return {
        prefix + name: file
        for prefix, root in _roots(config_folder(), project)
        for name, file in skill_files(root / "skills").items()
    }


def skill_named(name: str, project: str) -> str | None:
    """The installed skill or command that a call names, with or without its plugin."""
    name, known = name.removeprefix("/"), _skill_names(config_folder(), project)
    matches = [name] if name in known else [full for full in known if full.partition(":")[2] == name]
    return matches[0] if name and len(matches) == 1 else None


def agents(project: str) -> frozenset[str]:
    return _agent_names(config_folder(), project)


def mcp_servers(project: str) -> list[str]:
    beside = config_folder() if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()
    state = read_object(beside / ".claude.json")
    local = mapping(mapping(state.get("projects")).get(project.replace("\\", "/")))
    shared = read_object(Path(project, ".mcp.json")) if project else {}
    names = [name for scope in (state, local, shared) for name in mapping(scope.get("mcpServers"))]
    for plugin, root in _plugins(config_folder(), project):
        listed = read_object(root / ".mcp.json")
        manifest = read_object(root / ".claude-plugin" / "plugin.json")
        servers = {**mapping(listed.get("mcpServers", listed)), **mapping(manifest.get("mcpServers"))}
        names += [f"plugin:{plugin}:{name}" for name in servers]
    switches = [local, *_settings(config_folder(), project)]
    lists = [scope.get(key) for scope in switches for key in ("disabledMcpServers", "disabledMcpjsonServers")]
    disabled = [name for listed in lists if isinstance(listed, list) for name in listed]
    return [_as_in_tool_names(name) for name in names if name not in disabled]


def shell_timeout(project: str) -> int:
    """How long a command without a timeout of its own may block. The nearest settings decide."""
    scopes = [os.environ, *(mapping(scope.get("env")) for scope in _settings(config_folder(), project))]
    stated = [scope[SHELL_TIMEOUT_NAME] for scope in scopes if SHELL_TIMEOUT_NAME in scope]
    return default_timeout(stated[-1] if stated else None)


def _as_in_tool_names(server: str) -> str:
    """A declared name has to meet the target that `describe_tool` reads from `mcp__server__tool`."""
    replaced = r"[^\w:-]" if server.startswith("plugin:") else r"[^\w-]"
    return re.sub(replaced, "_", server).partition("__")[0]


@lru_cache(maxsize=256)
def _skill_names(config: Path, project: str) -> frozenset[str]:
    commands = {
        prefix + ":".join(file.relative_to(root / "commands").with_suffix("").parts)
        for prefix, root in _roots(config, project)
        for file in (root / "commands").rglob("*.md")
    }
    return frozenset(commands.union(skills(project)))


@lru_cache(maxsize=256)
def _agent_names(config: Path, project: str) -> frozenset[str]:
    return frozenset(
        prefix + (declared_name(file) or file.stem)
        for prefix, root in _roots(config, project)
        for file in (root / "agents").rglob("*.md")
    )


def _roots(config: Path, project: str) -> list[tuple[str, Path]]:
    """Each folder that can hold skills and agents, with the prefix of their names."""
    own = [folder / ".claude" for folder in (Path(project), *Path(project).parents)] if project else []
    readable = [folder for folder in own if folder.parent != Path.home() and os.path.isdir(folder)]
    plugins = [(f"{name}:", root) for name, root in _plugins(config, project)]
    return [("", folder) for folder in (*reversed(readable), config)] + plugins


def _settings(config: Path, project: str) -> list[dict[str, object]]:
    own = [Path(project, ".claude", name) for name in ("settings.json", "settings.local.json") if project]
    return [read_object(file) for file in (config / "settings.json", *own)]


def _plugins(config: Path, project: str) -> list[tuple[str, Path]]:
    enabled: dict[str, object] = {}
    for settings in _settings(config, project):
        enabled.update(mapping(settings.get("enabledPlugins")))
    registry = mapping(read_object(config / "plugins" / "installed_plugins.json").get("plugins"))
    found = []
    for key in filter(enabled.get, enabled):
        name, _, marketplace = key.partition("@")
        entries = registry.get(key)
        listed = [mapping(entry) for entry in (entries if isinstance(entries, list) else [entries])]
        roots = [Path(path) for entry in listed if os.path.isdir(path := text(entry.get("installPath")))]
        # The registry's shape is not documented. The cache's is: marketplace, plugin, version.
        cached = (config / "plugins" / "cache" / marketplace / name).glob("*/")
        if roots := roots or sorted(cached, key=os.path.getmtime):
            found.append((name, roots[-1]))
    return found
