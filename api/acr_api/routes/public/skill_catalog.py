"""The catalog of published skills, with the network's figures for each."""

import re
from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Path, Query, Request, Response

from acr_api.access.auth import members_only
from acr_api.context import ServerDep
from acr_api.errors import invalid
from acr_api.shapes.bodies import Name, text
from acr_api.shapes.caching import NOT_MODIFIED, cacheable, unknown
from acr_warehouse.clock import DAY_MS, MINUTE_MS, ago_ms, now_ms, to_ms
from acr_warehouse.skills import registry

router = APIRouter(
    prefix="/api/v1/skill-catalog",
    tags=["skills"],
    responses=NOT_MODIFIED,
    dependencies=[Depends(members_only)],
)

Words = Annotated[str, text(200, shortest=0)]
Status = Literal["active", "removed", "all"]
Limit = Annotated[int, Query(ge=1, le=100)]
Count = Annotated[int, Query(ge=0, le=10**9)]
Reference = Annotated[Name, Path(description="A skill's id, any hash that it has had, or its name.")]


@router.get("")
def list_skills(
    request: Request,
    server: ServerDep,
    source: Words = "",
    category: Words = "",
    status: Status = "active",
    limit: Limit = 20,
    cursor: Words = "",
) -> Response:
    """The whole catalog, a page at a time."""
    filters = registry.Filters(source=source, category=category, status=None if status == "all" else status)
    return cacheable(request, registry.listing(server.warehouse, filters, limit, cursor))


@router.get("/search")
def search_skills(
    request: Request,
    server: ServerDep,
    q: Words,
    source: Words = "",
    category: Words = "",
    tags: Annotated[Words, Query(description="Comma-separated; a skill must have them all.")] = "",
    status: Status = "active",
    min_agents: Count = 0,
    min_anomaly_signals: Count = 0,
    limit: Limit = 20,
    offset: Count = 0,
) -> Response:
    """Skills that match every word, those with signals first. `total` counts all the matches."""
    if "min_scan_score" in request.query_params:
        raise invalid("min_scan_score: ACR does not scan skills, so none has a score.")
    filters = registry.Filters(
        text=q,
        source=source,
        category=category,
        tags=[tag for tag in tags.split(",") if tag.strip()],
        status=None if status == "all" else status,
        min_agents=min_agents,
        min_anomaly_signals=min_anomaly_signals,
    )
    return cacheable(request, registry.search(server.warehouse, filters, limit, offset))


@router.get("/changes")
def skill_changes(request: Request, server: ServerDep, since: Words = "", limit: Limit = 50) -> Response:
    """Skills whose text changed since an ISO 8601 time, or in the last 7d or 2h. Default: 24h."""
    # To the minute, or no two answers would have the same ETag.
    since_ms = (ago_ms(since) or _time(since)) if since else now_ms() // MINUTE_MS * MINUTE_MS - DAY_MS
    return cacheable(request, registry.changes(server.warehouse, since_ms, limit))


@router.get("/sources")
def crawl_sources(request: Request, server: ServerDep) -> Response:
    """Each crawler, and how its latest pass went."""
    return cacheable(request, registry.sources(server.warehouse))


@router.get("/{skill_id}")
def get_skill(request: Request, server: ServerDep, skill_id: Reference) -> Response:
    """One skill, with its text, its versions, and the skills that share its name or package."""
    return _found(request, registry.detail(server.warehouse, skill_id))


@router.get("/{skill_id}/versions")
def get_skill_versions(request: Request, server: ServerDep, skill_id: Reference) -> Response:
    """Every text that a skill has had, newest first."""
    return _found(request, registry.versions(server.warehouse, skill_id))


def _found(request: Request, body: object | None) -> Response:
    if body is None:
        raise unknown("SKILL_NOT_FOUND", "The catalog has no skill with that id, hash or name.")
    return cacheable(request, body)


def _time(text: str) -> int:
    try:
        # An existing client does not escape the offset's plus sign, which then arrives as a space.
        moment = datetime.fromisoformat(re.sub(r"(:\d\d(?:\.\d+)?) (\d\d:?\d\d)$", r"\1+\2", text))
        return to_ms(moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC))
    except (ValueError, OverflowError):
        raise invalid("since: must be an ISO 8601 date or time, such as 2026-04-01T12:00:00Z.") from None
