"""Roots: which are allowed, their aliases, and the ignore rules that apply in them."""

import json
import os
import stat
from collections.abc import Callable
from itertools import combinations
from pathlib import Path, PurePath
from typing import Literal
from unicodedata import normalize

from acr_residue import settings
from acr_residue.errors import ResidueError, cause
from acr_residue.model.records import Root, Scope
from acr_residue.model.requests import ScopeRequest

WORKSPACE = b"workspace://"
IGNORE_FILE = ".residueignore"
KERNEL_TREES = ("/proc", "/sys")


def shown(path: bytes) -> str:
    return path.decode(errors="backslashreplace")


def parent_of(alias: bytes) -> bytes:
    """The alias of the directory that holds `alias`, ending in a slash."""
    return alias[: alias.rfind(b"/") + 1]


def declare(request: ScopeRequest) -> Scope:
    roots = [_root(WORKSPACE, request.workspace)]
    roots += [_root(b"temp://%d/" % index, path) for index, path in enumerate(request.temp_roots)]
    for first, second in combinations(roots, 2):
        one, other = os.fsdecode(first.path), os.fsdecode(second.path)
        if _holds(one, other) or _holds(other, one):
            raise ResidueError(f"the roots {shown(first.alias)} and {shown(second.alias)} overlap")
    scope = Scope(
        roots,
        # Read once, now: a task cannot hide its files by editing the rules afterwards.
        [*_ignore_file(roots[0]), *request.ignore],
        request.max_entries or settings.max_entries(),
        request.max_seconds or settings.max_seconds(),
    )
    ignore_rule(scope)
    return scope


def ignore_rule(scope: Scope) -> Callable[[bytes], bool] | None:
    """A test of aliases (a directory's ends in a slash), or None if nothing is ignored."""
    if not scope.ignore:
        return None
    from pathspec import GitIgnoreSpec

    try:
        spec = GitIgnoreSpec.from_lines(normalize("NFC", pattern) for pattern in scope.ignore)
    except ValueError as error:
        raise ResidueError(f"bad ignore pattern: {error}") from None

    def is_ignored(alias: bytes) -> bool:
        # UTF-8 whatever the locale, and composed, since macOS may store an accent apart from its letter.
        relative = alias.removeprefix(root_of(scope, alias).alias).decode(errors="surrogateescape")
        return spec.match_file(normalize("NFC", relative))

    return is_ignored


def root_of(scope: Scope, alias: bytes) -> Root:
    return next(root for root in scope.roots if alias.startswith(root.alias))


def exact_path(scope: Scope, alias: bytes) -> str:
    root = root_of(scope, alias)
    return os.path.normpath(os.fsdecode(os.path.join(root.path, alias.removeprefix(root.alias))))


def alias_of(scope: Scope, real_path: str) -> bytes | None:
    """The alias of a path whose symlinks are resolved, or None if it is outside every root."""
    for root in scope.roots:
        base = PurePath(os.fsdecode(root.path))
        if PurePath(real_path).is_relative_to(base):
            return root.alias + os.fsencode("/".join(PurePath(real_path).relative_to(base).parts))
    return None


def root_state(root: Root) -> Literal["same", "missing", "replaced", "unreadable"]:
    try:
        found = os.lstat(root.path)
    except (FileNotFoundError, NotADirectoryError):
        return "missing"
    except OSError:
        return "unreadable"
    # The device number is left out because it can change at a reboot.
    return "same" if stat.S_ISDIR(found.st_mode) and _inode(found) == root.inode else "replaced"


def reached_directly(scope: Scope, alias: bytes) -> str | None:
    """A directory's exact path, or None if a replaced root or a symlink now leads somewhere else."""
    root = root_of(scope, alias)
    state = root_state(root)
    # A folder above the root may have moved and left a symlink. The root is then still the same one.
    base = os.path.realpath(root.path) if state == "same" else root.path
    path = os.path.normpath(os.fsdecode(os.path.join(base, alias.removeprefix(root.alias))))
    is_direct = os.path.normcase(os.path.realpath(path)) == os.path.normcase(path)
    return path if is_direct and state in ("same", "missing") else None


def _inode(found: os.stat_result) -> int:
    return found.st_ino % 2**64


def _root(alias: bytes, text: str) -> Root:
    name = f"the root {shown(alias)}"
    if not text.strip() or "\0" in text:
        raise ResidueError(f"{name} is unsafe: its path is empty or holds a NUL")
    if ".." in PurePath(text).parts:
        raise ResidueError(f"{name} is unsafe: its path has a '..' segment")
    try:
        found = os.lstat(os.path.abspath(text))
    except OSError as error:
        raise ResidueError(f"{name} cannot be used: {cause(error)}") from None
    if stat.S_ISLNK(found.st_mode):
        raise ResidueError(f"{name} is unsafe: it is a symlink; give the directory it points to")
    if not stat.S_ISDIR(found.st_mode):
        raise ResidueError(f"{name} is unsafe: it is not a directory")
    real = os.path.realpath(text)
    if (
        os.path.dirname(real) == real
        or _holds(real, os.path.realpath(os.path.expanduser("~")))
        or any(_holds(tree, real) for tree in KERNEL_TREES)
    ):
        raise ResidueError(f"{name} is too broad: give a project, not the home directory or the system")
    return Root(alias, os.fsencode(real), _inode(found))


def _holds(outer: str, inner: str) -> bool:
    """Whether `inner` is `outer` or lies in it. By identity, since some file systems ignore case."""
    for directory in (Path(inner), *Path(inner).parents):
        try:
            if directory.samefile(outer):
                return True
        except OSError:
            continue
    return False


def _ignore_file(workspace: Root) -> list[str]:
    path = Path(os.fsdecode(workspace.path), IGNORE_FILE)
    try:
        if not path.is_file():
            return []
        content = path.read_bytes()
        # Windows PowerShell's `>` writes UTF-16.
        text = content.decode(json.detect_encoding(content))
    except OSError as error:
        raise ResidueError(f"cannot read {IGNORE_FILE}: {cause(error)}") from None
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:
        raise ResidueError(f"{IGNORE_FILE} is not UTF-8 text; save it as UTF-8")
    return [line for line in text.splitlines() if line.strip()]
