"""Telemetry names the tool that the model asked for. If there is no such tool, that name is content."""

import re

from acr_api.otlp.rows import UNNAMED_SERVER, Call, Recent
from acr_sdk.contracts.tools import Tool, describe_tool

_PLAIN = re.compile(r"[\w.:-]{1,128}")
_NO_SUCH_TOOL = re.compile(
    r"(unknown|invalid|no.?such|not.a.valid|unregistered|unsupported|hallucinated).?(tool|function)"
    r"|(tool|function|method)(.{0,200} )?.?(not.?(found|available|registered)|does.?not.?exist)"
    r"|modelbehavior|-3260[12]",
    re.IGNORECASE | re.DOTALL,
)
_have_run: Recent[tuple[str, str], bool] = Recent()


def note_success(agent_id: str, call: Call) -> None:
    if call.status == "success":
        _have_run.add((agent_id, call.asked_for), True)


def vouched(agent_id: str, call: Call) -> Call:
    """The call, without its tool's name if that may be made up and has not been seen to run."""
    if call.status == "success" or _have_run.get((agent_id, call.asked_for)):
        return call
    # An MCP server may report an unknown tool like any other failure.
    is_doubtful = call.is_mcp_request and call.status == "failure" and call.error_code in (None, "tool_error")
    if not (is_doubtful or _NO_SUCH_TOOL.search(call.complaint) or not _PLAIN.fullmatch(call.asked_for)):
        return call
    if call.server:
        return call._replace(tool=Tool(call.server))
    is_mcp = call.is_mcp_request or call.asked_for.startswith("mcp__")
    return call._replace(tool=Tool(UNNAMED_SERVER) if is_mcp else describe_tool("unknown-tool"))
