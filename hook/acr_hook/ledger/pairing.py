"""Finds the copies of a call on a host whose hooks give no call id.

A hook event's match key is `tool:arguments`, both hashed. A transcript's is `tool` alone, since a
host may rewrite the arguments between the two. Whatever is paired wrongly, the count stays right.
Where hooks give ids, but not always the transcript's, the transcript's key is `BY_TIME`.
"""

from bisect import bisect_right
from collections.abc import Iterator
from operator import attrgetter

from acr_hook.hosts.records import BY_TIME, Call
from acr_sdk.contracts.vocabulary import IDLE_SPLIT_MS

_START = attrgetter("start")
# How far a hook's clock reading may be from the host's.
_SLACK_MS = 2000
# So many of a tool's calls can be under way together.
_BATCH = 50


def pairs(known: list[Call], arrivals: list[Call]) -> Iterator[tuple[Call, Call]]:
    """Each arrival that is a copy, with the call of the same session that it is a copy of."""
    waiting = {call.id: call for call in known if call.is_from_hook and call.match_key}
    yield from _ends_with_starts(waiting, [call for call in arrivals if call.is_from_hook])
    yield from _transcript_with_hooks(waiting, [call for call in arrivals if not call.is_from_hook])
    if lines := [call for call in arrivals if call.match_key == BY_TIME]:
        yield from _by_time([call for call in known if call.is_from_hook], lines)


def _ends_with_starts(waiting: dict[str, Call], events: list[Call]) -> Iterator[tuple[Call, Call]]:
    running = {call.id: call for call in waiting.values() if call.status == "unknown"}
    for event in {event.id: event for event in events}.values():
        if event.status == "unknown":
            running[event.id] = event
            continue
        # The latest start: an earlier one with the same arguments was refused, and never ends.
        same = (call for call in reversed(running.values()) if call.match_key == event.match_key)
        if start := next(same, None):
            yield event, running.pop(start.id)


def _transcript_with_hooks(waiting: dict[str, Call], lines: list[Call]) -> Iterator[tuple[Call, Call]]:
    by_tool: dict[str | None, dict[str, Call]] = {}
    for call in lines:
        by_tool.setdefault(call.match_key, {})[call.id] = call
    for hooked in sorted(waiting.values(), key=lambda call: call.status == "unknown"):
        candidates = by_tool.get((hooked.match_key or "").partition(":")[0])
        if not candidates:
            continue
        _, nearest = min((_distance(hooked, call), call.id) for call in candidates.values())
        # A call that is still running is not in the transcript yet, and must not claim an old one.
        if hooked.status != "unknown" or abs(candidates[nearest].start - hooked.start) < IDLE_SPLIT_MS:
            yield candidates.pop(nearest), hooked


def _by_time(hooked: list[Call], lines: list[Call]) -> Iterator[tuple[Call, Call]]:
    """A call is written down before it runs. Of those that fit, the one most like it, and then the last."""
    by_kind: dict[str | None, list[Call]] = {}
    for line in sorted(lines, key=_START):
        by_kind.setdefault(_kind(line), []).append(line)
    for call in sorted(hooked, key=_START):
        unpaired = by_kind.get(_kind(call), [])
        begun = bisect_right(unpaired, call.start + _SLACK_MS, key=_START)
        fitting = [
            (line.tool == call.tool, line.status == call.status, line.start <= call.start, index)
            for index, line in enumerate(unpaired[max(begun - _BATCH, 0) : begun], max(begun - _BATCH, 0))
            if call.start <= (line.end or call.start) + _SLACK_MS
        ]
        if fitting:
            yield unpaired.pop(max(fitting)[-1]), call


def _kind(call: Call) -> str | None:
    """What both agree on. A hook may not know a server or a site, and may call an edit a write."""
    target = call.tool.target
    if target.startswith("mcp:"):
        return call.tool.operation
    return "web" if call.tool.category == "research" else target.replace("fs-write", "fs-edit")


def _distance(first: Call, second: Call) -> int:
    return abs((first.end or first.start) - (second.end or second.start))
