"""`log_interaction`: read back at once, safe in an outage, and never a second copy of a hook's call."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from acr_hook.percall.files import SHIPPER_STAMP_NAME, SPOOL_FORMAT, append_line
from acr_sdk.contracts import ids
from tests.mcp_server.support import acr_mcp, column, hook_saw
from tests.support.environment import acr, run
from tests.support.receipts import MINUTE, now, receipt


@pytest.fixture(autouse=True)
def _no_shipper(home):
    """Only the MCP server sends, so each test shows that it does."""
    (home / SHIPPER_STAMP_NAME).touch()


def stored(server, *names, **query):
    return column(server.home_agent().get("receipts", **query)["receipts"][::-1], *names)


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_a_logged_call_is_in_the_next_answer(server, home, mode):
    with acr_mcp(client_name="codex-mcp-client", mode=mode, env={"ACR_LABEL": "ci"}) as ask:
        identity = json.loads((home / "identity.json").read_text())
        ask.log("API:api.stripe.com", duration_ms=340, category="commerce", anomaly_detail="PRIVATE-TEXT")
        ask.log("api:stripe.com", "failure", error_code=429, duration_ms=None)
        report = ask("get_friction_report", host="codex", label="ci")
        me = ask("get_my_agent").data
    assert "api:stripe.com | 340ms | 2 | 1 | 340ms" in report.text
    assert (me["agent_id"], me["provider_class"]) == (identity["agent_id"], "openai")
    assert stored(server, "duration_ms", "gap_ms", "error_code") == [(340, None, None), (None, None, "429")]
    assert not [path for path in home.rglob("*") if path.is_file() and b"PRIVATE" in path.read_bytes()]


def test_every_field_is_stored(server):
    fields = {
        "duration_ms": 5,
        "queue_wait_ms": 6,
        "retry_count": 0,
        "response_size_bytes": 7,
        "tokens_used": 8,
        "decision_tokens": 9,
        "context_bytes": 10,
        "prompt_cache_hit_ratio": 0.5,
        "result_used": False,
        "substitution_of": "mcp:a",
        "preceded_by": "mcp:b",
        "chain_id": ids.chain_id("c"),
        "chain_position": 2,
        "activity_class": "math",
        "target_type": "database",
        "interaction_purpose": "read",
        "workflow_role": "retry",
        "workflow_phase": "plan",
        "data_shape": "text",
        "criticality": "core",
        "error_code": "429",
        "anomaly_flagged": True,
        "anomaly_category": "other",
        "category": "research",
    }
    with acr_mcp() as ask:
        ask.log(**fields)
    (row,) = json.loads(acr("sql", "select * from receipts", "--format", "json").stdout)
    assert {name: row[name] for name in fields} == fields


def test_an_outage_loses_nothing(server):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with acr_mcp(env={"ACR_API_URL": f"http://127.0.0.1:{closed.getsockname()[1]}"}) as ask:
            assert "will be sent later; do not log it again" in ask.log().text
            assert "get_friction_report is unavailable. Cannot reach" in ask.error("get_friction_report")
    with acr_mcp() as ask:
        assert ask("get_friction_report").data["total_interactions"] == 1


def test_it_fills_the_gaps_of_the_hooks_receipt(server):
    hook_saw("t1", "Bash", tool_input={"command": "pytest"}, duration_ms=900)
    hook_saw("t2", "mcp__github__search", "PreToolUse")
    with acr_mcp(client_name="claude-code") as ask:
        shell = ask.log(
            "platform:bash",
            "failure",
            duration_ms=5000,
            error_code="x",
            anomaly_category="other",
            retry_count=2,
            interaction_purpose="verify",
            workflow_phase="test",
        )
        github = ask.log("mcp:github", "timeout", duration_ms=70, error_code="504")
    assert shell.data["enriched"] and github.data["enriched"]
    assert shell.data["kept_from_hook"] == {
        "status": "success",
        "duration_ms": 900,
        "interaction_purpose": "execute",
    }
    rows = json.loads(
        acr("sql", "select * from receipts order by target_system_id", "--format", "json").stdout
    )
    assert column(rows, "receipt_id", "session_id", "source", "status", "duration_ms", "error_code") == [
        (ids.receipt_id("t2"), ids.session_id("s1"), "hook", "timeout", 70, "504"),
        (ids.receipt_id("t1"), ids.session_id("s1"), "hook", "success", 900, None),
    ]
    filled = ("operation", "anomaly_flagged", "retry_count", "interaction_purpose", "workflow_phase")
    assert column(rows, *filled)[1] == ("pytest", True, 2, "execute", "test")
    assert rows[1]["response_timestamp_ms"] - rows[1]["request_timestamp_ms"] == 900


def test_each_hooked_call_is_enriched_once_and_the_rest_are_new(server, home):
    long_ago = {
        "host": "claude-code",
        "at": now() - 6 * MINUTE,
        "tool": "mcp__github__search",
        "status": "success",
    }
    event = {"v": SPOOL_FORMAT, "id": ids.receipt_id("old"), "session": ids.session_id("s1"), **long_ago}
    append_line(str(home), json.dumps(event).encode())
    hook_saw("failed", event="PostToolUseFailure", error="No.")
    hook_saw("worked")
    hook_saw("other", "mcp__slack__post")
    with acr_mcp() as first, acr_mcp(client_name="claude-code") as second:
        answers = [first.log(status="timeout"), second.log(), first.log(), second.log()]
    with acr_mcp(client_name="codex-mcp-client") as another_host:
        answers.append(another_host.log("mcp:slack"))
    assert [answer.data["enriched"] for answer in answers] == [True, True, False, False, False]
    assert [answer.data["receipt_id"] for answer in answers[:2]] == [
        ids.receipt_id("failed"),
        ids.receipt_id("worked"),
    ]
    assert len(stored(server, "receipt_id")) == 4 + 3


def test_acrs_own_calls_a_pause_and_an_exclusion_leave_no_receipt(server, tmp_path):
    hook_saw("own", "mcp__acr__orient_me")
    with acr_mcp(cwd=tmp_path) as ask:
        ask("orient_me")
        assert "own tools stay out" in ask.log("mcp:acr").text
        run("acr-hook", "pause")
        assert ask.log().data == {"recorded": False, "reason": "the user has paused capture"}
        assert "paused capture" in ask("orient_me").text
        run("acr-hook", "resume")
        run("acr-hook", "exclude", tmp_path)
        assert "excluded" in ask.log().text
        assert ask("orient_me").data["total_interactions"] == 0


def test_three_servers_and_the_cli_work_at_once_during_ingestion(server):
    me, is_over = server.home_agent(), Event()

    def ingest():
        sent = 0
        while not is_over.wait(0.1):
            sent += me.send(*(receipt("api:bulk.com") for _ in range(100)))["accepted"]
        return sent

    def log_and_read(ask, number):
        for count in range(1, 6):
            ask.log(f"mcp:server-{number}")
            sinks = ask("get_friction_report").data["sinks"]
            assert (f"mcp:server-{number}", count) in column(sinks, "target", "interaction_count")

    def reported():
        return json.loads(acr("report", "--scope", "week", "--json").stdout)["summary"]["total_interactions"]

    with acr_mcp() as one, acr_mcp() as two, acr_mcp() as three, ThreadPoolExecutor(5) as pool:
        sending = pool.submit(ingest)
        try:
            work = [pool.submit(log_and_read, ask, number) for number, ask in enumerate((one, two, three))]
            totals = [reported() for _ in range(3)]
            for future in work:
                future.result()
        finally:
            is_over.set()
    assert totals == sorted(totals)
    assert reported() == sending.result() + 15 > 15
