"""The pipeline's steps that look across agents."""

from collections.abc import Callable

from acr_warehouse.alerts import behaviour, watching
from acr_warehouse.catalog.files import DAILY_SUMMARIES, RECEIPTS
from acr_warehouse.network import copies, per_agent, population, schemas
from acr_warehouse.network.building import Computed, rebuild
from acr_warehouse.network.signals import notify, webhook
from acr_warehouse.network.signals.skill_signals import skill_signals
from acr_warehouse.rollups.tables import FACTS
from acr_warehouse.storage.publish import Outcome
from acr_warehouse.storage.step import DAILY, Run, Step, Table

POPULATION, _SIGNALS = "population", "signals"


def _lake_step(
    compute: Callable[[Run], Computed],
    *tables: Table,
    after: tuple[str, ...],
    every_minutes: int = 15,
    is_sharded: bool = False,
) -> Step:
    """A step that replaces its tables whole. It has the name of the first."""

    def build(run: Run) -> Outcome:
        def selected() -> Computed:
            rows_read, frames = compute(run)
            return rows_read, [f for table, f in zip(tables, frames, strict=True) if run.writes(table.name)]

        written = [table for table in tables if run.writes(table.name)]
        return rebuild(run.warehouse, written, selected, run.shard if is_sharded else None)

    return Step(
        tables[0].name, POPULATION, tables, build, after, every_minutes, is_sharded, is_divisible=True
    )


STEPS: tuple[Step, ...] = (
    Step(schemas.COPIED_CALLS.name, POPULATION, (schemas.COPIED_CALLS,), copies.find_copies, (RECEIPTS,)),
    _lake_step(
        per_agent.week_of_shard,
        *(schemas.AGENT_BASELINES, schemas.AGENT_NORMS, schemas.TARGET_HOURS),
        after=(RECEIPTS, DAILY_SUMMARIES, schemas.COPIED_CALLS.name),
        every_minutes=DAILY,
        is_sharded=True,
    ),
    _lake_step(
        population.baselines,
        *(schemas.POPULATION_BASELINES, schemas.PROVIDER_COHORTS),
        after=(schemas.AGENT_BASELINES.name,),
        every_minutes=DAILY,
    ),
    _lake_step(
        population.thresholds,
        schemas.ANOMALY_THRESHOLDS,
        after=(schemas.TARGET_HOURS.name,),
        every_minutes=DAILY,
    ),
    _lake_step(
        per_agent.day_of_shard,
        *(schemas.AGENT_RECENT, schemas.AGENT_QUARTERS),
        after=(RECEIPTS, DAILY_SUMMARIES, schemas.COPIED_CALLS.name, schemas.AGENT_NORMS.name),
        is_sharded=True,
    ),
    _lake_step(
        population.health, schemas.SYSTEM_HEALTH, schemas.NETWORK_TOTALS, after=(schemas.AGENT_RECENT.name,)
    ),
    _lake_step(
        population.chains,
        schemas.POPULATION_CHAINS,
        after=(population.CHAINS.name, schemas.AGENT_BASELINES.name),
        every_minutes=DAILY,
    ),
    _lake_step(
        skill_signals,
        schemas.SKILL_SIGNALS,
        after=(schemas.AGENT_BASELINES.name, schemas.AGENT_RECENT.name),
        every_minutes=30,
    ),
    Step(
        name="notifications",
        group=_SIGNALS,
        tables=(
            Table("notifications", "In the catalog: one row for each agent, episode and severity reached."),
            schemas.INCIDENT_CALLS,
        ),
        build=notify.send_notifications,
        after=tuple(
            table.name
            for table in (
                schemas.AGENT_RECENT,
                schemas.AGENT_QUARTERS,
                schemas.AGENT_NORMS,
                schemas.ANOMALY_THRESHOLDS,
            )
        ),
    ),
    Step(
        name="watches",
        group=_SIGNALS,
        tables=(Table("watches", "In the catalog: one row for each watch, with its latest value."),),
        build=watching.evaluate_watches,
        after=tuple(FACTS),
        every_minutes=30,
    ),
    Step(
        name="patterns",
        group=_SIGNALS,
        tables=(Table("patterns", "In the catalog: one row for each agent and pattern in its behaviour."),),
        build=behaviour.find_patterns,
        after=(DAILY_SUMMARIES,),
        every_minutes=30,
        is_sharded=True,
    ),
    Step(
        name="webhook_deliveries",
        group=_SIGNALS,
        tables=(Table("webhook_deliveries", "In the catalog: one row for each message to ACR_WEBHOOK_URL."),),
        build=webhook.deliver,
        after=("notifications",),
        is_enabled=webhook.is_configured,
    ),
    Step("expired_notifications", _SIGNALS, (), notify.forget_old, every_minutes=DAILY, is_final=True),
)
