"""Puts ACR's hooks into every installed host, and takes them out again."""

import json
import textwrap
from contextlib import suppress
from pathlib import Path

from acr_hook.card import session_card as card
from acr_hook.hosts.host import HookedHost, Host, all_hosts, hooked_host, hooked_names, host_named
from acr_hook.install import notifiers
from acr_hook.install.commands import hook_entries, names_home
from acr_hook.install.host_settings import SettingsFile, our_events
from acr_hook.ledger.database import open_ledger, read_note, write_note
from acr_hook.ledger.settings import Settings, edit_settings
from acr_hook.percall.files import now_ms
from acr_sdk import __version__
from acr_sdk.delivery.identity import FILE_NAME, load_identity
from acr_sdk.errors import ACRError

DEFAULT_HOST = "claude-code"

_REFRESHED_NOTE = "hooks_refreshed_for"


def install(home: Path, *, residue: bool = False) -> list[str]:
    """Returns what was done and what is left to do. One host's bad settings do not stop the others'."""
    home = home.absolute()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    load_identity(home / FILE_NAME)
    hosts = [host for host in all_hosts() if host.is_installed()] or [host_named(DEFAULT_HOST)]
    lines, refusals = [], []
    with edit_settings(home) as settings:
        settings.residue |= residue
        if settings.history_from is None:
            settings.history_from = now_ms()
        for host in hosts:
            try:
                lines.append(f"{host.title}: {_install(host, home, settings)}")
            except ACRError as error:
                refusals.append(f"{host.title}: {error}")
    if refusals:
        raise ACRError("\n".join(refusals + lines))
    if settings.paused_since is not None:
        lines.append("Capture is paused: `acr-hook resume` starts it again.")
    if settings.residue:
        lines.append("Residue will observe each session, and the card will say what it left behind.")
    return lines + _about_the_card(hosts, settings)


def remove(home: Path) -> list[str]:
    """Takes out the hooks. The identity and everything recorded stay."""
    lines, refusals = [], []
    with edit_settings(home) as settings:
        for host in all_hosts():
            try:
                if isinstance(host, HookedHost) and SettingsFile(host).remove():
                    lines.append(f"{host.title}: hooks removed from {host.settings_path}.")
                elif (notifier := notifiers.notifier_of(host, home)) and notifiers.remove(notifier):
                    lines.append(f"{host.title}: {notifier.path} removed.")
                elif host.name in settings.installed_ms and not isinstance(host, HookedHost):
                    lines.append(f"{host.title}: its sessions are no longer read.")
            except ACRError as error:
                refusals.append(f"{host.title}: {error}")
                continue
            if settings.installed_ms.pop(host.name, None):
                settings.removed_ms[host.name] = now_ms()
        if not settings.installed_ms:
            settings.history_from = None
    if refusals:
        raise ACRError("\n".join(refusals + lines))
    return [*(lines or ["No ACR hooks were installed."]), f"What was recorded stays in {home}."]


def refresh_once(home: Path) -> None:
    """Once for each release, so that an event which the user takes out stays out."""
    with suppress(ACRError), open_ledger(home) as db:  # `acr doctor` tells of a ledger that cannot be used.
        if read_note(db, _REFRESHED_NOTE) != __version__:
            refresh(home)
            write_note(db, _REFRESHED_NOTE, __version__)


def refresh(home: Path) -> None:
    """After an upgrade: brings up to date the hooks that record into this home, and installs none anew."""
    home = home.absolute()
    for host in map(hooked_host, hooked_names()):
        with suppress(ACRError):  # `acr doctor` tells of a refused file.
            file = SettingsFile(host)
            starts = our_events(file.settings).get(host.start_event, [])
            if any(names_home(command, home) for command in starts):
                file.add(hook_entries(host, home))


def printable_entries(host: HookedHost) -> str:
    """The settings to add by hand or by policy. They name no home, so they suit every user."""
    hooks = {event: [entry] for event, entry in hook_entries(host, None).items()}
    return json.dumps({**host.required_settings, "hooks": hooks}, indent=2)


def _watch(host: Host, home: Path, settings: Settings) -> str:
    settings.installed_ms.setdefault(host.name, now_ms())
    if (notifier := notifiers.notifier_of(host, home)) is None:
        return "its new sessions are read whenever ACR sends or reports."
    if notifiers.is_current(notifier):
        return f"{notifier.path} is already there."
    notifiers.add(notifier)
    return f"added {notifier.path}, which tells ACR of new sessions. Restart any that is open."


def _install(host: Host, home: Path, settings: Settings) -> str:
    if not isinstance(host, HookedHost):
        return _watch(host, home, settings)
    file = SettingsFile(host)
    if file.add(hook_entries(host, home)):
        settings.installed_ms[host.name] = now_ms()
        backup = f" (backup: {file.backup.name})" if file.backup.exists() else ""
        done = f"hooks added to {file.path}{backup}."
    else:
        settings.installed_ms.setdefault(host.name, now_ms())
        done = f"hooks are already in {file.path}."
    reason = host.why_disabled(file.settings)
    return f"{done} " + (f"They will not run while {reason}." if reason else host.next_step)


def _about_the_card(hosts: list[Host], settings: Settings) -> list[str]:
    if settings.card == "off":
        return ["The session card is off: `acr card` prints it on demand."]
    lines = ["", "Each session gets a card like this example:", ""]
    lines += [*textwrap.indent(card.example(), "  ").splitlines(), ""]
    for host in hosts:
        if not isinstance(host, HookedHost):
            lines.append(f"For {host.title}, run `acr card`.")
        elif settings.card == "end" and host.end_route == "stderr":
            lines += [
                f"{host.title} shows a hook's words at a session's end only if the hook exits with an error,",
                'so it may label the card "hook failed". Nothing has failed.',
            ]
        elif not host.shows_start_message:
            lines.append(f"{host.title} lets no hook show it: run `acr card`.")
        elif settings.card == "start" or host.end_route is None:
            lines.append(f"{host.title} shows it when your next session starts.")
    return [
        *lines,
        "`acr-hook card start` moves it to the next session's start; `acr-hook card off` hides it.",
    ]
