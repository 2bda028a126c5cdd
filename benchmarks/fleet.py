"""`acr fleet`, for a week of a fleet's receipts and as many in the week before.

Receipts are landed directly, and merged and summarised in this process. The answers come over HTTP from a
real `acr serve`, which keeps no answer. The target is for `--receipts 10000000`.
"""

import argparse
import os
import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import polars as pl
import psutil

from acr_sdk.answers.fleet import GROUPINGS
from acr_warehouse.catalog.agents import agents
from acr_warehouse.receipts.landing import land
from acr_warehouse.storage.warehouse import Warehouse
from benchmarks.ingestion import register
from benchmarks.receipts import batches
from benchmarks.warehouse import RECEIPTS_AN_AGENT
from tests.fleet.support import Replica, running
from tests.support.environment import isolated_environment
from tests.support.fleet import fleet_storage
from tests.support.receipts import DAY, HOUR, MINUTE, now
from tests.support.server import run_steps

KEY, TEAMS, READS = "a-benchmarks-operator-key", 20, 3
# Of the receipts, as in real transcripts, about this share more are turns.
TURNS = 0.5


def with_turns(calls: pl.DataFrame) -> pl.DataFrame:
    calls = calls.with_columns(model=pl.lit("claude-sonnet-4-5"))
    start = pl.col("request_timestamp_ms")
    turns = calls.gather_every(round(1 / TURNS)).select(
        *("agent_id", "received_at_ms", "session_id", "host", "project", "model"),
        receipt_id=pl.col("receipt_id").str.replace("rcpt_", "turn_"),
        is_turn=True,
        request_timestamp_ms=start - 1000,
        response_timestamp_ms=start,
        **dict.fromkeys(("input_tokens", "output_tokens", "tokens_used"), pl.col("decision_tokens") + 1),
    )
    return pl.concat([calls, turns], how="diagonal_relaxed").cast(calls.schema)


def time_answer(server: Replica, title: str, route: str, calls: int | None = None, **query: str) -> None:
    process, seconds = psutil.Process(server.process.pid), []
    cpu = sum(process.cpu_times()[:2])
    for _ in range(READS):
        started = time.perf_counter()
        response = server.client.http.get(
            f"/api/v1/operator/{route}", params=query, headers={"X-Api-Key": KEY}
        )
        seconds.append(time.perf_counter() - started)
    body, cpu = response.raise_for_status().json(), (sum(process.cpu_times()[:2]) - cpu) / READS
    if calls and body["totals"]["interaction_count"] != calls:
        raise SystemExit(f"{body['totals']['interaction_count']:,} calls were counted, and not {calls:,}.")
    print(
        f"{title}: median {statistics.median(seconds):.2f} s, first {seconds[0]:.2f} s, {cpu:.2f} s of CPU",
        flush=True,
    )


def measure(options: argparse.Namespace, folder: Path, stack: ExitStack) -> None:
    os.environ["ACR_OPERATOR_KEY"] = KEY
    server = Replica(folder / "server")
    os.environ["ACR_HOME"] = str(server.home)
    warehouse = stack.enter_context(closing(Warehouse()))
    agent_ids = list(register(warehouse, options.receipts // RECEIPTS_AN_AGENT))
    with warehouse.catalog.write() as connection:
        for team in range(TEAMS):
            theirs = agents.c.agent_id.in_(agent_ids[team::TEAMS])
            connection.execute(agents.update().where(theirs).values(team=f"team-{team}"))
    print(
        f"{options.receipts:,} calls a week by {len(agent_ids):,} agents, for {options.weeks} weeks",
        flush=True,
    )
    for week in range(options.weeks):
        end = now() - 7 * week * DAY
        for rows in batches(agent_ids, options.receipts, end - 7 * DAY + 3 * HOUR, end - 2 * HOUR):
            land(warehouse, with_turns(rows))
        run_steps(warehouse, "staged", "receipts", "daily_summaries")
    stack.enter_context(running(server))
    for by in GROUPINGS:
        time_answer(server, f"By {by} (target: 1 s)", "report", options.receipts, by=by)
    time_answer(server, "Advice", "advice")
    # What a week at this rate brings in the quarter of an hour between two runs of the pipeline.
    new = max(options.receipts // (7 * 96) // 100, 1) * 100
    for rows in batches(agent_ids, new, now() - 45 * MINUTE, now() - 30 * MINUTE):
        land(warehouse, with_turns(rows))
    time_answer(server, f"By team, with {new:,} calls just landed", "report", options.receipts + new)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fleet", action="store_true", help="store on S3 and Postgres")
    parser.add_argument("--receipts", type=int, default=1_000_000, help="in a week, 5,000 for each agent")
    parser.add_argument("--weeks", type=int, choices=(1, 2), default=2, help="1 leaves the week before empty")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.enter_context(isolated_environment(folder))
        os.environ.update(stack.enter_context(fleet_storage()) if options.fleet else {})
        measure(options, folder, stack)


if __name__ == "__main__":
    main()
