"""Each turn's model and tokens, and the rows for back-off, compaction and hooks, as the ledger has them."""

import json

import pytest

from acr_hook.card.session_card import load_card
from acr_hook.card.timing import session_time
from acr_hook.history.transcripts import read_transcripts
from acr_hook.hosts.finding import find_files
from acr_hook.hosts.records import model_name
from acr_hook.ledger.database import open_ledger
from acr_hook.ledger.store import decode_batch
from acr_sdk.delivery.connection import Connection
from tests.hook.support import (
    CWD,
    SECRET,
    T0,
    files_holding,
    jsonl,
    line,
    result,
    run_import,
    stamp,
    use,
    write,
)
from tests.support.environment import samples

PARTS = ("input_tokens", "output_tokens", "cache_write_tokens", "cache_read_tokens")


def read(home, *paths):
    with open_ledger(home) as db:
        read_transcripts(home, db, find_files(paths))
        batches = [decode_batch(records) for (records,) in db.execute("SELECT records FROM sessions")]
    assert not files_holding(home)
    turns = sorted((turn for batch in batches for turn in batch.turns), key=lambda turn: turn.end)
    return [call for batch in batches for call in batch.calls], turns


def read_lines(tmp_path, lines):
    return read(tmp_path / "ledger", write(tmp_path / "in" / "s1.jsonl", jsonl(lines)))


def parts(turn):
    return tuple(getattr(turn, name) for name in PARTS)


def system(subtype, at, **fields):
    envelope = {"type": "system", "uuid": f"system-{at}", "sessionId": "s1", "cwd": CWD}
    return {**envelope, "subtype": subtype, "timestamp": stamp(at), **fields}


def answer(at, model="claude-opus-4-6", **usage):
    message = {"id": f"msg-{at}", "model": model, "usage": usage}
    return line("assistant", at, [{"type": "text", "text": SECRET}], message=message)


def retry(at, status, wait_ms):
    return system("api_error", at, error={"status": status, "message": SECRET}, retryInMs=wait_ms)


def test_a_message_keeps_its_tokens_as_they_are_billed_and_gives_its_call_its_model(tmp_path):
    usage = {
        "input_tokens": 3,
        "output_tokens": 40,
        "speed": "fast",
        "cache_creation_input_tokens": 500,
        "cache_read_input_tokens": 6000,
        "cache_creation": {"ephemeral_1h_input_tokens": 200},
        "server_tool_use": {"web_search_requests": 1},
    }
    asked = use("toolu_1", T0, "WebSearch", message={"model": "claude-opus-4-6", "usage": usage})
    found = result("toolu_1", T0 + 5, [{"type": "text", "text": "é\n"}], toolUseResult={"searchCount": 2})
    (call,), (turn,) = read_lines(tmp_path, [asked, found])
    assert (parts(turn), turn.tokens_used, turn.cache_write_1h_tokens) == ((3, 40, 500, 6000), 543, 200)
    assert (turn.is_fast, turn.web_searches) == (True, 3)
    assert (call.model, call.result_bytes) == ("claude-opus-4-6", 3)


def test_an_advisor_is_a_turn_of_its_own_model(tmp_path):
    own, advisor = {"input_tokens": 100, "output_tokens": 10}, {"input_tokens": 5000, "output_tokens": 500}
    iterations = [own, {**advisor, "model": "big"}, own]
    _, turns = read_lines(tmp_path, [answer(T0, "small", input_tokens=200, iterations=iterations)])
    found = sorted((turn.model, turn.tokens_used) for turn in turns)
    assert found == [("big", 5500), ("small", 110), ("small", 110)]


def test_back_off_compaction_and_hooks_take_their_time_from_nothing_else(tmp_path):
    hooks = [{"command": SECRET, "durationMs": 4000}, {"command": SECRET, "durationMs": 1000}]
    lines = [
        line("user", T0, SECRET),
        system("compact_boundary", T0 + 20_000, compactMetadata={"trigger": "auto"}),
        line("user", T0 + 20_000, SECRET, isCompactSummary=True),
        retry(T0 + 21_000, 529, 2000),
        retry(T0 + 24_000, 429, 5000),
        answer(T0 + 30_000, input_tokens=1),
        system("stop_hook_summary", T0 + 34_000, hookInfos=hooks),
        line("user", T0 + 40_000, SECRET),
        retry(T0 + 41_000, None, 60_000),
        line("user", T0 + 44_000, "[Request interrupted by user]"),
    ]
    _, turns = read_lines(tmp_path, lines)
    assert [(turn.kind, turn.operation or turn.error_code, turn.end - turn.start) for turn in turns] == [
        ("compaction", "auto", 20_000),
        ("api_error", "529", 2000),
        ("rate_limit", "429", 5000),
        (None, None, 10_000),
        ("hook", "Stop", 4000),
        ("api_error", "connection", 3000),
    ]
    spent = session_time([], turns)
    assert dict(spent.delays) == {"compaction": 20_000, "backoff": 10_000, "hook": 4000}
    assert spent.active_ms == 44_000


