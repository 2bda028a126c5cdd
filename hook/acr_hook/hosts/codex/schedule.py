"""When Codex's calls ran, where the times of their lines say something else.

Calls of one response run side by side or in line, but their outputs are logged in order and only
once the response is complete. Copied history has the time of the copy, and the oldest files have none.
"""

from acr_hook.hosts.codex import events
from acr_hook.hosts.codex.steps import Step
from acr_hook.hosts.records import Call
from acr_sdk.contracts.vocabulary import INSTANT_LIMIT_MS

# These share a lock for reading. Every other tool holds it alone.
_SIDE_BY_SIDE = (*events.SHELLS, "read_file", "grep_files", "list_dir", "view_image", "tool_search")
_ROUNDING_MS = 100
_TIGHT_FIT_MS = 500


def line_up(batch: list[Step], written_at: int) -> None:
    """Sets `ready` and `can_prompt` for the calls of one response, which was complete at `written_at`."""
    all_done = lone_done = last_logged = 0
    for step in batch:
        call = step.call
        if call.end is None:
            continue
        shares = step.name in _SIDE_BY_SIDE and step.name != "write_stdin"
        latest = call.end - (call.duration or 0)
        if call.duration is None:
            ready = all_done
        else:
            # Some versions run commands in line too, and then the durations add up to the gap.
            ready = all_done if not shares or abs(latest - all_done) <= _TIGHT_FIT_MS else lone_done
        if (ready := min(ready, latest)) > call.start:
            call.ready = ready
        if call.can_prompt is None:
            call.can_prompt = _can_prompt(step, latest - max(call.start, written_at, last_logged))
        is_placed = call.duration is not None and not call.can_prompt
        done = min((call.ready or call.start) + (call.duration or 0), call.end) if is_placed else call.end
        all_done, last_logged = max(all_done, done), max(last_logged, call.end)
        lone_done = lone_done if shares else all_done


def _can_prompt(step: Step, unexplained_ms: int) -> bool | None:
    is_guarded = step.name in (*events.SHELLS, "apply_patch") or step.call.tool.target.startswith("mcp:")
    if step.may_ask is False or not is_guarded or step.name == "write_stdin":
        return False
    if step.is_escalated:
        return True
    # Inside the sandbox only a rule, a dangerous command or a path asks, and the rollout names none of
    # them. So it takes a delay that neither the model nor another call explains.
    return step.may_ask and unexplained_ms > INSTANT_LIMIT_MS


def make_room(steps: list[Step]) -> None:
    """Keeps calls from overlapping only because they were logged at one moment, or at none."""
    free_from = 0
    for call in (step.call for step in steps if step.call.is_time_approximate):
        call.start = call.ready = max(call.start, free_from)
        free_from = call.start + (call.duration or 0)
    free_until = None
    for step in reversed(steps):
        call = step.call
        call.is_time_approximate |= step.is_replayed
        if call.end is not None and call.duration and (step.is_replayed or _is_logged_afterwards(call)):
            call.end = min(call.end, free_until or call.end)
            call.start = free_until = call.end - call.duration
            call.ready = None


def _is_logged_afterwards(call: Call) -> bool:
    return (call.duration or 0) > (call.end or 0) - call.start + _ROUNDING_MS
