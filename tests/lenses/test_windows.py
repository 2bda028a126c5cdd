"""What a request's window and parameters mean, and how large an answer can get."""

import pytest

from tests.lenses.support import BASH, NOW, Subject, T, call
from tests.support.receipts import DAY, now, receipt


@pytest.mark.parametrize("window", [{"scope": "day"}, {"scope": "week"}, {"since": "2025-03-01"}])
def test_a_call_stamped_in_the_future_is_not_todays(me, window):
    me.send(call(0), receipt(at=NOW + 30 * DAY))
    assert me.lens("friction", **window)["summary"]["total_interactions"] == 1
    assert me.lens("friction", scope="all")["summary"]["total_interactions"] == 2


@pytest.mark.parametrize(
    ("query", "named"),
    [
        ({"scope": "day", "since": "2025-03-01"}, "since and scope"),
        ({"session": "s", "until": "2025-03-01"}, "session and until"),
        ({"session": "s", "scope": "week"}, "session and scope"),
        ({"porject": "shop"}, "'porject'"),
    ],
)
def test_no_parameter_is_ignored(me, query, named):
    reply = me.agent.request("GET", "friction", params=query)
    assert reply.status_code == 400 and named in reply.json()["error"]["message"]


def test_archived_calls_are_not_called_absent_and_their_retries_are_kept(server):
    me = Subject(server)
    me.send(call(0, status="failure"), call(1))
    assert me.lens("friction")["retry_overhead"]["total_retries"] == 1
    server.run_steps("staged", "receipts", "archival", now=now() + 8 * DAY)
    assert "All 2 calls in this window are archived" in me.lens("receipts")["action"]
    assert me.lens("friction")["retry_overhead"]["total_retries"] == 1


def test_a_flood_of_operations_gives_a_small_answer(me):
    me.send(
        *(
            receipt(BASH, at=T + n, status="failure", operation=f"op{n}", error_code=f"e{n}")
            for n in range(5000)
        )
    )
    for name in ("friction", "failure-registry", "target", "trend", "advice", "compensation"):
        assert len(me.agent.request("GET", name, params={"scope": "all"}).content) < 100_000, name
    (shell,) = me.lens("friction")["top_targets"]
    assert (len(shell["operations"]), shell["operation_count"]) == (100, 5000)
