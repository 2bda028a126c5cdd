"""Finds the stretches in which a shared target failed more, or ran slower, than its thresholds allow.

Both measures are brought to one shape, in which every column adds up over agents and quarters:
`calls`, what was `observed` and `expected` of them, the `allowed` excess, and the `anomalies`.
A window breaks a bound when its excess is above the allowed one and is too large to be chance.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from acr_warehouse.clock import HOUR_MS, QUARTER_MS
from acr_warehouse.network import rules

# Trouble that comes back sooner than this is the same episode.
EPISODE_GAP_MS = 2 * HOUR_MS
# The values of `anomaly_thresholds.sql`.
LEARNING: dict[str, Any] = {
    "least_history": 20,
    "least_in_hour": 5,
    "least_hours": 6,
    "failure_margin": 0.08,
    "latency_margin": 1.5,
    "spreads": 3.0,
}
_WINDOW_QUARTERS = 4
# In standard deviations. There are many more agents than targets, so one agent's bar is higher.
_NETWORK_SCORE, _OWN_SCORE, _REST_SCORE = 4.5, 5.0, 1.5
# An agent's own failure rate weighs as much as the target's once it has this many calls.
_PRIOR_CALLS = 20
_LEAST_FAILURE_RATE = 0.005
# Fewer are a hiccup, however unlikely they were.
_LEAST_ANOMALIES = 8

_TARGET, _AGENT, _VOTER, _QUARTER = "target_system_id", "agent_id", "voter", "quarter"
_SUMS = ("calls", "observed", "expected", "allowed", "anomalies", "variance", "norm_error", "spread")
_CALLS, _OBSERVED, _EXPECTED = pl.col("calls"), pl.col("observed"), pl.col("expected")
_EXCESS = _OBSERVED - _EXPECTED
_IS_OVER = pl.col("allowed") < _EXCESS
_ADDED = pl.col(_SUMS).sum()


class Signal(NamedTuple):
    """An episode as the data shows it now. The counts of a measured one are of its clearest window."""

    # One of `rules.REPORTED`, `LATENCY` and `FAILURES`.
    signal: str
    target: str
    # Set when it rests on this agent's data alone.
    agent_id: str | None
    agent_count: int
    anomaly_count: int
    interaction_count: int
    started_at_ms: int
    last_seen_at_ms: int
    # For failures, the rate that was expected; for latency, how many times as long calls took.
    comparison: float | None = None
    # Whether the counts hold the calls of others who reported nothing, and so are shown rounded.
    has_bystanders: bool = False


@dataclass(frozen=True)
class _Measure:
    name: str
    rows: pl.DataFrame
    score: pl.Expr
    comparison: pl.Expr


def detect(
    quarters: pl.DataFrame, norms: pl.DataFrame, thresholds: pl.DataFrame
) -> tuple[list[Signal], pl.DataFrame]:
    """The network's signals and single agents', and the target, signal and quarter of each incident."""
    signals: list[Signal] = []
    incidents = []
    for measure in (_failures(quarters, norms, thresholds), _latency(quarters, thresholds)):
        # The norms' errors are independent between agents, so they are added in `_shared` instead.
        pooled = measure.rows.group_by(_TARGET, _QUARTER).agg(_ADDED).with_columns(norm_error=pl.lit(0.0))
        shared = _shared(measure, _breaches(measure, pooled, [_TARGET], _NETWORK_SCORE))
        bad = _bad_quarters(pooled, shared, [_TARGET])
        signals += _episodes(measure, bad, [_TARGET])
        incidents.append(bad.select(_TARGET, _QUARTER, signal=pl.lit(measure.name)).unique())
        keys = [_AGENT, _TARGET]
        own = _breaches(measure, measure.rows, keys, _OWN_SCORE).with_columns(agent_count=1)
        signals += _episodes(measure, _bad_quarters(measure.rows, own, keys), keys)
    return signals, pl.concat(incidents)


def _failures(quarters: pl.DataFrame, norms: pl.DataFrame, thresholds: pl.DataFrame) -> _Measure:
    usual = pl.col("usual_failure_rate")
    past = norms.group_by(_AGENT, _TARGET).agg(
        past_calls=pl.col("completed_count").sum(), past_failures=pl.col("failure_count").sum()
    )
    past_calls = pl.col("past_calls").fill_null(0)
    # An agent's history holds its share of the target's past incidents, which is taken out again.
    in_incidents = past_calls * (pl.col("mean_failure_rate") - usual).clip(0)
    past_failures = (pl.col("past_failures").fill_null(0) - in_incidents).clip(0)
    rate = (past_failures + _PRIOR_CALLS * usual) / (past_calls + _PRIOR_CALLS)
    calls = pl.col("completed_count")
    rows = (
        quarters.lazy()
        .join(thresholds.lazy().drop("completed_count"), on=_TARGET)
        .join(past.lazy(), on=[_AGENT, _TARGET], how="left")
        .select(
            *(_AGENT, _VOTER, _TARGET, _QUARTER),
            calls=calls,
            observed="failure_count",
            expected=calls * rate.clip(_LEAST_FAILURE_RATE, 1 - _LEAST_FAILURE_RATE),
            allowed=calls * (pl.col("failure_rate_bound") - usual),
            anomalies="failure_count",
            **dict.fromkeys(("variance", "norm_error", "spread"), 0.0),
        )
    )
    # The root of the binomial deviance, which unlike the normal approximation holds for rare failures.
    deviance = _times_log(_OBSERVED, _EXPECTED) + _times_log(_CALLS - _OBSERVED, _CALLS - _EXPECTED)
    score = _EXCESS.sign() * (2 * deviance).clip(0).sqrt()
    return _Measure(rules.FAILURES, rows.collect(), score, _EXPECTED / _CALLS)


def _times_log(count: pl.Expr, expected: pl.Expr) -> pl.Expr:
    return pl.when(count > 0).then(count * (count / expected).log()).otherwise(0)


def _latency(quarters: pl.DataFrame, thresholds: pl.DataFrame) -> _Measure:
    calls, usual = pl.col("timed_count"), pl.col("usual_latency_ratio")
    rows = (
        quarters.lazy()
        .filter(calls > 0)
        .join(thresholds.lazy().filter(usual.is_not_null()), on=_TARGET)
        .select(
            *(_AGENT, _VOTER, _TARGET, _QUARTER),
            calls=calls,
            observed="log_ratio_sum",
            expected=calls * usual.log(),
            allowed=calls * (pl.col("latency_ratio_bound") / usual).log(),
            anomalies="slow_count",
            variance="variance_sum",
            norm_error="norm_error_sum",
            spread=calls * pl.col("latency_spread"),
        )
    )
    variance = pl.col("variance") + pl.col("norm_error") ** 2 + pl.col("spread") ** 2
    score = _EXCESS / variance.clip(1e-6).sqrt()
    return _Measure(rules.LATENCY, rows.collect(), score, (_EXCESS / _CALLS).exp())


def _breaches(measure: _Measure, rows: pl.DataFrame, keys: list[str], least_score: float) -> pl.DataFrame:
    """The windows that break a bound. One ends with each quarter: its hour, or more until it has 20 calls."""
    rows = rows.filter(_CALLS.sum().over(keys) >= rules.SIGNAL_INTERACTIONS).sort(*keys, _QUARTER)
    # Running totals over all series at once: thousands of small rolling groups would be far slower.
    series = pl.struct(keys).rle_id().cast(pl.Int64)
    rows = rows.with_columns(place=series * 2**32 + pl.col(_QUARTER), series=series)
    place, through = pl.col("place"), _CALLS.cum_sum()
    of_hour = place.search_sorted(place - (_WINDOW_QUARTERS - 1)).cast(pl.Int64)
    with_enough = (through - _CALLS).search_sorted(through - rules.SIGNAL_INTERACTIONS, side="right")
    start = pl.min_horizontal(of_hour, with_enough.cast(pl.Int64) - 1).clip(0)
    sums, first = pl.col(_SUMS), pl.col("start")
    return (
        rows.with_columns(start=start)
        .select(
            *keys,
            sums.cum_sum() - (sums.cum_sum() - sums).gather(first),
            first=pl.col(_QUARTER).gather(first),
            last=_QUARTER,
            is_whole=pl.col("series").gather(first) == pl.col("series"),
        )
        .filter("is_whole", _IS_OVER, _CALLS >= rules.SIGNAL_INTERACTIONS)
        .filter(pl.col("anomalies") >= _LEAST_ANOMALIES)
        .with_columns(score=measure.score)
        .filter(pl.col("score") >= least_score)
    )


def _shared(measure: _Measure, windows: pl.DataFrame) -> pl.DataFrame:
    """The windows that three voters were affected in, and that their worst two alone do not explain."""
    window = [_TARGET, "first", "last"]
    agents = _quarters_of(windows.select(window)).join(measure.rows, on=[_TARGET, _QUARTER])
    agents = agents.group_by(*window, _VOTER).agg(_ADDED).sort(_EXCESS, _VOTER, descending=True)
    agents = agents.with_columns(variance=pl.col("variance") + pl.col("norm_error") ** 2, norm_error=0.0)
    is_affected = _IS_OVER & (pl.col("anomalies") > 0)
    everyone = agents.group_by(window).agg(_ADDED, agent_count=is_affected.sum())
    rest = agents.group_by(window).agg(pl.col(_SUMS).slice(rules.SIGNAL_AGENTS - 1).sum())
    return (
        everyone.with_columns(score=measure.score)
        .filter(pl.col("agent_count") >= rules.SIGNAL_AGENTS, pl.col("score") >= _NETWORK_SCORE)
        .join(rest.filter(measure.score >= _REST_SCORE), on=window, how="semi")
    )


def _quarters_of(windows: pl.DataFrame) -> pl.DataFrame:
    return windows.with_columns(quarter=pl.int_ranges("first", pl.col("last") + 1)).explode(_QUARTER)


def _bad_quarters(rows: pl.DataFrame, windows: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """Each window, once for each of its quarters that is over the bound by itself."""
    return _quarters_of(windows).join(rows.filter(_IS_OVER), on=[*keys, _QUARTER], how="semi")


def _episodes(measure: _Measure, bad: pl.DataFrame, keys: list[str]) -> Iterator[Signal]:
    is_new = (pl.col(_QUARTER).diff().over(keys) * QUARTER_MS > EPISODE_GAP_MS).fill_null(True)
    numbered = bad.sort(*keys, _QUARTER).with_columns(episode=is_new.cum_sum(), comparison=measure.comparison)
    clearest = (
        pl.col(*keys, "agent_count", "anomalies", "calls", "comparison").sort_by("score", "last").last()
    )
    found = numbered.group_by("episode").agg(clearest, start=pl.min(_QUARTER), end=pl.max(_QUARTER))
    for row in found.sort("episode").iter_rows(named=True):
        yield Signal(
            measure.name,
            row[_TARGET],
            row.get(_AGENT),
            row["agent_count"],
            row["anomalies"],
            row["calls"],
            row["start"] * QUARTER_MS,
            (row["end"] + 1) * QUARTER_MS,
            row["comparison"],
            has_bystanders=_AGENT not in keys,
        )
