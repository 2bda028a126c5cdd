"""A kept plan answers for the frames that it is given now, and for no others."""

from concurrent.futures import ThreadPoolExecutor

import duckdb
import polars as pl
import pytest

from acr_warehouse.storage.engine import Engine, Query

SUM = "select count(*) as calls, sum(took::bigint) as took from calls where took is not null"


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    return Engine(tmp_path_factory.mktemp("home"))


def summed(engine, values, dtype=pl.Int64):
    (row,) = engine.rows(Query(SUM, {"calls": pl.DataFrame({"took": values}, {"took": dtype})}))
    return row["calls"], row["took"]


def test_a_plan_assumes_nothing_of_the_first_rows_that_it_saw(engine):
    assert summed(engine, []) == (0, None)
    assert summed(engine, [None, None]) == (0, None)
    assert summed(engine, [1, None, 2**40]) == (2, 2**40 + 1)
    assert summed(engine, [2.0, 3.0], pl.Float64) == (2, 5)
    assert summed(engine, [1] * 400_000) == (400_000, 400_000)


def test_threads_never_see_each_others_rows(engine):
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda n: summed(engine, [n] * n), range(1, 200)))
    assert found == [(n, n * n) for n in range(1, 200)]


def test_an_asof_join_runs_again_and_again(engine):
    text = "select sum(began) as began from calls asof join turns on called >= began"
    for turns in ([1, 4], [2, 3], [0]):
        frames = {"calls": pl.DataFrame({"called": [2, 5]}), "turns": pl.DataFrame({"began": turns})}
        assert engine.rows(Query(text, frames)) == [{"began": sum(turns)}]


def test_a_query_works_again_after_it_failed(engine):
    with pytest.raises(duckdb.ConversionException):
        summed(engine, ["slow"], pl.String)
    assert summed(engine, ["4", "5"], pl.String) == (2, 9)
