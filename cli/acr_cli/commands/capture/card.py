"""Print a session's card, from local data alone."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "session",
        nargs="?",
        help="an id, its start, or - for a status line's JSON on stdin (default: the latest)",
    )
    which.add_argument("--list", action="store_true", help="list the recent sessions")
    parser.add_argument("--line", action="store_true", help="one line, for a status line")


def run(arguments: argparse.Namespace) -> int:
    from acr_hook.card import session_card as card

    flags = [flag for flag in ("--list", "--line") if getattr(arguments, flag[2:])]
    return card.main([*flags, *(["--", arguments.session] if arguments.session is not None else [])])
