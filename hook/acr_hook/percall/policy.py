"""`capture.json` as hooks and imports both obey it: what may be recorded, and under which names."""

import sys

from acr_hook.percall.lean import digest, parse_json, setting, system

SETTINGS_FORMAT = 1
SETTINGS_NAME = "capture.json"
_MAX_LABEL_LENGTH = 128
_HOME_PARENTS = ("/home", "/var/home", "/usr/home", "/export/home")


class Policy:
    def __init__(self, home: str) -> None:
        """Raises on damaged settings: recording an excluded project is worse than recording nothing."""
        try:
            with open(f"{home}/{SETTINGS_NAME}", "rb") as file:
                settings = parse_json(file.read())
        except FileNotFoundError:
            settings = {}
        if settings.get("format", SETTINGS_FORMAT) > SETTINGS_FORMAT:
            raise ValueError("newer settings")
        self.pauses: list[list[int]] = settings.get("pauses", [])
        self.paused_since: int | None = settings.get("paused_since")
        self.excluded: list[str] = settings.get("excluded", [])
        self.programs: tuple[str, ...] = tuple(settings.get("programs", ()))

    def is_paused(self, at_ms: int) -> bool:
        if self.paused_since is not None and at_ms >= self.paused_since:
            return True
        return any(start <= at_ms < end for start, end in self.pauses)

    def is_excluded(self, *folders: str) -> bool:
        return bool(self.excluded) and any(
            path_key(above) in self.excluded for folder in folders for above in folder_and_parents(folder)
        )


def path_key(path: str) -> str:
    """Stands for a path wherever one must be remembered."""
    path = path.replace("\\", "/").rstrip("/")
    return digest(path.lower() if sys.platform in ("win32", "darwin") else path)


def folder_and_parents(folder: str) -> list[str]:
    parts = folder.replace("\\", "/").rstrip("/").split("/") if folder else []
    return ["/".join(parts[:count]) for count in range(len(parts), 0, -1)]


def folder_marks(*folders: str) -> str | None:
    """The keys of these folders and of all above them, so that a later exclusion can be matched."""
    keys = {path_key(above) for folder in folders for above in folder_and_parents(folder)}
    return " ".join(sorted(keys)) or None


def as_label(name: str) -> str | None:
    return "".join(filter(str.isprintable, name.strip()[:_MAX_LABEL_LENGTH])) or None


def user_label() -> str | None:
    return as_label(setting("ACR_LABEL"))


def existing_folder_name(folder: str) -> str | None:
    """The project label on hosts that do not file sessions by project: the disk must bear it out."""
    try:
        system.stat(folder)
    except (OSError, ValueError):
        return None
    return folder_label(folder)


def folder_label(folder: str) -> str | None:
    """The project that a folder stands for: a worktree's is its repository. A home folder is none."""
    path = _repository_of(folder.replace("\\", "/").rstrip("/"))
    above, _, name = path.rpartition("/")
    homes = {setting(name).replace("\\", "/").rstrip("/").lower() for name in ("HOME", "USERPROFILE")}
    # Also from another machine, a container or WSL: /home/x, /var/home/x, C:/Users/x, /mnt/c/Users/x.
    is_home = above.endswith("/Users") or above.lower()[-7:] == ":/users" or above in _HOME_PARENTS
    return None if is_home or path == "/root" or path.lower() in homes else as_label(name)


def _repository_of(path: str) -> str:
    for inside in ("/.claude/worktrees/", "/.gemini/worktrees/", "/.worktrees/"):
        path = path.partition(inside)[0]
    try:
        with open(f"{path}/.git", "rb") as file:
            pointer = str(file.readline(4096), "utf-8", "replace").replace("\\", "/")
    except (OSError, ValueError):
        pointer = ""
    common, is_worktree, _ = pointer.removeprefix("gitdir:").strip().rpartition("/worktrees/")
    if is_worktree:
        repository = common.removesuffix("/.bare").removesuffix(".git").rstrip("/")
        if not repository.endswith(".."):
            return repository
    # Cursor keeps its worktrees as REPOSITORY/NAME.
    start, is_cursors, rest = path.partition("/.cursor/worktrees/")
    return f"{start}{is_cursors}{rest.partition('/')[0]}"