def test_a_used_up_quota_is_a_rate_limit_and_no_message(tmp_path):
    said = answer(T0, "<synthetic>") | {"isApiErrorMessage": True, "error": "rate_limit"}
    _, (turn,) = read_lines(tmp_path, [said])
    assert (turn.kind, turn.error_code, turn.model) == ("rate_limit", "usage_limit", None)


def test_codex_turns_follow_its_settings_and_name_a_compaction_and_an_error(tmp_path):
    def item(at, kind, **payload):
        return {"timestamp": stamp(T0 + at), "type": kind, "payload": payload}

    used = {
        "input_tokens": 100,
        "cached_input_tokens": 40,
        "cache_write_input_tokens": 25,
        "output_tokens": 7,
    }
    error = {"message": SECRET, "codex_error_info": {"http_connection_failed": {"http_status_code": 502}}}
    lines = [
        item(0, "session_meta", id="t1", cwd=CWD),
        item(0, "event_msg", type="thread_settings_applied", thread_settings={"service_tier": "priority"}),
        item(0, "turn_context", model="gpt-5.4"),
        item(1000, "response_item", type="message", role="assistant"),
        item(
            1000, "event_msg", type="token_count", info={"last_token_usage": used, "total_token_usage": used}
        ),
        item(9000, "compacted", message=SECRET),
        item(9500, "event_msg", type="task_complete", turn_id="u1", error=error),
    ]
    _, (message, compaction, failed) = read_lines(tmp_path, lines)
    assert (message.model, message.is_fast, parts(message)) == ("gpt-5.4", True, (35, 7, 25, 40))
    assert (compaction.kind, compaction.end - compaction.start) == ("compaction", 8000)
    assert (failed.kind, failed.error_code) == ("api_error", "502")


def test_gemini_bills_thoughts_as_output_and_logs_its_errors(tmp_path):
    tokens = {"input": 100, "cached": 60, "output": 5, "thoughts": 20, "tool": 1}
    said = f"[API Error: {json.dumps({'error': {'code': 429, 'message': SECRET}})}]"
    lines = [
        {"sessionId": "s1", "projectHash": "p", "startTime": stamp(T0)},
        {"id": "a", "type": "gemini", "timestamp": stamp(T0), "model": "gemini-2.5-pro", "tokens": tokens},
        {"id": "b", "type": "error", "timestamp": stamp(T0 + 1), "content": said},
    ]
    _, (message, failed) = read_lines(tmp_path, lines)
    assert (message.model, parts(message)) == ("gemini-2.5-pro", (41, 25, None, 60))
    assert (failed.kind, failed.error_code) == ("rate_limit", "429")


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "us.anthropic.claude-sonnet-4-5-20250929-v1:0"),
        ("anthropic/claude-opus-4.6[1m]", "anthropic/claude-opus-4.6[1m]"),
        ("/srv/secret/qwen.gguf", "qwen.gguf"),
        ("C:\\secret\\qwen.gguf", "qwen.gguf"),
        ("<synthetic>", None),
        ("m" * 129, None),
        (7, None),
    ],
)
def test_a_model_is_a_name_and_never_a_path(given, kept):
    assert model_name(given) == kept


@pytest.mark.parametrize(
    ("folder", "tokens", "overloads"),
    [
        ("claude-code", [90_281, 233_023, 5_080_922, 102_161_857], (0, 0)),
        ("claude-code-long", [7638, 96_319, 3_326_015, 57_202_524], (29, 265)),
    ],
)
def test_the_samples_tokens_and_overloads_are_as_counted_apart(tmp_path, folder, tokens, overloads):
    _, turns = read(tmp_path, samples() / folder)
    assert [sum(getattr(turn, name) or 0 for turn in turns) for name in PARTS] == tokens
    waits = [turn.end - turn.start for turn in turns if turn.error_code == "529"]
    assert (len(waits), round(sum(waits) / 1000)) == overloads


def test_real_sessions_cost_the_same_on_the_card_and_in_both_reports(home, server):
    run_import(samples() / "claude-code-long")
    cost, context = (
        Connection().agent_request("GET", lens, query={"scope": "all"}) for lens in ("cost", "context")
    )
    assert [cost["totals"][name] for name in PARTS] == [7638, 96_319, 3_326_015, 57_202_524]
    with open_ledger(home) as db:
        for row in cost["by_session"]:
            assert load_card(db, row["session_id"], home).spent.cost_usd == pytest.approx(row["cost_usd"])
    paid_for_input = sum(part["cost_usd"] for part in cost["by_kind"] if part["kind"] != "output")
    assert 0 < context["totals"]["carry_cost_usd"] < paid_for_input < context["cost_usd"]
    assert context["median_start_tokens"] > 10_000 and not files_holding(home)
