"""What may be allowed on any host: closed lists of what deletes and pushes nothing, and runs only tests."""

import re
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

# A rule covers a command with any arguments, so one option that does harm rules a program out: `find -exec`,
# `rg --pre`, `sed -i`, `git branch -D`, `git diff --output`. So does printing any file, as `cat` can.
LOOKING_COMMANDS = (
    *("ls", "pwd", "which", "stat", "wc", "du", "df", "basename", "dirname", "realpath", "readlink"),
    *("uname", "whoami", "pgrep", "sleep", "git status", "git ls-files", "git rev-parse", "git merge-base"),
)
ADDING_COMMANDS = ("mkdir", "git add")
# The project's own tests, and no other program. `go test -exec` and `cargo test --config` can name one.
TESTING_COMMANDS = ("npm test", "pnpm test", "yarn test", "pytest")
# Builds and checks. Their arguments can name any program, so they get no rule: a sandbox is their answer.
PROJECT_COMMANDS = (
    *("pytest", "unittest", "tox", "nox", "mypy", "pyright", "ruff", "black", "flake8", "pylint"),
    *("jest", "vitest", "mocha", "playwright", "cypress", "tsc", "eslint", "prettier", "biome", "rspec"),
    *("make", "cmake", "ctest", "ninja", "just", "task", "mise", "rake", "bazel", "gradle", "gradlew", "mvn"),
    "pre-commit",
    *("gofmt", "golangci-lint", "rubocop", "phpunit", "xcodebuild", "python", "node", "go", "cargo", "npm"),
    *(
        f"{program} {job}"
        for program in ("npm", "pnpm", "yarn", "bun", "deno", "go", "cargo", "dotnet")
        for job in ("test", "build", "lint", "check", "typecheck", "format", "fmt", "vet", "clippy", "run")
    ),
)

# An MCP tool's name is all that is known of it. It must begin with one of these, and hold none of the next.
_READING_VERBS = ("get", "list", "search", "read", "find", "describe", "view", "show", "lookup", "count")
_DOUBTFUL = re.compile(
    r"and|or|then|n|sql|query|cypher|graphql|url|uri|env|run|set|put|post|pop|rm|del|add|ack|fix|mark|send|"
    r"(exec|eval|shell|command|script|delet|remov|drop|purg|clear|destroy|kill|reset|replac|writ|updat|edit|"
    r"creat|push|merg|deploy|apply|mov|renam|modif|install|secret|token|password|credential|key|file).*"
)
_PLAIN_NAME = re.compile(r"[A-Za-z0-9][\w.-]*", re.ASCII)


class Grant(NamedTuple):
    """What one rule lets through. In a rule that the user wrote, `name` and `tool` are glob patterns."""

    kind: Literal["command", "edit", "write", "search", "site", "mcp", "other"]
    # A command's first words, a domain, or an MCP server.
    name: str = ""
    tool: str = ""

    def covers(self, wanted: "Grant") -> bool:
        name = f"{wanted.name} --any-option" if wanted.kind == "command" else wanted.name
        is_named = fnmatchcase(name, self.name) and fnmatchcase(wanted.tool, self.tool)
        return self.kind == wanted.kind and is_named


_BUILT_IN = {
    "platform:fs-edit": Grant("edit"),
    "platform:fs-write": Grant("write"),
    "api:web-search": Grant("search"),
}


def grant_for(target: str, operation: str | None) -> Grant | None:
    """The least that would end the prompts for such calls, if it is safe to propose."""
    prefix, _, name = target.partition(":")
    if target == "platform:bash":
        is_listed = operation in (*LOOKING_COMMANDS, *ADDING_COMMANDS, *TESTING_COMMANDS)
        return Grant("command", operation) if operation and is_listed else None
    if target in _BUILT_IN:
        return _BUILT_IN[target]
    if not _PLAIN_NAME.fullmatch(name) or name == "unknown":
        return None
    if prefix == "api" and "." in name and not operation:
        return Grant("site", name)
    if prefix == "mcp" and operation and _only_reads(name, operation):
        return Grant("mcp", name, operation)
    return None


def _only_reads(server: str, tool: str) -> bool:
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", tool)]
    words = words[1:] if words[:1] == [server] else words
    is_reading = bool(words) and words[0] in _READING_VERBS and not any(map(_DOUBTFUL.fullmatch, words))
    return is_reading and bool(_PLAIN_NAME.fullmatch(tool))
