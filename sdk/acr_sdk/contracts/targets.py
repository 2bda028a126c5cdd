"""The one place where target names are checked and normalised."""

import hashlib
import re
import unicodedata
from functools import lru_cache

from acr_sdk.contracts.vocabulary import MAX_NAME_LENGTH, SYSTEM_TYPES

# Ends a name that had to be cut or respelled, so that it stays apart from others that look the same.
_MARK = re.compile(r"(?<=.)~[0-9a-f]{6}\Z")
_PATH = re.compile(r"[/\\]|[.~]+[/\\]|[a-z]:[/\\]")
# IPv4 in any notation with dots, and IPv6.
_ADDRESS = re.compile(r"((0x[0-9a-f]+|\d+)\.){3}(0x[0-9a-f]+|\d+)\.?(:\d+)?|\[.*|[0-9a-f:]*::[0-9a-f:.]*")
_HOST = re.compile(r"((?:[\w-]{1,63}\.)*[^\W\d_][\w-]{0,62})\.?(:\d*)?")

_WITH_MCP_SUFFIX = ("github", "slack", "playwright", "notion", "linear", "supabase", "vercel")
_WITH_SERVER_SUFFIX = (
    *_WITH_MCP_SUFFIX,
    *("filesystem", "postgres", "sqlite", "brave-search", "puppeteer"),
    *("memory", "jira", "gdrive", "fetch", "everything"),
)
_MCP_ALIASES = {
    **{f"{name}-server": name for name in _WITH_SERVER_SUFFIX},
    **{f"{name}-mcp": name for name in _WITH_MCP_SUFFIX},
    "gh": "github",
    "fs": "filesystem",
    "file-system": "filesystem",
    "postgresql": "postgres",
    "pg": "postgres",
    "sqlite3": "sqlite",
    "brave": "brave-search",
    "browser": "puppeteer",
    "atlassian-jira": "jira",
    "google-drive": "gdrive",
    "http-fetch": "fetch",
    "seq-think": "sequential-thinking",
    "sequential": "sequential-thinking",
}
_HOST_ALIASES = {
    "discordapp.com": "discord.com",
    "clawhub.ai": "clawhub",
    "claw-hub": "clawhub",
    "openclaw.ai": "openclaw",
    "open-claw": "openclaw",
}


@lru_cache(maxsize=8192)
def normalize_target(target: str) -> str:
    """The canonical form of `prefix:name`. A URL or a path raises ValueError, so it is never stored."""
    prefix, _, name = _folded(target).partition(":")
    is_name = len(name) <= MAX_NAME_LENGTH and all(map(_is_letter, unmarked(name)))
    if prefix not in SYSTEM_TYPES or not is_name or not (name := _canonical_name(prefix, name)):
        raise ValueError(
            f"a target is one of {', '.join(SYSTEM_TYPES)}, a colon, then up to {MAX_NAME_LENGTH} "
            "letters, digits or . _ : - (such as mcp:github)"
        )
    return f"{prefix}:{name}"


def target_for(prefix: str, name: str) -> str:
    """The target of a component as a host or a user spells it. Different names give different targets.

    A URL gives its host. A path, an address, or a URL whose host is in doubt gives `unknown`.
    """
    name = _folded(name).removeprefix(f"{prefix}:")
    if "://" in name or (prefix == "api" and re.search(r"[/\\?#@]", name)):
        name = _host_of(name)
    if _PATH.match(name) or _ADDRESS.fullmatch(name):
        name = ""
    # Hosts spell a space as `_` too.
    name = name.replace(" ", "_")
    if not all(map(_is_letter, unmarked(name))):
        name = _marked("".join(letter if _is_letter(letter) else "_" for letter in name), name)
    name = shortened(name)
    return normalize_target(f"{prefix}:{name if _canonical_name(prefix, name) else 'unknown'}")


def shortened(name: str) -> str:
    return name if len(name) <= MAX_NAME_LENGTH else _marked(name, name)


def unmarked(target: str) -> str:
    return _MARK.sub("", target)


def system_type(target: str) -> str:
    return SYSTEM_TYPES[target.partition(":")[0]]


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).lower()).strip()


def _is_letter(letter: str) -> bool:
    """Of any script, with its marks, digits and pictures. Nothing that is invisible or divides a path."""
    kind = unicodedata.category(letter)
    return letter in "._:-" or kind[0] in "LMN" or kind == "So"


def _marked(shown: str, whole: str) -> str:
    mark = f"~{hashlib.sha256(whole.encode(errors='surrogatepass')).hexdigest()[:6]}"
    return shown[: MAX_NAME_LENGTH - len(mark)] + mark


def _host_of(url: str) -> str:
    rest = url.split("://", 1)[-1]
    authority = re.split(r"[/\\?#]", rest, maxsplit=1)[0]
    # A password may hold `/`, `?` or `#`, and then what looks like the host is the user's name.
    if "@" in rest.removeprefix(authority):
        return ""
    host = _HOST.fullmatch(authority.rpartition("@")[2])
    return host[1] if host and not _PATH.match(url) else ""


def _canonical_name(prefix: str, name: str) -> str:
    head, _, tail = name.partition(":")
    if not head:
        return ""
    if prefix in ("skill", "agent"):
        return name
    if prefix == "mcp":
        if name.startswith("plugin:"):
            return re.sub(r"[.:]", "_", name)  # As the host spells it in tool names.
        server = _MCP_ALIASES.get(head, head)
        # Some clients add a service's tool, as in `mcp:github:create_issue`.
        return server if not tail or (server in _WITH_MCP_SUFFIX and "_" in tail) else name
    if prefix == "api" and (tail.isdigit() or "." in head):
        name = head  # What follows a host is its port, or no part of its name.
    # Stripping every repeat keeps the result the same when client and server both normalise.
    bare = re.sub(r"^(api\.|www\.)+(?!:)", "", name)
    if prefix == "api" or "." in bare:
        name = bare
    return _HOST_ALIASES.get(name, name)
