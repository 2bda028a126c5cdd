"""What every request passes first: checks of its headers, and a bounded, unzipped body."""

import asyncio
import codecs
import random
import time
import zlib
from collections.abc import Callable

from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from acr_api import otlp
from acr_api.context import Server
from acr_api.errors import ApiError, invalid, overloaded
from acr_sdk.contracts.vocabulary import MAX_BODY_BYTES

# Where in the ASGI scope the body is, for code that cannot await it.
BODY = "acr.body"
_GZIP = 16 + zlib.MAX_WBITS
_MOST_BYTES_HELD = 32 * MAX_BODY_BYTES
# A laptop that sleeps in the middle of an upload never closes its connection.
_BODY_SECONDS = 120


class Gate:
    """Plain ASGI: Starlette's higher-level middleware would cost more than a receipt does."""

    def __init__(self, app: ASGIApp, server: Server) -> None:
        self.app = app
        self.server = server
        self._guards = server.options.guards
        # Of all the requests in progress.
        self._bytes_held = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        self.server.last_request_at = time.monotonic()
        headers: dict[bytes, bytes] = dict(scope["headers"])

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                sent = message["headers"] = list(message.get("headers", []))
                if self._guards.enrolment_token and not scope["path"].startswith("/static/"):
                    # A shared cache would hand a member's answer to anybody.
                    sent[:] = [header for header in sent if header[0] != b"cache-control"]
                if all(name != b"cache-control" for name, _ in sent):
                    sent.append((b"cache-control", b"no-store"))
                sent += [
                    (b"x-request-id", b"%016x" % random.getrandbits(64)),
                    (b"x-content-type-options", b"nosniff"),
                ]
            await send(message)

        held = 0

        def hold(size: int) -> None:
            nonlocal held
            held += size
            self._bytes_held += size
            if size and self._bytes_held > _MOST_BYTES_HELD:
                raise overloaded()

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        try:
            try:
                self._check(scope, headers)
                async with asyncio.timeout(_BODY_SECONDS):
                    scope[BODY] = await _read_body(headers, receive, hold)
            except TimeoutError:
                late = ApiError(408, "REQUEST_TIMEOUT", f"The body took over {_BODY_SECONDS} s to arrive.")
                return await _refusal(late, scope, headers)(scope, receive, send_with_headers)
            except ApiError as error:
                return await _refusal(error, scope, headers)(scope, receive, send_with_headers)
            unread: list[Message] = [{"type": "http.request", "body": scope[BODY]}]
            return await self.app(scope, replay, send_with_headers)
        finally:
            self._bytes_held -= held

    def _check(self, scope: Scope, headers: dict[bytes, bytes]) -> None:
        self._check_host(headers.get(b"host", b"").decode("latin-1"))
        if self._guards.is_keyless and b"origin" in headers:
            # Any web page can make a browser post to loopback, and here that would need no key.
            raise ApiError(403, "FORBIDDEN", "A --keyless server takes no request with an Origin header.")
        if "\0" in scope["path"] or b"%00" in scope["query_string"]:
            # Postgres can neither store nor look up such text.
            raise invalid("A URL may not hold a NUL character.")

    def _check_host(self, host: str) -> None:
        """A web page can point its own name at this machine; the Host header gives that away."""
        allowed = self._guards.allowed_hosts
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if allowed is not None and name.lower() not in allowed:
            message = (
                f"This server answers to {', '.join(sorted(allowed))}. To add a name, set ACR_ALLOWED_HOSTS."
            )
            raise ApiError(403, "FORBIDDEN", message)


def _refusal(error: ApiError, scope: Scope, headers: dict[bytes, bytes]) -> Response:
    if scope["path"] in otlp.PATHS:
        from acr_api.otlp.encoding import error_response

        return error_response(error, headers.get(b"content-type", b"").decode("latin-1"))
    return error.response()


async def _read_body(headers: dict[bytes, bytes], receive: Receive, hold: Callable[[int], None]) -> bytes:
    length = headers.get(b"content-length", b"")
    if length.isdigit() and int(length) > MAX_BODY_BYTES:
        raise _too_large()
    chunks, size = [], 0
    while True:
        message = await receive()
        if message["type"] != "http.request":
            raise invalid("The connection closed before the body was complete.")
        chunks.append(chunk := message.get("body", b""))
        hold(len(chunk))
        if (size := size + len(chunk)) > MAX_BODY_BYTES:
            raise _too_large()
        if not message.get("more_body"):
            break
    encoding = headers.get(b"content-encoding", b"identity").lower()
    if encoding not in (b"identity", b"gzip"):
        raise ApiError(415, "UNSUPPORTED_ENCODING", "Content-Encoding must be gzip, or absent.")
    body = b"".join(chunks)
    content = _unzip(body) if encoding == b"gzip" else body
    hold(len(content) - size)
    return content.removeprefix(codecs.BOM_UTF8)


def _unzip(zipped: bytes) -> bytes:
    body = bytearray()
    try:
        # A gzip stream may hold several members; real clients send one or a few.
        for _ in range(64):
            member = zlib.decompressobj(_GZIP)
            body += member.decompress(zipped, MAX_BODY_BYTES + 1 - len(body))
            if len(body) > MAX_BODY_BYTES:
                raise _too_large()
            if not member.eof:
                break
            if not (zipped := member.unused_data):
                return bytes(body)
    except zlib.error:
        pass
    raise invalid("The body is marked gzip, but is not a complete gzip stream.")


def _too_large() -> ApiError:
    return ApiError(
        413, "PAYLOAD_TOO_LARGE", f"A body may have {MAX_BODY_BYTES >> 20} MiB, unzipped. Split it."
    )
