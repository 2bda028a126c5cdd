"""The synchronous client."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self, Unpack, cast

from acr_sdk import results
from acr_sdk.client import tracking
from acr_sdk.client.agent_routes import AgentRoutes
from acr_sdk.client.public_routes import PublicRoutes
from acr_sdk.client.turns import Turn
from acr_sdk.contracts import ids
from acr_sdk.contracts.receipts import Details, Status, TurnDetails
from acr_sdk.delivery.connection import Connection
from acr_sdk.delivery.outbox import Outbox, outbox_for
from acr_sdk.delivery.transport import segment
from acr_sdk.results import Json

CompositionSource = Literal["agent_reported", "mcp_observed"]
_newest: "ACRClient | None" = None


class ACRClient(AgentRoutes, PublicRoutes):
    """Logs calls and reads lenses. Nothing is started or sent before it is needed. Safe across threads.

    The server is `api_url`, else `ACR_API_URL`, else the one that this home joined, else the embedded one.
    The agent is `agent_id` with `api_key`, else `ACR_AGENT_ID` with `ACR_API_KEY`, else this home's.
    """

    def __init__(
        self,
        api_url: str | None = None,
        *,
        agent_id: str | None = None,
        api_key: str | None = None,
        home: str | os.PathLike[str] | None = None,
        timeout: float = 30,
    ) -> None:
        global _newest
        folder = Path(home).expanduser().absolute() if home else None
        self._connection = Connection(
            api_url, home=folder, timeout=timeout, agent_id=agent_id, api_key=api_key
        )
        self._outbox = outbox_for(self._connection)
        _newest = self

    @property
    def agent_id(self) -> str:
        return self._connection.agent_id

    def register(
        self,
        *,
        public_key: str | None = None,
        private_key: str | None = None,
        provider_class: str = "unknown",
        name: str | None = None,
        composition: results.Composition | None = None,
        composition_source: CompositionSource | None = None,
        operational_domain: str | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> results.Registration:
        """Says who this agent is. Safe to repeat at every start.

        With `public_key` the client becomes an agent of its own. The text only names a key pair that is
        made and kept in this home, unless `private_key` is given too.
        """
        connection = self._connection
        if public_key or private_key:
            connection = connection.as_named_agent(public_key or "", private_key)
        # Switched first: were the server away, calls logged meanwhile are still this agent's.
        self._connection, self._outbox = connection, outbox_for(connection)
        stated = {
            "provider_class": provider_class,
            "name": name,
            "composition": composition,
            "composition_source": composition_source,
            "operational_domain": operational_domain,
            "environment": environment and dict(environment),
        }
        return cast(results.Registration, connection.register(stated))

    def log_interaction(
        self,
        target_system_id: str,
        *,
        status: Status,
        duration_ms: float | None = None,
        request_timestamp_ms: float | None = None,
        receipt_id: str | None = None,
        **details: Unpack[Details],
    ) -> str | None:
        """Logs a call that has just ended, without waiting or raising. Its receipt's id, or None if refused.

        Logging your own `receipt_id` twice gives one receipt.
        """
        call = {"target_system_id": target_system_id, "status": status, "receipt_id": receipt_id}
        timing = {"duration_ms": duration_ms, "request_timestamp_ms": request_timestamp_ms}
        return tracking.log(self._own_outbox, {**call, **timing, **details})

    def track(self, target_system_id: str, **details: Unpack[Details]) -> tracking.Call:
        """A decorator and context manager that times a call and logs its outcome."""
        return tracking.Call(self._own_outbox, target_system_id, details)

    def turn(self, **details: Unpack[TurnDetails]) -> Turn:
        """A context manager around one request to a model, which logs its time and tokens."""
        return Turn(self._own_outbox, details)

    session = staticmethod(tracking.Session)

    def flush(self) -> bool:
        """Sends what has been logged. False if some of it still waits; it is kept."""
        return self._outbox.flush()

    def close(self) -> None:
        """Makes a last try at sending, as the end of the process would."""
        self._outbox.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def submit_receipt(self, receipt: Json) -> results.Accepted:
        return self.submit_receipts([receipt])

    def submit_receipts(self, receipts: Sequence[Json], *, turns: Sequence[Json] = ()) -> results.Accepted:
        """Sends receipts in their wire form, at once. Unlike logging, this waits, and raises if it fails.

        Give each a `receipt_id` if you may send it again.
        """
        # The ids are made here, since the request is repeated if the server asks to wait.
        named = [{**item, "receipt_id": item.get("receipt_id") or ids.new_receipt_id()} for item in receipts]
        body = {"receipts": named, "turns": list(turns)}
        return cast(results.Accepted, self._connection.request("POST", "/api/v1/receipts", body=body))

    def submit_traces(self, traces: Json) -> Json:
        """Sends an OpenTelemetry export request in its JSON form."""
        return cast(Json, self._connection.request("POST", "/v1/traces", body=traces))

    def submit_logs(self, logs: Json) -> Json:
        """As `submit_traces`, for OpenTelemetry events."""
        return cast(Json, self._connection.request("POST", "/v1/logs", body=logs))

    def update_composition(
        self,
        agent_id: str | None,
        composition: results.Composition,
        *,
        composition_source: CompositionSource | None = None,
        origin: str | None = None,
    ) -> results.CompositionUpdate:
        """Replaces what the agent says it is made of, and subscribes it to those components."""
        slot = {"composition_source": composition_source, "origin": origin}
        body = {"agent_id": agent_id, "composition": composition, **slot}
        reply = self._connection.request("POST", "/api/v1/composition/update", body=body)
        return cast(results.CompositionUpdate, reply)

    def rotate_key(self, agent_id: str | None = None) -> Json:
        """Revokes the agent's keys, shuts out copies of its identity file, and carries on with a new key."""
        self.flush()
        reply = self._connection.rotate_key(agent_id)
        self._outbox.connection = self._connection
        return reply

    def delete_agent(self, agent_id: str) -> Json:
        """Deletes the agent and its data, for good. Its key pair cannot register again."""
        return cast(Json, self._agent("DELETE", agent_id, ""))

    def _own_outbox(self) -> Outbox:
        return self._outbox

    def _agent(
        self,
        method: str,
        agent_id: str | None,
        route: str,
        query: Mapping[str, Any] | None = None,
        body: Any = None,
    ) -> Any:
        self.flush()
        path = f"/api/v1/agent/{segment(agent_id or self.agent_id)}/{route}".rstrip("/")
        return self._connection.request(method, path, query=query, body=body)

    def _public(self, method: str, path: str, **request: Any) -> Any:
        return self._connection.public(method, path, **request)


def track(target_system_id: str, **details: Unpack[Details]) -> tracking.Call:
    """As `ACRClient.track`, through the newest client at the time of each call, or else a default one."""
    return tracking.Call(_newest_outbox, target_system_id, details)


def _newest_outbox() -> Outbox:
    return (_newest or ACRClient())._outbox
