"""The subcommands of `acr-hook` that people type."""

import re
from argparse import Namespace
from pathlib import Path

from acr_hook.arguments import Parser
from acr_hook.hosts.host import hooked_host, hooked_names, host_named, host_names
from acr_hook.install import diagnosis
from acr_hook.install import hooks as install
from acr_hook.ledger.database import open_ledger
from acr_hook.ledger.settings import edit_settings, folder_keys, load_policy
from acr_hook.percall.files import now_ms
from acr_hook.running import run_command
from acr_hook.shipping import background
from acr_sdk import __version__
from acr_sdk.delivery.connection import Connection
from acr_sdk.delivery.home import acr_home
from acr_sdk.errors import ACRError

_CARD_MODES = {
    "end": "The card is shown when a session ends.",
    "start": "The card is shown when the next session starts.",
    "off": "The card is shown only by `acr card`.",
}


def build_parser() -> Parser:
    parser = Parser(prog="acr-hook", description="Record your agents' tool calls, as metadata only.")
    parser.add_argument("--version", action="version", version=f"acr-hook {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: object, summary: str) -> Parser:
        added = commands.add_parser(name, help=summary, description=summary)
        added.set_defaults(run=run)
        return added

    init = command("init", _init, "add ACR's hooks to every installed host")
    init.add_argument("--residue", action="store_true", help="also report what each session leaves behind")
    init.add_argument("--print", action="store_true", help="print one host's entries, and change nothing")
    init.add_argument("--host", choices=hooked_names(), help="the host for --print (default: claude-code)")
    command("remove", _remove, "take the hooks out again; what was recorded stays")
    status = command("status", _status, "say whether capture works, and how to fix it")
    status.add_argument("--set-aside", action="store_true", help="print what could not be sent, and why")
    command("pause", _pause, "record nothing from now on, not even through a later import")
    command("resume", _resume, "end a pause")
    for added in (
        command("exclude", _exclude, "record nothing from a folder or below it"),
        command("include", _include, "undo an exclusion"),
    ):
        added.add_argument("folder", nargs="?", type=Path, default=Path(), help="default: the current one")
    command("card", _card, "choose when the session card is shown").add_argument("when", choices=_CARD_MODES)
    command("residue", _residue, "turn Residue's line on the card on or off").add_argument(
        "state", choices=("on", "off")
    )
    programs = command("programs", _programs, "list, add or remove your own names of shell programs")
    programs.add_argument("names", nargs="*", metavar="NAME")
    programs.add_argument("--remove", action="store_true", help="remove these names instead")
    ship = command("ship", _ship, "what the hooks start in the background: read, send, tidy up")
    ship.add_argument("--host", choices=host_names(), help="also declare this host's composition")
    ship.add_argument("--project", default="", help="the folder whose composition is declared")
    # `acr_hook.main` runs these two. They are here for the help.
    event = command("event", None, "handle one hook event from stdin, as a plugin's hook command")
    event.add_argument("host", nargs="?", choices=host_names(), help="default: claude-code")
    command("proxy", None, "run a stdio MCP server and record its calls")
    return parser


def main(argv: list[str]) -> int:
    options = build_parser().parse_args(argv)
    return run_command(lambda: options.run(options))


def _init(options: Namespace) -> None:
    if options.print:
        print(install.printable_entries(hooked_host(options.host or install.DEFAULT_HOST)))
    elif options.host:
        raise ACRError("--host goes with --print. Without it, `init` sets up every installed host.")
    else:
        print(*install.install(acr_home(), residue=options.residue), sep="\n")


def _remove(options: Namespace) -> None:
    print(*install.remove(acr_home()), sep="\n")


def _status(options: Namespace) -> int:
    if options.set_aside:
        with open_ledger(acr_home()) as db:
            for reason, item in db.execute("SELECT reason, item FROM set_aside ORDER BY at_ms"):
                print(reason, "".join(filter(str.isprintable, item)), sep="\n  ")
        return 0
    found = diagnosis.findings(acr_home())
    for finding in found:
        print(f"{'ok ' if finding.ok else 'FIX'}  {finding.name}: {finding.detail}")
        if finding.fix:
            print(f"     → {finding.fix}")
    return 0 if all(finding.ok for finding in found) else 1


def _pause(options: Namespace) -> None:
    with edit_settings(acr_home()) as settings:
        settings.paused_since = settings.paused_since or now_ms()
    print("Capture is paused, until `acr-hook resume`. Imports will leave this period out too.")


def _resume(options: Namespace) -> None:
    with edit_settings(acr_home()) as settings:
        if settings.paused_since is not None:
            settings.pauses.append((settings.paused_since, now_ms()))
        settings.paused_since = None
    print("Capture is on.")


def _exclude(options: Namespace) -> None:
    folder = options.folder.expanduser().absolute()
    with edit_settings(acr_home()) as settings:
        settings.excluded = sorted(folder_keys(options.folder).union(settings.excluded))
        settings.excluded_ms = now_ms()
    print(f"Nothing more from {folder} or below it will be recorded, imported or sent to a remote server.")
    if not folder.is_dir():
        print("There is no such folder now: check the spelling, unless you mean one from the past.")


def _include(options: Namespace) -> None:
    folder, home = options.folder.expanduser().absolute(), acr_home()
    with edit_settings(home) as settings:
        settings.excluded = sorted(set(settings.excluded) - folder_keys(options.folder))
    if load_policy(home).is_excluded(str(folder.resolve())):
        raise ACRError(f"{folder} is below an excluded folder. Include that one.")
    print(f"{folder} is recorded. `acr import --again` brings in what was left out.")
    if Connection(home=home).remote_url:
        print("That sends your server all past sessions; `acr import PATH --again` sends only some.")


def _card(options: Namespace) -> None:
    with edit_settings(acr_home()) as settings:
        settings.card = options.when
    print(_CARD_MODES[options.when])


def _residue(options: Namespace) -> None:
    with edit_settings(acr_home()) as settings:
        settings.residue = options.state == "on"
    print(f"Residue is {options.state} for sessions that start from now on.")


def _programs(options: Namespace) -> None:
    for name in options.names:
        if not re.fullmatch(r"[A-Za-z_][\w.+-]{0,63}", name):
            raise ACRError(f"{name!r} is not a program's name. Give it without a path, such as deploy.sh.")
    with edit_settings(acr_home()) as settings:
        own, given = set(settings.programs), set(options.names)
        settings.programs = sorted(own - given if options.remove else own | given)
    print(f"Your own programs: {', '.join(settings.programs) or 'none'}.")


def _ship(options: Namespace) -> None:
    install.refresh_once(acr_home())
    background.ship(acr_home(), host_named(options.host) if options.host else None, options.project)
