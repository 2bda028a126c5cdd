"""Posts network signals to the operator's webhook, in the form that Slack's incoming webhooks take."""

import time
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

from acr_sdk.delivery import transport
from acr_sdk.errors import ACRError, APIError, UnreachableError
from acr_warehouse.catalog.alerts import deliveries as outbox
from acr_warehouse.catalog.alerts.episodes import is_worse
from acr_warehouse.catalog.jobs.leases import lease
from acr_warehouse.clock import DAY_MS, MINUTE_MS
from acr_warehouse.network.signals.detection import Signal
from acr_warehouse.network.signals.wording import Wording
from acr_warehouse.settings import env
from acr_warehouse.storage.publish import Outcome
from acr_warehouse.storage.step import Run

_PAUSES_SECONDS = (0.25, 1.0)
_TIMEOUT_SECONDS = 10


def is_configured() -> bool:
    return bool(_url())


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


def _url() -> str:
    return env.webhook_url


def _post(body: dict[str, Any]) -> None:
    """The URL's path is a secret, so no message here repeats it."""
    for pause in (*_PAUSES_SECONDS, None):
        try:
            return _post_once(body)
        except APIError as error:
            cause, may_pass = (
                f"it answered HTTP {error.status}",
                error.status in (408, 429) or error.status >= 500,
            )
        except UnreachableError as error:
            cause, may_pass = f"it cannot be reached ({type(error.__cause__).__name__})", True
        except (ACRError, ValueError):
            raise ACRError("ACR_WEBHOOK_URL must look like https://hooks.example.com/path.") from None
        if pause is None or not may_pass:
            raise ACRError(f"The webhook in ACR_WEBHOOK_URL was not delivered: {cause}. It stays queued.")
        time.sleep(pause)
    return None


def _post_once(body: dict[str, Any]) -> None:
    url = urlsplit(_url())
    path = url._replace(scheme="", netloc="", fragment="").geturl() or "/"
    try:
        transport.send(f"{url.scheme}://{url.netloc}", "POST", path, body=body, timeout=_TIMEOUT_SECONDS)
    except APIError as error:
        # A 2xx reply that calls itself JSON and is not was delivered all the same.
        if error.status >= HTTPStatus.MULTIPLE_CHOICES:
            raise
