"""Stored facts with the rows beside them give what a plain reference does, however the receipts arrive."""

import random
from collections import Counter
from dataclasses import dataclass
from zoneinfo import ZoneInfo

import pytest

from acr_sdk.contracts import ids
from acr_warehouse.lenses.registry import LENSES
from acr_warehouse.rollups.tables import FACTS
from tests.lenses import generated, reference
from tests.lenses.reference import groups, total
from tests.lenses.support import NOW, WEEK_START, Subject, check_sums, pick, picks
from tests.support.receipts import DAY, at_utc, now

ZONES = ("America/Los_Angeles", "Asia/Kathmandu", "Pacific/Kiritimati")
# Each zone's last two midnights before NOW. The clocks of Los Angeles changed three days earlier.
YESTERDAYS = {
    "America/Los_Angeles": ("2025-03-11T07:00", "2025-03-12T07:00"),
    "Asia/Kathmandu": ("2025-03-10T18:15", "2025-03-11T18:15"),
    "Pacific/Kiritimati": ("2025-03-11T10:00", "2025-03-12T10:00"),
}
PIPELINE = ("staged", "receipts", "daily_summaries")
OF_FACTS = [name for name in LENSES if name not in ("receipts", "timeline")]
DECLARED = {"mcp:github", "mcp:idle"}


@dataclass
class Truth:
    calls: list
    turns: list
    # The calls of the period before.
    earlier: list
    zone: ZoneInfo

    @property
    def by_target(self):
        return groups(self.calls, lambda call: call.target)


def truth(calls, turns, start=WEEK_START, end=NOW, zone="UTC", **place):
    def within(items, first, last):
        return [i for i in items if first <= i.start < last and place.items() <= vars(i).items()]

    length = end - start if end < NOW else 7 * DAY
    earlier = within(calls, start - length, start)
    return Truth(within(calls, start, end), within(turns, start, end), earlier, ZoneInfo(zone))


def about(expected):
    return pytest.approx(expected, abs=1e-3)


def assert_has(row, expected):
    assert {name: row[name] for name in expected} == about(expected)


def keyed(rows, name):
    return {row[name]: row for row in rows}


def check_sink(row, operations, calls):
    assert_has(row, reference.sink(calls))
    expected = groups((call for call in calls if call.operation), lambda call: call.operation)
    assert {row["operation"] for row in operations} == expected.keys()
    for operation in operations:
        assert_has(operation, reference.sink(expected[operation["operation"]]))


def friction(body, true):
    sessions = reference.sessions(true.calls, true.turns).values()
    times = {name: sum(session[name] for session in sessions) for name in next(iter(sessions))}
    assert +Counter(body["summary"]["outcomes"]) == Counter(call.status for call in true.calls)
    assert_has(
        body["summary"],
        {
            "failure_rate": reference.failure_rate(true.calls),
            "session_count": len(sessions),
            "active_span_ms": times.pop("active_ms"),
            "total_tokens_used": total(turn.tokens for turn in true.turns),
        },
    )
    assert {name: body["time_split"][name] or 0 for name in times} == about(times)
    check_sums(body)
    assert keyed(body["top_targets"], "target_system_id").keys() == true.by_target.keys()
    for row in body["top_targets"]:
        check_sink(row, row["operations"], true.by_target[row["target_system_id"]])
    retried = reference.inferred_retries(true.calls)
    expected = (len(retried), total(call.wall for call in retried))
    assert pick(body["retry_overhead"], "implicit_retries", "total_wasted_ms") == pytest.approx(
        expected, abs=0.01
    )


def advice(body, true):
    """No change saves more than the time that its calls own."""
    for item in body["advice"]:
        if item["kind"] in ("failing_operation", "approval_wait") and item["target"]:
            calls = true.by_target[item["target"]]
            owned = (
                call.human if item["kind"] == "approval_wait" else call.failed and call.wall for call in calls
            )
            assert (item["time_saved_ms"] or 0) <= total(owned) + 1e-3
    assert body["state"] == ("real" if true.calls else "insufficient")


def activity(body, true):
    assert picks(body["days"], "day", "interaction_count", "total_duration_ms") == [
        (day, len(calls), total(call.tool for call in calls))
        for day, calls in sorted(reference.days(true.calls, true.zone).items())
    ]


def trend(body, true):
    for side, calls in (("current", true.calls), ("previous", true.earlier)):
        figures = body["summary"][side] or {"receipt_count": 0, "failure_rate": None}
        assert_has(figures, {"receipt_count": len(calls), "failure_rate": reference.failure_rate(calls)})
    assert {row["target"]: row["current"]["median_duration_ms"] for row in body["per_target"]} == {
        target: reference.percentile(times, 0.5) if len(times) >= 5 else None
        for target, calls in true.by_target.items()
        if len(calls) >= 5
        for times in [reference.latencies(calls)]
    }


