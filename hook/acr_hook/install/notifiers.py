"""The hook or plugin by which a host without per-call hooks says that it has something new."""

import sys
from pathlib import Path

from acr_hook.hosts.configuration import read_text
from acr_hook.hosts.host import Host, Notifier
from acr_hook.install.commands import SESSION_WORDS
from acr_sdk.delivery.home import write_atomically
from acr_sdk.errors import ACRError


def notifier_of(host: Host, home: Path) -> Notifier | None:
    return host.notifier([Path(sys.executable).as_posix(), *SESSION_WORDS, host.name, home.as_posix()])


def is_current(notifier: Notifier) -> bool:
    return read_text(notifier.path) == notifier.content


def is_ours(notifier: Notifier) -> bool:
    return "acr_hook" in read_text(notifier.path)


def add(notifier: Notifier) -> None:
    if notifier.path.exists() and not is_ours(notifier):
        raise ACRError(f"{notifier.path} is not ACR's. It was left untouched. Rename it first.")
    try:
        notifier.path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(notifier.path, notifier.content.encode())
    except OSError as error:
        raise ACRError(f"Cannot write {notifier.path}: {error.strerror}.") from error


def remove(notifier: Notifier) -> bool:
    """False if it was not there."""
    if not is_ours(notifier):
        return False
    try:
        notifier.path.unlink()
    except OSError as error:
        raise ACRError(f"Cannot remove {notifier.path}: {error.strerror}.") from error
    return True
