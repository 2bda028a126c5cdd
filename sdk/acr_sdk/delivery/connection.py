"""An agent's line to its server: finds it, registers when needed, and sends the key."""

import copy
import hashlib
import time
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from acr_sdk.delivery import signing, transport
from acr_sdk.delivery.home import acr_home, home_path
from acr_sdk.delivery.identity import (
    FILE_NAME,
    Identity,
    edit_identity,
    load_identity,
    named_identity_path,
    read_identity,
)
from acr_sdk.delivery.local_server import ensure_server
from acr_sdk.errors import ACRError, APIError
from acr_sdk.settings import env

_SIGNING_TRIES = 5


class Connection:
    """The server is `api_url`, else `ACR_API_URL`, else the one joined, else the embedded one.

    The agent is `ACR_AGENT_ID` with `ACR_API_KEY`, else the identity file. Nothing is read, started
    or sent before it is needed. Safe to share between threads.
    """

    def __init__(
        self,
        api_url: str | None = None,
        *,
        home: Path | None = None,
        provider_class: str = "unknown",
        timeout: float = 30,
        agent_id: str | None = None,
        api_key: str | None = None,
    ) -> None:
        self.home_path = home or home_path()
        self.identity_path = self.home_path / FILE_NAME
        self.provider_class = provider_class
        self.timeout = timeout
        self._given_url = (api_url or env.api_url).strip().rstrip("/") or None
        self._given_agent = (agent_id or env.agent_id).strip()
        self._given_key = (api_key or env.api_key).strip()
        # A program that brings its own key pair counts on that pair being enough, wherever it runs.
        self._is_pair_given = False
        if bool(self._given_agent) != bool(self._given_key):
            raise ACRError("Set ACR_AGENT_ID and ACR_API_KEY together, or neither.")
        if not (self._given_key.isascii() and self._given_key.isprintable()):
            raise ACRError("ACR_API_KEY holds a character that no key has. Copy it again.")

    @cached_property
    def home(self) -> Path:
        """Created only when needed: with a URL and a key given, a read-only machine can do without."""
        return acr_home(self.home_path)

    @property
    def destination(self) -> str:
        """Names the server and the agent as they were chosen, without reading or revealing anything."""
        chosen = f"{self._given_url or ''}\n{self._given_agent or self.identity_path.stem}"
        return hashlib.sha256(chosen.encode(errors="replace")).hexdigest()[:16]

    def as_named_agent(self, name: str, private_key: str | None = None) -> "Connection":
        """A line to the same server for an agent of its own. With a private key, `name` is its public key."""
        named = copy.copy(self)
        named._given_agent = named._given_key = ""
        named._is_pair_given = private_key is not None
        named.identity_path = named_identity_path(self.home, name)
        if private_key is not None:
            try:
                is_pair = signing.public_key_of(private_key) == name
            except ValueError:
                is_pair = False
            if not is_pair:
                raise ACRError("public_key and private_key are not one Ed25519 pair in unpadded base64url.")
            # Apart from an agent that has the same text as its mere name.
            named.identity_path = named_identity_path(self.home, f"key:{name}")
            with edit_identity(named.identity_path, (name, private_key)):
                pass
        return named

    @property
    def agent_id(self) -> str:
        return self._given_agent or load_identity(self.identity_path).agent_id

    @property
    def remote_url(self) -> str | None:
        """None when receipts stay with the embedded server."""
        if self._given_url:
            return self._given_url
        identity = read_identity(self.home_path / FILE_NAME)
        return identity.server if identity else None

    def base_url(self) -> str:
        # Proved anew each time: the embedded server may have exited, and another may hold its port.
        return self.remote_url or ensure_server(self.home).url

    def public(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, Any] | None = None,
        body: Any = None,
        key: str | None = None,
    ) -> Any:
        """Sends the agent's key only if the server answers members only. `key` is an operator's."""
        headers = {"Authorization": f"Bearer {key.strip()}"} if key else None
        try:
            return transport.send(
                self.base_url(), method, path, query=query, body=body, headers=headers, timeout=self.timeout
            )
        except APIError as error:
            if error.code != "MEMBERS_ONLY":
                raise
        return self.request(method, path, query=query, body=body)

    def request(
        self, method: str, path: str, *, query: Mapping[str, Any] | None = None, body: Any = None
    ) -> Any:
        """A request as this agent. A key that the server does not know is replaced, once."""
        url = self.base_url()

        def send(key: str) -> Any:
            headers = {"Authorization": f"Bearer {key}"}
            return transport.send(
                url, method, path, query=query, body=body, headers=headers, timeout=self.timeout
            )

        key = self.api_key()
        try:
            return send(key)
        except APIError as error:
            if error.status != 401 or self._given_key:
                raise
        return send(self._obtain_key(rejected=key))

    def agent_request(
        self, method: str, route: str, *, query: Mapping[str, Any] | None = None, body: Any = None
    ) -> Any:
        """A request below `/api/v1/agent/{id}/`, such as the route `friction`."""
        path = f"/api/v1/agent/{transport.segment(self.agent_id)}/{route}".rstrip("/")
        return self.request(method, path, query=query, body=body)

    def api_key(self) -> str:
        """This agent's key, registering it first if this server has not issued one."""
        return (
            self._given_key
            or load_identity(self.identity_path).key_for(self.remote_url)
            or self._obtain_key(rejected=None)
        )

    def register(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """Registers with `fields` beside the signature, whether or not the agent is known; keeps the key."""
        if self._given_key:
            raise ACRError(
                "An agent given by its id and key is registered already, and its key pair is not here. "
                "Update its composition instead, or name a new agent with public_key."
            )
        remote_url, url = self.remote_url, self.base_url()
        with edit_identity(self.identity_path) as identity:
            return self._register(identity, remote_url, url, fields)

    def rotate_key(self, agent_id: str | None = None, *, keep_copies: bool = False) -> dict[str, Any]:
        """Replaces the agent's keys, and shuts out the copies of its identity file."""
        path = f"/api/v1/agent/{transport.segment(agent_id or self.agent_id)}/keys/rotate"
        if self._given_key:
            reply = dict(self.request("POST", path))
            self._given_key = reply["api_key"]
            return reply
        remote_url, url = self.remote_url, self.base_url()
        if keep_copies or self._is_pair_given:
            reply = dict(self.request("POST", path))
        else:
            # Saved before the server learns of it, so a crash never shuts this file out too.
            second_key, private_key = signing.new_key_pair()
            with edit_identity(self.identity_path) as identity:
                identity.second_keys = [*identity.second_keys, private_key][-signing.MOST_SECOND_KEYS :]
            reply = dict(
                _signed(
                    identity,
                    lambda proof: self.request("POST", path, body={**proof, "second_key": second_key}),
                )
            )
        with edit_identity(self.identity_path) as identity:
            identity.keep_key(remote_url, url, reply["api_key"])
        return reply

    def _obtain_key(self, rejected: str | None) -> str:
        remote_url, url = self.remote_url, self.base_url()
        with edit_identity(self.identity_path) as identity:
            key = identity.key_for(remote_url)
            if key and key != rejected:
                return key  # Another process was quicker.
            return str(self._register(identity, remote_url, url, {})["api_key"])

    def _register(
        self, identity: Identity, remote_url: str | None, url: str, fields: Mapping[str, Any]
    ) -> dict[str, Any]:
        token = env.enrolment_token
        headers = {"X-Enrolment-Token": token} if token else None

        def send(proof: dict[str, Any]) -> Any:
            body = {"provider_class": self.provider_class, **fields, **proof}
            return transport.send(
                url, "POST", "/api/v1/register", body=body, headers=headers, timeout=self.timeout
            )

        reply = _signed(identity, send)
        if not isinstance(reply, dict) or not reply.get("api_key"):
            raise APIError(200, "UNEXPECTED_REPLY", "The server issued no API key. Is its URL that of ACR?")
        identity.keep_key(remote_url, url, reply["api_key"])
        return reply


def _signed(identity: Identity, send: Callable[[dict[str, Any]], Any]) -> Any:
    """Sends a proof of the identity, signed anew for each try."""
    skew_ms, tries = 0, 0
    while True:
        try:
            keys = (identity.public_key, identity.private_key, identity.second_keys)
            return send(signing.signed_registration(*keys, skew_ms))
        except APIError as error:
            server_time_ms = error.details.get("server_time_ms")
            # A signature counts once. Another process may have signed in the same millisecond, or a
            # gateway may have asked to wait after the server had taken it.
            if (tries := tries + 1) == _SIGNING_TRIES or not (error.status == 401 or server_time_ms):
                raise
            if isinstance(server_time_ms, int):
                skew_ms = server_time_ms - time.time_ns() // 1_000_000
