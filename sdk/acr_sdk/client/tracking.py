"""`track`, `chain` and `session`: timing calls in place. Nothing here raises into the caller's code."""

import functools
import inspect
import itertools
import json
import os
import time
from collections.abc import AsyncGenerator, Callable, Generator, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar, Token
from types import TracebackType
from typing import Any, Self, TypeVar, Unpack, cast

from acr_sdk.contracts import ids
from acr_sdk.contracts.receipts import Details, Origin, Status, wire_receipt
from acr_sdk.contracts.targets import normalize_target
from acr_sdk.delivery.outbox import Outbox, warn_once
from acr_sdk.settings import env

Function = TypeVar("Function", bound=Callable[..., Any])
FindOutbox = Callable[[], Outbox]
# The default is for NumPy's numbers, decimals and UUIDs.
encode = json.JSONEncoder(
    separators=(",", ":"),
    allow_nan=False,
    default=lambda value: float(value) if hasattr(value, "__float__") else str(value),
).encode
_INTERRUPTIONS = ("CancelledError", "Cancelled", "KeyboardInterrupt", "GeneratorExit", "SystemExit")


class _Chain:
    __slots__ = ("id", "last_target", "positions")

    def __init__(self, chain_id: str | None, last_target: str | None, next_position: int) -> None:
        self.id, self.last_target, self.positions = chain_id, last_target, itertools.count(next_position)

    def join(self, target: str) -> dict[str, Any]:
        # Named only when a second call joins: one call is not a chain.
        self.id = self.id or _new_chain_id()
        before, self.last_target = self.last_target, target
        return {"chain_id": self.id, "chain_position": next(self.positions), "preceded_by": before}


_chain: ContextVar[_Chain | None] = ContextVar("acr_chain", default=None)
_session: ContextVar[dict[str, Any] | None] = ContextVar("acr_session", default=None)


class Block(AbstractContextManager[Any]):
    """Works after `with` and after `async with`."""

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.__exit__(kind, error, trace)

    def __enter__(self) -> Self:
        return self


class Session(Block):
    """Calls and turns logged inside, and in tasks started inside, are one session. `id` is its stored id."""

    def __init__(self, session_id: str | None = None, **origin: Unpack[Origin]) -> None:
        outer = _session.get() or {}
        # A subagent works within the session that it was started in.
        inherited = outer.get("session_id") if origin.get("subagent_id") else None
        self.id = ids.session_id(str(session_id or inherited or os.urandom(16).hex()))
        self._fields = {name: value for name, value in origin.items() if value is not None}

    def __enter__(self) -> Self:
        self._token = _session.set(
            {**current_session(), **self._fields, "session_id": self.id, "model": None}
        )
        return self

    def __exit__(self, *_: object) -> None:
        _leave(self._token)


def current_session() -> dict[str, Any]:
    """What a call or turn has unless it says otherwise. `model` is that of the session's latest turn."""
    return _session.get() or {"label": env.label or None, "project": env.project or None}


@contextmanager
def chain(chain_id: str | None = None) -> Iterator[str]:
    """Calls logged inside, and in tasks started inside, form one chain. Yields its id."""
    chain_id = str(chain_id or _new_chain_id())
    if len(chain_id) > 64:
        chain_id = ids.chain_id(chain_id)
    token = _chain.set(_Chain(chain_id, None, 1))
    try:
        yield chain_id
    finally:
        _leave(token)


def log(find_outbox: FindOutbox, fields: dict[str, Any]) -> str | None:
    """Logs a call that has just ended. Its receipt's id, or None if it could not be understood."""
    try:
        given_id = fields.get("receipt_id")
        fields["receipt_id"] = receipt_id = (
            ids.receipt_id(str(given_id)) if given_id else ids.new_receipt_id()
        )
        if fields.get("request_timestamp_ms") is None:
            fields["is_logged_later"] = True
            fields["request_timestamp_ms"] = int(time.time() * 1000 - float(fields.get("duration_ms") or 0))
        if (current := _chain.get()) and not fields.get("chain_id"):
            fields |= current.join(normalize_target(fields["target_system_id"]))
        find_outbox().add(f"{encode(kept(wire_receipt(_in_session(fields, current_session()))))}\n".encode())
    except Exception as error:
        warn_once(f"ACR could not log a call: {error}")
        return None
    return receipt_id


