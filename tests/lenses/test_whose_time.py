"""The rules of time: each by hand, and then on generated sessions in the report, the card and the archive."""

import random

import pytest

from acr_hook.card.timing import session_time
from acr_hook.hosts.records import Call, Origin, Turn
from acr_sdk.contracts.tools import Tool
from acr_warehouse.queries.analyst import run_sql
from tests.lenses import generated, reference
from tests.lenses.support import BASH, EDIT, NOW, READ, Subject, T, call, check_card, check_sums, pick
from tests.support.receipts import DAY, HOUR, MINUTE, SECOND, now, turn

PARTS = ("tools_ms", "waiting_on_you_ms", "host_overhead_ms", "away_ms")
ASKS, NEVER = {"host": "claude-code"}, {"host": "codex", "can_prompt": False}


def gap(seconds, target=BASH, status="success", start=0, **fields):
    return call(start, target, status, None, gap_ms=seconds * SECOND, **fields)


# Each with its seconds of tool time, waiting on you, host overhead and away.
CASES = {
    "a duration of an unknown outcome": (
        [call(0, BASH, "unknown", 30_000, gap_ms=31_000, **NEVER)],
        30,
        0,
        1,
        0,
    ),
    "a long duration": ([call(0, BASH, ms=2 * HOUR, gap_ms=2 * HOUR, **ASKS)], 7200, 0, 0, 0),
    "a gap within the timeout": ([gap(100, timeout_ms=120_000, **ASKS)], 100, None, None, 0),
    "a night beyond the timeout": ([gap(28_800, timeout_ms=120_000, **ASKS)], None, 600, 0, 28_200),
    "a night and no timeout named": ([gap(28_800, "mcp:linear", **ASKS)], None, 600, 0, 28_200),
    "a caller's own long gap": ([gap(3600, "api:batch.example")], 3600, None, None, 0),
    "a timeout after a prompt": ([gap(300, status="timeout", timeout_ms=120_000, **ASKS)], 120, 180, 0, 0),
    "a quick program": ([gap(62, operation="git status", **ASKS)], 2, 60, 0, 0),
    "a quick tool with prompts off": ([gap(62, EDIT, **NEVER)], 2, 0, 60, 0),
    "a hook's moment": ([call(0, EDIT, ms=1000, gap_ms=1500, **ASKS)], 1, 0, 0.5, 0),
    "a launch": ([gap(42, is_background=True, **ASKS)], 2, 40, 0, 0),
    "blocking, then background": ([gap(121, is_background=True, timeout_ms=120_000, **NEVER)], 120, 0, 1, 0),
    "a refusal": ([gap(9, status="refused", **ASKS)], None, 9, 0, 0),
    "a denial by a rule": ([gap(9, status="refused", can_prompt=False, **ASKS)], None, 0, 9, 0),
    "a plan left open": ([gap(900, "platform:exitplanmode", **ASKS)], None, 600, 0, 300),
    "one prompt for a batch": ([gap(902 - n, READ, start=n, **ASKS) for n in range(3)], 2, 600, 0, 300),
    "a command in line behind a prompt": (
        [gap(302, EDIT, **ASKS), gap(312, timeout_ms=120_000, ready_timestamp_ms=T + 302_000, **ASKS)],
        *(12, 300, 0, 0),
    ),
    "an edit in line behind a command": ([gap(100, **ASKS), gap(101, EDIT, **ASKS)], 101, 0, 0, 0),
    "a subagent that stalls": (
        [gap(3602, "agent:subagent", **ASKS), gap(3602, EDIT, subagent_id="a", **ASKS)],
        *(2, 600, 0, 3000),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_each_rule(me, case):
    calls, *seconds = CASES[case]
    me.send(*calls)
    body = me.lens("friction")
    assert pick(body["time_split"], *PARTS) == tuple(None if s is None else s * SECOND for s in seconds)
    check_sums(body)
    assert all(row["total_duration_ms"] <= body["time_split"]["total_ms"] for row in body["delegation"])


def test_the_model_outranks_a_guess_and_a_night_is_no_turn(me):
    turns = [turn(T, 20 * SECOND, session_id="s"), turn(T + MINUTE, 2 * HOUR, session_id="s")]
    me.send(gap(22, EDIT, **ASKS), turns=turns)
    split = me.lens("friction")["time_split"]
    assert pick(split, "model_ms", "waiting_on_you_ms", "total_ms") == (620_000, 0, 660_000)


def card_time(calls, turns):
    def record(one):
        end, ready = (None if length is None else one.start + length for length in (one.gap, one.queued))
        made = Call(
            one.id, Origin(one.host, one.session), Tool(one.target, operation=one.operation), one.start, end
        )
        made.duration, made.status, made.is_background = one.duration, one.status, one.is_background
        made.timeout, made.can_prompt, made.is_prompted = one.timeout, one.can_prompt, one.is_prompted
        made.ready = ready
        return made

    return session_time(list(map(record, calls)), [Turn(t.id, None, t.start, t.end) for t in turns])


def flat(value, path=""):
    if not isinstance(value, dict):
        return {path: value}
    return {key: leaf for name, part in value.items() for key, leaf in flat(part, f"{path}.{name}").items()}


@pytest.mark.parametrize("seed", range(3))
def test_the_sums_hold_with_overlaps_stalls_midnights_and_archival(server, seed, monkeypatch):
    if seed == 0:
        # As a large input is: in parts.
        monkeypatch.setattr("acr_warehouse.receipts.times.sweep._ROWS_AT_ONCE", 20)
    chance, me = random.Random(seed), Subject(server)
    calls, turns = generated.work(chance)
    sent = [copy for one in calls for copy in generated.copies(chance, one)]
    me.send(*sent, turns=[generated.wire_turn(one) for one in turns])
    for session, theirs in reference.groups(calls, lambda one: one.session).items():
        body = me.lens("friction", session=session, limit=100)
        check_sums(body)
        check_card(card_time(theirs, [one for one in turns if one.session == session]), body)

    def figures():
        bodies = [me.lens("friction", limit=100, **window) for window in windows]
        for body in bodies:
            check_sums(body)
        walls = ({row["target_system_id"]: row["wall_ms"] for row in body["top_targets"]} for body in bodies)
        parts = (pick(body, "time_split", "waiting_on_you") for body in bodies)
        return flat(dict(enumerate(part for group in (*parts, walls) for part in group)))

    windows = [{"scope": "all"}, {"since": "2025-03-09", "until": "2025-03-11"}, {"until": "2025-03-08"}]
    before = figures()
    assert before[".0.away_ms"] > 0
    server.run_steps("staged", "receipts", "daily_summaries")
    for table, column in (
        ("daily_sessions", "tools_ms"),
        ("daily_summaries", "wall_ms"),
        ("calls", "wall_ms"),
    ):
        total = run_sql(server.warehouse, f"select sum({column}) from {table}").item()
        assert total == pytest.approx(before[".0.tools_ms"])
    # Archival reaches one more day each time, so that every midnight has an archived side and a live one.
    for days_back in (4, 3, 1, 0, -1):
        later = now() + 8 * DAY
        kept_days = later // DAY - NOW // DAY + days_back
        monkeypatch.setitem(vars(server.warehouse.settings), "retention_days", kept_days)
        assert server.run_steps("archival", now=later).rows_read
        assert figures() == pytest.approx(before, abs=0.01)
