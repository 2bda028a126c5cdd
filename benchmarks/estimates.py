"""Scores the tool time that is estimated from a gap, on the calls that have a measured duration too.

Each such call's duration is hidden, and the rule of time is asked again.

Example: python -m benchmarks.estimates ~/.claude/projects ~/.codex/sessions
"""

import argparse
import tempfile
from pathlib import Path

import polars as pl

from acr_hook.shipping.importer import import_transcripts
from acr_sdk.contracts import timing
from acr_sdk.delivery.connection import Connection
from acr_warehouse.queries.analyst import run_sql
from acr_warehouse.receipts.times.moments import timed
from tests.support.environment import isolated_environment
from tests.support.server import running_server

SCORABLE = "from calls where measured_ms is not null and response_timestamp_ms is not null"


def estimated(calls: pl.DataFrame) -> pl.DataFrame:
    hidden = calls.with_columns(
        is_turn=False, turn_kind=pl.lit(None, pl.String), duration_ms=pl.lit(None, pl.Float64)
    ).select(timing.FACTS)
    return calls.select(
        "host",
        "measured_ms",
        name=pl.coalesce("operation", "target_system_id"),
        was_held=pl.col("wait_kind").is_in(timing.ON_YOU).fill_null(False),
        estimate_ms=timed(hidden)["tool_ms"].fill_null(0),
    )


def score(title: str, calls: pl.DataFrame) -> str:
    sums = calls.group_by("name").agg(pl.col("measured_ms", "estimate_ms").sum())
    true, guessed = (sums[name].sum() for name in ("measured_ms", "estimate_ms"))
    tops = (", ".join(sums.sort(name, descending=True)["name"][:3]) for name in sums.columns[1:])
    return (
        f"{title}: {calls.height:,} calls, measured {true / 1000:,.0f} s, estimated {guessed / 1000:,.0f} s "
        f"({guessed / true - 1:+.1%}); top three {' | '.join(tops)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("transcripts", type=Path, nargs="+")
    paths = [path.resolve() for path in parser.parse_args().transcripts]
    with (
        tempfile.TemporaryDirectory() as folder,
        isolated_environment(Path(folder)),
        running_server() as server,
    ):
        import_transcripts(Connection(), paths, progress=False)
        calls = estimated(run_sql(server.warehouse, SCORABLE))
    for (host,), of_host in calls.sort("host").group_by("host", maintain_order=True):
        print(score(host, of_host))
        print(score("  without those that a prompt held up", of_host.filter(~pl.col("was_held"))))


if __name__ == "__main__":
    main()
