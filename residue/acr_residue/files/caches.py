"""Well-known caches. Tools keep them on purpose and rebuild them, so they are nobody's residue."""

import re
import stat
from functools import cache

from acr_residue.files.scope import parent_of
from acr_residue.model.records import Apart, Entry

DIRECTORIES = (
    *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".import_linter_cache"),
    *("node_modules/.cache", "node_modules/.vite", "node_modules/.vite-temp", ".next/cache", ".parcel-cache"),
    *(".turbo", ".sass-cache", ".gradle", ".phpunit.cache", ".zig-cache"),
)
FILES = (".eslintcache", ".stylelintcache", ".phpunit.result.cache", "*.tsbuildinfo")
# Directories at the top of a temporary folder. Pytest keeps its last three runs there.
IN_TEMP = ("pytest-of-*", "node-compile-cache", "v8-compile-cache*", "jest", "jest_*", "hsperfdata_*")


def _any_of(names: tuple[str, ...]) -> str:
    return "(?:" + "|".join(re.escape(name).replace(r"\*", "[^/]*") for name in names) + ")"


_DIRECTORY = re.compile(rf"(?:^temp://\d+/{_any_of(IN_TEMP)}|/{_any_of(DIRECTORIES)})/".encode())
_FILE = re.compile(rf"{_any_of(FILES)}\Z".encode())


def set_apart(entries: list[Entry]) -> tuple[list[Entry], list[Apart]]:
    """The entries outside every cache, and what was written to each cache, largest first."""

    @cache
    def cache_holding(directory: bytes) -> bytes | None:
        match = _DIRECTORY.search(directory)
        return directory[: match.end()] if match else None

    rest = []
    sizes: dict[bytes, int] = {}
    for entry in entries:
        is_directory = stat.S_ISDIR(entry.mode)
        directory = entry.path + b"/" if is_directory else parent_of(entry.path)
        path = cache_holding(directory)
        if path is None and not is_directory and _FILE.match(entry.path, len(directory)):
            path = entry.path
        if path is None:
            rest.append(entry)
        elif entry.change != "deleted":
            sizes[path] = sizes.get(path, 0) + (0 if is_directory else entry.size)
    return rest, [Apart(path, sizes[path]) for path in sorted(sizes, key=lambda path: (-sizes[path], path))]
