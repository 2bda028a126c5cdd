"""The tables that put all agents' rows together."""

import polars as pl

from acr_warehouse.clock import utc_day
from acr_warehouse.network.building import Computed, rows_of
from acr_warehouse.network.rules import BASELINE_MS, CATCH_ALL_PATTERN, FLOOR
from acr_warehouse.network.schemas import AGENT_BASELINES, AGENT_RECENT, TARGET_HOURS
from acr_warehouse.network.signals import detection
from acr_warehouse.network.votes import ballots, voters
from acr_warehouse.rollups.reading import stored_facts
from acr_warehouse.rollups.tables import FACTS
from acr_warehouse.storage.step import Run

CHAINS = FACTS["daily_chains"]


def baselines(run: Run) -> Computed:
    votes = ballots(rows_of(run.warehouse, AGENT_BASELINES), voters(run.warehouse))
    return _query(run, {AGENT_BASELINES.name: votes}, "population_baselines", "provider_cohorts")


def health(run: Run) -> Computed:
    recent = ballots(rows_of(run.warehouse, AGENT_RECENT), voters(run.warehouse))
    return _query(run, {AGENT_RECENT.name: recent}, "system_health", "network_totals")


def thresholds(run: Run) -> Computed:
    return _query(run, {TARGET_HOURS.name: rows_of(run.warehouse, TARGET_HOURS)}, "anomaly_thresholds")


def chains(run: Run) -> Computed:
    first = utc_day(run.now - BASELINE_MS)
    with run.warehouse.engine.session() as session:
        session.add_frame(CHAINS.name, stored_facts(run.warehouse, CHAINS, first))
        patterns = session.frame("chain_patterns")
    inputs = {"chain_patterns": patterns, AGENT_BASELINES.name: rows_of(run.warehouse, AGENT_BASELINES)}
    return _query(run, {**inputs, "voters": voters(run.warehouse)}, "population_chains")


def _query(run: Run, inputs: dict[str, pl.DataFrame], *names: str) -> Computed:
    with run.warehouse.engine.session() as session:
        for name, frame in inputs.items():
            session.add_frame(name, frame)
        frames = [
            session.frame(name, floor=FLOOR, catch_all_pattern=CATCH_ALL_PATTERN, **detection.LEARNING)
            for name in names
        ]
    return sum(frame.height for frame in inputs.values()), frames
