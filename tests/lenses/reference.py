"""The lenses' formulas in plain Python, as `docs/lenses.md` states them. It imports nothing of ACR."""

import math
import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from itertools import pairwise

FAILURES = ("failure", "timeout", "partial")
COMPLETED = ("success", *FAILURES)
QUESTION, INSTANT, SUBAGENT = "platform:askuserquestion", "platform:fs-edit", "agent:subagent"
IDLE_MS = LONGEST_WAIT_MS = 600_000
ON_YOU = ("question", "refusal", "approval", "probably")
# Who gets a moment that several claim, first to last.
ORDER = [["tool"], ON_YOU[:3], ["model"], ["probably"], ["overhead"], ["subagent"], ["measured subagent"]]


@dataclass
class Call:
    id: str
    start: int
    target: str
    operation: str | None
    status: str
    duration: int | None
    gap: int | None
    session: str
    subagent: str | None
    host: str
    label: str | None
    error_code: str | None
    is_background: bool
    timeout: int | None = None
    can_prompt: bool | None = None
    is_prompted: bool = False
    # How long it stood in line.
    queued: int = 0
    # What `share_out` gave it, by kind.
    owned: Counter = field(default_factory=Counter)
    # What `look_ahead` found after it.
    is_retried: bool = False
    chain: tuple = ()

    @property
    def failed(self):
        return self.status in FAILURES

    @property
    def span(self):
        return max(known([self.duration, self.gap]), default=None)

    @property
    def end(self):
        return self.start + (self.span or 0)

    @property
    def own(self):
        return self.span if self.gap is None else max(self.gap - self.queued, self.duration or 0)

    @property
    def is_tool_time(self):
        return self.status != "refused" and self.target not in (QUESTION, SUBAGENT)

    @property
    def is_finished(self):
        return self.status in COMPLETED and not self.is_background

    @property
    def is_instant(self):
        return self.target == INSTANT or self.operation == "ls" or (self.is_background and not self.timeout)

    @property
    def may_prompt(self):
        return self.is_prompted or (
            self.host == "claude-code" if self.can_prompt is None else self.can_prompt
        )

    @property
    def measured(self):
        return self.duration if self.is_tool_time else None

    @property
    def bounded(self):
        if not self.is_tool_time or self.duration is not None or self.gap is None:
            return None
        limit = self.timeout or (math.inf if self.can_prompt is False else LONGEST_WAIT_MS)
        if self.status == "timeout" or (self.is_background and self.timeout):
            return min(self.own, limit)
        if self.is_instant:
            return min(self.own, 2000)
        return min(self.own, limit) if self.own <= limit + 5000 else None

    @property
    def tool(self):
        return self.bounded if self.measured is None else self.measured

    @property
    def wait(self):
        if not self.is_tool_time:
            return self.own
        hides_a_prompt = self.bounded == self.own and not self.is_instant and self.can_prompt is not False
        return None if self.gap is None or hides_a_prompt else self.own - (self.tool or 0)

    @property
    def wait_kind(self):
        if self.target == QUESTION:
            return "question"
        if self.status == "refused":
            return "refusal" if self.is_prompted or self.can_prompt is not False else "overhead"
        if self.target == SUBAGENT:
            return "subagent" if self.duration is None else "measured subagent"
        if self.is_prompted:
            return "approval"
        return "probably" if self.may_prompt and self.own - (self.duration or 0) > 2000 else "overhead"

    @property
    def claims(self):
        parts = [("tool", self.tool), (self.wait is not None and self.wait_kind, self.wait)]
        if self.may_prompt or self.can_prompt is None:
            parts.reverse()
        at = self.end - (self.own or 0)
        return [(kind, at, at := at + length) for kind, length in parts if length]

    @property
    def wall(self):
        return None if self.tool is None else self.owned["tool"]

    @property
    def human(self):
        is_seen = self.wait is not None and "subagent" not in self.wait_kind
        return sum(self.owned[kind] for kind in ON_YOU) if is_seen else None


@dataclass
class Turn:
    id: str
    start: int
    end: int
    session: str
    host: str
    label: str | None
    tokens: int
    owned: Counter = field(default_factory=Counter)

    @property
    def claims(self):
        return [("model", self.start, self.end)]


