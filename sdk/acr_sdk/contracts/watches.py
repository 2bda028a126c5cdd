"""What can be watched, and how a threshold is written and read."""

import re
from typing import Literal, NamedTuple

from acr_sdk.contracts.formatting import duration, money, percent

# In place of a target: everything that the agent does.
ALL = "all"
CONDITIONS = ("above", "below")
Unit = Literal["share", "ms", "usd"]
# For each unit, the ways to write it, each with its size.
_SPELLINGS: dict[Unit, dict[str, float]] = {
    "share": {"%": 0.01},
    "ms": {"ms": 1, "s": 1000, "m": 60_000, "min": 60_000},
    "usd": {"": 1, "$": 1, "usd": 1},
}
EXAMPLES: dict[Unit, str] = {"share": "20%", "ms": "2s or 500ms", "usd": "50, in US dollars"}


class Metric(NamedTuple):
    lens: str
    # As `acr watch` takes it.
    word: str
    title: str
    unit: Unit = "share"
    least: float = 0
    of_target: bool = True
    of_all: bool = False

    @property
    def most(self) -> float:
        return 1 if self.unit == "share" else 1e9

    def text(self, value: float | None, is_upper_bound: bool = False) -> str:
        if self.unit == "usd":
            return money(value)
        return (percent if self.unit == "share" else duration)(value, is_upper_bound)

    def parse(self, written: str) -> float:
        """A bare number is refused where it could mean two things, as 2 or 0.2 can."""
        parts = re.fullmatch(r"(\$?)([-+]?(?:\d+\.?\d*|\.\d+))\s*(\D*)", written.strip().lower())
        size = _SPELLINGS[self.unit].get(parts[1] + parts[3]) if parts else None
        if parts is None or size is None:
            raise ValueError(f"Write a threshold for {self.word} as {EXAMPLES[self.unit]}, not {written!r}.")
        value = round(float(parts[2]) * size, 9)
        if not self.least <= value <= self.most:
            raise ValueError(f"The threshold must be from {self.text(self.least)} to {self.text(self.most)}.")
        return value


METRICS = {
    "failure_rate": Metric("friction", "failures", "Failure rate", of_all=True),
    "proportion_of_wait": Metric("friction", "share", "Share of tool time"),
    "median_duration_ms": Metric("friction", "latency", "Median latency", "ms"),
    "p95_duration_ms": Metric("friction", "p95", "p95 latency", "ms"),
    "failure_rate_delta": Metric("trend", "failures-change", "Change in failure rate", least=-1),
    "cost_usd": Metric("cost", "cost", "Estimated cost", "usd", of_target=False, of_all=True),
}
