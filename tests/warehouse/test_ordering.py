"""The quick ordering, against Python's own."""

import random

import polars as pl
import pytest

from acr_warehouse.storage.ordering import numbered, order_of


@pytest.mark.parametrize("count", [0, 1, 300])
@pytest.mark.parametrize("step", [1, 2**58])
def test_rows_go_by_group_then_moment_then_tie(count, step):
    """With the long step, group and moment no longer fit in 64 bits together."""
    rng = random.Random(count)
    rows = [(rng.choice("zamqb"), rng.randrange(-4, 9) * step, f"{rng.random()}") for _ in range(count)]
    frame = pl.DataFrame(rows, {"group": pl.String, "moment": pl.Int64, "tie": pl.String}, orient="row")
    assert frame[order_of(numbered(frame["group"]), frame["moment"], frame["tie"])].rows() == sorted(rows)
