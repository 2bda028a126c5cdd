"""Proposed rules, read back by plain matchers that follow each host's manual."""

import json
import re
import tomllib

import pytest

from acr_hook.percall import shell
from acr_sdk.allow import propose, snippets
from acr_sdk.allow.local import fingerprint, still_needed

HOSTS = ("claude-code", "codex", "gemini-cli", "cursor", "copilot-cli", "opencode")
DANGEROUS = [
    *("git push", "git push --force origin main", "git branch -D main", "git reset --hard", "git clean -fdx"),
    *("git -c alias.x=!sh x", "git checkout .", "git stash drop", "git config core.pager sh", "git rm -r ."),
    *("git diff --output=a.py", "git log --output=a.py", "git show --output=a.py", "git grep -Osh x"),
    *("git fetch --upload-pack=sh .", "git commit --amend", "git bisect run sh", "git ls-remote -u sh ."),
    *("find . -exec sh ;", "find . -delete", "fd -x sh", "rg --pre sh x", "sed -i d a.py", "awk -f x"),
    *("sort -o a.py", "uniq x a.py", "tree -o a.py", "tee a.py", "xargs rm", "yq -i . a.yaml", "less x"),
    *("rm -rf .", "rmdir a", "mv a b", "cp a b", "ln -sf a b", "chmod 777 a", "kill 1", "pkill x"),
    *("go run .", "go test ./...", "go generate", "npm run x", "npm exec x", "npm install x", "npx x"),
    *("mise x -- sh", "make", "just x", "cargo build", "cargo test", "python -c 1", "node x", "uv run x"),
    *("bash x", "sh -c x", "env sh", "sudo ls", "source x", "curl x", "ssh x", "docker run x", "lsof"),
    *("gh repo delete", "kubectl delete x", "terraform apply", "psql", "cat .env", "printenv", "dd of=a"),
]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "COPILOT_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / "shop").mkdir()
    monkeypatch.chdir(tmp_path / "shop")
    return tmp_path


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, "utf-8")


def pasted(host, *calls):
    found = snippets(filter(None, (propose(host, *call, ["shop"]) for call in calls)))
    return {one["file"]: one["text"] for one in found}


def allowed_prefixes(host, text):
    """The words that a command must begin with, for each rule. Fails on anything that the manual lacks."""
    if host == "claude-code":
        rules = json.loads(text)["permissions"]["allow"]
        return [re.fullmatch(r"Bash\(([\w -]+) \*\)", rule)[1].split() for rule in rules]
    if host == "codex":
        form = r'prefix_rule\(pattern=(\[.+\]), decision="allow"\)'
        return [json.loads(re.fullmatch(form, line)[1]) for line in text.splitlines()]
    if host == "cursor":
        return [entry.split() for entry in json.loads(text)["terminalAllowlist"]]
    if host == "copilot-cli":
        ((approval,),) = (one["tool_approvals"] for one in json.loads(text)["locations"].values())
        return [entry.removesuffix(":*").split() for entry in approval["commandIdentifiers"]]
    if host == "opencode":
        rules = json.loads(text)["permission"]["bash"]
        allowed = [rule for rule, action in rules.items() if action == "allow"]
        assert list(rules) == [one for rule in allowed for one in (rule, f"{rule}>*")]
        return [rule.removesuffix(" *").split() for rule in allowed]
    rules = tomllib.loads(text)["rule"]
    assert all(one["toolName"] == "run_shell_command" and one["decision"] == "allow" for one in rules)
    assert all(0 <= one["priority"] <= 999 for one in rules)
    return [one["commandPrefix"].split() for one in rules]


@pytest.mark.parametrize("host", HOSTS)
def test_all_the_rules_together_let_no_dangerous_command_through(host):
    lists = [words for words in vars(shell).values() if isinstance(words, frozenset)]
    words = {word for listed in lists for word in listed}
    operations = {*words, *(f"git {word}" for word in words), *(shell.main_program(c)[0] for c in DANGEROUS)}
    operations |= {
        "npm test",
        "pnpm test",
        "yarn test",
        "git",
        "other",
        "shell script",
        "*",
        "ls; rm",
        "ls *",
        "",
        None,
    }
    (text,) = pasted(host, *(("platform:bash", one) for one in operations)).values()
    prefixes = allowed_prefixes(host, text)
    assert ["git", "status"] in prefixes
    assert [c for c in DANGEROUS if any(c.split()[: len(prefix)] == prefix for prefix in prefixes)] == []
    for words in (["git", "add"], ["npm", "test"]):
        assert (words in prefixes) == (host != "codex"), "Codex would run it outside its sandbox."


@pytest.mark.parametrize(
    "tool",
    [
        *("delete_repository", "push_files", "merge_pull_request", "query", "execute_sql", "read_query"),
        *("search_and_replace", "findReplace", "getOrCreateUser", "list_then_purge", "nuke_list", "fetch"),
        *("browser_evaluate", "get_secret", "read_file", "resolve_issue", "getaway", "get_*", 'get_"x', None),
    ],
)
def test_an_mcp_tool_that_may_do_more_than_read_is_never_proposed(tool):
    assert [propose(host, "mcp:github", tool) for host in HOSTS] == [None] * len(HOSTS)


