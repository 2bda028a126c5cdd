from acr_sdk.contracts import ids
from tests.lenses.support import BASH, T, call, pick


def listed(body):
    return [row["receipt_id"] for row in body["receipts"]]


def test_pages_lose_and_repeat_nothing_though_times_tie_and_calls_arrive(me):
    me.send(*(call(n // 4, receipt_id=f"call{n}") for n in range(10)))
    newest_first = sorted(((n // 4, ids.receipt_id(f"call{n}")) for n in range(10)), reverse=True)
    seen, cursor, left = [], "", []
    while cursor is not None:
        page = me.lens("receipts", limit=3, cursor=cursor)
        seen, cursor = seen + listed(page), page["next_cursor"]
        left.append(page["match_count"])
        me.send(call(100))
    assert seen == [receipt_id for _, receipt_id in newest_first]
    assert left == [10, 7, 4, 1]


def test_filters(me):
    me.send(
        call(0, BASH, "failure", operation="go", category="code", receipt_id="a"),
        call(1, BASH, operation="git", category="code", receipt_id="b"),
        call(2, anomaly_flagged=True, receipt_id="c"),
    )
    for query, names in (
        ({"target": BASH}, "ba"),
        ({"target": "mcp:gh"}, "c"),
        ({"operation": "git"}, "b"),
        ({"category": "code", "status": "failure"}, "a"),
        ({"anomaly": "true"}, "c"),
        ({"anomaly": "false"}, "cba"),
        ({"since": T + 1000, "until": T + 2000}, "b"),
        ({"status": "timeout"}, ""),
    ):
        assert listed(me.lens("receipts", **query)) == [ids.receipt_id(name) for name in names], query


def test_one_receipt_by_its_own_id_or_the_hosts(me):
    me.send(call(0, BASH, ms=None, gap_ms=700, receipt_id="toolu_1"), call(1))
    for name in ("toolu_1", ids.receipt_id("toolu_1")):
        found = me.lens("receipts", receipt_id=name)["receipt"]
        assert pick(found, "request_timestamp_ms", "duration_ms", "gap_ms") == (str(T), None, 700)
    assert pick(me.lens("receipts", receipt_id="toolu_2"), "state", "receipt") == ("insufficient", None)
