"""Posts network signals to the operator's webhook, in the form that Slack's incoming webhooks take."""

from typing import Any

from acr_sdk.errors import ACRError
from acr_warehouse.catalog.alerts import deliveries as outbox
from acr_warehouse.catalog.alerts.episodes import is_worse
from acr_warehouse.catalog.jobs.leases import lease
from acr_warehouse.clock import DAY_MS, MINUTE_MS
from acr_warehouse.network.signals import slack
from acr_warehouse.network.signals.detection import Signal
from acr_warehouse.network.signals.wording import Wording
from acr_warehouse.settings import env
from acr_warehouse.storage.publish import Outcome
from acr_warehouse.storage.step import Run


def is_configured() -> bool:
    return bool(env.webhook_url)


def payload(signal: Signal, severity: str, wording: Wording) -> dict[str, Any]:
    # A target's name cannot hold &, < or >, the only characters that Slack needs escaped.
    title = wording.title.replace("Component in your composition", f"ACR: {signal.target}")
    return {"text": f"[{severity.upper()}] {title}\n{wording.finding}"}


def deliver(run: Run) -> Outcome:
    """Sends what is waiting. What cannot be sent is tried again by every run for a day."""
    catalog, outcome = run.warehouse.catalog, Outcome()
    cooldown_ms = env.webhook_cooldown_minutes * MINUTE_MS
    if not is_configured():
        return outcome
    with lease(catalog, outbox.deliveries.name):
        with catalog.read() as connection:
            waiting = outbox.waiting_deliveries(connection, run.now - DAY_MS - cooldown_ms)
        for delivery in waiting:
            with catalog.read() as connection:
                just_sent = outbox.severities_sent(connection, delivery.target, run.now - cooldown_ms)
            if all(is_worse(delivery.severity, sent) for sent in just_sent):
                _post(delivery.payload)
                with catalog.write() as connection:
                    outbox.mark_sent(connection, delivery, run.now)
                outcome.rows_written[outbox.deliveries.name] += 1
    return outcome


def _post(body: dict[str, Any]) -> None:
    try:
        slack.post(env.webhook_url, body)
    except slack.UndeliveredError as error:
        raise ACRError(
            f"The webhook in ACR_WEBHOOK_URL was not delivered: {error}. It stays queued."
        ) from None
