"""What a request costs: list prices from the data that `genai-prices` bundles, or the user's own.

Nothing here makes a request. Importing the library takes a quarter of a second, so what it says of a model
is turned into plain values, which the card keeps in a file.
"""

import json
import os
import re
from bisect import bisect_left, bisect_right
from contextlib import suppress
from datetime import UTC, datetime, time
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Final, NamedTuple

from acr_sdk.errors import ACRError
from acr_sdk.settings import env

ESTIMATE_NOTE: Final = "Cost is an estimate at list prices. A subscription is billed otherwise."
NO_MESSAGES = "The tokens are known only as totals, as Copilot CLI and Goose log them, or without a session."
OWN_FILE_NAME: Final = "prices.toml"
REMEMBERED_FILE_NAME = "list-prices.json"
# A request with more input than one of these can be priced higher, as a whole. Its tier is the greatest such.
TIERS: Final = (0, 32_000, 100_000, 128_000, 199_999, 200_000, 256_000, 272_000, 512_000, 524_288)

_HOUR_MS = 3_600_000
# Fast mode that the library does not list.
_FAST_FACTORS = {"claude-opus-4-6": 6.0, "claude-opus-4-7": 6.0}
_BEDROCK_ID = re.compile(
    r"(arn:.*/)?((?:[a-z-]+\.)?(?:anthropic|amazon|meta|mistral|openai|deepseek|qwen)\..+)"
)


class Rates(NamedTuple):
    """US dollars for a million tokens, and for one search."""

    input: float
    output: float
    cache_write: float
    cache_write_1h: float
    cache_read: float
    web_search: float


class Listing(NamedTuple):
    starts_ms: list[int]
    # For each start, each hour of the day (or one for all), and each of the TIERS.
    rates: list[list[list[Rates]]]
    fast_factor: float | None


# As a listing's starts and rates, for one tier and speed.
_Schedule = tuple[list[int], list[list[Rates | None]]]


def tier_of(request_tokens: int) -> int:
    return TIERS[max(bisect_left(TIERS, request_tokens) - 1, 0)]


