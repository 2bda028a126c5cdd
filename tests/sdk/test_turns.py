"""A program's own sessions and model turns, from either SDK to the report."""

import json
import os
import subprocess
import sys

from tests.sdk.support import sent
from tests.support.environment import ROOT, program

KINDS = ("input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens")
# Each is 10 fresh tokens, 200 read from the cache, 30 written to it where that exists, and 4 of output.
ANTHROPIC = {"input_tokens": 10, "cache_read_input_tokens": 200, "cache_creation_input_tokens": 30}
WITH_WRITES = {
    "anthropic": [{**ANTHROPIC, "output_tokens": 4, "cache_creation": {"ephemeral_1h_input_tokens": 20}}],
    "anthropic-stream": [
        {"message": {"usage": {**ANTHROPIC, "output_tokens": 1}}},
        {"delta": {"text": "secret"}},
        {"usage": {"input_tokens": None, "output_tokens": 4}},
    ],
    "bedrock": [
        {"inputTokens": 10, "cacheReadInputTokens": 200, "cacheWriteInputTokens": 30, "outputTokens": 4}
    ],
    "langchain": [
        {
            "input_tokens": 240,
            "input_token_details": {"cache_read": 200, "cache_creation": 30},
            "output_tokens": 4,
        }
    ],
    "ai-sdk": [
        {
            "inputTokens": 240,
            "inputTokenDetails": {"cacheReadTokens": 200, "cacheWriteTokens": 30},
            "outputTokens": 4,
        }
    ],
}
WITHOUT = {
    "chat": [{"prompt_tokens": 210, "prompt_tokens_details": {"cached_tokens": 200}, "completion_tokens": 4}],
    "responses": [{"input_tokens": 210, "input_tokens_details": {"cached_tokens": 200}, "output_tokens": 4}],
    "gemini": [
        {
            "usageMetadata": {
                "promptTokenCount": 208,
                "toolUsePromptTokenCount": 2,
                "cachedContentTokenCount": 200,
                "candidatesTokenCount": 1,
                "thoughtsTokenCount": 3,
            }
        }
    ],
}
# The first 16 digits of the SHA-256 of "1".
SESSION, SUBAGENT = "ses_6b86b273ff34fce1", "sub_6b86b273ff34fce1"


def test_turns_give_model_time_and_tokens_by_kind_within_their_session(language, request, front, server):
    command = [sys.executable, ROOT / "tests/sdk/drivers/turns.py"]
    if language == "typescript":
        command = [program("node"), request.getfixturevalue("node_project") / "turns.mjs"]
    usages = {**WITH_WRITES, **WITHOUT, "odd": ["secret", None, {"input_tokens": "secret"}]}
    environment = {**os.environ, "ACR_LABEL": " c\ti ", "ACR_PROJECT": "usual"}
    done = subprocess.run([*command, front.url, json.dumps(usages)], env=environment, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert not any(b"secret" in batch.body for batch in front.batches)

    turns = {
        turn["model"]: turn for batch in front.batches for turn in json.loads(batch.body).get("turns", ())
    }
    assert {model: tuple(map(turn.get, KINDS)) for model, turn in turns.items()} == {
        **dict.fromkeys(WITH_WRITES, (10, 200, 30, 4)),
        **dict.fromkeys(WITHOUT, (10, 200, None, 4)),
        **dict.fromkeys(["odd", "refusing"], (None,) * 4),
        "big": (7, None, None, 3),
    }
    assert turns["anthropic"]["cache_write_1h_tokens"] == 20
    assert (turns["refusing"]["turn_kind"], turns["refusing"]["error_code"]) == ("rate_limit", "429")

    def origin(item):
        return tuple(map(item.get, ("session_id", "subagent_id", "project", "label", "model")))

    assert origin(turns["big"]) == (SESSION, None, "shop", "ci", "big")
    assert list(map(origin, sent(front))) == [
        (SESSION, None, "shop", "ci", "big"),
        (SESSION, SUBAGENT, "shop", "inner", None),
        (None, None, "usual", "ci", None),
    ]
    report = server.home_agent().get("friction", scope="all", project="shop")
    assert report["summary"]["total_interactions"] == 2
    assert report["time_split"]["model_ms"] >= 48
