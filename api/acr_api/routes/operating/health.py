"""Whether the server and the pipeline can do their work, for people and for Prometheus."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from fastapi import APIRouter, Depends, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from acr_api.access.auth import is_member, operator_only
from acr_api.context import Server, ServerDep
from acr_sdk import __version__
from acr_warehouse.catalog.agents import agents
from acr_warehouse.catalog.jobs.heartbeats import read_heartbeats
from acr_warehouse.clock import iso, now_ms
from acr_warehouse.errors import StorageError
from acr_warehouse.steps.core import MERGE
from acr_warehouse.steps.health import pipeline_health

router = APIRouter(tags=["operations"])


@router.get("/health")
@router.get("/api/v1/health")
def health(server: ServerDep, request: Request, response: Response) -> dict[str, Any]:
    """Each job's liveness, apart from the network's activity. 503 only if the catalog cannot be reached."""
    head = {"version": __version__, "timestamp": iso(now_ms())}
    try:
        pipeline = pipeline_health(server.warehouse)
        if not is_member(request, server):
            pipeline |= {"last_data_observed_at": None, "set_aside_files": None}
    except StorageError:
        response.status_code = 503
        error = {"code": "UNAVAILABLE", "message": "The catalog cannot be reached."}
        return {"status": "down", "database": "unreachable", **head, "error": error}
    (merge,) = (job for job in pipeline["jobs"] if job["name"] == MERGE.name)
    return {
        **pipeline,
        "database": "connected",
        **head,
        "last_aggregation_at": merge["last_success_at"],
        "freshness_seconds": merge["seconds_since_success"],
        "schedule": {"expected_interval_minutes": MERGE.every_minutes},
        "known_issues": [
            {
                "component": job["name"],
                "message": f"{job['status']}; last success: {job['last_success_at'] or 'never'}",
            }
            for job in pipeline["jobs"]
            if job["status"] not in ("ok", "pending")
        ],
    }


@router.get("/metrics", response_class=Response, dependencies=[Depends(operator_only)])
def metrics(server: ServerDep) -> Response:
    """Prometheus's text format. No label names an agent or a target.

    With an enrolment token, it takes `ACR_OPERATOR_KEY`.
    """
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_Figures(server))
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


class _Figures(Collector):
    def __init__(self, server: Server) -> None:
        self.server = server

    def collect(self) -> Iterator[Metric]:
        landed = self.server.writer.rows_written
        yield CounterMetricFamily(
            "acr_rows_landed", "Calls and turns that this process made durable.", landed
        )
        try:
            stored = list(self._stored())
        except StorageError:
            stored = []
        yield GaugeMetricFamily("acr_catalog_up", "1 if the catalog answers.", int(bool(stored)))
        yield from stored

    def _stored(self) -> Iterator[Metric]:
        warehouse = self.server.warehouse
        with warehouse.catalog.read() as connection:
            beats = read_heartbeats(connection).values()
            statuses = connection.execute(
                sa.select(agents.c.status, sa.func.count()).group_by(agents.c.status)
            )
            yield _gauge("acr_agents", "Agents.", "status", {row[0]: row[1] for row in statuses})
        successes = {beat.step: beat.succeeded_at_ms / 1000 for beat in beats if beat.succeeded_at_ms}
        yield _gauge(
            "acr_step_last_success_timestamp_seconds", "When its last good run began.", "step", successes
        )
        is_up = {
            job["name"]: job["status"] in ("ok", "pending") for job in pipeline_health(warehouse)["jobs"]
        }
        yield _gauge("acr_step_up", "0 if the step failed or is late.", "step", is_up)
        files, rows, size = Counter[str](), Counter[str](), Counter[str]()
        for file in warehouse.live_files():
            files[file.dataset] += 1
            rows[file.dataset] += file.row_count
            size[file.dataset] += file.byte_count
        yield _gauge("acr_table_files", "Live files.", "table", files)
        yield _gauge("acr_table_rows", "Rows in live files. For `landing`, the backlog.", "table", rows)
        yield _gauge("acr_table_bytes", "Size of live files.", "table", size)


def _gauge(name: str, description: str, label: str, values: dict[str, Any]) -> Metric:
    gauge = GaugeMetricFamily(name, description, labels=[label])
    for key, value in sorted(values.items()):
        gauge.add_metric([key], float(value))
    return gauge