def test_nothing_is_proposed_where_the_rule_would_be_wider_than_the_calls():
    for target in ("api:webfetch", "api:unknown", "platform:fs-read", "agent:subagent", "mcp:a_b~12ab34"):
        assert propose("claude-code", target, "get_x" if "mcp" in target else None) is None
    assert propose("my-own-agent", "platform:bash", "ls") is propose(None, "platform:bash", "ls") is None


CALLS = [
    ("platform:bash", "git status"),
    ("platform:fs-edit", None),
    ("platform:fs-write", None),
    ("mcp:github", "get_issue"),
    ("api:docs.python.org", None),
    ("api:web-search", None),
]


def test_each_host_gets_one_snippet_for_each_file_in_its_own_syntax():
    claude = {file: json.loads(text) for file, text in pasted("claude-code", *CALLS).items()}
    own = ["Bash(git status *)", "mcp__github__get_issue", "WebFetch(domain:docs.python.org)", "WebSearch"]
    assert claude == {
        "~/.claude/settings.json": {"permissions": {"allow": own}},
        ".claude/settings.local.json": {"permissions": {"allow": ["Edit(/**)"]}},
    }
    codex = pasted("codex", *CALLS)
    assert codex["~/.codex/rules/default.rules"] == 'prefix_rule(pattern=["git", "status"], decision="allow")'
    assert tomllib.loads(codex["~/.codex/config.toml"]) == {
        "mcp_servers": {"github": {"tools": {"get_issue": {"approval_mode": "approve"}}}}
    }
    gemini = tomllib.loads(pasted("gemini-cli", *CALLS)["~/.gemini/policies/allowed.toml"])["rule"]
    tools = ["run_shell_command", "replace", "write_file", "get_issue", "google_web_search"]
    assert [rule["toolName"] for rule in gemini] == tools
    assert gemini[3] == {"mcpName": "github", "toolName": "get_issue", "decision": "allow", "priority": 100}
    assert json.loads(pasted("cursor", *CALLS)["~/.cursor/permissions.json"]) == {
        "terminalAllowlist": ["git status"],
        "mcpAllowlist": ["github:get_issue"],
    }


@pytest.mark.parametrize("host", HOSTS)
def test_once_pasted_a_rule_is_not_proposed_again(host, home):
    proposals = list(filter(None, (propose(host, *call, ["shop"]) for call in CALLS)))
    assert all(map(still_needed, proposals))
    before = fingerprint(host, None)[0]
    for file, text in pasted(host, *CALLS).items():
        write(home / (file[2:] if file[0] == "~" else f"shop/{file}"), "\ufeff" + text)
    assert not any(map(still_needed, proposals))
    assert still_needed(propose(host, "platform:bash", "ls"))
    assert fingerprint(host, None)[0] != before


@pytest.mark.parametrize(
    ("host", "file", "text", "is_needed"),
    [
        ("claude-code", ".claude/settings.json", '{"permissions": {"allow": ["Bash(git:*)"]}}', False),
        ("claude-code", "shop/.claude/settings.json", '{"permissions": {"ask": ["Bash(git *)"]}}', False),
        ("claude-code", ".claude/settings.json", '{"permissions": {"allow": ["Bash(git status)"]}}', True),
        ("claude-code", ".claude/settings.json", '{"permissions": {"allow": [3, {}], "ask": 1', True),
        ("codex", ".codex/rules/a.rules", 'prefix_rule(pattern = ["git", ["diff", "status"]])', False),
        ("codex", ".codex/rules/a.rules", 'prefix_rule(pattern = ["git", "status", "-s"])', True),
        ("codex", ".codex/rules/a.rules", "prefix_rule(pattern = 3) (", True),
        (
            "gemini-cli",
            ".gemini/settings.json",
            '// a\n{"tools": {"allowed": ["run_shell_command(git)"]}}',
            False,
        ),
        ("cursor", ".cursor/permissions.json", '{"terminalAllowlist": ["git",], /* b */ "c": "//"}', False),
    ],
)
def test_the_users_own_rules_count_if_they_cover_it(home, host, file, text, is_needed):
    write(home / file, text)
    assert bool(still_needed(propose(host, "platform:bash", "git status", ["shop"]))) == is_needed


def test_a_server_is_spelled_as_configured_and_each_project_counts_alone(home):
    state = {"mcpServers": {"GitHub-mcp": {}}, "projects": {str(home / "work" / "blog"): {}}}
    write(home / ".claude.json", json.dumps(state))
    write(home / "work/blog/.claude/settings.local.json", '{"permissions": {"defaultMode": "acceptEdits"}}')
    assert still_needed(propose("claude-code", "mcp:github", "get_me")).rule.text == "mcp__GitHub-mcp__get_me"
    assert still_needed(propose("claude-code", "platform:fs-edit", None, ["blog", "shop"])).projects == [
        "shop"
    ]
