from acr_hook.hosts.goose.adapter import HOST
from tests.hook.support import CWD, T0
from tests.hosts.builders.goose import database, exchange
from tests.hosts.contract import MODEL, new_id, read


def test_names_and_outcomes():
    twice = exchange(T0, new_id(), "developer__text_editor", {"command": "view"})
    blocks = [
        *twice,
        *exchange(T0, "0", "developer__shell", {"command": "make"}),
        *exchange(T0 + 1000, "0", "shell", {"command": "make"}, "The user has declined to run this tool. No"),
        *exchange(T0, "1", "shell", {"command": "make"}, isError=True, structuredContent={"timed_out": True}),
        *exchange(T0, "2", "docs__find", {}, isError=True),
        *twice,
    ]
    database("handed on", CWD, exchange(T0, new_id(), "shell", {}), provider="claude-code")
    calls = read(HOST, database("s", CWD, blocks)).calls
    assert [(call.tool.target, call.tool.operation, call.status) for call in calls] == [
        ("platform:fs-read", None, "success"),
        ("platform:bash", "make", "unknown"),
        ("platform:bash", "make", "refused"),
        ("platform:bash", "make", "timeout"),
        ("mcp:docs", "find", "failure"),
    ]
    assert {(call.end, call.duration) for call in calls} == {(None, None)}


def test_the_sums_from_before_the_ledger_count_once():
    blocks = exchange(T0, new_id(), "shell", {})
    (before,) = read(HOST, database("s", CWD, blocks, sums=(900, 90))).turns
    usage = [(1, T0 + 5000, None, 900, 90, 0, "carried_forward"), (2, T0 + 5000, MODEL, 1000, 10, 600, None)]
    restated, new = read(HOST, database("s", CWD, blocks, usage, sums=(1900, 100))).turns
    assert (restated.id, restated.tokens_used) == (before.id, 990)
    assert (new.input_tokens, new.cache_read_tokens, new.tokens_used) == (400, 600, 410)
