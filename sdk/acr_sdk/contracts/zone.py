"""This machine's time zone, as the lenses take it."""

import warnings


def local_zone() -> str:
    """An IANA name. UTC where the machine has none, as with `TZ=EST+5`; every answer names its zone."""
    try:
        from tzlocal import get_localzone_name

        with warnings.catch_warnings(action="ignore"):
            return get_localzone_name() or "UTC"
    except (ImportError, LookupError, ValueError, OSError):
        return "UTC"
