"""What Dagster loads: every asset, the jobs over them, and their schedules."""

import warnings

import dagster as dg

from acr_pipelines.assets import assets_of
from acr_pipelines.history import killed_runs, run_history
from acr_pipelines.jobs import STEPS, build_jobs, build_schedules
from acr_pipelines.resources import warehouse_resource
from acr_warehouse.settings import env


def build_definitions(*, is_distributed: bool = False) -> dg.Definitions:
    """Distributed, Celery's workers do the work; otherwise the run's own process does."""
    # Backfill policies are marked beta, which every command would otherwise print.
    warnings.filterwarnings("ignore", category=dg.BetaWarning)
    parts = env.pipeline_parts if is_distributed else 1
    return dg.Definitions(
        assets=[*(assets_of(step, parts) for step in STEPS), run_history],
        jobs=build_jobs(),
        schedules=build_schedules(),
        sensors=[killed_runs],
        resources={"warehouse": warehouse_resource, "io_manager": no_values},
        executor=_celery() if is_distributed else dg.in_process_executor,
    )


class _NoValues(dg.IOManager):
    def handle_output(self, context: dg.OutputContext, obj: object) -> None:
        pass

    def load_input(self, context: dg.InputContext) -> None:
        pass


@dg.io_manager(description="Steps meet in the lake and pass no values, so workers need no shared disk.")
def no_values() -> dg.IOManager:
    return _NoValues()


def _celery() -> dg.ExecutorDefinition:
    from dagster_celery import celery_executor

    # By the variable's name, so that a password in the URL is not shown in the UI.
    address = {"env": "ACR_CELERY_BROKER_URL"}
    executor: dg.ExecutorDefinition = celery_executor.configured({"broker": address, "backend": address})
    return executor


@dg.definitions
def defs() -> dg.Definitions:
    return build_definitions(is_distributed=bool(env.celery_broker_url))
