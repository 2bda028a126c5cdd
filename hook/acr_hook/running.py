"""How a command of this package runs: it starts quickly, prints anywhere and fails in words."""

import atexit
import gc
import io
import sys
from collections.abc import Callable

from acr_sdk.errors import ACRError


def start_quickly() -> None:
    """For a process of its own that reads the ledger and then ends."""
    # Records form no cycles, and looking for some among the imports, also at exit, is a tenth of a card.
    gc.disable()
    atexit.register(gc.freeze)
    reuse_freed_memory()
    if "typing_extensions" not in sys.modules:
        # msgspec does without it, and then imports in half the time.
        sys.modules["typing_extensions"] = None  # type: ignore[assignment]
        try:
            import msgspec  # noqa: F401
        finally:
            del sys.modules["typing_extensions"]


def reuse_freed_memory() -> None:
    """Once glibc has freed a block this large, it keeps smaller ones instead of mapping each anew."""
    bytes(30 << 20)


def run_command(command: Callable[[], int | None]) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A Windows pipe cannot take the card's box characters.
    try:
        return command() or 0
    except ACRError as error:
        print(error, file=sys.stderr)
        return 1