class Call(Block):
    """Times one call as a context manager, or every call of a function as a decorator."""

    def __init__(self, find_outbox: FindOutbox, target: str, details: Mapping[str, Any]) -> None:
        self._find_outbox, self._target, self._details = find_outbox, target, details
        self._status: Status | None = None

    def set(self, status: Status | None = None, **details: Unpack[Details]) -> None:
        """Adds what is known only during the call. A `status` overrules what `track` would see."""
        self._status = status or self._status
        self._details = {**self._details, **details}

    def __enter__(self) -> Self:
        return self._begin(is_parent=True)

    def _begin(self, *, is_parent: bool) -> Self:
        self._session = dict(current_session())
        self._own: _Chain | None = None
        self._link: dict[str, Any] | None = None
        self._token: Token[_Chain | None] | None = None
        try:
            target = normalize_target(self._target)
        except Exception:
            pass  # Reported when the call ends.
        else:
            if current := _chain.get():
                self._link = current.join(target)
            elif is_parent:
                self._own = _Chain(None, target, 2)
                self._token = _chain.set(self._own)
        self._started = (time.time_ns() // 1_000_000, time.perf_counter_ns())
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        at_ms, ticks = self._started
        microseconds = (time.perf_counter_ns() - ticks) // 1000
        if self._token:
            _leave(self._token)
        try:
            details = _in_session(self._details, self._session)
            status = self._status or "success"
            if error is not None:
                seen, code = outcome(error)
                status, details = self._status or seen, {"error_code": code, **details}
            link = self._link
            if self._own and self._own.id:
                link = {"chain_id": self._own.id, "chain_position": 1}
            line = (
                f'{{"receipt_id":"{ids.new_receipt_id()}",{_link_text(link, details) if link else ""}'
                f"{_fixed_text(self._target, status, tuple(details.items()))},"
                f'"request_timestamp_ms":{at_ms},"duration_ms":{microseconds}e-3}}}}\n'
            )
            self._find_outbox().add(line.encode())
        except Exception as failure:
            warn_once(f"ACR could not log a call: {failure}")

    def __call__(self, function: Function) -> Function:
        new = functools.partial(Call, self._find_outbox, self._target, self._details)

        def plain(*args: Any, **kwargs: Any) -> Any:
            with new():
                return function(*args, **kwargs)

        async def coroutine(*args: Any, **kwargs: Any) -> Any:
            with new():
                return await function(*args, **kwargs)

        def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            with _streaming(new()):
                return (yield from function(*args, **kwargs))

        async def async_generator(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
            with _streaming(new()):
                inner = function(*args, **kwargs)
                step = inner.asend(None)
                while True:
                    try:
                        item = await step
                    except StopAsyncIteration:
                        return
                    try:
                        step = inner.asend((yield item))
                    except GeneratorExit:
                        await inner.aclose()
                        raise
                    except BaseException as thrown:
                        step = inner.athrow(thrown)

        wrapper: Callable[..., Any] = plain
        if inspect.iscoroutinefunction(function):
            wrapper = coroutine
        elif inspect.isgeneratorfunction(function):
            wrapper = generator
        elif inspect.isasyncgenfunction(function):
            wrapper = async_generator
        return cast(Function, functools.wraps(function)(wrapper))


@contextmanager
def _streaming(call: Call) -> Iterator[None]:
    """A generator runs in its consumer's context, whose other calls are not part of this one."""
    call._begin(is_parent=False)
    try:
        yield
    except BaseException as error:
        call.__exit__(type(error), error, None)
        raise
    call.__exit__(None, None, None)


def outcome(error: BaseException) -> tuple[Status, str | None]:
    """The code is an HTTP status or the exception's class, never its text."""
    # By name, so that every HTTP library and event loop is understood and none is imported.
    names = [kind.__name__ for kind in type(error).__mro__]
    if any(name in _INTERRUPTIONS for name in names):
        return "interrupted", None
    status: Status = "timeout" if any("Timeout" in name for name in names) else "failure"
    for owner in (error, getattr(error, "response", None)):
        for attribute in ("status_code", "status"):
            if isinstance(code := getattr(owner, attribute, None), int) and 100 <= code <= 599:
                return status, str(int(code))
    return status, names[0][:50]


@functools.lru_cache(maxsize=4096)
def _fixed_text(target: str, status: str, details: tuple[tuple[str, Any], ...]) -> str:
    """A receipt's members, ending inside `interaction`. Encoding them anew would double the cost."""
    receipt = kept(wire_receipt({**dict(details), "target_system_id": target, "status": status}))
    receipt["interaction"] = receipt.pop("interaction")
    return encode(receipt)[1:-2]


def _link_text(link: dict[str, Any], details: Mapping[str, Any]) -> str:
    if details.get("chain_id"):
        return ""
    before = f'"preceded_by":"{link["preceded_by"]}",' if link.get("preceded_by") else ""
    return f'"chain_id":{encode(link["chain_id"])},"chain_position":{link["chain_position"]},{before}'


def _in_session(fields: Mapping[str, Any], session: Mapping[str, Any]) -> dict[str, Any]:
    return {**fields, **{name: value for name, value in session.items() if fields.get(name) is None}}


def kept(wired: tuple[dict[str, Any], list[str]]) -> dict[str, Any]:
    receipt, complaints = wired
    for complaint in complaints:
        warn_once(f"ACR logged a call without {complaint}")
    return receipt


def _leave(token: Token[Any]) -> None:
    try:
        token.var.reset(token)
    except (ValueError, RuntimeError):
        return  # A block that began in one task and ended in another.


def _new_chain_id() -> str:
    return f"chain_{os.urandom(8).hex()}"
