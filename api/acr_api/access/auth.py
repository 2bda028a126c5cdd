"""Who is asking. Every write and every read of a profile needs that agent's key."""

import base64
import hmac
import time
from contextlib import suppress
from typing import Annotated

import msgspec
from fastapi import Depends, Path, Request
from starlette.concurrency import run_in_threadpool

from acr_api.access.gate import BODY
from acr_api.context import Server, ServerDep
from acr_api.errors import ApiError, degraded
from acr_warehouse.catalog.agents import Agent, find_agent
from acr_warehouse.catalog.keys import agent_of_key
from acr_warehouse.errors import StorageError
from acr_warehouse.settings import env

# A replica may accept receipts for this long under a key that another replica revoked.
_WRITER_MEMORY_SECONDS = 10
_MOST_REMEMBERED = 100_000
_NEEDS_KEY = "This needs the agent's API key, as `Authorization: Bearer` or `X-Api-Key`."
_NEEDS_OPERATOR = "This needs ACR_OPERATOR_KEY, as `Authorization: Bearer`. An agent's key is not enough."
_SHORTEST_OPERATOR_KEY = 16


class _Naming(msgspec.Struct):
    """The places where a body can name its agent."""

    agent_id: str | None = None
    emitter: "_Naming | None" = None
    receipts: "list[_Naming] | None" = None

    def named(self) -> str | None:
        inner = (part.named() for part in (self.emitter, *(self.receipts or ())) if part)
        return self.agent_id or next(filter(None, inner), None)


def presented_key(request: Request) -> str | None:
    """From `Authorization: Bearer`, `X-Api-Key`, or the password of HTTP Basic."""
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return value.strip()
    if scheme.lower() == "basic":
        try:
            return base64.b64decode(value).decode().partition(":")[2]
        except ValueError:
            return ""
    return request.headers.get("x-api-key")


def key_owner(request: Request, server: ServerDep) -> Agent:
    """The caller, as the catalog has it at this moment."""
    key = presented_key(request)
    agent = _keyless_agent(request, server) if key is None else _agent_of_key(key, server)
    server.request_limit.spend(agent.agent_id)
    return agent


def key_holder(request: Request, server: ServerDep) -> Agent:
    """The caller of a route that needs a key even on a --keyless server, such as one that issues keys."""
    if presented_key(request) is None:
        raise _unauthorized(_NEEDS_KEY)
    return key_owner(request, server)


def _agent_of_key(key: str, server: Server) -> Agent:
    with server.warehouse.catalog.read() as connection:
        agent = agent_of_key(connection, key)
    if agent is None:
        raise _unauthorized("This server does not know that API key. Register again to get a new one.")
    return agent


def _keyless_agent(request: Request, server: Server) -> Agent:
    if not server.options.guards.is_keyless:
        raise _unauthorized(_NEEDS_KEY)
    try:
        named = (
            request.path_params.get("agent_id")
            or msgspec.json.decode(request.scope[BODY] or b"{}", type=_Naming).named()
        )
    except (ValueError, RecursionError) as error:
        raise _unauthorized(f"{_NEEDS_KEY} No agent's id can be read from the body: {error}.") from None
    with server.warehouse.catalog.read() as connection:
        agent = find_agent(connection, named) if named and named.isprintable() else None
    if agent is None or not agent.is_keyless or agent.evicted_at_ms:
        raise _unauthorized(f"{_NEEDS_KEY} Or name an agent that registered while --keyless was on.")
    return agent


def operator_key() -> str:
    key = env.operator_key
    if len(key) < _SHORTEST_OPERATOR_KEY or not key.isascii():
        message = (
            "The operator's page and routes are off. To turn them on, start the server with "
            f"`ACR_OPERATOR_KEY` set to a secret of at least {_SHORTEST_OPERATOR_KEY} ASCII characters."
        )
        raise ApiError(404, "NOT_FOUND", message)
    return key


def operator_keys(server: Server) -> list[str]:
    """`ACR_OPERATOR_KEY`, and what the owner of the home that this server belongs to can show."""
    keys = [server.options.local.proof("operator")] if server.options.local else []
    with suppress(ApiError):
        keys.append(operator_key())
    return keys


def is_operator(request: Request, server: Server) -> bool:
    given = (presented_key(request) or "").encode(errors="replace")
    return any(hmac.compare_digest(given, key.encode()) for key in operator_keys(server))


def require_operator(request: Request, server: ServerDep) -> None:
    if not is_operator(request, server):
        operator_key()
        raise _unauthorized(_NEEDS_OPERATOR)


def operator_only(request: Request, server: ServerDep) -> None:
    """For what anybody may read, unless the server has an enrolment token."""
    if server.options.guards.enrolment_token and not is_operator(request, server):
        raise _unauthorized(_NEEDS_OPERATOR)


def members_only(request: Request, server: ServerDep) -> None:
    """For what tells of agents' use. Anybody may read it, unless the server has an enrolment token."""
    if not server.options.guards.enrolment_token or is_operator(request, server):
        return
    if presented_key(request) is None:
        # Clients know the code, and ask again with their key.
        raise _unauthorized(f"This server shows that to its members only. {_NEEDS_KEY}", "MEMBERS_ONLY")
    key_owner(request, server)


def is_member(request: Request, server: Server) -> bool:
    try:
        members_only(request, server)
    except ApiError:
        return False
    return True


def path_agent(
    request: Request, server: ServerDep, agent_id: Annotated[str, Path(description="The agent's id or name.")]
) -> Agent:
    """The agent in the path, which must be the caller. A stranger cannot tell whether it exists."""
    try:
        agent = key_owner(request, server)
    except StorageError as error:
        raise degraded(error) from error
    require_owner(agent, agent_id)
    return agent


def require_owner(caller: Agent, named: str | None) -> None:
    if named not in (None, caller.agent_id, caller.name):
        raise ApiError(403, "FORBIDDEN", "That key belongs to another agent.")


async def writing_agent(request: Request, server: Server) -> Agent:
    """The caller, remembered briefly: a catalog query for each receipt would cost more than storing it."""
    key, now = presented_key(request), time.monotonic()
    if key and (known := server.recent_writers.get(key)) and now - known[1] < _WRITER_MEMORY_SECONDS:
        server.request_limit.spend(known[0].agent_id)
        return known[0]
    changes = server.writer_changes
    # A read of SQLite waits for no writer and no network, and costs less than a change of threads.
    is_quick = server.warehouse.catalog.is_sqlite
    agent = key_owner(request, server) if is_quick else await run_in_threadpool(key_owner, request, server)
    if len(server.recent_writers) > _MOST_REMEMBERED:
        server.recent_writers.clear()
    if key:
        server.recent_writers[key] = (agent, now)
        if server.writer_changes is not changes:
            # The key may have been revoked between the look-up and now.
            server.recent_writers.pop(key, None)
    return agent


def _unauthorized(message: str, code: str = "UNAUTHORIZED") -> ApiError:
    return ApiError(401, code, message, headers={"WWW-Authenticate": "Bearer"})


Caller = Annotated[Agent, Depends(key_owner)]
PathAgent = Annotated[Agent, Depends(path_agent)]
# For `openapi_extra`, on every route that takes a key.
NEEDS_KEY: dict[str, object] = {"security": [{"bearer": []}, {"apiKey": []}, {"basic": []}]}
