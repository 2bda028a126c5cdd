"""The same thing has the same target on every host that is hooked."""

import pytest

from acr_hook.percall.record import events_module
from acr_sdk.contracts.tools import describe_tool
from tests.hook.support import event

HOSTS = ("claude-code", "codex", "gemini-cli", "cursor")
TOOLS = {
    "platform:bash": ("Bash PowerShell", "shell exec_command write_stdin", "run_shell_command", "Shell"),
    "platform:fs-read": ("Read", "read_file view_image", "read_file read_many_files", "Read"),
    "platform:fs-write": ("Write", "", "write_file", "Write"),
    "platform:fs-edit": ("Edit MultiEdit", "apply_patch", "replace", "StrReplace Delete"),
    "platform:fs-grep": ("Grep", "grep_files", "grep_search", "Grep"),
    "platform:fs-glob": ("Glob", "", "glob", "Glob"),
    "platform:todo": ("TodoWrite TaskCreate", "update_plan", "write_todos", "TodoWrite"),
    "platform:askuserquestion": (
        "AskUserQuestion",
        "request_user_input request_permissions",
        "ask_user",
        "AskQuestion",
    ),
    "agent:subagent": ("Agent Task", "spawn_agent wait_agent", "invoke_agent", "Task"),
    "api:web-search": ("WebSearch", "web_search", "google_web_search", "WebSearch"),
}


@pytest.mark.parametrize("target", TOOLS)
def test_each_hosts_tools_reach_the_target(target):
    for host, names in zip(HOSTS, TOOLS[target], strict=True):
        for tool in names.split():
            payload = event("AfterTool" if host == "gemini-cli" else "PostToolUse", "a", tool)
            assert describe_tool(events_module(host).reduce(payload, ())["tool"]).target == target
