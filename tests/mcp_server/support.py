"""A real MCP client in front of a real `acr-mcp`."""

import json
from contextlib import contextmanager
from types import SimpleNamespace

from mcp import types

from tests.support.environment import SCRIPTS, run
from tests.support.mcp_client import connected

DEFAULT_TOOLS = [
    "orient_me",
    "log_interaction",
    "get_friction_report",
    "check_target",
    "get_cost_report",
    "summarize_my_agent",
    "get_notifications",
    "acknowledge_signal",
    "get_my_agent",
]


class Tools:
    def __init__(self, client):
        self.client = client

    def __call__(self, tool, /, **arguments):
        """The answer's `.text`, and its structured content as `.data`."""
        result = self.client.call(tool, arguments)
        (content,) = result.content
        assert not result.is_error, content.text
        return SimpleNamespace(text=content.text, data=result.structured_content)

    def error(self, tool, /, **arguments):
        result = self.client.call(tool, arguments)
        assert result.is_error, result.content
        assert result.structured_content is None
        return result.content[0].text

    def log(self, target="mcp:github", status="success", **arguments):
        return self("log_interaction", target_system_id=target, status=status, **arguments)


@contextmanager
def acr_mcp(*, advanced=False, client_name="test", env=None, **options):
    env = {"ACR_ADVANCED": "1" if advanced else "", **(env or {})}
    info = types.Implementation(name=client_name, version="1")
    with connected([SCRIPTS / "acr-mcp"], env=env, client_info=info, **options) as client:
        yield Tools(client)


def hook_saw(call_id, tool="mcp__github__search", event="PostToolUse", **more):
    payload = {"hook_event_name": event, "session_id": "s1", "tool_name": tool, "tool_use_id": call_id}
    run("acr-hook", "event", input=json.dumps({**payload, **more}))


def column(rows, *names):
    return [row[names[0]] if len(names) == 1 else tuple(row.get(name) for name in names) for row in rows]
