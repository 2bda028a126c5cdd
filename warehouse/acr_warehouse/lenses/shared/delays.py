"""Words for the rows of `daily_delays`."""

from collections import Counter
from collections.abc import Iterable

from acr_sdk.contracts.formatting import counted
from acr_warehouse.storage.engine import Row

FAILED_KINDS = ("api_error", "rate_limit")


def failed_requests(rows: Iterable[Row]) -> str:
    """Such as: 10 requests retried and 1 given up (429). Empty if there were none."""
    codes, given_up = Counter[str | None](), 0
    for row in (row for row in rows if row["turn_kind"] in FAILED_KINDS):
        codes[row["error_code"]] += row["delay_count"]
        given_up += row["delay_count"] * (row["operation"] == "gave_up")
    named = ", ".join(sorted(filter(None, codes), key=lambda code: (-codes[code], code))[:3])
    if retried := codes.total() - given_up:
        text = f"{counted(retried, 'request')} retried" + f" and {given_up:,} given up" * bool(given_up)
    else:
        text = f"{counted(given_up, 'request')} given up" * bool(given_up)
    return text + (named and f" ({named})")
