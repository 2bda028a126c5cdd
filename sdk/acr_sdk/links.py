"""Links to the dashboard, made offline: they carry an expiring token, and never the API key.

A token is signed with the SHA-256 of the key. The client can compute that and the catalog stores it,
so any replica can check a link, and revoking the key ends it.
"""

import base64
import hashlib
import hmac
import time
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote, urlencode, urlsplit

from acr_sdk.contracts import ids
from acr_sdk.delivery.identity import FILE_NAME, read_identity
from acr_sdk.delivery.local_server import recorded_server
from acr_sdk.errors import ACRError
from acr_sdk.settings import env

LINK_SECONDS = 24 * 3600
# What a token is for is signed too, so that a link cannot stand in for a cookie.
LINK = "link"
_SIGNATURE_BYTES = 12


def report_link(home: Path, session_id: str | None = None) -> str | None:
    """The link to this home's overview, or to one session. None until the agent has a server and a key.

    Reads two small files. It starts nothing, sends nothing and never raises.
    """
    try:
        identity = read_identity(home / FILE_NAME)
    except ACRError:
        identity = None
    agent_id, key, named_url = env.agent_id, env.api_key, env.api_url
    url = named_url.rstrip("/") or (identity.server if identity else None)
    if identity and not (agent_id and key):
        agent_id, key = identity.agent_id, identity.key_for(url) or ""
    if url is None and (local := recorded_server(home)):
        url = local.url
    return link(url, agent_id, key, session_id) if url and agent_id and key else None


def link(api_url: str, agent_id: str, api_key: str, session_id: str | None = None) -> str:
    """The dashboard link of any agent whose key you hold. It works for 24 hours."""
    session = f"/{ids.session_id(session_id).removeprefix('ses_')}" if session_id else ""
    return _signed(api_url, "o", agent_id, api_key) + session


def operator_link(api_url: str, operator_key: str, query: Mapping[str, str | None]) -> str:
    given = {name: value for name, value in query.items() if value}
    return f"{_signed(api_url, 'operator/link', 'operator', operator_key)}?{urlencode(given)}"


def _signed(api_url: str, path: str, subject: str, key: str) -> str:
    key_hash = hashlib.sha256(key.encode()).hexdigest()
    token = sign_token(LINK, subject, key_hash, int(time.time()) + LINK_SECONDS)
    # A server's URL may hold the key as its password.
    parts = urlsplit(api_url.rstrip("/"))
    base = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    return f"{base}/{path}/{quote(token, safe='')}"


def sign_token(purpose: str, subject: str, secret: str, expires_at_s: int) -> str:
    """`subject.expiry.signature`, with the expiry in hexadecimal seconds since the epoch."""
    claim = f"{subject}.{expires_at_s:x}"
    signature = hmac.digest(secret.encode(), f"acr-v1:{purpose}:{claim}".encode(), "sha256")
    # Base 32 has no punctuation, which terminals leave out at the end of a link.
    return f"{claim}.{base64.b32encode(signature[:_SIGNATURE_BYTES]).decode().rstrip('=').lower()}"
