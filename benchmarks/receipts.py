"""A week of generated receipts, as full as the hook's, with hashed ids and heavy-tailed durations."""

import math
from collections.abc import Iterator, Sequence

import polars as pl

from acr_warehouse.receipts.fields import SCHEMA

CALLS_A_SESSION = 100
_MEAN_PAUSE_MS = 8000
# Target, operation, class of work, median milliseconds, and how many of each 100 calls.
_TOOLS = pl.DataFrame(
    [
        ("platform:bash", "git", "deterministic", 90, 12),
        ("platform:bash", "pytest", "deterministic", 2500, 6),
        ("platform:bash", "npm test", "deterministic", 3000, 3),
        ("platform:bash", "rg", "deterministic", 40, 5),
        ("platform:bash", "other", "deterministic", 200, 6),
        ("platform:fs-read", None, "deterministic", 8, 22),
        ("platform:fs-edit", None, "deterministic", 15, 14),
        ("platform:fs-write", None, "deterministic", 12, 4),
        ("platform:fs-grep", None, "deterministic", 30, 8),
        *((f"mcp:server-{n // 4}", f"tool_{n % 4}", "language", 150 + 40 * n, 1) for n in range(20)),
    ],
    ["target_system_id", "operation", "activity_class", "median_ms", "weight"],
    orient="row",
)
_BY_PERCENT = _TOOLS[[index for index, weight in enumerate(_TOOLS["weight"]) for _ in range(weight)]]
_HEX = pl.Series([f"{number:04x}" for number in range(1 << 16)])


def _uniform(of: pl.Expr, seed: int) -> pl.Expr:
    return ((of.hash(seed) // 2048) + 0.5) / 2**53


def _hashed_id(prefix: str, of: pl.Expr, seed: int) -> pl.Expr:
    quarters = [pl.lit(_HEX).gather(of.hash(seed) // 65536**place % 65536) for place in range(4)]
    return pl.concat_str(pl.lit(prefix), *quarters)


def sessions(
    agent_ids: Sequence[str], numbers: range, first_ms: int, last_ms: int, total: int
) -> pl.DataFrame:
    """Some of `total` sessions, which the agents take in turn and which start evenly over a span."""
    call = pl.col("call")
    session = call // CALLS_A_SESSION
    calls = pl.select(call=pl.int_range(numbers.start * CALLS_A_SESSION, numbers.stop * CALLS_A_SESSION))
    # The span's start sets these calls' ids apart from those of any other span.
    unique_call, unique_session = call + first_ms * 1000, session + first_ms * 1000
    tools = _BY_PERCENT[calls.select(unique_call.hash(1) % 100).to_series()]
    normal = (-2 * _uniform(unique_call, 2).log()).sqrt() * (2 * math.pi * _uniform(unique_call, 3)).cos()
    has_failed = _uniform(unique_call, 4) < 0.05
    rows = calls.hstack(tools).with_columns(
        duration_ms=(pl.col("median_ms") * normal.exp()).round().clip(1, 60_000),
        pause=-_MEAN_PAUSE_MS * _uniform(unique_call, 5).log(),
    )
    session_start = first_ms + session * ((last_ms - first_ms) / total)
    start = session_start + (pl.col("pause") + pl.col("duration_ms").shift(fill_value=0)).cum_sum().over(
        session
    )
    end = start + pl.col("duration_ms") + 50 * _uniform(unique_call, 6)
    rows = rows.with_columns(
        agent_id=pl.lit(pl.Series(agent_ids)).gather(session % len(agent_ids)),
        receipt_id=_hashed_id("rcpt_", unique_call, 7),
        is_turn=False,
        request_timestamp_ms=start,
        response_timestamp_ms=end,
        # The shipper sends every few minutes.
        received_at_ms=(end // 180_000 + 1) * 180_000 + unique_session.hash(8) % 1000,
        session_id=_hashed_id("ses_", unique_session, 9),
        host=pl.lit("claude-code"),
        project=pl.format("project-{}", unique_session.hash(10) % 3),
        source=pl.lit("hook"),
        status_source=pl.lit("hook"),
        duration_source=pl.lit("hook"),
        category=pl.lit("tool_call"),
        status=pl.when(has_failed).then(pl.lit("failure")).otherwise(pl.lit("success")),
        error_code=pl.when(has_failed).then(pl.lit("exit_1")),
        decision_tokens=(2000 * _uniform(unique_call, 11)).round(),
        interaction_purpose=pl.lit("execute"),
    )
    return rows.select(
        (pl.col(name) if name in rows.columns else pl.lit(None).alias(name)).cast(dtype)
        for name, dtype in SCHEMA.items()
    )


def batches(agent_ids: Sequence[str], receipts: int, first_ms: int, last_ms: int) -> Iterator[pl.DataFrame]:
    """In order of time, each about as large as a landing file is once the server has merged it."""
    total = receipts // CALLS_A_SESSION
    for first in range(0, total, 640):
        yield sessions(agent_ids, range(first, min(first + 640, total)), first_ms, last_ms, total)
