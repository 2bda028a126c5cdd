"""What each JSON route answers, for OpenAPI. A lens's type is the one that its presenter takes."""

from functools import cache
from typing import Any, get_type_hints

import msgspec

from acr_api.shapes import legacy
from acr_sdk.answers import account, alerts, fleet, marks, network, operations, skills
from acr_sdk.present.presenter import Presenter
from acr_warehouse.lenses.registry import LENSES

Schema = dict[str, Any]
# Requests have schemas of some of the same names.
PREFIX = "answers."
_OWN, _CATALOG = "/api/v1/agent/{agent_id}", "/api/v1/skill-catalog"
_ANSWERS: dict[str, object] = {
    "post /api/v1/register": account.Registration,
    "post /api/v1/receipts": account.Accepted,
    "post /api/v1/composition/update": account.CompositionUpdate,
    f"get {_OWN}": account.Agent,
    f"delete {_OWN}": account.Deleted,
    f"post {_OWN}/introduction": account.Success,
    f"post {_OWN}/keys/rotate": account.Rotated,
    f"get {_OWN}/storage": account.Storage,
    f"post {_OWN}/storage/resent": account.Storage,
    f"get {_OWN}/telemetry": account.Telemetry,
    f"post {_OWN}/unknown-records": account.Success,
    f"get {_OWN}/compositions": account.Compositions,
    f"post {_OWN}/snapshots": account.SnapshotLink,
    f"get {_OWN}/snapshots": account.Snapshots,
    f"delete {_OWN}/snapshots/{{short_id}}": account.Success,
    "get /api/v1/snapshots/{short_id}": account.Snapshot,
    f"get {_OWN}/whats-new": alerts.News,
    f"get {_OWN}/notifications": alerts.Notifications,
    f"post {_OWN}/notifications/{{notification_id}}/read": account.Success,
    f"post {_OWN}/notifications/{{notification_id}}/acknowledge": alerts.Acknowledged,
    f"get {_OWN}/subscriptions": alerts.Subscriptions,
    f"post {_OWN}/subscriptions": account.Success,
    f"delete {_OWN}/subscriptions/{{component}}": account.Success,
    f"get {_OWN}/watches": alerts.Watches,
    f"post {_OWN}/watches": alerts.WatchSet,
    f"delete {_OWN}/watches/{{watch_id}}": account.Success,
    f"get {_OWN}/marks": marks.Marks,
    f"post {_OWN}/marks": marks.Mark,
    f"delete {_OWN}/marks/{{mark_id}}": account.Success,
    f"post {_OWN}/watches/webhook": account.Success,
    f"get {_OWN}/patterns": alerts.Patterns,
    f"post {_OWN}/patterns/{{pattern_type}}/dismiss": alerts.Dismissed,
    "get /api/v1/network/status": network.NetworkStatus,
    "get /api/v1/baselines/cohort": network.Cohort,
    "get /api/v1/network/skills": network.NetworkSkills,
    "get /api/v1/network/skills/{skill}": network.NetworkSkill,
    "get /v1/agent/{agent_id}": network.KnownAgent,
    "get /v1/system/{system_id}/health": network.KnownSystem,
    "get /v1/threats/active": list[network.SkillSignal],
    "get /v1/skill/{skill_hash}": skills.KnownSkill,
    "get /v1/composition/check": skills.CheckedComposition,
    "post /v1/composition/check": skills.CheckedComposition,
    f"get {_CATALOG}": skills.SkillPage,
    f"get {_CATALOG}/search": skills.SkillSearch,
    f"get {_CATALOG}/changes": skills.SkillChanges,
    f"get {_CATALOG}/sources": skills.CrawlSources,
    f"get {_CATALOG}/{{skill_id}}": skills.SkillDetail,
    f"get {_CATALOG}/{{skill_id}}/versions": skills.SkillVersions,
    "get /health": operations.Health,
    "get /api/v1/health": operations.Health,
    "get /v1/health": operations.Status,
    "get /api/v1/lenses": operations.Lenses,
    "get /api/v1/operator/fleet": operations.Fleet,
    "get /api/v1/operator/report": fleet.FleetReport,
    "get /api/v1/operator/advice": fleet.FleetAdvice,
    "get /api/v1/operator/members": operations.Members,
    "post /api/v1/operator/members/{member}/token": operations.IssuedToken,
    "delete /api/v1/operator/members/{member}/token": operations.RevokedToken,
    "get /api/v1/operator/agents": operations.EnrolledAgents,
    "post /api/v1/operator/agents/{agent_id}/eviction": operations.EnrolledAgent,
    "delete /api/v1/operator/agents/{agent_id}/eviction": operations.EnrolledAgent,
}


@cache
def answer_schemas() -> tuple[dict[str, Schema], dict[str, Schema]]:
    """The schema of each route, and the named schemas that those refer to."""
    types = _ANSWERS | {f"get {_OWN}/{name}": Presenter(name).answer_type for name in LENSES}
    template = f"#/components/schemas/{PREFIX}{{name}}"
    shapes, named = msgspec.json.schema_components(types.values(), ref_template=template)
    aliases = [(alias.owner, {alias.name: alias.type}) for alias in legacy.ALIASES]
    for owner, fields in [*aliases, *legacy.OTHERS.items()]:
        # A TypedDict keeps no note of its bases, so those that extend it are known by having its fields.
        own = get_type_hints(owner).keys()
        heirs = [
            schema
            for name, schema in named.items()
            if name == owner.__name__ or (len(own) > 1 and own <= schema["properties"].keys())
        ]
        for schema in heirs:
            schema["properties"] |= {
                n: {**msgspec.json.schema(kind), "deprecated": True} for n, kind in fields.items()
            }
    return dict(zip(types, shapes, strict=True)), named


def describe_answers(spec: Schema) -> None:
    shapes, named = answer_schemas()
    spec["components"]["schemas"] |= {PREFIX + name: schema for name, schema in named.items()}
    for route, shape in shapes.items():
        method, _, path = route.partition(" ")
        for status, response in spec["paths"][path][method]["responses"].items():
            if status.startswith("2"):
                response["content"] = {"application/json": {"schema": shape}}
