"""Who may see a page: a link is traded for a cookie, and a change needs the page's form token."""

import hmac
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from fastapi import Request, Response

from acr_api.errors import ApiError
from acr_sdk.links import sign_token
from acr_warehouse.catalog.agents import Agent, find_agent
from acr_warehouse.catalog.keys import api_keys
from acr_warehouse.clock import now_ms
from acr_warehouse.storage.warehouse import Warehouse

COOKIE = "cookie"
COOKIE_SECONDS = 7 * 24 * 3600
_TOKEN = re.compile(r"([^\x00-\x1f]{1,200})\.([0-9a-f]{1,10})\.[a-z2-7]{20}")


@dataclass(frozen=True)
class Holder:
    agent: Agent
    # The hash of the key that signed the token. Whatever it signs ends with that key.
    secret: str


def holder_of(warehouse: Warehouse, purpose: str, token: str) -> Holder | None:
    """The agent of a token that one of its keys signed, and that has not expired."""
    parts = _TOKEN.fullmatch(token)
    if parts is None:
        return None
    with warehouse.catalog.read() as connection:
        agent = find_agent(connection, parts[1])
        if agent is None:
            return None
        keys = connection.execute(api_keys.select().where(api_keys.c.agent_id == agent.agent_id)).all()
    secret = signer_of(purpose, token, (key.key_hash for key in keys))
    return Holder(agent, secret) if secret else None


def signer_of(purpose: str, token: str, secrets: Iterable[str]) -> str | None:
    parts = _TOKEN.fullmatch(token)
    if parts is None or (expires_at_s := int(parts[2], 16)) * 1000 <= now_ms():
        return None
    signed = (s for s in secrets if is_same(token, sign_token(purpose, parts[1], s, expires_at_s)))
    return next(signed, None)


def is_same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


def cookie_of(request: Request) -> str:
    return request.cookies.get(_cookie_name(request), "")


def set_cookie(request: Request, response: Response, path: str, subject: str, secret: str) -> None:
    """The path keeps it from other agents' pages, and from other programs on this host."""
    response.set_cookie(
        _cookie_name(request),
        sign_token(COOKIE, subject, secret, now_ms() // 1000 + COOKIE_SECONDS),
        max_age=COOKIE_SECONDS,
        path=path,
        httponly=True,
        secure="https" in (request.url.scheme, request.headers.get("x-forwarded-proto")),
        # Strict would withhold it from the redirect that follows a link in another site's page.
        samesite="lax",
    )


def clear_cookie(request: Request, response: Response, path: str) -> None:
    response.delete_cookie(_cookie_name(request), path=path)


def _cookie_name(request: Request) -> str:
    # Browsers share a host's cookies between its ports, and each ACR_HOME has a port of its own.
    return "acr" + "".join(re.findall(r":(\d{1,5})$", request.headers.get("host", "")))


def form_token(request: Request) -> str:
    """Known only to pages that were served with this cookie."""
    return hmac.new(cookie_of(request).encode(), b"form", "sha256").hexdigest()[:32]


def require_own_form(request: Request, form: Mapping[str, str]) -> None:
    """SameSite is not enough: every port of 127.0.0.1 is the same site."""
    is_from_here = request.headers.get("sec-fetch-site", "same-origin") == "same-origin"
    if not (is_from_here and is_same(form.get("form_token", ""), form_token(request))):
        message = "Nothing was changed: that form is not from this dashboard, or is too old. Reload the page."
        raise ApiError(403, "FORBIDDEN", message)
