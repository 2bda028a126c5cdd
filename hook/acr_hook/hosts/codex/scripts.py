"""Code mode: the model writes a script, and the calls that the script makes are what counts."""

from bisect import bisect_right

from acr_hook.hosts.codex.steps import Step
from acr_sdk.contracts.tools import describe_tool

# By the item or event that tells of an inner call's end, which is all that a rollout has of it.
INNER_TOOLS = {
    **dict.fromkeys(("CommandExecution", "exec_command_end"), "exec_command"),
    **dict.fromkeys(("McpToolCall", "mcp_tool_call_end"), "mcp"),
    **dict.fromkeys(("FileChange", "patch_apply_end"), "apply_patch"),
    **dict.fromkeys(("WebSearch", "web_search_end"), "web_search"),
    "ImageView": "view_image",
}
_SHELL = describe_tool("Bash")


class Scripts:
    def __init__(self) -> None:
        self.scripts: list[Step] = []
        self.ends: dict[Step, int] = {}
        self.with_commands: set[Step] = set()
        self.polls: set[Step] = set()

    def begin(self, script: Step, source: bytes) -> None:
        self.scripts.append(script)
        if b"tools.exec_command" in source or b"tools.shell" in source:
            self.with_commands.add(script)
        elif b"tools.write_stdin" in source:
            self.polls.add(script)

    def answered(self, step: Step) -> None:
        """A script that yields goes on until a `wait` for it says that it has ended."""
        script = step.launch or step
        if script.name == "exec" and not step.has_yielded and step.call.end is not None:
            self.ends.setdefault(script, step.call.end)

    def adopt(self, step: Step, began: int, ended: int) -> None:
        """Gives a call to the script that was running when it began. Without one it is not the model's."""
        after = bisect_right(self.scripts, began, key=lambda script: script.call.start)
        if step.is_replayed or (not after and self.scripts and self.scripts[-1] not in self.ends):
            after = len(self.scripts)
        recent = self.scripts[max(after - 8, 0) : after]
        script = next((one for one in reversed(recent) if self.ends.get(one, began) >= began), None)
        if script is None:
            return
        call = step.call
        step.is_inner = step.is_answered = True
        call.start, call.end, call.timeout = max(began, script.call.start), ended, None
        if (script_end := self.ends.get(script, ended)) < ended:
            # The command yielded. It held up this script, and then those that polled it.
            call.end, call.duration = script_end, max(script_end - call.start, 0)
            for poll in self.scripts[after:]:
                if poll in self.polls and poll.call.tool.operation is None:
                    poll.call.tool = call.tool
        if not script.inner:
            call.former_id = script.call.id
        script.inner.append(step)

    def finish(self) -> None:
        for script in self.scripts:
            call = script.call
            if script in self.polls and not script.inner:
                call.tool = call.tool if call.tool.target == _SHELL.target else _SHELL
                call.status = "unknown" if call.status == "success" else call.status
            # Some rollouts tell of edits and MCP calls but of no command. The script stands for those.
            is_told = any(step.name == "exec_command" for step in script.inner)
            script.is_replaced = bool(script.inner) and (is_told or script not in self.with_commands)
            if script.inner and not script.is_replaced:
                script.inner[0].call.former_id = None


def counted(steps: list[Step]) -> list[Step]:
    """The calls, with a script and the waits for it giving way to what it called."""
    found = []
    for step in steps:
        if not (step.launch or step).is_replaced:
            found.append(step)
        found += step.inner
    return found
