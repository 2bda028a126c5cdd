"""Words for the rows of `daily_delays`."""

from collections import Counter
from collections.abc import Iterable

from acr_sdk.contracts.formatting import counted
from acr_warehouse.storage.engine import Row

FAILED_KINDS = ("api_error", "rate_limit")


def failed_requests(rows: Iterable[Row]) -> str:
    """Such as: 10 failed attempts and 1 request given up (429). Empty if there were none.

    Not every host says whether it tried again, so no attempt is called a retry.
    """
    codes, given_up = Counter[str | None](), 0
    for row in (row for row in rows if row["turn_kind"] in FAILED_KINDS):
        codes[row["error_code"]] += row["delay_count"]
        given_up += row["delay_count"] * (row["operation"] == "gave_up")
    named = ", ".join(sorted(filter(None, codes), key=lambda code: (-codes[code], code))[:3])
    attempts = codes.total() - given_up
    parts = (
        counted(attempts, "failed attempt") * bool(attempts),
        f"{counted(given_up, 'request')} given up" * bool(given_up),
    )
    return " and ".join(filter(None, parts)) + (named and f" ({named})")
