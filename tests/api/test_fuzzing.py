"""Whatever is sent, the answer is a stored batch or a 4xx, and the pipeline can build on what was stored."""

import copy
import json
import random

from acr_warehouse.receipts.fields import FIELDS
from tests.api.support import post_bytes, stored
from tests.support.receipts import at_utc, receipt, turn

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
