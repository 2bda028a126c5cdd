"""The routes that are no one agent's: the network, the resolver, the skill catalog and operations."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Unpack, cast

from acr_sdk import results
from acr_sdk.delivery.transport import segment
from acr_sdk.results import Json, Moment
from acr_sdk.settings import env


class PublicRoutes(ABC):
    @abstractmethod
    def _public(self, method: str, path: str, **request: Any) -> Any:
        """Sends a request and returns its reply."""

    def _read(self, path: str, **query: Any) -> Json:
        return cast(Json, self._public("GET", path, query=query))

    def _operate(self, key: str, method: str, route: str, **query: Any) -> Json:
        return cast(Json, self._public(method, f"/api/v1/operator/{route}", query=query, key=key))

    def get_health(self) -> Json:
        """The server's and the pipeline's health."""
        return self._read("/api/v1/health")

    def get_metrics(self, operator_key: str | None = None) -> str:
        """In Prometheus's text format. A team's server asks for the key, by default `ACR_OPERATOR_KEY`."""
        key = operator_key or env.operator_key
        return bytes(self._public("GET", "/metrics", key=key)).decode()

    def get_fleet(self, operator_key: str, *, quiet_hours: int | None = None) -> Json:
        """The fleet's totals, for the holder of `ACR_OPERATOR_KEY`."""
        return self._operate(operator_key, "GET", "fleet", quiet_hours=quiet_hours)

    def get_fleet_report(self, /, operator_key: str, **query: str | int) -> Json:
        """The fleet's time, failures and cost, `by` team, project, host, model or target."""
        return self._operate(operator_key, "GET", "report", **query)

    def get_fleet_advice(self, /, operator_key: str, **query: str) -> Json:
        """What would help the fleet most, and its MCP servers and skills."""
        return self._operate(operator_key, "GET", "advice", **query)

    def get_members(self, operator_key: str) -> Json:
        return self._operate(operator_key, "GET", "members")

    def issue_member_token(self, operator_key: str, member: str) -> Json:
        """In place of any earlier one. All agents that join with it are one vote."""
        return self._operate(operator_key, "POST", f"members/{segment(member)}/token")

    def revoke_member_token(self, operator_key: str, member: str) -> Json:
        """Also evicts the member's agents."""
        return self._operate(operator_key, "DELETE", f"members/{segment(member)}/token")

    def get_fleet_agents(self, operator_key: str) -> Json:
        return self._operate(operator_key, "GET", "agents")

    def evict_agent(self, operator_key: str, agent_id: str) -> Json:
        return self._operate(operator_key, "POST", f"agents/{segment(agent_id)}/eviction")

    def readmit_agent(self, operator_key: str, agent_id: str) -> Json:
        return self._operate(operator_key, "DELETE", f"agents/{segment(agent_id)}/eviction")

    def get_lenses(self) -> Json:
        return self._read("/api/v1/lenses")

    def get_snapshot(self, short_id: str) -> Json:
        return self._read(f"/api/v1/snapshots/{segment(short_id)}")

    def get_network_status(self) -> Json:
        return self._read("/api/v1/network/status")

    def get_cohort_baselines(self, provider_class: str) -> Json:
        return self._read("/api/v1/baselines/cohort", provider_class=provider_class)

    def get_network_skills(
        self,
        *,
        sort: str | None = None,
        min_anomaly_signals: int | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Json:
        page = {"limit": limit, "cursor": cursor}
        return self._read(
            "/api/v1/network/skills", sort=sort, min_anomaly_signals=min_anomaly_signals, **page
        )

    def get_network_skill(self, hash_or_name: str) -> Json:
        return self._read(f"/api/v1/network/skills/{segment(hash_or_name)}")

    def check_skill(self, hash_or_name: str) -> Json:
        return self._read(f"/v1/skill/{segment(hash_or_name)}")

    def check_agent(self, agent_id: str) -> Json:
        return self._read(f"/v1/agent/{segment(agent_id)}")

    def check_composition(self, composition: results.Composition) -> Json:
        """What the network knows of each component."""
        return cast(Json, self._public("POST", "/v1/composition/check", body={"composition": composition}))

    def check_components(self, *, skill_hashes: Sequence[str] = (), targets: Sequence[str] = ()) -> Json:
        """As `check_composition`, in a request that a CDN can cache."""
        return self._read("/v1/composition/check", skill_hash=skill_hashes, target=targets)

    def get_system_health(self, system_id: str) -> Json:
        return self._read(f"/v1/system/{segment(system_id)}/health")

    def get_active_signals(self) -> list[Json]:
        return cast(list[Json], self._read("/v1/threats/active"))

    def get_resolver_health(self) -> Json:
        return self._read("/v1/health")

    def search_skills(self, query: str, **filters: Unpack[results.SkillFilters]) -> results.SkillSearch:
        return cast(results.SkillSearch, self._read("/api/v1/skill-catalog/search", q=query, **filters))

    def list_skills(
        self,
        *,
        source: str | None = None,
        category: str | None = None,
        status: str | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Json:
        page = {"limit": limit, "cursor": cursor}
        return self._read("/api/v1/skill-catalog", source=source, category=category, status=status, **page)

    def get_skill_catalog(self, skill: str) -> Json:
        """One entry, by its id, its name or any hash that it has had."""
        return self._read(f"/api/v1/skill-catalog/{segment(skill)}")

    def get_skill_versions(self, skill: str) -> Json:
        return self._read(f"/api/v1/skill-catalog/{segment(skill)}/versions")

    def get_skill_changes(self, since: Moment | None = None, *, limit: int | None = None) -> Json:
        return self._read("/api/v1/skill-catalog/changes", since=since, limit=limit)

    def get_crawl_sources(self) -> Json:
        return self._read("/api/v1/skill-catalog/sources")
