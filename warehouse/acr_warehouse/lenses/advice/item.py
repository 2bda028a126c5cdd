"""What a kind of advice is given, what it yields, and the bar that it must pass."""

from collections.abc import Iterator, Mapping, Sequence
from heapq import nlargest
from statistics import median_low
from typing import NamedTuple

from acr_sdk.answers.friction import AgainstNetwork
from acr_sdk.answers.trouble import ProposedRule
from acr_warehouse.lenses.definition import Body, Evidence
from acr_warehouse.lenses.shared.totals import Totals

# Advice is silent below these.
LEAST_TIMES, LEAST_MS, LEAST_USD = 3, 60_000, 0.05
_OUTLIER_RATIO = 10


class Seen(NamedTuple):
    evidence: Evidence
    totals: Totals
    # For each shared target that the network has figures on.
    network: Mapping[str, AgainstNetwork]


class Item(NamedTuple):
    title: str
    evidence: str
    action: str
    # The numbers in `evidence`, for programs.
    figures: Body
    target: str | None = None
    operation: str | None = None
    # None where the gain is not a time, or not money.
    time_saved_ms: float | None = None
    is_upper_bound: bool = False
    cost_saved_usd: float | None = None
    host: str | None = None
    rule: ProposedRule | None = None


class NotChecked(NamedTuple):
    """Silence must not read as "all is well"."""

    reason: str


Findings = Iterator[Item | NotChecked]


def recurring(amount: float, times: int, sizes: Sequence[float]) -> float:
    """The part of a sum that can be expected again: its largest term counts for at most two average ones of
    the rest, and none for more than ten medians unless three were as large.

    `sizes` are the terms before any was shared with others.
    """
    if times < LEAST_TIMES or not sum(sizes):
        return 0
    cap = max(_OUTLIER_RATIO * median_low(sizes), min(nlargest(LEAST_TIMES, sizes)))
    share = min(1, amount / sum(sizes)) if len(sizes) <= times else 1
    rest = max(0, amount - share * max(sizes))
    capped = sum([size if size < cap else cap for size in sizes])
    return min(rest + 2 * rest / (times - 1), amount * capped / sum(sizes))


def some_of(names: list[str], most: int = 3) -> str:
    rest = len(names) - most
    return ", ".join(names[:most]) + (f" and {rest:,} more" if rest > 0 else "")
