"""The places that can be crawled, and the settings that turn them on."""

from acr_warehouse.clock import DAY_MS
from acr_warehouse.settings import env

SOURCES = ("npm", "github")
PASS_INTERVAL_MS = DAY_MS


def setting_name(source: str, part: str) -> str:
    return f"ACR_SKILLS_{source.upper()}_{part}"


def setting(source: str, part: str) -> str:
    return str(getattr(env, f"skills_{source}_{part.lower()}"))


def is_enabled(source: str) -> bool:
    """There is no default address, so that nothing is requested until an operator names one."""
    return bool(setting(source, "URL"))
