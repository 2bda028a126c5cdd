import hashlib

import pytest

from acr_cli.showing import render
from tests.lenses.support import BASH, EDIT, READ, call, pick, picks


def go(second, status="success", **fields):
    return call(second, BASH, status, 1000, operation="go", **fields)


def test_what_follows_a_failure_needs_no_chain_id(me):
    me.send(
        *(go(0, "failure"), call(2, EDIT), call(3, EDIT), go(9), call(11, READ)),
        *(go(100, "failure"), call(102, EDIT), go(103, "refused")),
        # The fifth call after it is too late to be the same attempt.
        *(call(200, status="timeout"), *(call(201 + n, READ) for n in range(4)), call(210)),
    )
    body = me.lens("compensation")
    columns = (
        "chain_pattern",
        "operations",
        "frequency",
        "recovered_count",
        "avg_overhead_ms",
        "share_of_chains",
    )
    assert picks(body["patterns"], *columns) == [
        ([BASH, EDIT, BASH], ["go", None, "go"], 2, 1, 7000, 0.666667),
        (["mcp:github", READ], [None, None], 1, 0, 1100, 0.333333),
    ]
    assert pick(body["summary"], "total_chains", "inferred_chains", "recovered_chains") == (3, 3, 1)
    # The entropy of (2/3, 1/3) is 0.918296 bits.
    assert body["summary"]["agent_stability"] == 0.081704


@pytest.mark.parametrize(
    "later",
    [go(0.5), go(602), go(5, session_id="other"), go(5, subagent_id="a"), go(5, is_time_approximate=True)],
    ids=["parallel", "after idling", "other session", "other subagent", "no time of its own"],
)
def test_a_call_that_cannot_be_a_response_starts_no_chain(me, later):
    me.send(go(0, "failure"), later)
    assert pick(me.lens("compensation"), "state", "patterns") == ("insufficient", [])


def test_declared_chains_go_by_position(me):
    me.send(
        call(0, "api:b.com", chain_id="c", chain_position=1),
        call(1, "mcp:a", "failure", chain_id="c", chain_position=0),
        call(2, chain_id="alone"),
    )
    body = me.lens("compensation", window="day")
    assert picks(body["patterns"], "pattern_hash", "is_inferred", "recovered_count", "avg_overhead_ms") == [
        (hashlib.sha256(b'["mcp:a","api:b.com"]').hexdigest(), False, None, 1100)
    ]
    assert (body["scope"], body["summary"]["agent_stability"]) == ("day", 1)


def test_whether_an_unnamed_program_was_put_right_is_not_seen(me):
    def other(second, status):
        return call(second, BASH, status, 1000, operation="other")

    me.send(go(0, "failure"), go(2), other(1000, "failure"), other(1002, "success"))
    body = me.lens("compensation")
    assert picks(body["patterns"], "operations", "recovered_count") == [
        (["go", "go"], 1),
        (["other", "other"], None),
    ]
    assert "1  of 1 failure, within 4 calls; not seen for 1 more" in render("compensation", body)
