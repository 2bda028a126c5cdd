"""Who may hold an agent's key: the proof of its key pair, and the token that lets it join."""

import hashlib
import hmac
import os
from typing import Annotated

import sqlalchemy as sa
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from fastapi import Request
from pydantic import BaseModel, Field

from acr_api.context import Server
from acr_api.errors import ApiError, invalid
from acr_sdk.contracts import ids
from acr_sdk.delivery import signing
from acr_warehouse.catalog.agents import Agent, find_agent
from acr_warehouse.catalog.keys import spend_signature
from acr_warehouse.catalog.members import member_of_token
from acr_warehouse.clock import MINUTE_MS, now_ms

_CLOCK_TOLERANCE_MS = 5 * MINUTE_MS
_ADDRESS_SALT = os.urandom(16)
PublicKey = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{43}$", description="Ed25519, unpadded base64url.")]
Signature = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{86}$")]


class Proof(BaseModel):
    """That the sender holds an identity, and holds it now."""

    public_key: PublicKey
    registration_timestamp_ms: int
    signature: Signature = Field(description="Of `register:v1:{public_key}:{registration_timestamp_ms}`.")
    second_signatures: list[Signature] = Field(
        [],
        max_length=signing.MOST_SECOND_KEYS,
        description="Of the same text, by the keys that rotations added to the identity.",
    )

    def verify(self) -> None:
        if abs(self.registration_timestamp_ms - (now := now_ms())) > _CLOCK_TOLERANCE_MS:
            message = "registration_timestamp_ms must be within 5 minutes of the server's clock."
            raise invalid(message, server_time_ms=now)
        if not self._is_signed(self.public_key, self.signature):
            raise ApiError(401, "UNAUTHORIZED", "The signature does not match the public key.")

    def spend(self, connection: sa.Connection) -> None:
        if not spend_signature(connection, self.public_key, self.registration_timestamp_ms):
            message = "That signature was used before. Sign again with the present time."
            raise ApiError(401, "UNAUTHORIZED", message)

    def require_standing(self, agent: Agent) -> None:
        """Refuses an evicted agent, and a copy of its identity that was made before a rotation."""
        if agent.evicted_at_ms:
            raise ApiError(403, "EVICTED", f"This server's operator evicted {agent.agent_id}.")
        key = agent.second_key
        if key and not any(self._is_signed(key, signature) for signature in self.second_signatures):
            message = (
                f"The keys of {agent.agent_id} were rotated, which shut out this copy of its identity. "
                "Use the identity.json that rotated them. If that is lost or was not yours, the server's "
                f"operator can run `acr operator readmit {agent.agent_id}`."
            )
            raise ApiError(403, "SHUT_OUT", message)

    def _is_signed(self, public_key: str, signature: str) -> bool:
        text = signing.registration_text(self.public_key, self.registration_timestamp_ms)
        try:
            key = Ed25519PublicKey.from_public_bytes(signing.decode(public_key))
            key.verify(signing.decode(signature), text)
        except InvalidSignature:
            return False
        return True


def count_registration(request: Request, server: Server) -> None:
    # The address is never kept: only a salted hash of it, in memory.
    address = request.client.host if request.client else ""
    server.registration_limit.spend(hashlib.blake2s(address.encode(), key=_ADDRESS_SALT).digest())


def admit(connection: sa.Connection, request: Request, server: Server, public_key: str) -> str | None:
    """Lets a proven key pair register, and names the member whose own token it sent.

    A known agent is no stranger: it needs no token to replace a lost API key.
    """
    shared, given = (
        server.options.guards.enrolment_token,
        request.headers.get("x-enrolment-token", "").strip(),
    )
    if given and (member := member_of_token(connection, given)):
        return member
    if shared and not hmac.compare_digest(given.encode(), shared.encode()):
        known = find_agent(connection, ids.agent_id(public_key))
        if known is None or known.public_key != public_key:
            cause = (
                "That enrolment token is wrong, or was revoked."
                if given
                else "This server needs an enrolment token."
            )
            fix = "Ask its operator, then run `acr init --server URL --token T` or set ACR_ENROLMENT_TOKEN."
            raise ApiError(403, "FORBIDDEN", f"{cause} {fix}")
    return None
