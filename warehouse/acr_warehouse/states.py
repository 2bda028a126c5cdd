"""What every answer has in common, whether a lens or the network gives it."""

from typing import Any

# An answer on its way out, when any kind will do. Each lens assembles its own type, from `acr_sdk.answers`.
Body = dict[str, Any]


def insufficient(action: str) -> Body:
    """The state of an answer that has too little to go on, with what would change that."""
    return {"state": "insufficient", "action": action}
