"""How many planted incidents the measured signals find, and how often they cry wolf.

Seeded, so the figures do not depend on the machine. It exits 1 if a target is missed.

Fleet: generated targets, each called 100 times an hour by 5 agents, whose shares differ up to 4 times.
Durations: log-normal, with a target's median from 50 ms to 2 s and sigma from 0.5 to 1.3. Three operations
  take 0.4, 1 and 3 times as long. Agents' speeds are log-normal with sigma 0.6. 3% of calls are multiplied
  by 3 x Pareto(1.2), which has no finite variance.
Failures: a target's usual rate is from 0 to --most-failures, and an agent's is 0.5 to 1.5 times that.
Drift: each hour, a target's durations and failure rate get log-normal factors with sigma 0.1 and 0.3.
Days: 7 quiet ones, then those that are scored. Half of the scored target-days are quiet. A sixth each have
  one hour, at a random moment, of 3 times the latency, of failures up 20 points, or of one agent alone at
  10 times the duration and 90% failures. Earlier incidents stay in the history.
Detector: the pipeline's own steps on a real lake and catalog, learning at a day's start, testing at its end.
Found: a `measured` notification of the planted kind whose period overlaps the planted hour.
False alarm: any notification on a quiet target-day, `only your data` included.
Baseline: all agents pooled; an hour at twice the quiet week's median, or 10 points above its failure rate.

The bounds were chosen with seeds 1 to 3, so another seed is an independent check. Real services have daily
cycles and bursts that these calls lack. Neither how soon a signal comes nor a part-filled quarter is tested.
"""

import argparse
import math
import random
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import polars as pl

from acr_sdk.delivery import signing
from acr_warehouse.catalog.agents import register_agent
from acr_warehouse.catalog.alerts.notifications import notifications
from acr_warehouse.catalog.compositions import save_composition
from acr_warehouse.clock import DAY_MS, HOUR_MS, QUARTER_MS, iso
from acr_warehouse.receipts import landing
from acr_warehouse.receipts.fields import SCHEMA
from acr_warehouse.storage.warehouse import Warehouse
from tests.support.environment import isolated_environment
from tests.support.server import run_steps

LEAST_FOUND, MOST_FALSE = 0.95, 0.01
AGENTS, CALLS_AN_HOUR, HISTORY_DAYS = 5, 100, 7
START_MS = 1_767_225_600_000
OPERATIONS = {"list": 0.4, "get": 1.0, "search": 3.0}
# What a target-day holds. In the last, one agent alone has both troubles, and the network has none.
PLANS = ("quiet", "latency", "quiet", "failures", "quiet", "one agent")
LEARN = ("agent_baselines", "anomaly_thresholds")
DETECT = ("staged", "receipts", "agent_recent", "notifications")
COLUMNS = ("agent_id", "operation", "request_timestamp_ms", "duration_ms", "status")
ACR, BASELINE = "ACR", "fixed bounds"


class Alarm(NamedTuple):
    target: str
    blames_network: bool
    signal: str
    # ISO times.
    start: str
    end: str


@dataclass
class Target:
    name: str
    median_ms: float
    sigma: float
    failure_rate: float
    # For each agent: its share of the calls, and its multiples of the duration and the failure rate.
    shares: list[float]
    speeds: list[float]
    frailties: list[float]


def new_target(dice: random.Random, number: int, most_failures: float) -> Target:
    return Target(
        f"mcp:server-{number}",
        10 ** dice.uniform(1.7, 3.3),
        dice.uniform(0.5, 1.3),
        dice.uniform(0, most_failures),
        [dice.uniform(1, 4) for _ in range(AGENTS)],
        [dice.lognormvariate(0, 0.6) for _ in range(AGENTS)],
        [dice.uniform(0.5, 1.5) for _ in range(AGENTS)],
    )


def day_of_calls(dice, target, agent_ids, day_ms, plan, trouble_ms) -> pl.DataFrame:
    rows = []
    for hour_ms in range(day_ms, day_ms + DAY_MS, HOUR_MS):
        drift, mood = dice.lognormvariate(0, 0.1), dice.lognormvariate(0, 0.3)
        agents = dice.choices(range(AGENTS), target.shares, k=CALLS_AN_HOUR)
        for agent, operation in zip(agents, dice.choices(list(OPERATIONS), k=CALLS_AN_HOUR), strict=True):
            at = hour_ms + int(dice.random() * HOUR_MS)
            duration = target.median_ms * OPERATIONS[operation] * target.speeds[agent] * drift
            duration *= math.exp(dice.gauss(0, target.sigma))
            if dice.random() < 0.03:
                duration *= 3 * dice.paretovariate(1.2)
            chance = target.failure_rate * target.frailties[agent] * mood
            if trouble_ms <= at < trouble_ms + HOUR_MS:
                if plan == "latency":
                    duration *= 3
                elif plan == "failures":
                    chance += 0.2
                elif plan == "one agent" and agent == 0:
                    duration, chance = 10 * duration, 0.9
            status = "failure" if dice.random() < chance else "success"
            rows.append((agent_ids[agent], operation, at, duration, status))
    return pl.DataFrame(rows, {name: SCHEMA[name] for name in COLUMNS}, orient="row").with_columns(
        target_system_id=pl.lit(target.name),
        receipt_id=pl.format(f"{target.name}/{day_ms}/{{}}", pl.int_range(pl.len())),
        received_at_ms="request_timestamp_ms",
        is_turn=False,
        source=pl.lit("agent"),
    )


