"""The ACR client: wire vocabulary, identity and HTTP access."""

__version__ = "0.2.0"
__all__ = [
    "ACRClient",
    "ACRError",
    "APIError",
    "AsyncACRClient",
    "UnreachableError",
    "chain",
    "skill_hash",
    "track",
]

# Importing even `typing` would show in the start-up of the hook's commands.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from acr_sdk.client.async_client import AsyncACRClient
    from acr_sdk.client.sync_client import ACRClient, track
    from acr_sdk.client.tracking import chain
    from acr_sdk.contracts.ids import skill_hash
    from acr_sdk.errors import ACRError, APIError, UnreachableError
else:
    _MODULES = {
        "ACRClient": "client.sync_client",
        "ACRError": "errors",
        "APIError": "errors",
        "AsyncACRClient": "client.async_client",
        "UnreachableError": "errors",
        "chain": "client.tracking",
        "skill_hash": "contracts.ids",
        "track": "client.sync_client",
    }

    def __getattr__(name: str) -> object:
        """Loads a name's module on first use, so that the package itself costs nothing to import."""
        if name not in _MODULES:
            raise AttributeError(f"module 'acr_sdk' has no attribute {name!r}")
        from importlib import import_module

        value = globals()[name] = getattr(import_module(f"acr_sdk.{_MODULES[name]}"), name)
        return value
