"""Whether the pipeline's jobs run on time."""

from acr_api.dashboard.blocks import Block, Page, Panel
from acr_api.dashboard.visit import Visit
from acr_sdk.contracts.formatting import NOT_AVAILABLE, counted, number
from acr_sdk.present.blocks import Figure, Headline, Note
from acr_sdk.present.tables import Column, Table, Tone, local_time
from acr_warehouse.steps.health import pipeline_health

# Worst first.
_TONES: dict[str, Tone] = {
    "down": "bad",
    "degraded": "bad",
    "failed": "bad",
    "stale": "warn",
    "pending": "quiet",
    "ok": "good",
}
_BEHIND = (
    "Your own pages stay right, since they are computed afresh. The network's figures and notifications "
    "are as old as their last run. `acr pipeline run` runs what is due, and says why a job fails."
)


def pipeline(visit: Visit) -> Page:
    health = pipeline_health(visit.warehouse, visit.now)
    jobs = sorted(health["jobs"], key=lambda job: list(_TONES).index(job["status"]))
    ran = sum(job["last_success_at"] is not None for job in jobs)
    last_data = health["last_data_observed_at"]
    status = health["status"]
    stats = [
        Figure("Status", status, "" if ran else "`acr pipeline run` starts it now", tone=_TONES[status]),
        Figure("Jobs", number(len(jobs)), f"{ran} have succeeded at least once"),
        Figure(
            "Last data arrived",
            local_time(last_data, visit.zone) if last_data else NOT_AVAILABLE,
            "a quiet network is not a broken pipeline",
            "No agent has sent anything.",
        ),
    ]
    parts = [
        Column("Job", "name"),
        Column("Status", "status", "badge", tone=lambda job: _TONES[job["status"]]),
        Column("Every", "every"),
        Column("Last success", "last_success_at", "time", "It has not succeeded yet."),
        Column("Failure", "failure", "prose"),
    ]
    rows = [{**job, "every": _interval(job["every_minutes"])} for job in jobs]
    blocks: list[Block] = []
    if lost := health["set_aside_files"]:
        text = f"{counted(lost, 'lake file')} could not be read, and no client has sent its calls again."
        blocks.append(Note("degraded", "Data is set aside", f"{text} `acr doctor` says what to do."))
    if any(job["status"] not in ("ok", "pending") for job in jobs):
        blocks.append(Note("degraded", "Jobs are behind", _BEHIND))
    blocks += [Headline(stats), Panel("Jobs, worst first", Table("jobs", parts, rows))]
    return Page("Pipeline", blocks, "The jobs that build this server's tables")


def _interval(minutes: int) -> str:
    return counted(minutes, "minute") if minutes % 60 else counted(minutes // 60, "hour")
