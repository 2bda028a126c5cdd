"""The network as its members see it: nothing here is under the floor."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Path, Query

from acr_api.access.auth import members_only
from acr_api.context import ServerDep
from acr_api.errors import ApiError, degraded
from acr_api.shapes.bodies import text
from acr_sdk.contracts.vocabulary import PROVIDERS
from acr_warehouse.errors import StorageError
from acr_warehouse.lenses.query import one_of
from acr_warehouse.network import rules, schemas
from acr_warehouse.network.public import lookups
from acr_warehouse.network.public.published import Published

_SORTS = ("anomaly_signal_count", "anomaly_signal_rate", "agent_count", "interaction_count")


def _or_degraded() -> Iterator[None]:
    try:
        yield
    except StorageError as error:
        raise degraded(error) from error


router = APIRouter(
    tags=["network"], dependencies=[Depends(_or_degraded, scope="function"), Depends(members_only)]
)


@router.get("/api/v1/network/status")
def network_status(server: ServerDep) -> dict[str, Any]:
    """The last 24 hours of every target that 5 persistent agents use, worst first."""
    return lookups.network_status(server.warehouse)


@router.get("/api/v1/baselines/cohort")
def cohort_baselines(
    server: ServerDep,
    provider_class: Annotated[str, Query(description=f"One of {', '.join(PROVIDERS)}.")],
) -> dict[str, Any]:
    """What is usual for agents of one provider, over 7 days."""
    one_of("provider_class", provider_class, PROVIDERS)
    return lookups.cohort_baselines(server.warehouse, provider_class)


@router.get("/api/v1/network/skills")
def network_skills(
    server: ServerDep,
    sort: Annotated[Literal[_SORTS] | None, Query(description="Default: skills with signals first.")] = None,  # type: ignore[valid-type]
    min_anomaly_signals: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
    cursor: Annotated[str, Query(pattern=r"^[0-9]{0,9}$", description="A reply's `next_cursor`.")] = "",
) -> dict[str, Any]:
    """Adoption and reported anomalies of every skill that 5 persistent agents have."""
    tables, start = Published(server.warehouse), int(cursor or 0)
    known = lookups.skills_of(tables)
    skills = [skill for skill in known if skill["anomaly_signal_count"] >= min_anomaly_signals]
    if sort:
        skills.sort(key=lambda skill: -(skill[sort] or 0))
    return {
        **lookups.state_of(bool(known), tables.built_at_ms(schemas.SKILL_SIGNALS), "have the same skill"),
        "skills": skills[start : start + limit],
        "total": len(skills),
        "next_cursor": str(start + limit) if start + limit < len(skills) else None,
        "limit": limit,
    }


@router.get("/api/v1/network/skills/{skill}")
def network_skill(
    server: ServerDep, skill: Annotated[str, text(256), Path(description="The skill's hash or name.")]
) -> dict[str, Any]:
    """One skill. A skill under the floor cannot be told from one that nobody has."""
    found = lookups.skill_signal(server.warehouse, skill)
    if found is None:
        raise ApiError(404, "SKILL_NOT_FOUND", f"No skill that {rules.FLOOR} agents have goes by that.")
    return {"state": "real", **found}
