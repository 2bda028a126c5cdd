"""The daily tables, on rows few enough to add up by hand."""

from datetime import date

import polars as pl
import pytest

from acr_warehouse.errors import StaleInputsError
from acr_warehouse.queries.analyst import run_sql
from acr_warehouse.receipts.fields import SCHEMA
from acr_warehouse.retention.sweep import sweep_retired
from acr_warehouse.rollups.tables import FACTS
from acr_warehouse.steps.core import MERGE, SUMMARISE
from acr_warehouse.steps.running import run_step
from acr_warehouse.storage import checks
from acr_warehouse.storage.publish import Draft
from tests.support.receipts import DAY, MINUTE, SECOND, at_utc, now, receipt, turn

T = at_utc("2026-03-01T10:00")
CORE = ("staged", "receipts", "daily_summaries")


def test_a_session_is_split_between_tools_the_model_and_the_user(server, agent):
    def call(target, start_s, gap_s, **fields):
        place = {"session_id": "s", "host": "claude-code"}
        return receipt(target, at=T + start_s * SECOND, gap_ms=gap_s * SECOND, **place, **fields)

    agent.send(
        call("platform:bash", 5, 10, duration_ms=4000),  # approval 5–11, running 11–15
        call("mcp:github", 13, 4, duration_ms=None),  # 13–17, of which 2 s overlap
        call("platform:fs-edit", 20, 30, duration_ms=None),  # probably approval 20–48, then 2 s
        call("platform:bash", 1000, 1, duration_ms=1000, status="failure"),  # a second burst
        turns=[turn(T, 5 * SECOND, session_id="s")],
    )
    server.run_steps(*CORE)
    parts = "sum(tools_ms), sum(waiting_on_you_ms), sum(model_ms), sum(total_ms)"
    assert run_sql(server.warehouse, f"select {parts} from daily_sessions").row(0) == (
        9000,
        34000,
        5000,
        51000,
    )
    columns = "target_system_id, status, call_count, measured_ms, gap_ms, human_ms"
    assert run_sql(server.warehouse, f"select {columns} from daily_summaries order by all").rows() == [
        ("mcp:github", "success", 1, None, 4000, None),
        ("platform:bash", "failure", 1, 1000, None, 0),
        ("platform:bash", "success", 1, 4000, None, 6000),
        ("platform:fs-edit", "success", 1, None, 2000, 28000),
    ]


def test_only_days_with_new_data_are_rebuilt(server, agent):
    agent.send(receipt(at=T), receipt(at=T + 2 * DAY), receipt(at=T + 4 * DAY))
    assert len(server.run_steps(*CORE).days) == 3
    assert not server.run_steps(*CORE).rows_written
    agent.send(receipt(at=T + 2 * DAY))
    assert list(map(str, server.run_steps(*CORE).days)) == ["2026-03-03"]


def test_checks_return_the_rows_that_break_them():
    went_in, came_out = pl.DataFrame({"id": list("aabc")}), pl.DataFrame({"id": list("accd")})
    assert checks.lost_or_doubled(went_in, came_out).sort("id").rows() == [
        ("b", 1, 0),
        ("c", 1, 2),
        ("d", 0, 1),
    ]
    rows = pl.DataFrame({"agent_id": list("xxy"), "is_turn": [False, True, False]})
    summary = pl.DataFrame({"agent_id": list("xy"), "call_count": [1, 2]})
    assert checks.miscounted_calls(rows, summary).rows() == [("y", 1, 2)]


@pytest.mark.contract
def test_an_id_may_come_back_only_after_more_than_a_day():
    came_out = {
        date(2026, 3, day): pl.DataFrame({"id": list(ids)}) for day, ids in ((1, "ab"), (2, "a"), (3, "b"))
    }
    offenders = checks.lost_or_doubled_by_day(pl.DataFrame({"id": list("abc")}), came_out)
    assert offenders.sort("id").rows() == [("a", 1, 2), ("c", 1, 0)]


def test_a_swap_needs_live_inputs_and_passing_checks(server):
    warehouse, frame = server.warehouse, pl.DataFrame({"n": [1]})

    def draft():
        made = Draft(warehouse)
        made.write("example", frame)
        return made

    draft().publish([])
    first = warehouse.live_files("example")
    with pytest.raises(StaleInputsError):
        draft().publish([])
    failing = draft()
    failing.check(
        "example",
        checks.SCHEMA,
        checks.wrong_columns(warehouse, failing.files[0], pl.Schema({"n": pl.String})),
    )
    assert failing.publish(first).failed_checks
    assert warehouse.live_files("example") == first
    draft().publish(first)
    with pytest.raises(StaleInputsError):
        draft().publish(first)

    # Five were written. Within the grace period a query may still be reading any of them.
    assert sweep_retired(warehouse, now() + 20 * MINUTE) == 0
    assert sweep_retired(warehouse, now() + 40 * MINUTE) == 4
    assert [name for name, _ in warehouse.lake.list_files("example")] == [
        warehouse.live_files("example")[0].name
    ]


def test_a_day_beside_new_rows_is_rewritten_only_if_its_times_change(server, agent):
    midnight = (T // DAY + 1) * DAY

    def send_and_list(at, session):
        agent.send(receipt(at=at, duration_ms=4000, session_id=session))
        server.run_steps(*CORE)
        return min(server.warehouse.live_files("receipts"), key=lambda file: file.day).name

    first = send_and_list(midnight - 2000, "s")
    assert send_and_list(midnight, "other") == first
    assert send_and_list(midnight + MINUTE, "s") == first
    assert send_and_list(midnight, "s") != first
    # Of its 4 s, the last 2 are now shared.
    by_day = "select sum(wall_ms) from daily_summaries group by day order by day"
    assert run_sql(server.warehouse, by_day).to_series().to_list() == [3000, 11000]


def test_files_without_times_answer_at_once_and_at_every_point_of_their_upgrade(server, agent):
    warehouse, midnight = server.warehouse, (T // DAY + 1) * DAY
    agent.send(*(receipt(at=midnight + at, duration_ms=4000, session_id="s") for at in (-2000, 0, 2 * DAY)))
    server.run_steps(*CORE)
    draft, stored = Draft(warehouse), warehouse.live_files("receipts")
    for file in stored:
        place = {"shard": file.shard, "first_day": file.day}
        old = draft.write("receipts", warehouse.read([file], SCHEMA), **place)
        draft.write("daily_summaries", pl.DataFrame({"agent_id": [agent.id]}), built_from=old.name, **place)
    draft.write("lens_friction", pl.DataFrame({"agent_id": [agent.id]}), shard=file.shard)
    draft.publish(warehouse.live_files("receipts", *FACTS))

    def check():
        days = agent.get("activity", scope="all")["days"]
        assert [day["wall_ms"] for day in days] == [3000, 3000, 4000]
        assert run_sql(warehouse, "select sum(wall_ms) from calls").item() == 10000

    check()
    assert run_sql(warehouse, "select sum(wall_ms) from daily_summaries").item() == 10000
    for day in sorted((file.day for file in stored), reverse=True):
        for step in (MERGE, SUMMARISE):
            assert day in step.stale_days(warehouse)
            run_step(warehouse, step, days=[day])
            check()
    assert not any(step.stale_days(warehouse) for step in (MERGE, SUMMARISE))
    assert not warehouse.live_files("lens_friction")
    assert agent.get("activity", scope="all")["served_from"] == "table"
