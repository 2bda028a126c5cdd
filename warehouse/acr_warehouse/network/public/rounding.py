"""How exact a figure of the network may be. From an exact one, a member could subtract its own calls."""

from acr_warehouse.clock import floor_hour
from acr_warehouse.storage.engine import Row

_COUNTS = ("interaction_count", "anomaly_count", "frequency")
_TIMES = ("last_call_ms", "first_seen_ms")


def about(count: int) -> int:
    """To the nearest ten, and to two significant figures. A few are 5, since 0 means none."""
    step: int = 10 ** max(1, len(str(count)) - 2)
    return 5 if 0 < count < 8 else (count + step // 2) // step * step


def about_share(share: float) -> float:
    """For a ratio of two counts, which must be as coarse as they are: in steps of 5%, from 10% up."""
    if share < 0.1:
        return float(f"{share:.1g}")
    return 1.0 if share == 1 else min(0.95, round(share * 20) / 20)


def about_median(rate: float) -> float:
    """For a median of rates, which may be one agent's own fraction: in whole percents, from 1% up."""
    return float(f"{rate:.1g}") if rate < 0.01 else round(rate, 2)


def rounded(row: Row, *, has_medians: bool = False) -> Row:
    """A public table's row, as a member may see it. `has_medians` says what its rates are."""
    shown = dict(row)
    for name, value in row.items():
        if value is None:
            continue
        if name in _COUNTS:
            shown[name] = about(value)
        elif name in _TIMES:
            shown[name] = floor_hour(value)
        elif name.endswith("_rate"):
            shown[name] = (about_median if has_medians or name.startswith("typical") else about_share)(value)
        elif name == "providers":
            shown[name] = [rounded(part) for part in value]
    return shown
