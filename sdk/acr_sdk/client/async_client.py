"""The client for asyncio. Each method is the synchronous one, run where it cannot block the loop."""

import asyncio
import functools
import os
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, Unpack

from acr_sdk.client.sync_client import ACRClient
from acr_sdk.client.tracking import Call, Session
from acr_sdk.client.turns import Turn
from acr_sdk.contracts.receipts import Details, TurnDetails

P = ParamSpec("P")
R = TypeVar("R")


def _in_thread(
    method: Callable[Concatenate[ACRClient, P], R],
) -> Callable[Concatenate["AsyncACRClient", P], Coroutine[Any, Any, R]]:
    async def run(self: "AsyncACRClient", /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await asyncio.to_thread(method, self._client, *args, **kwargs)

    functools.update_wrapper(run, method)
    return run


def _in_place(
    method: Callable[Concatenate[ACRClient, P], R],
) -> Callable[Concatenate["AsyncACRClient", P], Coroutine[Any, Any, R]]:
    """For what never waits, and takes less time than reaching a thread would."""

    async def run(self: "AsyncACRClient", /, *args: P.args, **kwargs: P.kwargs) -> R:
        return method(self._client, *args, **kwargs)

    functools.update_wrapper(run, method)
    return run


class AsyncACRClient:
    """As `ACRClient`, with every method awaited but `track`, `turn` and `session`."""

    def __init__(
        self,
        api_url: str | None = None,
        *,
        agent_id: str | None = None,
        api_key: str | None = None,
        home: str | os.PathLike[str] | None = None,
        timeout: float = 30,
    ) -> None:
        self._client = ACRClient(api_url, agent_id=agent_id, api_key=api_key, home=home, timeout=timeout)

    @property
    def agent_id(self) -> str:
        return self._client.agent_id

    def track(self, target_system_id: str, **details: Unpack[Details]) -> Call:
        """A decorator and context manager that times a call and logs its outcome."""
        return self._client.track(target_system_id, **details)

    def turn(self, **details: Unpack[TurnDetails]) -> Turn:
        """A context manager around one request to a model, which logs its time and tokens."""
        return self._client.turn(**details)

    session = staticmethod(Session)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    log_interaction = _in_place(ACRClient.log_interaction)
    register = _in_thread(ACRClient.register)
    flush = _in_thread(ACRClient.flush)
    close = _in_thread(ACRClient.close)
    submit_receipt = _in_thread(ACRClient.submit_receipt)
    submit_receipts = _in_thread(ACRClient.submit_receipts)
    submit_traces = _in_thread(ACRClient.submit_traces)
    submit_logs = _in_thread(ACRClient.submit_logs)
    update_composition = _in_thread(ACRClient.update_composition)
    rotate_key = _in_thread(ACRClient.rotate_key)
    delete_agent = _in_thread(ACRClient.delete_agent)

    get_lens = _in_thread(ACRClient.get_lens)
    get_friction_report = _in_thread(ACRClient.get_friction_report)
    get_activity = _in_thread(ACRClient.get_activity)
    get_advice = _in_thread(ACRClient.get_advice)
    get_trend = _in_thread(ACRClient.get_trend)
    get_coverage = _in_thread(ACRClient.get_coverage)
    get_revealed_preference = _in_thread(ACRClient.get_revealed_preference)
    get_composition_diff = _in_thread(ACRClient.get_composition_diff)
    get_failure_registry = _in_thread(ACRClient.get_failure_registry)
    get_stable_corridors = _in_thread(ACRClient.get_stable_corridors)
    get_compensation = _in_thread(ACRClient.get_compensation)
    get_profile = _in_thread(ACRClient.get_profile)
    get_receipts = _in_thread(ACRClient.get_receipts)
    get_sessions = _in_thread(ACRClient.get_sessions)
    get_timeline = _in_thread(ACRClient.get_timeline)
    get_target = _in_thread(ACRClient.get_target)
    get_agent = _in_thread(ACRClient.get_agent)
    get_compositions = _in_thread(ACRClient.get_compositions)
    get_whats_new = _in_thread(ACRClient.get_whats_new)
    export = _in_thread(ACRClient.export)
    get_notifications = _in_thread(ACRClient.get_notifications)
    mark_notification_read = _in_thread(ACRClient.mark_notification_read)
    acknowledge_notification = _in_thread(ACRClient.acknowledge_notification)
    get_subscriptions = _in_thread(ACRClient.get_subscriptions)
    subscribe = _in_thread(ACRClient.subscribe)
    unsubscribe = _in_thread(ACRClient.unsubscribe)
    get_watches = _in_thread(ACRClient.get_watches)
    set_watch = _in_thread(ACRClient.set_watch)
    set_watch_webhook = _in_thread(ACRClient.set_watch_webhook)
    delete_watch = _in_thread(ACRClient.delete_watch)
    get_patterns = _in_thread(ACRClient.get_patterns)
    dismiss_pattern = _in_thread(ACRClient.dismiss_pattern)
    get_marks = _in_thread(ACRClient.get_marks)
    add_mark = _in_thread(ACRClient.add_mark)
    delete_mark = _in_thread(ACRClient.delete_mark)
    create_snapshot = _in_thread(ACRClient.create_snapshot)
    get_snapshots = _in_thread(ACRClient.get_snapshots)
    delete_snapshot = _in_thread(ACRClient.delete_snapshot)

    get_health = _in_thread(ACRClient.get_health)
    get_metrics = _in_thread(ACRClient.get_metrics)
    get_fleet = _in_thread(ACRClient.get_fleet)
    get_fleet_report = _in_thread(ACRClient.get_fleet_report)
    get_fleet_advice = _in_thread(ACRClient.get_fleet_advice)
    get_members = _in_thread(ACRClient.get_members)
    issue_member_token = _in_thread(ACRClient.issue_member_token)
    revoke_member_token = _in_thread(ACRClient.revoke_member_token)
    get_fleet_agents = _in_thread(ACRClient.get_fleet_agents)
    evict_agent = _in_thread(ACRClient.evict_agent)
    readmit_agent = _in_thread(ACRClient.readmit_agent)
    get_lenses = _in_thread(ACRClient.get_lenses)
    get_snapshot = _in_thread(ACRClient.get_snapshot)
    get_network_status = _in_thread(ACRClient.get_network_status)
    get_cohort_baselines = _in_thread(ACRClient.get_cohort_baselines)
    get_network_skills = _in_thread(ACRClient.get_network_skills)
    get_network_skill = _in_thread(ACRClient.get_network_skill)
    check_skill = _in_thread(ACRClient.check_skill)
    check_agent = _in_thread(ACRClient.check_agent)
    check_composition = _in_thread(ACRClient.check_composition)
    check_components = _in_thread(ACRClient.check_components)
    get_system_health = _in_thread(ACRClient.get_system_health)
    get_active_signals = _in_thread(ACRClient.get_active_signals)
    get_resolver_health = _in_thread(ACRClient.get_resolver_health)
    search_skills = _in_thread(ACRClient.search_skills)
    list_skills = _in_thread(ACRClient.list_skills)
    get_skill_catalog = _in_thread(ACRClient.get_skill_catalog)
    get_skill_versions = _in_thread(ACRClient.get_skill_versions)
    get_skill_changes = _in_thread(ACRClient.get_skill_changes)
    get_crawl_sources = _in_thread(ACRClient.get_crawl_sources)
