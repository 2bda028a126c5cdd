"""A random fortnight of work, and the partial, repeated and restamped copies in which it arrives."""

from dataclasses import replace

from tests.lenses.reference import FAILURES, INSTANT, QUESTION, SUBAGENT, Call, Turn, look_ahead, share_out
from tests.lenses.support import BASH, NOW, WEEK_START
from tests.support.receipts import DAY, HOUR, MINUTE, SECOND, at_utc, receipt, turn

STEADY = "api:steady.example"
_KINDS = [
    *[
        (BASH, "pytest"),
        (BASH, "pytest"),
        (BASH, "git"),
        (BASH, "ls"),
        (BASH, "other"),
        (INSTANT, None),
        (STEADY, None),
    ],
    *[("mcp:github", "search"), ("mcp:github", None), (QUESTION, None), (SUBAGENT, "Explore")],
]
_STATUSES = [*["success"] * 9, "failure", "failure", *FAILURES, "refused", "interrupted", "unknown"]
_MIDNIGHT = NOW // DAY * DAY
# Sessions run through the week's start, UTC midnights, and midnights in Los Angeles and Kathmandu.
_EDGES = [
    *[WEEK_START, WEEK_START - 3 * DAY, _MIDNIGHT, _MIDNIGHT - 3 * DAY, _MIDNIGHT - 4 * DAY],
    *[_MIDNIGHT + 7 * HOUR, _MIDNIGHT - 17 * HOUR, _MIDNIGHT - 5 * HOUR - 45 * MINUTE],
    # Both ends of a day of 25 hours in Casablanca.
    *[at_utc("2025-02-22T23:00"), at_utc("2025-02-24T00:00")],
]


def work(chance):
    calls, turns = [], []
    for number, edge in enumerate(_EDGES):
        place = {"session": f"s{number}", "host": ("claude-code", "codex")[number % 2]}
        place["label"] = chance.choice(["ci", None])
        at = edge - chance.randrange(1, 5 * MINUTE)
        for _ in range(chance.randrange(20, 50)):
            at += chance.choices([1, 3 * SECOND, 25 * SECOND, 11 * MINUTE], [3, 10, 10, 1])[0]
            at += chance.randrange(500)
            if chance.random() < 0.15:
                end = at + chance.randrange(1, 30 * SECOND)
                turns.append(Turn(f"turn{len(turns)}", at, end, tokens=chance.randrange(900), **place))
            else:
                calls.append(_call(chance, f"call{len(calls)}", at, place))
    share_out([*calls, *turns])
    look_ahead(calls)
    return calls, turns


def _call(chance, name, at, place):
    target, operation = chance.choice(_KINDS)
    status = "success" if target == STEADY else chance.choice(_STATUSES)
    took = chance.randrange(90, 110) if target == STEADY else int(chance.lognormvariate(6, 1.5))
    gap = (
        took
        + chance.choices([1, 40, 15 * SECOND, 14 * MINUTE, 3 * HOUR, 3 * DAY], [20, 20, 20, 2, 1, 0.3])[0]
    )
    duration, gap = chance.choices([(took, gap), (took, None), (None, gap), (None, None)], [5, 3, 3, 1])[0]
    return Call(
        *(name, at, target, operation, status, duration, gap),
        subagent=chance.choice([None, None, None, "helper"]),
        error_code=chance.choice(["exit_1", "429", None]) if status in FAILURES else None,
        is_background=chance.random() < 0.03,
        timeout=chance.choice([None, None, 5 * SECOND, 2 * MINUTE]),
        can_prompt=chance.choice([None, True, False]),
        is_prompted=chance.random() < 0.1,
        queued=chance.randrange(gap) if gap and chance.random() < 0.15 else 0,
        **place,
    )


def copies(chance, call):
    """Receipts that only together say all about the call."""
    match chance.randrange(5):
        case 0:
            return [_wire(call)]
        case 1:
            return [_wire(call), _wire(call)]
        case 2:
            hook = _wire(replace(call, status="unknown", error_code=None, gap=None))
            return [hook, _wire(replace(call, duration=None), "transcript")]
        case 3:
            # A newer reader corrects when it was, in which session, and how it ended.
            misread = replace(call, start=call.start - chance.randrange(HOUR), session="s0", status="failure")
            return [
                _wire(misread, "transcript", reader_version=1),
                _wire(call, "transcript", reader_version=2),
            ]
    forked = replace(call, start=min(NOW, call.start + chance.randrange(DAY)), duration=None, gap=None)
    return [_wire(call), _wire(forked, "transcript")]


def _wire(call, source="hook", **fields):
    return receipt(
        call.target,
        at=call.start,
        status=call.status,
        duration_ms=call.duration,
        gap_ms=call.gap,
        receipt_id=call.id,
        session_id=call.session,
        subagent_id=call.subagent,
        source=source,
        **fields,
        timeout_ms=call.timeout,
        ready_timestamp_ms=call.start + call.queued if call.queued and call.gap else None,
        **{
            name: getattr(call, name)
            for name in (
                "operation",
                "host",
                "label",
                "error_code",
                "is_background",
                "can_prompt",
                "is_prompted",
            )
        },
    )


def wire_turn(one):
    place = {"session_id": one.session, "host": one.host, "label": one.label}
    return turn(one.start, one.end - one.start, turn_id=one.id, tokens_used=one.tokens, **place)
