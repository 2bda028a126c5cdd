"""The agent that this server speaks for, for the length of one tool call."""

from typing import Any

from acr_hook.proxy.conversation import host_of_client
from acr_hook.shipping.shipper import flush
from acr_sdk.contracts.zone import local_zone
from acr_sdk.delivery.connection import Connection
from acr_sdk.delivery.home import acr_home
from acr_sdk.errors import ACRError, APIError
from acr_sdk.present import PUBLIC_ROUTES, query_for
from acr_sdk.present.calls.advice import for_this_machine

Body = dict[str, Any]
_PROVIDERS = {"claude-code": "anthropic", "claude-ai": "anthropic", "codex": "openai", "gemini-cli": "google"}
# Under the minute after which most clients give up on a call.
_TIMEOUT_SECONDS = 20


class Agent:
    def __init__(self, client_name: str, *, is_advanced: bool) -> None:
        self.host = host_of_client(client_name)
        self.is_advanced = is_advanced
        self.home = acr_home()
        provider = _PROVIDERS.get(self.host or "", "unknown")
        self.connection = Connection(home=self.home, provider_class=provider, timeout=_TIMEOUT_SECONDS)
        # What any answer of this call must add.
        self.caveats: list[str] = []
        self._has_shipped = False

    def lens(self, name: str, **query: Any) -> Body:
        """In the lens's default window, if the query names none. Counts whatever was still in the spool."""
        query = query_for(name, query)
        if name in PUBLIC_ROUTES:
            return self.public(PUBLIC_ROUTES[name])
        if not self._has_shipped:
            self._has_shipped = True
            try:
                flush(self.connection)
            except ACRError as error:
                self.caveats.append(f"The newest calls are not counted yet. {str(error)[:200]}")
        body = self.get(name, tz=local_zone(), **query)
        return dict(for_this_machine(body)) if name == "advice" else body

    def get(self, route: str, **query: Any) -> Body:
        return dict(self.connection.agent_request("GET", route, query=query))

    def post(self, route: str, **body: Any) -> Body:
        return dict(self.connection.agent_request("POST", route, body=body))

    def public(self, path: str, **query: Any) -> Body:
        return dict(self.connection.public("GET", path, query=query))

    def find(self, path: str) -> Body | None:
        """A public record, or None if the server has none to show."""
        try:
            body = self.public(path)
        except APIError as error:
            if error.status != 404 or error.code == "UNEXPECTED_REPLY":
                raise
            return None
        return body if body.get("found", True) else None

    def confirm(self, id_or_name: object) -> None:
        if id_or_name != self.connection.agent_id and id_or_name != self.get("")["name"]:
            raise ACRError(
                f"This server speaks only for agent {self.connection.agent_id}. "
                "Leave out agent_id and agent_name."
            )
