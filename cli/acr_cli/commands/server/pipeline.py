"""Run the Dagster pipeline, or open its UI.

The embedded server runs what is due by itself, and reports never wait for a run.

examples:
  acr pipeline run
  acr pipeline backfill --since 2026-03-01 --until 2026-03-31
  acr pipeline archive --dry-run
"""

import argparse
import os
from datetime import date


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, dest="action", metavar="ACTION")

    def action(name: str, summary: str) -> argparse.ArgumentParser:
        return actions.add_parser(name, help=summary, description=summary)

    action("run", "bring every table up to date, now").add_argument(
        "--due", action="store_true", help="only what is due, retention included"
    )
    backfill = action("backfill", "build a range of UTC days again")
    backfill.add_argument("tables", nargs="*", metavar="TABLE", help="default: all that are built by day")
    backfill.add_argument("--since", type=_day, default=date.min, help="first day (default: the oldest)")
    backfill.add_argument("--until", type=_day, default=date.max, help="last day (default: the newest)")
    action("archive", "fold receipts older than ACR_RETENTION_DAYS into daily summaries").add_argument(
        "--dry-run", action="store_true", help="say what would be folded, and change nothing"
    )
    action("ui", "serve Dagster's UI, with its daemon, on loopback").add_argument(
        "--port", type=int, help="default: 3000, or a free one"
    )


def run(arguments: argparse.Namespace) -> int:
    # Polars reads this as it is imported. With one arena, a thread takes over the memory that another freed.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "narenas:1,oversize_threshold:0,dirty_decay_ms:3000")
    from acr_cli import pipeline_actions as actions

    match arguments.action:
        case "run":
            actions.run(only_due=arguments.due)
        case "backfill":
            actions.backfill(arguments.since, arguments.until, arguments.tables)
        case "archive":
            actions.archive(is_dry_run=arguments.dry_run)
        case _:
            return actions.ui(arguments.port)
    return 0


def _day(text: str) -> date:
    from acr_warehouse.clock import ago_ms, utc_day

    try:
        return utc_day(ago) if (ago := ago_ms(text)) is not None else date.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a date such as 2026-03-01, or 7d") from None
