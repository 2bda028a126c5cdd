"""How often a change is claimed on generated data: seldom if there is none, mostly if there is one."""

import random

import polars as pl
import pytest

from acr_warehouse.lenses.shared.intervals import Rate, difference_of_rates, t_quantile
from acr_warehouse.receipts.fields import SCHEMA
from acr_warehouse.receipts.landing import land
from tests.lenses.support import WEEK_START
from tests.support.receipts import DAY, HOUR, MINUTE

TARGETS = 300
_COLUMNS = ("target_system_id", "operation", "session_id", "request_timestamp_ms", "status", "duration_ms")
TAILS = {
    "lognormal": lambda rng: rng.lognormvariate(0, 1.2),
    # Its variance is infinite.
    "pareto": lambda rng: rng.paretovariate(1.1),
    "timeouts": lambda rng: 300 if rng.random() < 0.1 else rng.lognormvariate(0, 0.3),
}


def share_changed(me, tail, *, sessions, session_spread=0, operations=1, slowdown=1, more_failures=0):
    """Sessions differ in size, in speed and in how often their calls fail."""
    rng, rows = random.Random(7), []
    for target in range(TARGETS):
        for is_after in (False, True):
            for session in range(sessions):
                start = WEEK_START - 7 * DAY * (not is_after) + session * 6 * HOUR
                pace = 200 * rng.lognormvariate(0, session_spread) * (slowdown if is_after else 1)
                failing = rng.betavariate(0.3, 4) if session_spread else 0.07
                failing += more_failures * is_after
                for n in range(rng.randint(3, 25) * operations):
                    status = "failure" if rng.random() < failing else "success"
                    place = f"mcp:t{target}", f"op{n % operations}", f"s{start}-{target}", start + n * MINUTE
                    rows.append((*place, status, pace * TAILS[tail](rng)))
    calls = pl.DataFrame(rows, {name: SCHEMA[name] for name in _COLUMNS}, orient="row").with_columns(
        agent_id=pl.lit(me.id), is_turn=False, receipt_id=pl.int_range(pl.len()).cast(pl.String)
    )
    land(me.server.warehouse, pl.concat([SCHEMA.to_frame(), calls], how="diagonal"))
    bodies = me.lenses(["trend", "advice"], scope="week", limit=10_000)
    trend = bodies["trend"]
    slower = {item["target"] for item in bodies["advice"]["advice"] if item["kind"] == "slower"}
    # Advice names only those of the trend's slowdowns that cost a minute.
    assert slower <= {change["target"] for change in trend["changes"] if change["verdict"] == "slower"}
    assert slower or slowdown < 10
    assert trend["summary"]["compared_count"] > TARGETS / 4
    print(f"called changed: {trend['summary']['changed_count']} of {TARGETS}")
    return trend["summary"]["changed_count"] / TARGETS


@pytest.mark.parametrize(
    ("tail", "shape"),
    [
        ("lognormal", {"sessions": 8}),
        ("lognormal", {"sessions": 8, "session_spread": 0.6}),
        ("pareto", {"sessions": 4, "session_spread": 0.6}),
        ("pareto", {"sessions": 2, "session_spread": 0.3}),
        ("timeouts", {"sessions": 1, "session_spread": 0.3}),
        ("timeouts", {"sessions": 5, "session_spread": 0.3, "operations": 4}),
    ],
    ids=str,
)
def test_at_most_5_percent_of_unchanged_targets_are_called_changed(me, tail, shape):
    assert share_changed(me, tail, **shape) <= 0.05


@pytest.mark.parametrize(
    ("tail", "shape"),
    [
        ("lognormal", {"sessions": 10, "slowdown": 2}),
        ("pareto", {"sessions": 10, "session_spread": 0.3, "slowdown": 2}),
        ("pareto", {"sessions": 2, "session_spread": 0.3, "slowdown": 10}),
        ("lognormal", {"sessions": 10, "more_failures": 0.3}),
    ],
    ids=str,
)
def test_real_changes_are_found(me, tail, shape):
    assert share_changed(me, tail, **shape) >= 0.75


@pytest.mark.parametrize(
    ("alpha", "freedom", "tabled"),
    [(0.01, 3, 5.841), (0.001, 3, 12.924), (0.01, 10, 3.169), (0.001, 30, 3.646)],
)
def test_the_t_quantile_is_near_the_tables(alpha, freedom, tabled):
    assert t_quantile(alpha, freedom) == pytest.approx(tabled, rel=0.02)


def test_the_interval_for_rates_gives_newcombes_example():
    # 56 of 70 against 48 of 80, at 95%.
    interval = difference_of_rates(Rate(80, 48 / 80), Rate(70, 56 / 70), 1.96)
    assert interval == pytest.approx((0.2, 0.0524, 0.3339), abs=1e-4)
