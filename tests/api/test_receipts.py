import codecs
import gzip
import hashlib
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from acr_warehouse.catalog.files import LANDING
from acr_warehouse.receipts.fields import FIELDS
from tests.api.support import RECEIPTS, error_of, post_bytes, stored
from tests.support.environment import wait_until
from tests.support.receipts import HOUR, at_utc, now, receipt, turn

NOON = at_utc("2025-03-04T12:00")
# As an existing ACR client sends it.
FULL = {
    "receipt_id": "call-1",
    "emitter": {"provider_class": "anthropic", "composition_hash": "abc"},
    "target": {"system_id": "MCP:GitHub-Server", "system_type": "mcp_server", "operation": "créer"},
    "interaction": {
        "category": "research",
        "status": "failure",
        "request_timestamp_ms": NOON + 0.75,
        "response_timestamp_ms": NOON + 900,
        "duration_ms": 340.5,
        "retry_count": 2,
        "error_code": "429",
        "result_used": False,
    },
    "anomaly": {"flagged": True, "category": "other", "detail": "PRIVATE-TEXT"},
    "categories": {"activity_class": "language", "anything": "PRIVATE-TEXT"},
    "session_id": "PRIVATE-TEXT",
    "preceded_by": "/home/PRIVATE-TEXT",
    "arguments": "PRIVATE-TEXT",
}


def hashed(prefix, text):
    return f"{prefix}_{hashlib.sha256(text.encode()).hexdigest()[:16]}"


@pytest.mark.contract
def test_a_receipt_is_stored_with_only_the_declared_fields(server, agent):
    before = now()
    response = agent.request("POST", RECEIPTS, json=FULL)
    assert response.status_code == 201
    assert response.json() == {
        "accepted": 1,
        "receipt_ids": [hashed("rcpt", "call-1")],
        "composition_last_updated_minutes_ago": None,
        "skill_signals": [],
    }
    (row,) = stored(server)
    assert before <= row.pop("received_at_ms") <= now()
    assert {name: value for name, value in row.items() if value is not None} == {
        "agent_id": agent.id,
        "receipt_id": hashed("rcpt", "call-1"),
        "session_id": hashed("ses", "PRIVATE-TEXT"),
        "request_timestamp_ms": NOON,
        "response_timestamp_ms": NOON + 900,
        "source": "agent",
        "status_source": "agent",
        "duration_source": "agent",
        "target_system_id": "mcp:github",
        "operation": "créer",
        "category": "research",
        "status": "failure",
        "duration_ms": 340.5,
        "retry_count": 2,
        "error_code": "429",
        "result_used": False,
        "anomaly_flagged": True,
        "anomaly_category": "other",
        "composition_hash": "abc",
        "activity_class": "language",
    }
    assert "PRIVATE-TEXT" not in str(server.warehouse.read(server.warehouse.live_files(LANDING)).to_dicts())


@pytest.mark.contract
def test_a_retry_adds_nothing_but_calls_without_ids_are_all_counted(server, agent):
    named = [receipt(at=NOON, receipt_id=f"call-{n}") for n in range(3)]
    assert agent.send(*named)["receipt_ids"] == agent.send(*named)["receipt_ids"]
    assert len(set(agent.send(receipt(at=NOON), receipt(at=NOON))["receipt_ids"])) == 2
    assert len(stored(server)) == 5


def test_null_reads_as_absent_and_no_duration_is_made_from_timestamps(server, agent):
    nulls = receipt(at=NOON, duration_ms=None, gap_ms=700)
    for field in FIELDS:
        if field.wire:
            parent, _, name = field.wire.rpartition(".")
            (nulls.setdefault(parent, {}) if parent else nulls).setdefault(name, None)
    parents = {**receipt(at=NOON + 1), "emitter": None, "anomaly": None, "categories": None}
    agent.post(RECEIPTS, {"receipts": [nulls, parents], "turns": None})
    assert stored(server, "duration_ms, duration_source, response_timestamp_ms, category") == [
        {
            "duration_ms": None,
            "duration_source": None,
            "response_timestamp_ms": NOON + 700,
            "category": "tool_call",
        },
        {
            "duration_ms": 100,
            "duration_source": "agent",
            "response_timestamp_ms": None,
            "category": "tool_call",
        },
    ]


def test_an_end_before_the_start_loses_the_end_and_keeps_the_call(server, agent):
    agent.send(receipt(at=NOON, gap_ms=-HOUR))
    assert stored(server, "response_timestamp_ms") == [{"response_timestamp_ms": None}]


def test_turns_are_not_counted_as_calls(server, agent):
    assert agent.send(receipt(at=NOON), turns=[turn(NOON, 50), turn(NOON + 60, 50)])["accepted"] == 1
    assert agent.send(turns=[turn(NOON + 200, 50)])["receipt_ids"] == []
    assert len(stored(server)) == 1
    assert sum(file.row_count for file in server.warehouse.live_files(LANDING)) == 4


