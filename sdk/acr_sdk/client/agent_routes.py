"""The routes of one agent. `agent_id` is its id or name; None is the client's own."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Literal, Unpack, cast

from acr_sdk import results
from acr_sdk.answers import account, alerts, calls, marks, setup, trouble
from acr_sdk.contracts.zone import local_zone
from acr_sdk.delivery.transport import segment
from acr_sdk.results import Json, LensOptions, Moment


class AgentRoutes(ABC):
    @abstractmethod
    def _agent(
        self,
        method: str,
        agent_id: str | None,
        route: str,
        query: Mapping[str, Any] | None = None,
        body: Any = None,
    ) -> Any:
        """Sends a request and returns its reply."""

    def _get(self, agent_id: str | None, route: str, **query: Any) -> Json:
        return cast(Json, self._agent("GET", agent_id, route, query))

    def _post(self, agent_id: str | None, route: str, **body: Any) -> Json:
        stated = {name: value for name, value in body.items() if value is not None}
        return cast(Json, self._agent("POST", agent_id, route, body=stated))

    def _delete(self, agent_id: str | None, route: str, item: str) -> results.Success:
        return cast(results.Success, self._agent("DELETE", agent_id, f"{route}/{segment(item)}"))

    def get_lens(self, /, agent_id: str | None, lens: str, **options: Any) -> Json:
        """Any lens by its name, such as one that a newer server has."""
        return self._get(agent_id, segment(lens), **{"tz": local_zone(), **options})

    def get_friction_report(
        self, agent_id: str | None = None, **options: Unpack[LensOptions]
    ) -> results.FrictionReport:
        """Where the time goes, and what fails."""
        return cast(results.FrictionReport, self.get_lens(agent_id, "friction", **options))

    def get_activity(
        self, agent_id: str | None = None, **options: Unpack[LensOptions]
    ) -> calls.ActivityReport:
        """Calls and time by day."""
        return cast(calls.ActivityReport, self.get_lens(agent_id, "activity", **options))

    def get_advice(self, agent_id: str | None = None, **options: Unpack[LensOptions]) -> trouble.AdviceReport:
        """What to change, best first, with the evidence."""
        return cast(trouble.AdviceReport, self.get_lens(agent_id, "advice", **options))

    def get_trend(self, agent_id: str | None = None, **options: Unpack[LensOptions]) -> trouble.TrendReport:
        """This window against the one before."""
        return cast(trouble.TrendReport, self.get_lens(agent_id, "trend", **options))

    def get_coverage(
        self, agent_id: str | None = None, **options: Unpack[LensOptions]
    ) -> setup.CoverageReport:
        """Which signals receipts carry, and what each gap would unlock."""
        return cast(setup.CoverageReport, self.get_lens(agent_id, "coverage", **options))

    def get_revealed_preference(
        self, agent_id: str | None = None, **options: Unpack[LensOptions]
    ) -> setup.PreferenceReport:
        """How much each declared or called target is used."""
        return cast(setup.PreferenceReport, self.get_lens(agent_id, "revealed-preference", **options))

    def get_composition_diff(
        self, agent_id: str | None = None, *, window_days: int | None = None, **options: Unpack[LensOptions]
    ) -> setup.CompositionDiffReport:
        """Declared and never used; used and never declared."""
        return cast(
            setup.CompositionDiffReport,
            self.get_lens(agent_id, "composition-diff", window_days=window_days, **options),
        )

    def get_failure_registry(
        self, agent_id: str | None = None, **options: Unpack[LensOptions]
    ) -> trouble.FailuresReport:
        """Visible failures by target."""
        return cast(trouble.FailuresReport, self.get_lens(agent_id, "failure-registry", **options))

    def get_stable_corridors(
        self, agent_id: str | None = None, **options: Unpack[LensOptions]
    ) -> setup.CorridorsReport:
        """Targets that never fail and keep their speed."""
        return cast(setup.CorridorsReport, self.get_lens(agent_id, "stable-corridors", **options))

    def get_compensation(
        self, agent_id: str | None = None, **options: Unpack[LensOptions]
    ) -> trouble.CompensationReport:
        """Sequences of calls that recur."""
        return cast(trouble.CompensationReport, self.get_lens(agent_id, "compensation", **options))

    def get_profile(self, agent_id: str | None = None, **options: Unpack[LensOptions]) -> setup.ProfileReport:
        """The agent's composition and lifetime counts."""
        return cast(setup.ProfileReport, self.get_lens(agent_id, "profile", **options))

    def get_receipts(
        self, agent_id: str | None = None, **options: Unpack[results.LogOptions]
    ) -> calls.LogReport:
        """The receipt log, newest first. Pass `next_cursor` as `cursor` for the next page."""
        return cast(calls.LogReport, self.get_lens(agent_id, "receipts", **options))

    def get_sessions(
        self, agent_id: str | None = None, **options: Unpack[LensOptions]
    ) -> calls.SessionsReport:
        """Sessions, newest first."""
        return cast(calls.SessionsReport, self.get_lens(agent_id, "sessions", **options))

    def get_timeline(
        self, agent_id: str | None = None, **options: Unpack[LensOptions]
    ) -> calls.TimelineReport:
        """One session's calls in order."""
        return cast(calls.TimelineReport, self.get_lens(agent_id, "timeline", **options))

    def get_target(
        self,
        agent_id: str | None = None,
        *,
        target: str,
        operation: str | None = None,
        **options: Unpack[LensOptions],
    ) -> calls.TargetReport:
        """One target in depth."""
        return cast(
            calls.TargetReport,
            self.get_lens(agent_id, "target", target=target, operation=operation, **options),
        )

    def get_agent(self, agent_id: str | None = None) -> results.Agent:
        return cast(results.Agent, self._get(agent_id, ""))

    def get_compositions(self, agent_id: str | None = None) -> account.Compositions:
        """Every composition that the agent has had, newest first."""
        return cast(account.Compositions, self._get(agent_id, "compositions"))

    def get_whats_new(self, agent_id: str | None = None, *, since: Moment | None = None) -> alerts.News:
        return cast(alerts.News, self._get(agent_id, "whats-new", since=since))

    def export(self, agent_id: str | None = None, **options: Unpack[results.ExportOptions]) -> bytes:
        """One table of the agent's rows, as the content of a file. By default its receipts, in Parquet."""
        return cast(bytes, self.get_lens(agent_id, "export", **options))

    def get_notifications(
        self,
        agent_id: str | None = None,
        *,
        read: bool = False,
        since: Moment | None = None,
        limit: int | None = None,
    ) -> results.Notifications:
        """The unread ones; with `read`, all."""
        reply = self._get(agent_id, "notifications", read=read, since=since, limit=limit)
        return cast(results.Notifications, reply)

    def mark_notification_read(self, agent_id: str | None, notification_id: str) -> results.Success:
        return cast(results.Success, self._post(agent_id, f"notifications/{segment(notification_id)}/read"))

    def acknowledge_notification(
        self, agent_id: str | None, notification_id: str, reason: str | None = None
    ) -> alerts.Acknowledged:
        return cast(
            alerts.Acknowledged,
            self._post(agent_id, f"notifications/{segment(notification_id)}/acknowledge", reason=reason),
        )

    def get_subscriptions(self, agent_id: str | None = None) -> alerts.Subscriptions:
        return cast(alerts.Subscriptions, self._get(agent_id, "subscriptions"))

    def subscribe(
        self,
        agent_id: str | None = None,
        *,
        target_system_id: str | None = None,
        skill_hash: str | None = None,
        min_anomaly_signals: int | None = None,
    ) -> results.Success:
        """To a target or a skill outside the composition, whose components are subscribed already."""
        subject = {"target_system_id": target_system_id, "skill_hash": skill_hash}
        return cast(
            results.Success,
            self._post(agent_id, "subscriptions", **subject, min_anomaly_signals=min_anomaly_signals),
        )

    def unsubscribe(self, agent_id: str | None, target_or_hash: str) -> results.Success:
        return self._delete(agent_id, "subscriptions", target_or_hash)

    def get_watches(self, agent_id: str | None = None, *, enabled: bool = True) -> alerts.Watches:
        return cast(alerts.Watches, self._get(agent_id, "watches", enabled=enabled))

    def set_watch(
        self,
        agent_id: str | None = None,
        *,
        lens: Literal["friction", "trend"],
        target_system_id: str,
        metric: str,
        threshold: float,
        condition: Literal["above", "below"] = "above",
    ) -> alerts.WatchSet:
        """Notifies when a target's metric crosses the threshold."""
        rule = {"metric": metric, "threshold": threshold, "condition": condition}
        return cast(
            alerts.WatchSet,
            self._post(agent_id, "watches", lens=lens, target_system_id=target_system_id, **rule),
        )

    def set_watch_webhook(self, agent_id: str | None, url: str | None) -> Json:
        """Where this agent's watches post. None turns that off."""
        return cast(Json, self._agent("POST", agent_id, "watches/webhook", body={"url": url}))

    def delete_watch(self, agent_id: str | None, watch_id: str) -> results.Success:
        return self._delete(agent_id, "watches", watch_id)

    def get_patterns(self, agent_id: str | None = None, *, active: bool = True) -> alerts.Patterns:
        return cast(alerts.Patterns, self._get(agent_id, "patterns", active=active))

    def dismiss_pattern(
        self, agent_id: str | None, pattern_type: str, reason: str | None = None
    ) -> alerts.Dismissed:
        return cast(
            alerts.Dismissed, self._post(agent_id, f"patterns/{segment(pattern_type)}/dismiss", reason=reason)
        )

    def get_marks(self, agent_id: str | None = None) -> marks.Marks:
        return cast(marks.Marks, self._get(agent_id, "marks"))

    def add_mark(self, agent_id: str | None, name: str, *, at: str | None = None) -> marks.Mark:
        """Notes a change that you made, so that before and after can be compared."""
        return cast(marks.Mark, self._post(agent_id, "marks", name=name, at=at))

    def delete_mark(self, agent_id: str | None, mark_id: str) -> results.Success:
        return self._delete(agent_id, "marks", mark_id)

    def create_snapshot(
        self,
        agent_id: str | None = None,
        *,
        lens: str,
        result_text: str,
        query: Json | None = None,
        expires_in_days: int | None = None,
    ) -> account.SnapshotLink:
        """Shares a lens's text with anyone who has the link."""
        shared = {"lens": lens, "result_text": result_text, "query": query}
        return cast(
            account.SnapshotLink, self._post(agent_id, "snapshots", **shared, expires_in_days=expires_in_days)
        )

    def get_snapshots(self, agent_id: str | None = None) -> account.Snapshots:
        return cast(account.Snapshots, self._get(agent_id, "snapshots"))

    def delete_snapshot(self, agent_id: str | None, short_id: str) -> results.Success:
        return self._delete(agent_id, "snapshots", short_id)
