"""What this machine's settings have decided. Rules hold paths and commands, so none leaves this module."""

import hashlib
from contextlib import suppress
from pathlib import Path

from acr_sdk.allow import Proposal, syntax_of
from acr_sdk.allow.grants import Grant
from acr_sdk.allow.syntax import Syntax
from acr_sdk.contracts.targets import target_for


def still_needed(proposal: Proposal) -> Proposal | None:
    """As the user's settings spell it, and for the projects that have no such rule. None if all have."""
    syntax = syntax_of(proposal.host)
    assert syntax, "Only a host with a syntax has proposals."
    here: list[Path] = []
    with suppress(OSError):
        here = [Path.cwd(), *Path.cwd().parents]
    known = [*syntax.known_projects(), *here]
    # A shared server is not told the projects' names.
    folders = {name: [one for one in known if one.name == name] for name in proposal.projects} or {"": here}
    grant = _respelled(syntax, proposal.grant, [one for found in folders.values() for one in found])

    def is_decided(project: Path | None) -> bool:
        return any(own.covers(grant) for file in syntax.files(project) for own in syntax.decided(file))

    lacking = [name for name, found in folders.items() if not any(map(is_decided, found))]
    if is_decided(None) or not lacking or not (rule := syntax.rule(grant)):
        return None
    return Proposal(proposal.host, grant, rule, list(filter(None, lacking)))


def fingerprint(host: str, project: Path | None) -> tuple[str, int] | None:
    """A hash of the user's rules, or of one project's, and when their files last changed, in ms."""
    if not (syntax := syntax_of(host)):
        return None
    files, changed_ms = syntax.files(project), 0
    for file in files:
        with suppress(OSError, ValueError):
            changed_ms = max(changed_ms, file.stat().st_mtime_ns // 1_000_000)
    rules = sorted({own for file in files for own in syntax.decided(file)})
    return hashlib.sha256(ascii(rules).encode()).hexdigest(), changed_ms


def _respelled(syntax: Syntax, grant: Grant, projects: list[Path]) -> Grant:
    if grant.kind != "mcp":
        return grant
    names = (name for project in (None, *projects) for name in syntax.servers(project))
    plain = (name for name in names if name.replace("-", "_").isidentifier())
    return grant._replace(
        name=next((n for n in plain if target_for("mcp", n) == f"mcp:{grant.name}"), grant.name)
    )
