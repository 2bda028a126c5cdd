"""JSON over HTTP. urllib3 is imported by the first request, since a card makes none."""

import gzip
import json
import math
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote, urlencode, urlsplit

from acr_sdk.errors import ACRError, APIError, UnreachableError

if TYPE_CHECKING:
    import urllib3

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_GZIP_FROM_BYTES = 4096


def send(
    base_url: str,
    method: str,
    path: str,
    *,
    query: Mapping[str, Any] | None = None,
    body: Any = None,
    headers: Mapping[str, str] | None = None,
    timeout: float = 30,
) -> Any:
    """One request. Waits as `Retry-After` asks while the timeout allows, and follows no redirect.

    `body` is JSON-encoded unless it is bytes already. A JSON reply is decoded; any other is bytes.
    """
    import urllib3

    url = urlsplit(base_url)
    try:
        if url.scheme not in ("http", "https") or not url.hostname or url.port == 0:
            raise ValueError
    except ValueError:
        raise ACRError("The server's URL must look like https://acr.example.com:8443.") from None
    shown = f"{url.scheme}://{url.netloc.rpartition('@')[2]}"
    given = {name: _query_value(value) for name, value in (query or {}).items() if value is not None}
    target = url.path.rstrip("/") + path + (f"?{urlencode(given, doseq=True)}" if given else "")
    sent_headers = dict(headers or {})
    payload = None
    if body is not None:
        payload = body if isinstance(body, bytes) else json.dumps(body, separators=(",", ":")).encode()
        sent_headers["Content-Type"] = "application/json"
        if len(payload) >= _GZIP_FROM_BYTES and url.hostname not in _LOOPBACK:
            payload = gzip.compress(payload, compresslevel=3)
            sent_headers["Content-Encoding"] = "gzip"

    deadline = time.monotonic() + timeout
    while True:
        try:
            # A pool for each request: a socket must not be shared with a forked child.
            with _pool(url.scheme, url.hostname) as pool:
                response = pool.urlopen(
                    method,
                    shown + target,
                    body=payload,
                    headers=sent_headers,
                    timeout=timeout,
                    retries=False,
                    redirect=False,
                )
        except urllib3.exceptions.HTTPError as error:
            cause = error.__cause__ or error.__context__ or error
            raise UnreachableError(f"Cannot reach the ACR server at {shown}: {cause}.") from error
        content, wait = response.data, None
        if response.status < 300:
            if (
                response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
                != "application/json"
            ):
                return content
            with suppress(ValueError):
                return json.loads(content)
        with suppress(urllib3.exceptions.InvalidHeader, ValueError):
            if (seconds := urllib3.Retry().get_retry_after(response)) is not None:
                wait = math.ceil(seconds)
        if response.status in (429, 503) and wait is not None and wait < deadline - time.monotonic():
            time.sleep(max(wait, 0.1))
            continue
        raise _api_error(shown, response.status, content, wait)


def segment(value: object) -> str:
    """Any text as one segment of a path."""
    return quote(str(value), safe="")


def _pool(scheme: str, host: str) -> "urllib3.PoolManager":
    """Only HTTPS goes through a proxy, which then sees no key."""
    import urllib3

    proxy = os.environ.get("HTTPS_PROXY") or os.environ.get("https_proxy")
    if scheme == "http" or host in _LOOPBACK or not proxy:
        return urllib3.PoolManager()
    from urllib.request import proxy_bypass

    if proxy_bypass(host):
        return urllib3.PoolManager()
    via = urlsplit(proxy if "//" in proxy else f"http://{proxy}")
    credentials, _, address = via.netloc.rpartition("@")
    login = f"{unquote(via.username or '')}:{unquote(via.password or '')}" if credentials else None
    headers = urllib3.make_headers(proxy_basic_auth=login) if login else None
    return urllib3.ProxyManager(f"{via.scheme}://{address}", proxy_headers=headers)


def _query_value(value: Any) -> str | list[str]:
    if isinstance(value, list | tuple):
        return [str(item) for item in value]
    if isinstance(value, datetime):
        return value.isoformat()
    return str(value).lower() if isinstance(value, bool) else str(value)


def _api_error(server: str, status: int, content: bytes, retry_after: int | None) -> APIError:
    try:
        details = dict(json.loads(content)["error"])
        code, message = str(details.pop("code")), str(details.pop("message"))
    except (ValueError, KeyError, TypeError):
        details, code, message = {}, "UNEXPECTED_REPLY", f"{server} answered HTTP {status}, not as ACR does."
    if retry_after is not None:
        details["retry_after"] = retry_after
    return APIError(status, code, message, details)
