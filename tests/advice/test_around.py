"""Whether a marked change helped."""

import random

import pytest

from acr_warehouse.lenses.trend.around import MEASURES, measures
from tests.lenses.support import EDIT, pick
from tests.support.environment import acr
from tests.support.receipts import DAY, HOUR, MINUTE, now, receipt, turn


def generated(dice, before, after, factor=1.0):
    """Sessions of very different sizes, each with a heavy-tailed pace of its own. Some wait for nothing."""
    for is_after in [False] * before + [True] * after:
        calls = 1 + round(dice.lognormvariate(3.5, 1))
        row = {name: calls * dice.lognormvariate(0, 0.7) for name in MEASURES}
        row["tools_ms"] += 200 * (dice.random() < 0.05)
        row["failure_count"] = sum(dice.random() < 0.04 for _ in range(calls)) + 8 * (dice.random() < 0.05)
        row["approval_ms"] *= (dice.random() < 0.8) * (factor if is_after else 1)
        yield {**row, "is_after": is_after, "call_count": calls}


@pytest.mark.parametrize("sizes", [(5, 5), (40, 5), (6, 30), (30, 30)])
def test_without_a_change_none_is_claimed_in_95_of_100_histories(sizes):
    dice = random.Random(str(sizes))
    found = [{m["verdict"] for m in measures(list(generated(dice, *sizes)))} for _ in range(400)]
    assert sum(verdicts == {"unclear"} for verdicts in found) >= 380


def test_a_fall_to_a_tenth_is_found_in_most_histories():
    dice = random.Random(1)
    found = [measures(list(generated(dice, 40, 40, 0.1)))[0]["verdict"] for _ in range(100)]
    assert found.count("lower") >= 95


def test_a_planted_improvement_is_found_at_its_mark(server):
    """Each session has ten edits. Before the mark, four of them wait 20 s or 30 s in turn."""
    me, marked, dice = server.home_agent(), now() - 7 * DAY, random.Random(2)
    calls, turns = [], []
    for number in range(-12, 12):
        start, place = marked + HOUR + number * 12 * HOUR, {"session_id": f"s{number}", "host": "claude-code"}
        for n in range(10):
            wait = (20_000, 30_000)[number % 2] * (number < 0 and n < 4)
            timed = {"duration_ms": 100, "gap_ms": 100 + wait, "is_prompted": bool(wait)}
            calls.append(receipt(EDIT, at=start + n * MINUTE, **timed, **place))
            usage = {"model": "own", "input_tokens": 5, "output_tokens": 5, "reported_cost_usd": 0.01}
            turns.append(turn(start + n * MINUTE + 40_000, dice.randrange(2000, 9000), **usage, **place))
    me.send(*calls, turns=turns)
    acr("mark", "allowed edits", "--at", str(marked))
    acr("mark", "new font", "--at", "88h")

    fresh = me.get("trend", around="allowed edits")["around"]
    approval, *others = fresh["measures"]
    assert pick(approval, "before", "after", "verdict", "before_sessions") == (1_000_000, 0, "lower", 12)
    assert approval["low"] <= -1_000_000 < approval["high"] < 0
    assert [one["verdict"] for one in others] == ["unclear"] * 4
    assert pick(others[-1], "name", "before", "after") == ("cost_usd", 1, 1)
    text = acr("report", "trend", "--around", "allowed edits").stdout
    assert "16m 40s → 0ms" in text and "Also marked in these periods: 'new font'" in text
    elsewhere = me.get("trend", around="new font", since=str(marked))["around"]["measures"]
    assert {one["verdict"] for one in elsewhere} == {"unclear"}

    server.run_steps()
    assert me.get("trend", around="allowed edits")["around"] == fresh
    for query, cause in [
        ({"around": "nothing"}, "The newest: 'new font', 'allowed edits'"),
        ({"around": "new font", "scope": "week"}, "around chooses the window"),
        ({"around": "new font", "since": "2h"}, "must lie between"),
    ]:
        assert cause in me.request("GET", "trend", params=query).text
    assert "takes no around" in acr("report", "--around", "new font", code=1).stderr