def failure_registry(body, true):
    failed = groups((call for call in true.calls if call.failed), lambda call: call.target)
    figures = ("total_count", "total_duration_on_failures_ms", "error_codes")
    assert {row["target"]: pick(row, *figures) for row in body["failures"]} == {
        target: (len(cs), total(c.tool for c in cs), Counter(c.error_code for c in cs if c.error_code))
        for target, cs in failed.items()
    }


def stable_corridors(body, true):
    for rows, verdict in ((body["matches"], True), (body["unstable_targets"], False)):
        expected = {
            target for target, calls in true.by_target.items() if reference.is_stable(calls) is verdict
        }
        assert {row["target"] for row in rows} == expected


def compensation(body, true):
    found = {
        tuple(zip(row["chain_pattern"], row["operations"], strict=True)): row["frequency"]
        for row in body["patterns"]
    }
    assert found == reference.inferred_chains(true.calls)


def revealed_preference(body, true):
    targets = DECLARED | {generated.STEADY} & true.by_target.keys()
    expected = {target: len(true.by_target[target]) for target in targets}
    assert dict(picks(body["targets"], "target_system_id", "call_count")) == expected


def composition_diff(body, true):
    assert {row["target"] for row in body["declared_but_unused"]} == DECLARED - true.by_target.keys()
    used = picks(body["declared_and_used"] + body["used_but_undeclared"], "target", "interaction_count")
    assert dict(used) == Counter(c.target for c in true.calls if c.target in (*DECLARED, generated.STEADY))


def coverage(body, true):
    expected = {
        "total_receipts": len(true.calls),
        "model_turns": len(true.turns),
        "receipts_with_measured_duration": sum(call.measured is not None for call in true.calls),
        "receipts_with_known_outcome": sum(call.status != "unknown" for call in true.calls),
    }
    assert_has(body["signals"], expected)


def profile(body, true):
    expected = (len(true.calls), len(true.by_target), len(reference.days(true.calls, true.zone)))
    assert pick(body["counts"], "total_receipts", "distinct_targets", "days_active") == expected


def sessions(body, true):
    expected = reference.sessions(true.calls, true.turns)
    rows = keyed(body["sessions"], "session_id")
    assert len(rows) == len(expected)
    for session, times in expected.items():
        assert {name: rows[ids.session_id(session)][name] or 0 for name in times} == about(times)


def receipts(body, true):
    newest = sorted(true.calls, key=lambda call: -call.start)[: body["limit"]]
    assert body["match_count"] == len(true.calls)
    assert picks(body["receipts"], "request_timestamp_ms", "status", "duration_ms", "gap_ms") == [
        (str(call.start), call.status, call.duration, call.bounded) for call in newest
    ]


def timeline(body, true):
    rows = [dict(zip(body["call_fields"], row, strict=True)) for row in body["calls"]]
    assert picks(rows, "offset_ms", "tool_ms", "human_ms") == [
        (call.start - body["started_at_ms"], call.tool, about(call.human))
        for call in sorted(true.calls, key=lambda call: call.start)
    ]


def target(body, true):
    calls = true.by_target[body["target"]]
    if not calls:  # A split follows the whole's target, which this group may not have called.
        assert body["state"] == "insufficient"
        return
    check_sink(body["summary"], body["operations"], calls)
    assert {row["day"]: row["median_duration_ms"] for row in body["days"]} == {
        day: reference.percentile(reference.latencies(part), 0.5)
        for day, part in reference.days(calls, true.zone).items()
    }


# A lens without a check here is still held to giving one answer before and after the pipeline.
CHECKS = {
    function.__name__.replace("_", "-"): function
    for function in (
        *(friction, advice, activity, trend, failure_registry, stable_corridors, compensation, coverage),
        *(revealed_preference, composition_diff, profile, sessions, receipts, timeline, target),
    )
}


def checked(me, true, names=LENSES, **parameters):
    bodies = me.lenses(names, limit=10_000, **parameters)
    for name in bodies.keys() & CHECKS:
        CHECKS[name](bodies[name], true)
    return bodies


def neighbours(server):
    """Two agents whose rows share files and queries."""
    by_shard = {}
    while (me := Subject(server)).shard not in by_shard:
        by_shard[me.shard] = me
    return me, by_shard[me.shard]