def share_out(rows):
    """Walks through each session from one instant at which anything happens to the next."""
    for session in groups(rows, lambda row: row.session).values():
        claims = [(row, *claim) for row in session for claim in row.claims]
        starts = {row.start: row for row in session} | {start: row for row, _, start, _ in claims}
        instants = sorted({*starts, *(end for *_, end in claims)})
        waited, before = 0, []
        for first, last in pairwise(instants):
            now = [(row, kind) for row, kind, start, end in claims if start <= first and last <= end]
            if not now:
                starts[last].owned["pause"] += last - first if last - first <= IDLE_MS else 0
                before = []
                continue
            owners = next(filter(None, ([claim for claim in now if claim[1] in kinds] for kinds in ORDER)))
            family = _family(owners[0][1])
            goes_on = [(id(row), kind) for row, kind in now if _family(kind) == family]
            waited = waited if set(goes_on) & set(before) else 0
            counted = min(last - first, LONGEST_WAIT_MS - waited) if family else last - first
            waited, before = waited + counted, goes_on
            for row, kind in owners:
                row.owned[kind] += counted / len(owners)
                row.owned["away"] += (last - first - counted) / len(owners)


def _family(kind):
    """The kinds of wait that are cut after ten minutes on end."""
    return "wait" if kind in (*ON_YOU, "overhead") else kind == "subagent"


def known(values):
    return [value for value in values if value is not None]


def total(values):
    return sum(values) if (values := known(values)) else None


def percentile(values, share):
    values = sorted(known(values))
    return values[math.ceil(share * len(values)) - 1] if values else None


def groups(items, key):
    found = defaultdict(list)
    for item in items:
        found[key(item)].append(item)
    return found


def failure_rate(calls):
    completed = [call.failed for call in calls if call.status in COMPLETED]
    return statistics.fmean(completed) if completed else None


def latencies(calls):
    return known(call.measured for call in calls if call.is_finished)


def sink(calls):
    return {
        "interaction_count": len(calls),
        "failure_count": sum(call.failed for call in calls),
        "failure_rate": failure_rate(calls),
        "total_duration_ms": total(call.tool for call in calls),
        "wall_ms": total(call.wall for call in calls),
        "median_duration_ms": percentile(latencies(calls), 0.5),
        "p95_duration_ms": percentile(latencies(calls), 0.95),
        "gap_median_ms": percentile((call.bounded for call in calls if call.is_finished), 0.5),
        "waiting_on_you_ms": total(call.human for call in calls),
    }


def session_times(calls, turns):
    owned = sum((row.owned for row in (*calls, *turns)), Counter())
    whole, on_you = owned.total() - owned["away"], sum(owned[kind] for kind in ON_YOU)
    return {
        "total_ms": whole,
        "tools_ms": owned["tool"],
        "waiting_on_you_ms": on_you,
        "model_ms": owned["model"],
        "away_ms": owned["away"],
        "active_ms": whole - on_you,
    }


def sessions(calls, turns):
    called, turned = (groups(rows, lambda row: row.session) for rows in (calls, turns))
    return {session: session_times(called[session], turned[session]) for session in {*called, *turned}}


def days(calls, zone):
    return groups(calls, lambda call: str(datetime.fromtimestamp(call.start / 1000, zone).date()))


def _after_each_failure(calls, thread):
    for part in groups(calls, thread).values():
        part.sort(key=lambda call: call.start)
        yield from ((call, part[n + 1 :]) for n, call in enumerate(part) if call.failed)


def look_ahead(calls):
    """Notes what followed each failure, in any window and under any filter."""
    for failure, later in _after_each_failure(calls, lambda c: (c.session, c.subagent, *kind(c))):
        is_soon = later and 0 <= later[0].start - failure.end <= 30_000
        failure.is_retried = bool(is_soon) and failure.operation != "other"
    for failure, later in _after_each_failure(calls, lambda call: (call.session, call.subagent)):
        steps = [kind(call) for call in later[:4] if 0 <= call.start - failure.end <= IDLE_MS]
        is_again = kind(failure) in steps and failure.operation != "other"
        steps = steps[: steps.index(kind(failure)) + 1 if is_again else 1]
        if steps:
            failure.chain = kind(failure), *(s for n, s in enumerate(steps) if not n or s != steps[n - 1])


def inferred_retries(calls):
    return [call for call in calls if call.is_retried]


def inferred_chains(calls):
    return Counter(call.chain for call in calls if call.chain)


def is_stable(calls):
    """None with too few measured calls to say."""
    times = latencies(calls)
    if len(times) < 10:
        return None
    return not any(call.failed for call in calls) and statistics.stdev(times) < percentile(times, 0.5) / 2


def kind(call):
    return call.target, call.operation
