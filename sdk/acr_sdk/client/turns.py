"""`turn`: one request to a model, with its time and tokens. Nothing here raises into the caller's code."""

import os
import time
from collections.abc import Mapping
from types import TracebackType
from typing import Any, Self, TypeVar, Unpack

from acr_sdk.client import tracking
from acr_sdk.contracts.receipts import TurnDetails, wire_turn
from acr_sdk.contracts.usage import usage_fields
from acr_sdk.delivery.outbox import warn_once

Response = TypeVar("Response")


class Turn(tracking.Block):
    def __init__(self, find_outbox: tracking.FindOutbox, details: Mapping[str, Any]) -> None:
        self._find_outbox, self._stated = find_outbox, dict(details)
        self._seen: dict[str, Any] = {}

    def usage(self, response: Response) -> Response:
        """Takes tokens from a response or its usage object, and returns it. A stream may give each event."""
        try:
            self._seen |= usage_fields(response)
        except Exception as error:
            warn_once(f"ACR could not read a turn's usage: {type(error).__name__}")
        return response

    def set(self, **details: Unpack[TurnDetails]) -> None:
        """Overrules what `usage` saw."""
        self._stated |= details

    def __enter__(self) -> Self:
        self._session = tracking.current_session()
        self._started = (time.time_ns() // 1_000_000, time.perf_counter_ns())
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        at_ms, ticks = self._started
        end_ms = at_ms + (time.perf_counter_ns() - ticks) // 1_000_000
        try:
            stated = {name: value for name, value in self._stated.items() if value is not None}
            fields = {**self._session, "model": None, **self._seen, **stated}
            fields |= {"request_timestamp_ms": at_ms, "response_timestamp_ms": end_ms}
            has_answered = any(name.endswith("_tokens") for name in fields)
            if error is not None and not has_answered and (code := tracking.outcome(error)[1]):
                fields |= {"turn_kind": "rate_limit" if code == "429" else "api_error", "error_code": code}
            elif "session_id" in self._session:
                self._session["model"] = fields["model"]
            turn = {"turn_id": f"turn_{os.urandom(8).hex()}", **tracking.kept(wire_turn(fields))}
            self._find_outbox().add(f"{tracking.encode(turn)}\n".encode())
        except Exception as failure:
            warn_once(f"ACR could not log a turn: {failure}")
