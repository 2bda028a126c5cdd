"""Scores the context lens's tokens against what the model's input really grew by, on real transcripts.

A step is a message with calls, and the next one. Its truth is the growth of the input between them, less
the message's own output. That still holds the host's reminders, and any output that the host did not count.
"""

import argparse
import tempfile
from pathlib import Path

import polars as pl

from acr_hook.shipping.importer import import_transcripts
from acr_sdk.delivery.connection import Connection
from acr_warehouse.queries.analyst import run_sql
from tests.support.environment import isolated_environment
from tests.support.server import running_server

LARGE_BYTES = 4000
STEPS = """
with messages as (
    select
        host, model, hash(session_id, subagent_id) as thread, output_tokens,
        made_calls_since(request_timestamp_ms, response_timestamp_ms) as since_ms,
        input_tokens + coalesce(cache_write_tokens, 0) + coalesce(cache_read_tokens, 0) as size,
        lead(size) over (partition by thread order by response_timestamp_ms) - size as growth
    from turns
    where is_message(turn_kind, operation) and size > 0
)
select
    m.host, thread, since_ms, growth, growth - m.output_tokens as truth,
    mode(target_system_id order by target_system_id) as target,
    sum(response_size_bytes) as bytes,
    sum(result_tokens(response_size_bytes, m.model))::double as by_size
from calls as c
asof join messages as m on hash(c.session_id, c.subagent_id) = thread and c.request_timestamp_ms >= since_ms
where response_size_bytes is not null and growth > 0
group by all
"""


def score(title: str, steps: pl.DataFrame, column: str) -> str:
    true, guessed = steps["truth"].sum(), steps[column].sum()
    missed = (steps[column] - steps["truth"]).abs().sum()
    return (
        f"  {title}: {steps.height} steps, {true:,.0f} tokens; in all {guessed / true - 1:+.1%}, "
        f"step by step {missed / true:.1%} off"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("transcripts", type=Path, nargs="+", help="whose results have their real lengths")
    paths = [path.resolve() for path in parser.parse_args().transcripts]
    with (
        tempfile.TemporaryDirectory() as folder,
        isolated_environment(Path(folder)),
        running_server() as server,
    ):
        import_transcripts(Connection(), paths, progress=False)
        found = run_sql(server.warehouse, STEPS).with_columns(shown=pl.min_horizontal("by_size", "growth"))
        for (host,), steps in found.sort("host").group_by("host", maintain_order=True):
            lens = Connection().agent_request("GET", "context", query={"scope": "all", "host": host})
            print(f"{host}: the lens has {lens['totals']['result_tokens']:,} tokens of results")
            print(score("by size alone", steps, "by_size"))
            print(score("capped by the growth, as the lens does", steps, "shown"))
            large = steps.filter(pl.col("bytes") > LARGE_BYTES)
            print(score(f"the same, for results over {LARGE_BYTES:,} bytes", large, "shown"))
            sums = steps.group_by("target").agg(pl.sum("truth", "shown"))
            tops = (", ".join(sums.sort(name, descending=True)["target"][:3]) for name in ("truth", "shown"))
            print(f"  top three, real | shown: {' | '.join(tops)}")


if __name__ == "__main__":
    main()