def register(warehouse: Warehouse, targets: list[Target]) -> list[str]:
    with warehouse.catalog.write() as connection:
        keys = [signing.new_key_pair()[0] for _ in range(AGENTS)]
        agent_ids = [register_agent(connection, key, "custom", shards=1)[0].agent_id for key in keys]
        for agent_id in agent_ids:
            save_composition(connection, agent_id, {"mcps": [t.name for t in targets]}, "agent_reported")
    return agent_ids


def trial(warehouse: Warehouse, seed: int, target_count: int, days: int, most_failures: float) -> Counter:
    """Counts target-days by plan, and by detector, plan and result."""
    dice, counts = random.Random(seed), Counter()
    targets = [new_target(dice, number, most_failures) for number in range(target_count)]
    agent_ids, history = register(warehouse, targets), []
    for day in range(-HISTORY_DAYS, days):
        day_ms = START_MS + day * DAY_MS
        plans = [
            PLANS[(number + day) % len(PLANS)] if day >= 0 else "quiet" for number in range(target_count)
        ]
        starts = [day_ms + dice.randrange(3 * HOUR_MS, 20 * HOUR_MS) for _ in targets]
        planted = list(zip(targets, plans, starts, strict=True))
        if day >= 0:
            run_steps(warehouse, "staged", "receipts", *LEARN, now=day_ms)
        calls = pl.concat(day_of_calls(dice, target, agent_ids, day_ms, *plan) for target, *plan in planted)
        landing.land(warehouse, calls)
        if day < 0:
            history.append(calls)
        else:
            run_steps(warehouse, *DETECT, now=day_ms + DAY_MS)
            with warehouse.catalog.read() as connection:
                today = notifications.select().where(notifications.c.created_at_ms == day_ms + DAY_MS)
                told = connection.execute(today).all()
            alarms = {ACR: alarms_of(told), BASELINE: fixed_bounds(pl.concat(history), calls, day_ms)}
            for target, plan, at in planted:
                counts[plan] += 1
                for detector, raised in alarms.items():
                    results = judge([one for one in raised if one.target == target.name], plan, at)
                    counts.update((detector, plan, result) for result in results)
    return counts


def alarms_of(told: list) -> list[Alarm]:
    return [
        Alarm(
            one.target,
            one.notification_type == "measured_signal",
            *(one.figures[name] for name in ("signal", "started_at", "last_seen_at")),
        )
        for one in told
    ]


def fixed_bounds(history: pl.DataFrame, calls: pl.DataFrame, day_ms: int) -> list[Alarm]:
    """The baseline: all agents' calls pooled, and an hour at twice the median or 10 points more failures."""
    target, at = "target_system_id", "request_timestamp_ms"
    figures = {"median": pl.median("duration_ms"), "rate": (pl.col("status") == "failure").mean()}
    hours = (
        calls.sort(at)
        .group_by_dynamic(at, every=f"{QUARTER_MS}i", period=f"{HOUR_MS}i", group_by=target)
        .agg(**figures)
        .filter(pl.col(at).is_between(day_ms, day_ms + DAY_MS - HOUR_MS))
        .join(history.group_by(target).agg(**figures), on=target, suffix="_usual")
    )
    breaches = {
        "latency": pl.col("median") > 2 * pl.col("median_usual"),
        "failures": pl.col("rate") > pl.col("rate_usual") + 0.1,
    }
    return [
        Alarm(name, True, signal, iso(start), iso(start + HOUR_MS))
        for signal, is_breach in breaches.items()
        for name, start in hours.filter(is_breach).select(target, at).rows()
    ]


def judge(alarms: list[Alarm], plan: str, trouble_ms: int) -> list[str]:
    of_network = [one for one in alarms if one.blames_network]
    results = {
        "found": any(
            one.signal == plan and one.start < iso(trouble_ms + HOUR_MS) and one.end > iso(trouble_ms)
            for one in of_network
        ),
        "blamed the network": bool(of_network),
        "alarm": bool(alarms),
    }
    return [result for result, holds in results.items() if holds]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--targets", type=int, default=120)
    parser.add_argument("--days", type=int, default=12)
    parser.add_argument("--most-failures", type=float, default=0.05, help="the highest usual failure rate")
    options = parser.parse_args()
    if options.days < 1 or options.targets < len(PLANS):
        parser.error(f"every plan needs a target-day: at least {len(PLANS)} targets and 1 day")
    with tempfile.TemporaryDirectory() as folder, isolated_environment(Path(folder)):
        counts = trial(Warehouse(), options.seed, options.targets, options.days, options.most_failures)

    def show(label: str, plan: str, result: str, target: str = "") -> float:
        ours, theirs = (counts[detector, plan, result] for detector in (ACR, BASELINE))
        total = counts[plan]
        print(f"{label:40} {total:5} {ours:5} {ours / total:6.1%} {theirs:7} {theirs / total:6.1%}  {target}")
        return ours / total

    print(f"{f'seed {options.seed}':40} {'of':>5} {ACR:>12} {BASELINE:>14}  target")
    found = [
        show("latency ×3 found", "latency", "found", f"at least {LEAST_FOUND:.0%}"),
        show("failures up 20 points found", "failures", "found", f"at least {LEAST_FOUND:.0%}"),
    ]
    false = show("quiet target-days with any alarm", "quiet", "alarm", f"at most {MOST_FALSE:.0%}")
    show("one broken agent taken for the network", "one agent", "blamed the network")
    show("one broken agent alerted", "one agent", "alarm")
    return 0 if min(found) >= LEAST_FOUND and false <= MOST_FALSE else 1


if __name__ == "__main__":
    sys.exit(main())
