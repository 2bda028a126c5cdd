"""Public answers, in a form that browsers and CDNs may keep."""

import hashlib
from typing import Any

import msgspec
from fastapi import Request, Response

from acr_api.errors import ApiError

_SHARED = "public, max-age=60, stale-while-revalidate=300"
# For `responses`, on every route that answers with `cacheable`.
NOT_MODIFIED: dict[int | str, dict[str, Any]] = {304: {"description": "If-None-Match named this answer."}}


def cacheable(request: Request, body: object, cache_control: str = _SHARED) -> Response:
    """The tag comes from the bytes, so every replica gives the same one."""
    content = msgspec.json.encode(body)
    headers = {"ETag": f'"{hashlib.sha256(content).hexdigest()[:32]}"', "Cache-Control": cache_control}
    # A CDN that compresses the body weakens the tag.
    known = {
        tag.strip().removeprefix("W/")
        for tag in ",".join(request.headers.getlist("if-none-match")).split(",")
    }
    if known & {headers["ETag"], "*"}:
        return Response(status_code=304, headers=headers)
    return Response(content, media_type="application/json", headers=headers)


def unknown(code: str, message: str) -> ApiError:
    """A 404 that may be kept briefly too: most lookups are of things that nobody else uses."""
    return ApiError(404, code, message, headers={"Cache-Control": "public, max-age=30"})
