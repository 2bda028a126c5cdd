"""Allow rules to paste into a host's settings. ACR proposes them, and never writes one.

`grants` says what may be allowed at all, `hosts` how each host spells it, and `local` what this machine's
settings have decided already.
"""

import pkgutil
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import import_module
from typing import NamedTuple

from acr_sdk.allow import hosts
from acr_sdk.allow.grants import TESTING_COMMANDS, Grant, grant_for
from acr_sdk.allow.syntax import Rule, Syntax
from acr_sdk.answers.trouble import ProposedRule, Snippet

_MOST_PROJECTS = 5
_BY_NAME = "An MCP tool is judged by its name: check that it only reads, and how the host spells its server."
_RUNS_TESTS = "A rule for tests lets the agent run whatever the project's tests hold, its own edits included."


class Proposal(NamedTuple):
    host: str
    grant: Grant
    rule: Rule
    # The folder names of the projects where it was needed.
    projects: Sequence[str] = ()


@cache
def syntax_of(host: str | None) -> Syntax | None:
    for module in pkgutil.iter_modules(hosts.__path__):
        if module.name.replace("_", "-") == host:
            syntax: Syntax = import_module(f"{hosts.__name__}.{module.name}").SYNTAX
            return syntax
    return None


def propose(
    host: str | None, target: str, operation: str | None, projects: Sequence[str] = ()
) -> Proposal | None:
    """The rule that ends the prompts for such calls, if there is a safe one."""
    syntax, grant = syntax_of(host), grant_for(target, operation)
    if host and syntax and grant and (rule := syntax.rule(grant)):
        return Proposal(host, grant, rule, projects)
    return None


def described(proposal: Proposal, target: str, operation: str | None) -> ProposedRule:
    return {
        "host": proposal.host,
        "file": proposal.rule.file,
        "text": proposal.rule.text,
        "projects": list(proposal.projects),
        "target": target,
        "operation": operation,
    }


def instruction(proposal: Proposal) -> str:
    syntax, (file, text) = syntax_of(proposal.host), proposal.rule
    assert syntax, "Only a host with a syntax has proposals."
    rule = "its rule" if "\n" in text else f"`{text}`"
    return f"For {syntax.title}, add {rule} to {place(file, proposal.projects)}."


def place(file: str, projects: Sequence[str]) -> str:
    if file[0] == "~":
        return file
    more = f" and {len(projects) - _MOST_PROJECTS:,} more" * (len(projects) > _MOST_PROJECTS)
    return f"{file} of {', '.join(projects[:_MOST_PROJECTS]) or 'each project'}{more}"


def snippets(proposals: Iterable[Proposal]) -> list[Snippet]:
    """One for each host and file, in the order of their first rules."""
    files: dict[tuple[str, str], list[Proposal]] = {}
    for proposal in proposals:
        files.setdefault((proposal.host, proposal.rule.file), []).append(proposal)
    return [_snippet(host, file, held) for (host, file), held in files.items()]


def _snippet(host: str, file: str, proposals: list[Proposal]) -> Snippet:
    syntax = syntax_of(host)
    assert syntax, "Only a host with a syntax has proposals."
    rules = list(dict.fromkeys(one.rule.text for one in proposals))
    notes = [syntax.notes.get(file, ""), _BY_NAME * any(one.grant.kind == "mcp" for one in proposals)]
    notes.append(_RUNS_TESTS * any(one.grant.name in TESTING_COMMANDS for one in proposals))
    return {
        "host": host,
        "host_title": syntax.title,
        "file": file,
        "projects": [] if file[0] == "~" else sorted({name for one in proposals for name in one.projects}),
        "rules": rules,
        "text": syntax.snippet(file, rules),
        "note": " ".join(filter(None, notes)),
    }
