"""What a session's turns cost, priced as the reports price them."""

from pathlib import Path
from typing import NamedTuple

from acr_hook.hosts.records import Turn
from acr_sdk.contracts.formatting import money
from acr_sdk.contracts.prices import REMEMBERED_FILE_NAME, Prices, tier_of
from acr_sdk.errors import ACRError


class Spending(NamedTuple):
    # Of the turns that have a price. None if none has.
    cost_usd: float | None = None
    has_unpriced: bool = False
    # Why the user's own prices cannot be used.
    fault: str = ""

    def __str__(self) -> str:
        if self.cost_usd is None:
            return "cost n/a" if self.has_unpriced else ""
        return f"{'≥' if self.has_unpriced else '~'}{money(self.cost_usd)}".replace("~<", "<")


def spending(home: Path, turns: list[Turn]) -> Spending:
    billed = [turn for turn in turns if turn.tokens_used or turn.cache_read_tokens or turn.reported_cost_usd]
    try:
        prices = Prices(home, home / REMEMBERED_FILE_NAME)
    except ACRError as error:
        return Spending(None, bool(billed), str(error))
    costs = [_cost(turn, prices) for turn in billed]
    known = [cost for cost in costs if cost is not None]
    return Spending(sum(known) if known else None, len(known) < len(costs))


def _cost(turn: Turn, prices: Prices) -> float | None:
    tier = 0 if turn.kind == "totals" else tier_of(turn.context_tokens())
    rates = prices.rates(turn.model, turn.start, tier, turn.is_fast)
    if rates is None or (turn.input_tokens is None and turn.output_tokens is None):
        return turn.reported_cost_usd or None
    written = turn.cache_write_tokens or 0
    kept_longer = min(turn.cache_write_1h_tokens or 0, written)
    return (turn.web_searches or 0) * rates.web_search + (
        (turn.input_tokens or 0) * rates.input
        + (turn.output_tokens or 0) * rates.output
        + (written - kept_longer) * rates.cache_write
        + kept_longer * rates.cache_write_1h
        + (turn.cache_read_tokens or 0) * rates.cache_read
    ) / 1e6
