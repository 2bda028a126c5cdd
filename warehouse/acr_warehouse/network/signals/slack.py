"""Posts to an incoming webhook, in Slack's form. Its URL is a secret, so no error here repeats it."""

import html
import time
from collections.abc import Sequence
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

from acr_sdk.delivery import transport
from acr_sdk.errors import ACRError, APIError, UnreachableError

_PAUSES_SECONDS = (0.25, 1.0)
_TIMEOUT_SECONDS = 10


class UndeliveredError(ACRError):
    """Its text is the cause alone, for the caller to put in a sentence."""


def message(text: str) -> dict[str, Any]:
    """A name in it can become no mention, link or markup."""
    escaped = html.escape(text, quote=False)
    return {"text": escaped, "mrkdwn": False, "parse": "none", "unfurl_links": False}


def post(address: str, body: dict[str, Any], pauses: Sequence[float] = _PAUSES_SECONDS) -> None:
    """Tries again after each pause, if the fault may pass."""
    for pause in (*pauses, None):
        try:
            return _post_once(address, body)
        except APIError as error:
            cause = f"it answered HTTP {error.status}"
            may_pass = error.status in (408, 429) or error.status >= 500
        except UnreachableError as error:
            cause, may_pass = f"it cannot be reached ({type(error.__cause__).__name__})", True
        except (ACRError, ValueError):
            cause, may_pass = "it must look like https://hooks.example.com/path", False
        if pause is None or not may_pass:
            raise UndeliveredError(cause)
        time.sleep(pause)
    return None


def _post_once(address: str, body: dict[str, Any]) -> None:
    url = urlsplit(address)
    path = url._replace(scheme="", netloc="", fragment="").geturl() or "/"
    try:
        transport.send(f"{url.scheme}://{url.netloc}", "POST", path, body=body, timeout=_TIMEOUT_SECONDS)
    except APIError as error:
        # A 2xx reply that calls itself JSON and is not was delivered all the same.
        if error.status >= HTTPStatus.MULTIPLE_CHOICES:
            raise
