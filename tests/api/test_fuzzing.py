"""Whatever is sent, the answer is a stored batch or a 4xx, and the pipeline can build on what was stored."""

import copy
import json
import random

from acr_api.errors import ApiError
from acr_api.intake import wire
from acr_api.intake.rows import TURN_PATHS, Gathered
from acr_sdk.contracts import ids
from acr_sdk.contracts.vocabulary import MAX_BATCH_RECEIPTS
from acr_warehouse.receipts.fields import FIELDS
from tests.api.support import post_bytes, stored
from tests.support.receipts import DAY, at_utc, receipt, turn

NOON = at_utc("2025-03-04T12:00")
VALUES = [
    *(None, True, False, [], {}, [1], {"a": None}),
    *(0, -1, -0.0, 1, 0.5, 1e-320, 1e12, 1e14, 1e308, 2**63, -(2**70), NOON, NOON + 0.5),
    *("", " ", "\0", "\ud83d", "é🙂", "'; --", "x" * 33, "x" * 300, "success", "hook", "api:a", "mcp:", "1"),
    *("x - at `$.turns[9].y`", "Invalid enum value"),
]
PATHS = [field.wire for field in FIELDS if field.wire] + ["target", "interaction", "emitter", "anomaly"]


def mutated(rng, item, paths):
    item = copy.deepcopy(item)
    for path in rng.sample(paths, rng.randint(0, 2)):
        parent, _, name = path.rpartition(".")
        owner = item.setdefault(parent, {}) if parent else item
        if isinstance(owner, dict):
            owner[name] = copy.deepcopy(rng.choice(VALUES))
    return item


def test_odd_values_and_damaged_bytes(server, agent):
    rng, accepted, refused = random.Random(9), set(), 0
    turn_paths = ["turn_id", "request_timestamp_ms", "response_timestamp_ms", "tokens_used", "session_id"]
    for number in range(900):
        batch = {
            "receipts": [mutated(rng, receipt(at=NOON + number), PATHS)],
            "turns": [mutated(rng, turn(NOON, 5), turn_paths)] if number % 5 == 0 else [],
        }
        content = bytearray(json.dumps(batch).encode())
        if is_damaged := number % 4 == 0:
            content[rng.randrange(len(content))] = rng.randrange(256)
        response = post_bytes(agent, bytes(content))
        assert response.status_code in (201, 400, 403), (content, response.text)
        if response.status_code == 201:
            accepted |= set(response.json()["receipt_ids"])
        else:
            refused += 1
            assert is_damaged or response.json()["error"]["index"] == 0, (content, response.text)
    assert min(len(accepted), refused) > 200
    server.run_steps()
    assert {row["receipt_id"] for row in stored(server, "receipt_id")} == accepted
    assert agent.get("friction", scope="all")["state"] == "real"


def test_a_large_batch_is_read_as_a_small_one_is(monkeypatch):
    """The two decoders give the same rows, and only one of them ever words a refusal."""

    def outcome(content, bulk_from_bytes):
        monkeypatch.setattr(wire, "_BULK_FROM_BYTES", bulk_from_bytes)
        try:
            decoded = wire.decode_body(content, "acr_1")
        except ApiError as error:
            return (error.status, error.body), False
        gathered = Gathered()
        for rows in decoded:
            gathered.add(rows)
        gathered.convert()
        table, replies = gathered.table(), [(rows.ids, set(rows.targets)) for rows in decoded]
        return (table.schema, table.to_pylist(), replies), any(isinstance(r.items, dict) for r in decoded)

    monkeypatch.setattr(wire, "now_ms", lambda: NOON)
    monkeypatch.setattr(ids, "new_receipt_id", lambda: "rcpt_" + "f" * 16)
    rng, in_bulk, refused = random.Random(9), 0, 0
    paths = [*PATHS, "emitter.agent_id", "emitter.provider_class", "target.system_type", "unknown"]
    endings = [b"", b"\n", b"\0", b"{}", b"x"]
    for number in range(1500):
        receipts = [receipt("MCP:GH", at=NOON, gap_ms=5), mutated(rng, receipt(at=NOON), paths)]
        turns = [mutated(rng, turn(NOON, 5, output_tokens=3), [*TURN_PATHS]), turn(NOON, 5, turn_id="one")]
        batch = rng.choice([{"receipts": receipts}, {"turns": turns}, {"turns": turns, "receipts": receipts}])
        text = json.dumps(batch, indent=rng.choice((None, 1)), ensure_ascii=rng.random() < 0.5)
        content = bytearray(text.encode(errors="surrogatepass"))
        if number % 4 == 0:
            content[rng.randrange(len(content))] = rng.randrange(256)
        elif number % 10 == 1:
            odd = rng.choice([b"NaN", b"1e999", b"01", b'1,"duration_ms":2', b'null,"duration_ms":2', b'"1"'])
            content = content.replace(b": 100", b":" + odd, number % 3) + rng.choice(endings)
        (large, is_bulk), (small, _) = outcome(bytes(content), 0), outcome(bytes(content), 10**9)
        assert large == small, content
        in_bulk, refused = in_bulk + is_bulk, refused + isinstance(small[0], int)
    assert min(in_bulk, refused) > 300
    # Arrow reads a megabyte at a time.
    most = [receipt(at=NOON + number, label="x" * 100) for number in range(MAX_BATCH_RECEIPTS)]
    content = json.dumps({"receipts": most}, indent=1).encode()
    assert outcome(content, 0) == (outcome(content, 10**9)[0], True)
    too_many = [*most, receipt(at=NOON)]
    for items in (too_many, [], None, [None], [{}], [receipt("", at=NOON)], [receipt(at=NOON + 401 * DAY)]):
        assert outcome(json.dumps({"receipts": items}).encode(), 0)[0][0] == 400