def arrive(server, chance, agents):
    """Sends each agent's copies in three shuffled batches. The pipeline has not seen the last."""
    worked, batches = [], []
    for me in agents:
        me.declare(mcps=["github", "idle"])
        calls, turns = generated.work(chance)
        sent = [copy for call in calls for copy in generated.copies(chance, call)]
        chance.shuffle(sent)
        worked.append((calls, turns))
        # Each turn is in two batches.
        parts = [[generated.wire_turn(t) for i, t in enumerate(turns) if i % 3 != n] for n in range(3)]
        batches.append([(sent[n::3], parts[n]) for n in range(3)])
    for n, steps in enumerate([PIPELINE, PIPELINE[: chance.randint(1, 3)], ()]):
        for me, theirs in zip(agents, batches, strict=True):
            me.send(*theirs[n][0], turns=theirs[n][1])
        if steps:
            server.run_steps(*steps, now=NOW)
    return worked


def figures(bodies):
    return {name: {**body, "served_from": None} for name, body in bodies.items()}


@pytest.mark.parametrize("seed", range(3))
def test_an_answer_is_the_references_before_and_after_the_pipeline(shared_server, seed, monkeypatch):
    if seed == 1:  # As for large inputs.
        monkeypatch.setattr("acr_warehouse.rollups.tables._MANY_ROWS", 0)
    if seed == 2:
        monkeypatch.setattr("acr_warehouse.storage.engine.Query.is_small", False)
    agents, chance = neighbours(shared_server), random.Random(seed)
    worked = arrive(shared_server, chance, agents)
    zone = ZONES[seed]
    yesterday = tuple(map(at_utc, YESTERDAYS[zone]))
    starts = sorted(call.start for call in worked[0][0] if call.start < NOW)
    since, until = chance.choice(starts[:100]), chance.choice(starts[-100:])
    host = chance.choice(["claude-code", "codex"])
    long_day = at_utc("2025-02-22T23:00"), at_utc("2025-02-24T00:00")
    asked = [
        (1, truth(*worked[1]), {"scope": "week"}),
        (0, truth(*worked[0], *yesterday, zone), {"scope": "yesterday", "tz": zone}),
        (
            0,
            truth(*worked[0], since, until, zone, host=host),
            {"since": since, "until": until, "tz": zone, "host": host},
        ),
        (
            0,
            truth(*worked[0], *long_day, "Africa/Casablanca"),
            {"since": "2025-02-23", "until": "2025-02-23", "tz": "Africa/Casablanca"},
        ),
    ]
    before = [checked(agents[whose], true, **parameters) for whose, true, parameters in asked]
    assert agents[1].lens("friction", scope="week")["served_from"] == "fresh"
    shared_server.run_steps(*PIPELINE, *["compaction"][:seed], now=NOW)
    assert agents[1].lens("friction", scope="week")["served_from"] == "table"
    for (whose, _, parameters), bodies in zip(asked, before, strict=True):
        assert figures(agents[whose].lenses(limit=10_000, **parameters)) == figures(bodies)


@pytest.mark.parametrize("column", ["host", "label"])
def test_every_lens_can_be_filtered_and_split(me, column):
    (work,) = arrive(me.server, random.Random(7), [me])
    values = {getattr(call, column) for call in truth(*work).calls}
    assert len(values) == 2
    value = min(filter(None, values))
    checked(me, truth(*work, **{column: value}), scope="week", **{column: value})
    for name, body in checked(me, truth(*work), scope="week", split=column).items():
        assert {group["value"] for group in body["split"]["groups"]} == values
        for group in body["split"]["groups"] if name in CHECKS else ():
            CHECKS[name](group, truth(*work, **{column: group["value"]}))


def test_archived_days_give_the_same_figures(server):
    me = Subject(server)
    (work,) = arrive(server, random.Random(11), [me])
    server.run_steps(*PIPELINE, now=NOW)
    # An archived day cannot be split, so the window and the one before it are whole UTC days.
    since, until = (NOW // DAY + days for days in (-10, 0))
    true, window = truth(*work, since * DAY, until * DAY), {"since": since * DAY, "until": until * DAY}
    before = checked(me, true, OF_FACTS, **window)
    server.run_steps("archival", now=now() + 8 * DAY)
    assert not server.warehouse.live_files("receipts", *FACTS)
    for name, body in checked(me, true, OF_FACTS, **window).items():
        assert body["archive"]["is_included"]
        if name == "profile":  # No real archive reaches into the last 24 hours.
            body["counts"]["receipts_last_24h"] = before[name]["counts"]["receipts_last_24h"]
        changed = {"archive": None, "period_start": before[name]["period_start"]}
        assert {**body, **changed} == before[name], name
    true.zone = ZoneInfo("Asia/Kathmandu")
    checked(me, true, ["activity"], tz="Asia/Kathmandu", **window)
