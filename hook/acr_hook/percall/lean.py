"""JSON, hashes and files straight from the interpreter's C modules."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    import os as system
    from hashlib import sha256
    from typing import Any
else:
    system = __import__("nt" if sys.platform == "win32" else "posix")
    try:
        sha256 = __import__("_sha2" if sys.version_info >= (3, 12) else "_sha256").sha256
    except ImportError:  # Some builds leave hashing to OpenSSL.
        from hashlib import sha256

__all__ = [
    "digest",
    "hashed",
    "is_unique_id",
    "mapping",
    "parse_json",
    "setting",
    "system",
    "text",
    "to_json",
]

_json: "Any" = __import__("_json")


class _ScannerOptions:
    strict = False
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


def parse_json(content: bytes) -> "Any":
    try:
        source = content.decode("utf-8", "replace").lstrip("\ufeff \t\r\n")
        return _json.make_scanner(_ScannerOptions)(source, 0)[0]
    except (StopIteration, SystemError, RecursionError):
        # The scanner raises SystemError when it cannot find the `json` package's error class.
        raise ValueError("not JSON") from None


def to_json(record: "dict[str, Any]") -> bytes:
    """A flat record of texts, integers and flags. None and False are left out."""
    quote = _json.encode_basestring_ascii
    fields = [
        f'"{name}":{quote(value) if isinstance(value, str) else str(value).lower()}'
        for name, value in record.items()
        if value is not None and value is not False
    ]
    return f"{{{','.join(fields)}}}".encode()


def digest(value: str) -> str:
    return sha256(value.encode("utf-8", "surrogatepass")).hexdigest()[:16]


def hashed(prefix: str, host_id: object) -> str | None:
    """The same id as `acr_sdk.contracts.ids` gives."""
    return f"{prefix}_{digest(host_id)}" if isinstance(host_id, str) and host_id else None


def is_unique_id(host_id: str) -> bool:
    """Whether an id is Anthropic's or looks random. Other providers count their calls, as in `Bash:0`."""
    if host_id.startswith(("toolu_", "srvtoolu_")) or (len(host_id) > 24 and host_id.startswith("msg_")):
        return True
    tail = host_id.replace("-", "").replace(":", "_").replace(".", "_").split("_")
    return any(len(part) >= 16 and not part.isalpha() and len(set(part)) >= 8 for part in tail)


def setting(name: str) -> str:
    """An environment variable, or the empty text."""
    if "os" in sys.modules or sys.platform == "win32":
        import os

        return os.environ.get(name, "")
    raw: Any = system.environ
    return str(raw.get(name.encode(), b""), "utf-8", "surrogateescape")


def text(value: object) -> str:
    return value if isinstance(value, str) else ""


def mapping(value: object) -> "dict[str, Any]":
    return value if isinstance(value, dict) else {}
