"""Small readings that every host's adapter needs."""

from acr_hook.percall.lean import text

# Stands for a name that only the model vouches for.
UNKNOWN_TOOL = "unknown-tool"
_MAX_NAME_LENGTH = 200
_MAX_DURATION_MS = 366 * 86_400_000


def milliseconds(value: object, unit_ms: int = 1) -> int | None:
    """A host's own timing, if it is a sane number."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return round(value * unit_ms) if 0 <= value * unit_ms <= _MAX_DURATION_MS else None


def exit_outcome(code: int, command: str = "") -> tuple[str, str | None]:
    """The status and error code of a command's exit code. A search that finds nothing has not failed."""
    if code == 1 and command:
        from acr_hook.percall.shell import answers_with_exit_1

        if answers_with_exit_1(command):
            return "success", None
    return ("failure", f"exit_{code}"[:50]) if code else ("success", None)


def number_after(prefix: str, line: str) -> int | None:
    """The integer of a line such as `Exit code 2`."""
    number = line[len(prefix) :][:12].partition("\n")[0].strip() if line.startswith(prefix) else ""
    return int(number) if number.isascii() and number.removeprefix("-").isdigit() else None


def url_host(url: object) -> str | None:
    """The DNS name in a URL: never its user, port or path, nor an address."""
    scheme, _, rest = text(url).lower().partition("://")
    authority = rest[:2000]
    for separator in "/?#\\":
        authority = authority.partition(separator)[0]
    after = rest[len(authority) :]
    # A password may hold `/`, `?` or `#`, and then what looks like the host is the user's name.
    # Only `/@scope`, as in a package's address, cannot be the end of one.
    if "@" in after.replace("/@", ""):
        return None
    host, colon, port = authority.rpartition("@")[2].partition(":")
    labels = host.removesuffix(".").split(".")
    is_name = all(
        label.isascii() and label.replace("-", "").isalnum() and len(label) < 64 for label in labels
    )
    # No top-level domain starts with a digit, and the last part of an address does, in any notation.
    is_name = is_name and labels[-1][0].isalpha() and (len(labels) > 1 or labels == ["localhost"])
    if scheme in ("http", "https") and is_name and (port.isdigit() or not colon):
        return ".".join(labels)
    return None


def tool_name(name: object) -> str:
    """A tool's name if a host could have registered it, and else one that says nothing."""
    name = text(name)[: _MAX_NAME_LENGTH + 1]
    is_plain = f"_{name}".replace("-", "").replace(".", "").replace(":", "").isidentifier()
    return name if is_plain and 0 < len(name) <= _MAX_NAME_LENGTH else UNKNOWN_TOOL
