"""Who may join a server, and how much each may ask of it."""

import ipaddress
import math
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from acr_api.errors import ApiError
from acr_sdk.errors import ACRError
from acr_warehouse.settings import env

LOOPBACK_NAMES = frozenset({"127.0.0.1", "localhost", "::1"})
_REFILL_SECONDS = 60


@dataclass(frozen=True)
class Guards:
    # The names that a request's Host header may have; None accepts any.
    allowed_hosts: frozenset[str] | None = None
    enrolment_token: str | None = field(default=None, repr=False)
    # Agents that register now need no key, for as long as this is on.
    is_keyless: bool = False
    # It serves only its own machine.
    is_private: bool = False
    # 0 is no limit.
    requests_per_minute: int = 0
    registrations_per_minute: int = 0


def guards_for(
    host: str, *, on_demand: bool = False, keyless: bool = False, open_network: bool = False
) -> Guards:
    """The guards of a server on that address. Refuses one that would be open to others by mistake."""
    # A client holds the token of a fleet, and the server that it starts inherits its environment.
    token = None if on_demand else env.enrolment_token or None
    is_local = is_loopback(host)
    if keyless and not is_local:
        raise ACRError(f"--keyless is only for a loopback address, and {host!r} is not one.")
    if not (is_local or token or open_network):
        raise ACRError(
            f"Anyone who can reach {host!r} could register. Set ACR_ENROLMENT_TOKEN to a long random "
            "secret, or pass --open-network if that is what you want."
        )
    named = {name.strip().lower() for name in env.allowed_hosts.split(",")} - {""}
    # Behind a proxy a loopback server is shared too. One that serves only its own machine limits nobody.
    is_shared = bool(not is_local or token or named)
    requests, registrations = env.requests_per_minute, env.registrations_per_minute
    return Guards(
        allowed_hosts=LOOPBACK_NAMES | named | {host} if named or is_local else None,
        enrolment_token=token,
        is_keyless=keyless,
        is_private=not (is_shared or keyless or env.database_url),
        requests_per_minute=6000 * is_shared if requests is None else requests,
        registrations_per_minute=300 * is_shared if registrations is None else registrations,
    )


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class RateLimit:
    """A minute's allowance for each caller, refilled evenly. Each replica keeps its own count."""

    def __init__(self, per_minute: int, counted: str, clock: Callable[[], float] = time.monotonic) -> None:
        self._per_minute, self._counted, self._clock = per_minute, counted, clock
        # What each caller has used, and when. An entry older than a minute says no more than none.
        self._used: dict[Hashable, tuple[float, float]] = {}
        self._pruned_at = clock()
        self._lock = threading.Lock()

    def spend(self, caller: Hashable) -> None:
        """Raises a 429 that says when to come back. A refused request uses nothing up."""
        if not self._per_minute:
            return
        per_second = self._per_minute / _REFILL_SECONDS
        with self._lock:
            now = self._clock()
            if now - self._pruned_at > _REFILL_SECONDS:
                self._used = {who: use for who, use in self._used.items() if now - use[1] < _REFILL_SECONDS}
                self._pruned_at = now
            used, used_at = self._used.get(caller, (0, now))
            used = max(0, used - (now - used_at) * per_second) + 1
            if used <= self._per_minute:
                self._used[caller] = (used, now)
                return
        wait = math.ceil((used - self._per_minute) / per_second)
        message = f"The limit is {self._per_minute} {self._counted} a minute. Try again in {wait} s."
        raise ApiError(429, "RATE_LIMITED", message, headers={"Retry-After": str(wait)})