class Prices:
    def __init__(self, home: Path, remembered: Path | None = None) -> None:
        """`remembered` is a file in which list prices are kept between processes."""
        self.own = _own_prices(Path(env.prices).expanduser() if env.prices else home / OWN_FILE_NAME)
        self._remembered = remembered
        self._schedules: dict[tuple[str, int, bool], _Schedule] = {}

    def rates(self, model: str | None, at_ms: int, tier: int = 0, is_fast: bool = False) -> Rates | None:
        """None for a model without a price."""
        if model is None:
            return None
        if (key := (model, tier, is_fast)) not in self._schedules:
            self._schedules[key] = self._schedule(*key)
        starts_ms, days = self._schedules[key]
        hours = days[bisect_right(starts_ms, at_ms) - 1]
        return hours[at_ms // _HOUR_MS % len(hours)]

    def _schedule(self, model: str, tier: int, is_fast: bool) -> _Schedule:
        own = self._own(model)
        if "input" in own:
            listing: Listing | None = Listing([0], [[[_completed(own)] * len(TIERS)]], None)
        else:
            listing = _recalled(model, self._remembered) if self._remembered else listed(model)
        speed = own.get("fast_factor", listing and listing.fast_factor) if is_fast else 1
        if listing is None or speed is None:
            return [0], [[None]]
        factor, place = own.get("factor", 1), bisect_right(TIERS, tier) - 1

        def scaled(rates: Rates) -> Rates:
            return Rates._make([*(rate * factor * speed for rate in rates[:-1]), rates[-1] * factor])

        return listing.starts_ms, [[scaled(hour[place]) for hour in day] for day in listing.rates]

    def _own(self, model: str) -> dict[str, float]:
        """A name that ends in * stands for all that begin so. The longest wins."""
        starts = [name for name in self.own if name.endswith("*") and model.startswith(name[:-1])]
        return self.own.get(model) or self.own.get(max(starts, key=len, default=model), {})


@lru_cache(maxsize=4096)
def listed(model: str) -> Listing | None:
    if (found := _find(model)) is None:
        return None
    conditions = [price.constraint for price in found.prices] if isinstance(found.prices, list) else []
    days = sorted({one.start_date for one in conditions if hasattr(one, "start_date")})
    starts = [datetime(1970, 1, 1, tzinfo=UTC), *(datetime.combine(day, time(), UTC) for day in days)]
    hours = range(24 if any(hasattr(one, "start_time") for one in conditions) else 1)
    prices = [[found.get_prices(start.replace(hour=hour, minute=30)) for hour in hours] for start in starts]
    if not any(_rate(price.input_mtok, 0) for day in prices for price in day):
        return None
    # A variant starts on the day when the library learned of it, so the latest stands for all time.
    late = datetime(9999, 1, 1, tzinfo=UTC)
    plain = _rate(found.get_prices(late).input_mtok, 0)
    fast = max(
        _rate(found.get_prices(late, context).input_mtok, 0) or 0
        for context in ({"speed": "fast"}, {"service_tier": "priority"})
    )
    return Listing(
        [int(start.timestamp() * 1000) for start in starts],
        [[[_rates_of(price, tier) for tier in TIERS] for price in day] for day in prices],
        _FAST_FACTORS.get(found.id) or (fast / plain if plain and fast > plain else None),
    )


def _find(model: str) -> Any:
    from genai_prices.data_snapshot import get_snapshot

    if bedrock := _BEDROCK_ID.fullmatch(model):
        tries: list[tuple[str, str | None]] = [(bedrock[2], "aws")]
    elif "/" in model:
        provider, _, name = model.partition("/")
        tries = [(model, None), (name, provider), (model, "openrouter"), (model.rpartition("/")[2], None)]
    else:
        tries = [(model, None)]
    for name, provider_id in tries:
        with suppress(LookupError):
            return get_snapshot().find_provider_model(name, None, provider_id, None)[1]
    return None


def _rates_of(price: Any, tier: int) -> Rates:
    rates = {name: _rate(getattr(price, f"{name}_mtok"), tier) for name in Rates._fields[:-1]}
    rates["web_search"] = (_rate(price.web_searches_kcount, tier) or 0) / 1000
    return _completed({name: rate for name, rate in rates.items() if rate is not None})


def _rate(price: Any, tier: int) -> float | None:
    if hasattr(price, "tiers"):
        price = next((one.price for one in reversed(price.tiers) if tier >= one.start), price.base)
    return None if price is None else float(price)


def _completed(rates: dict[str, float]) -> Rates:
    """Cached input without a price of its own costs what other input does."""
    plain = rates.get("input", 0)
    write = rates.get("cache_write", plain)
    return Rates(
        plain,
        rates.get("output", 0),
        write,
        rates.get("cache_write_1h", write),
        rates.get("cache_read", plain),
        rates.get("web_search", 0),
    )


def _recalled(model: str, path: Path) -> Listing | None:
    if (library := find_spec("genai_prices")) is None:
        return None
    installed = [os.stat(file).st_mtime_ns for file in (library.origin or "", __file__)]
    known: dict[str, Any] = {}
    with suppress(OSError, ValueError, TypeError):
        written_for, listings = json.loads(path.read_bytes())
        known = listings if written_for == installed else {}
    if model not in known:
        known[model] = listed(model)
        with suppress(OSError):  # A reader that finds half of it starts again.
            path.write_text(json.dumps([installed, known]), "utf-8")
    return Listing(*known[model]) if known[model] else None


def _own_prices(path: Path) -> dict[str, dict[str, float]]:
    if not env.prices and not path.exists():
        return {}
    import tomllib

    try:
        content = path.read_bytes()
        models = tomllib.loads(content.decode(json.detect_encoding(content)))
    except (OSError, ValueError) as error:
        raise ACRError(f"Cannot read the prices in {path}: {error}.") from None
    names = (*Rates._fields, "factor", "fast_factor")
    for model, own in models.items():
        if not isinstance(own, dict) or any(isinstance(value, dict) for value in own.values()):
            raise ACRError(f'{path}: give each model a table with its name in quotes, as in ["gpt-5.4"].')
        for name, value in own.items():
            if name not in names:
                raise ACRError(f"{path}: {model} has {name!r}, which is none of {', '.join(names)}.")
            if type(value) not in (int, float) or not 0 <= value <= 1e6:
                raise ACRError(f"{path}: {name} of {model} must be a number from 0 to a million.")
        if own.keys() & Rates._fields and not own.keys() >= {"input", "output"}:
            raise ACRError(f"{path}: {model} needs both `input` and `output`.")
    return models
