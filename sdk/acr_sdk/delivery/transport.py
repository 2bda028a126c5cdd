"""JSON over HTTP. A client is imported by the first request, since a card makes none.

Importing urllib3 adds a third to a report's time, so only a proxy or a `Retry-After` brings it in.
"""

import json
import math
import os
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from datetime import datetime
from typing import Any
from urllib.parse import SplitResult, quote, unquote, urlencode, urlsplit

from acr_sdk.errors import ACRError, APIError, UnreachableError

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
        is_acrs = path.startswith(("/api/v1/", "/v1/"))  # Slack's webhook takes no gzip.
        if is_acrs and len(payload) >= _GZIP_FROM_BYTES and url.hostname not in _LOOPBACK:
            import gzip

            payload = gzip.compress(payload, compresslevel=3)
            sent_headers["Content-Encoding"] = "gzip"

    deadline = time.monotonic() + timeout
    while True:
        try:
            status, answered, content = _exchange(url, method, target, payload, sent_headers, timeout)
        except OSError as error:
            raise UnreachableError(f"Cannot reach the ACR server at {shown}: {error}.") from error
        if status < 300:
            if answered.get("Content-Type", "").partition(";")[0].strip().lower() != "application/json":
                return content
            with suppress(ValueError):
                return json.loads(content)
        wait = _seconds(answered["Retry-After"]) if "Retry-After" in answered else None
        if status in (429, 503) and wait is not None and wait < deadline - time.monotonic():
            time.sleep(max(wait, 0.1))
            continue
        raise _api_error(shown, status, content, wait)


def segment(value: object) -> str:
    """Any text as one segment of a path."""
    return quote(str(value), safe="")


def _exchange(
    url: SplitResult, method: str, target: str, body: bytes | None, headers: dict[str, str], timeout: float
) -> tuple[int, Any, bytes]:
    """Status, headers and content. A socket for each request: none may be shared with a forked child."""
    import http.client

    host = url.hostname or ""
    # Only HTTPS goes through a proxy, which then sees no key.
    proxy = os.environ.get("HTTPS_PROXY") or os.environ.get("https_proxy")
    if proxy and url.scheme == "https" and host not in _LOOPBACK:
        from urllib.request import proxy_bypass

        if not proxy_bypass(host):
            address = f"https://{url.netloc.rpartition('@')[2]}{target}"
            return _through(proxy, method, address, body=body, headers=headers, timeout=timeout)
    kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
    try:
        with closing(kind(host, url.port or kind.default_port, timeout=timeout)) as connection:
            connection.request(method, target, body, headers)
            response = connection.getresponse()
            return response.status, response.headers, response.read()
    except http.client.HTTPException as error:
        raise OSError(error) from error


def _through(proxy: str, method: str, address: str, **request: Any) -> tuple[int, Any, bytes]:
    import urllib3

    via = urlsplit(proxy if "//" in proxy else f"http://{proxy}")
    login = via.username and f"{unquote(via.username)}:{unquote(via.password or '')}"
    headers = urllib3.make_headers(proxy_basic_auth=login or None)
    try:
        with urllib3.ProxyManager(
            f"{via.scheme}://{via.netloc.rpartition('@')[2]}", proxy_headers=headers
        ) as pool:
            response = pool.urlopen(method, address, retries=False, redirect=False, **request)
    except urllib3.exceptions.HTTPError as error:
        raise OSError(error.__cause__ or error.__context__ or error) from error
    return response.status, response.headers, response.data


def _seconds(retry_after: str) -> int | None:
    import urllib3

    with suppress(urllib3.exceptions.InvalidHeader, ValueError):
        return math.ceil(urllib3.Retry().parse_retry_after(retry_after))
    return None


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
