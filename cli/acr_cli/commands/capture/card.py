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
    from acr_hook.card.session_card import print_card

    return print_card(arguments.session, as_list=arguments.list, as_line=arguments.line)