def test_a_body_reads_the_same_however_it_was_saved_or_zipped(server, agent):
    def text(number, **layout):
        return json.dumps({**FULL, "receipt_id": f"call-{number}"}, ensure_ascii=False, **layout)

    for content in (
        text(0).encode(),
        codecs.BOM_UTF8 + text(1).encode(),
        ("\n" + text(2, indent=2) + "\n\n").replace("\n", "\r\n").encode(),
        text(3).encode("utf-16"),
    ):
        assert post_bytes(agent, content).status_code == 201
    halves = text(5).encode()[:50], text(5).encode()[50:]
    for content in (gzip.compress(codecs.BOM_UTF8 + text(4).encode()), b"".join(map(gzip.compress, halves))):
        assert post_bytes(agent, content, content_encoding="gzip").status_code == 201
    rows = stored(server, "* exclude (receipt_id, received_at_ms)")
    assert rows == [rows[0]] * 6


def test_half_an_emoji_does_not_cost_the_receipt(server, agent):
    assert post_bytes(agent, json.dumps(receipt(label="cut \ud83d"))).status_code == 201
    assert stored(server, "label") == [{"label": "cut ?"}]


def test_an_invalid_receipt_is_named_by_index_and_field_and_refuses_its_batch(server, agent):
    for bad, field, cause in [
        (receipt(status="fine"), "interaction.status", "one of success, failure"),
        (receipt(status=None), "interaction.status", "is required"),
        ({"interaction": receipt()["interaction"]}, "target", "is required"),
        (receipt("https://example.com/PRIVATE-TEXT"), "target.system_id", "such as mcp:github"),
        (receipt(duration_ms=-1), "interaction.duration_ms", ">= 0"),
        (receipt(duration_ms="340"), "interaction.duration_ms", "got `str`"),
        (receipt(at=NOON // 1000), "interaction.request_timestamp_ms", "milliseconds since the epoch"),
        (
            receipt(at=now() + 10_000 * HOUR),
            "interaction.request_timestamp_ms",
            "ahead of the server's clock",
        ),
        (receipt(error_code="PRIVATE-TEXT" * 5), "interaction.error_code", "<= 50"),
        ({**receipt(), "emitter": {"provider_class": "me"}}, "emitter.provider_class", "one of anthropic"),
        (None, "", "got `null`"),
    ]:
        error = error_of(agent.request("POST", RECEIPTS, json={"receipts": [receipt(), receipt(), bad]}), 400)
        assert (error["code"], error["list"], error["index"]) == ("INVALID_INPUT", "receipts", 2)
        assert error["field"] == field
        assert error["message"].startswith(f"receipts[2].{field}".rstrip("."))
        assert cause in error["message"]
        assert "PRIVATE-TEXT" not in error["message"]
    alone = error_of(agent.request("POST", RECEIPTS, json=receipt(status="fine")), 400)
    assert (alone["index"], alone["field"]) == (0, "interaction.status")
    of_turn = error_of(agent.request("POST", RECEIPTS, json={"turns": [turn(NOON, 1), {}]}), 400)
    assert (of_turn["list"], of_turn["index"], of_turn["field"]) == ("turns", 1, "request_timestamp_ms")
    assert server.warehouse.live_files(LANDING) == []


def test_a_body_that_is_no_batch_says_why(agent):
    one = json.dumps(receipt())
    for content, cause in [
        ("", "not valid JSON"),
        (one[:-5], "not valid JSON"),
        (f"{one}\n{one}", "not valid JSON"),
        (one.replace("100}", "NaN}"), "not valid JSON"),
        ('{"extra":' + "[" * 100_000, "not valid JSON"),
        (b"\xff\xfe\xfd", "not valid JSON"),
        (f"[{one}]", '{"receipts": [...]}'),
        ('{"receipts": []}', "at least one"),
    ]:
        assert cause in error_of(post_bytes(agent, content), 400)["message"]


def test_a_batch_holds_ten_thousand(agent):
    batch = [receipt()] * 10_000
    assert agent.send(*batch)["accepted"] == 10_000
    assert (
        "10000"
        in error_of(agent.request("POST", RECEIPTS, json={"receipts": [*batch, FULL]}), 400)["message"]
    )


@pytest.mark.contract
def test_concurrent_agents_with_different_fields_keep_their_own_rows(server):
    agents = [server.new_agent() for _ in range(4)]
    extras = [{}, {"label": "a"}, {"retry_count": 3}, {"duration_ms": None, "is_piped": True}]

    def send(number):
        agents[number % 4].send(receipt(at=NOON + number, **extras[number % 4]))

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(send, range(80)))
    plain = {"label": None, "retry_count": None, "duration_ms": 100, "is_piped": None}
    assert stored(server, f"agent_id, {', '.join(plain)}") == [
        {"agent_id": agents[number % 4].id, **plain, **extras[number % 4]} for number in range(80)
    ]


@pytest.mark.contract
def test_small_landing_files_are_merged_without_the_pipeline(server, agent):
    other = server.new_agent()
    for number in range(64):
        (agent if number % 2 else other).send(receipt(at=NOON + number * HOUR))
    wait_until(lambda: len(server.warehouse.live_files(LANDING)) == 1)
    for each in (agent, other):
        assert each.get("friction", scope="all")["summary"]["total_interactions"] == 32
