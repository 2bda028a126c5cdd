"""A fleet's worker: `celery --app acr_pipelines.worker worker`.

Nothing here may import Polars or DuckDB: Celery forks, and their threads would not survive it.
"""

from dagster_celery.config import DEFAULT_CONFIG
from dagster_celery.make_app import make_app
from dagster_celery.tasks import create_task

from acr_sdk.errors import ACRError
from acr_warehouse.settings import env

_BROKER_URL = env.celery_broker_url
if not _BROKER_URL:
    raise ACRError("A worker needs ACR_CELERY_BROKER_URL, such as redis://host/0.")

app = make_app({"broker": _BROKER_URL, "backend": _BROKER_URL})  # type: ignore[no-untyped-call]
app.conf.update(
    DEFAULT_CONFIG,
    # One step already uses every core.
    worker_concurrency=1,
    # Otherwise a busy worker reserves a second step that an idle one could take.
    task_acks_late=True,
    broker_connection_max_retries=None,
)
# An error in a step is an event, not an exception. These are Dagster's own, as when its database is away.
execute_plan = create_task(  # type: ignore[no-untyped-call]
    app, autoretry_for=(Exception,), retry_backoff=2, max_retries=8
)
