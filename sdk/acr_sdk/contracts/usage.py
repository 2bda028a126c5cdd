"""Tokens by kind, from a provider's usage object. Nothing else of a response is read, but for its model.

Each name is tried in snake and in camel case, as a key and as an attribute.
"""

from collections.abc import Mapping
from typing import Any

# Anthropic and Bedrock count these beside `input_tokens`. Everybody else counts the cache within it.
_READ_BESIDE = "cache_read_input_tokens"
_WRITTEN_BESIDE = "cache_creation_input_tokens cache_write_input_tokens"
_READ_WITHIN = """prompt_tokens_details.cached_tokens input_tokens_details.cached_tokens
    cached_content_token_count input_token_details.cache_read input_token_details.cache_read_tokens
    cached_input_tokens cache_read_tokens"""
_WRITTEN_WITHIN = """prompt_tokens_details.cache_write_tokens input_tokens_details.cache_write_tokens
    input_token_details.cache_creation input_token_details.cache_write_tokens cache_write_tokens"""


def usage_fields(given: object) -> dict[str, Any]:
    """A turn's fields from a usage object, or from the response that holds one. Unseen ones are left out."""
    usage = _first(given, "usage usage_metadata message.usage response.usage") or given
    prompt = _first(usage, "prompt_tokens prompt_token_count")
    fresh = _first(usage, "input_tokens") if prompt is None else prompt
    read = _first(usage, f"{_READ_WITHIN} {_READ_BESIDE}")
    written = _first(usage, f"{_WRITTEN_WITHIN} {_WRITTEN_BESIDE}")
    is_within = prompt is not None or _first(usage, f"{_READ_WITHIN} {_WRITTEN_WITHIN}") is not None
    if is_within and fresh is not None and fresh >= (cached := (read or 0) + (written or 0)):
        fresh -= cached
    output = _first(usage, "output_tokens completion_tokens candidates_token_count")
    fields = {
        "model": _first(given, "model model_version"),
        "input_tokens": _plus(fresh, _first(usage, "tool_use_prompt_token_count")),
        "output_tokens": _plus(output, _first(usage, "thoughts_token_count")),
        "cache_read_tokens": read,
        "cache_write_tokens": written,
        "cache_write_1h_tokens": _first(usage, "cache_creation.ephemeral_1h_input_tokens"),
        "web_searches": _first(usage, "server_tool_use.web_search_requests"),
        "is_fast": _first(usage, "speed") == "fast" or None,
    }
    # A receipt waits on disk, so no text may pass for a count.
    return {k: v for k, v in fields.items() if isinstance(v, str if k == "model" else int | float)}


def _first(owner: object, paths: str) -> Any:
    for path in paths.split():
        value: Any = owner
        for name in path.split("."):
            head, *rest = name.split("_")
            camel = head + "".join(map(str.capitalize, rest))
            is_mapping = isinstance(value, Mapping)
            found = (value.get(key) if is_mapping else getattr(value, key, None) for key in (name, camel))
            value = next((one for one in found if one is not None), None)
        if value is not None:
            return value
    return None


def _plus(count: Any, more: Any) -> Any:
    return count if more is None else (count or 0) + more
