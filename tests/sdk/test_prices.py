"""Prices against hand arithmetic, from the providers' price pages."""

import subprocess
import sys
from datetime import UTC, datetime

import polars as pl
import pytest
from genai_prices import Usage, calc_price
from genai_prices.data import providers

from acr_sdk.contracts.prices import TIERS, Prices, tier_of
from acr_sdk.errors import ACRError
from acr_warehouse.receipts.cost import priced, with_maker
from acr_warehouse.receipts.fields import SCHEMA
from tests.support.receipts import at_utc

MAY = at_utc("2026-05-01T12:00:00")
FEBRUARY = at_utc("2026-02-20T12:00:00")
USED = {"input_tokens": 1000, "output_tokens": 2000, "cache_write_tokens": 4000, "cache_read_tokens": 10_000}
LONG = {"input_tokens": 1, "output_tokens": 1000, "cache_write_tokens": 0, "cache_read_tokens": 200_000}


def rows(*given):
    return pl.DataFrame([{"request_timestamp_ms": MAY, **row} for row in given], SCHEMA)


def cost(home, model, **turn):
    return priced(rows({"model": model, **USED, **turn}), Prices(home))["cost_usd"].item()


@pytest.mark.parametrize(
    ("model", "turn", "microdollars"),
    [
        ("claude-opus-4-6", {}, 5000 + 50_000 + 25_000 + 5000),
        ("claude-opus-4-6", {"cache_write_1h_tokens": 3000}, 5000 + 50_000 + 6250 + 30_000 + 5000),
        ("claude-opus-4-6", {"web_searches": 2}, 85_000 + 20_000),
        ("claude-opus-4-6", {"is_fast": True}, 6 * 85_000),
        ("claude-opus-4-8", {"is_fast": True, "web_searches": 1}, 2 * 85_000 + 10_000),
        # One token over the line reprices the whole request, until the surcharge ended in March.
        ("claude-opus-4-6", {**LONG, "request_timestamp_ms": FEBRUARY}, 10 + 37_500 + 200_000),
        ("claude-opus-4-6", {**LONG, "input_tokens": 0, "request_timestamp_ms": FEBRUARY}, 25_000 + 100_000),
        ("claude-opus-4-6", LONG, 5 + 25_000 + 100_000),
        ("claude-sonnet-4-5", {**LONG, "turn_kind": "totals"}, 3 + 15_000 + 60_000),
        ("claude-sonnet-4-5@20250929", {}, 3000 + 30_000 + 15_000 + 3000),
        ("global.anthropic.claude-sonnet-4-5-20250929-v1:0", {}, 51_000),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", {}, 56_100),
        (
            "arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-sonnet-4-5-20250929-v1:0",
            {},
            56_100,
        ),
        ("anthropic/claude-opus-4.6", {}, 85_000),
        ("gpt-5.5", {}, 5000 + 60_000 + 20_000 + 5000),
        ("gpt-5.5", {"is_fast": True}, 2.5 * 90_000),
        ("models/gemini-2.5-pro", LONG, 2.5 + 15_000 + 50_000),
        ("claude-opus-4-6", {"reported_cost_usd": 9.0}, 85_000),
        ("unheard-of", {"reported_cost_usd": 9.0}, 9_000_000),
    ],
)
def test_a_request_costs_what_the_price_page_says(tmp_path, model, turn, microdollars):
    assert cost(tmp_path, model, **turn) == pytest.approx(microdollars / 1e6)


@pytest.mark.parametrize(
    ("model", "turn"),
    [
        ("unheard-of", {}),
        ("unheard-of", {"reported_cost_usd": 0.0}),
        (None, {}),
        ("claude-haiku-4-5", {"is_fast": True}),
        ("claude-opus-4-6", {"tokens_used": 5, **dict.fromkeys(USED)}),
    ],
)
def test_what_has_no_price_is_not_free(tmp_path, model, turn):
    assert cost(tmp_path, model, **turn) is None


@pytest.mark.parametrize(
    "model", ["deepseek-chat", "gpt-5.4", "gemini-2.5-pro", "claude-sonnet-4-6", "grok-4"]
)
def test_the_library_prices_single_requests_alike(tmp_path, model):
    for at in (FEBRUARY, FEBRUARY + 8 * 3_600_000, MAY):
        for cached in (1000, 150_000, 300_000):
            usage = Usage(input_tokens=cached + 10, cache_read_tokens=cached, output_tokens=7)
            theirs = calc_price(usage, model, genai_request_timestamp=datetime.fromtimestamp(at / 1000, UTC))
            turn = {
                "input_tokens": 10,
                "output_tokens": 7,
                "cache_write_tokens": 0,
                "cache_read_tokens": cached,
            }
            ours = cost(tmp_path, model, request_timestamp_ms=at, **turn)
            assert ours == pytest.approx(float(theirs.total_price))


def test_stored_tiers_tell_apart_all_that_the_library_does():
    models = [model for provider in providers for model in provider.models]
    prices = [model.get_prices(datetime(year, 1, 1, tzinfo=UTC)) for model in models for year in (2025, 2099)]
    starts = {tier.start for p in prices for rate in vars(p).values() for tier in getattr(rate, "tiers", ())}
    assert 200_000 in starts
    assert starts <= set(TIERS)
    assert [tier_of(size) for size in (0, 32_000, 200_001, 10**7)] == [0, 0, 200_000, 524_288]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_own_prices_replace_or_scale_the_list(tmp_path, encoding):
    own = '["local"]\r\ninput = 1\r\noutput = 2\r\n'
    own += '["claude-*"]\nfactor = 0.5\n["claude-opus-4-8*"]\nfactor = 0\n'
    (tmp_path / "prices.toml").write_text(own, encoding)
    assert cost(tmp_path, "local") == pytest.approx(0.019)
    assert cost(tmp_path, "claude-opus-4-6") == pytest.approx(0.0425)
    assert cost(tmp_path, "claude-opus-4-8") == 0


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[m", "Cannot read the prices"),
        ("[gpt-5.4]\ninput = 1", "name in quotes"),
        ("[m]\ninptu = 1", "'inptu', which is none of input"),
        ("[m]\ninput = 1", "needs both"),
        ("[m]\nfactor = nan", "must be a number"),
    ],
)
def test_a_mistake_in_own_prices_is_named(tmp_path, content, cause):
    (tmp_path / "prices.toml").write_text(content)
    with pytest.raises(ACRError, match=cause):
        Prices(tmp_path)


def test_remembered_prices_need_no_library(tmp_path):
    kept = tmp_path / "kept.json"
    kept.write_text("[1, ")
    assert Prices(tmp_path, kept).rates("claude-opus-4-6", MAY).output == 25
    program = (
        "import sys, pathlib; from acr_sdk.contracts.prices import Prices; kept = pathlib.Path(sys.argv[1]);"
        f"rates = Prices(kept.parent, kept).rates('claude-opus-4-6', {MAY});"
        "print(rates.output, 'genai_prices' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program, kept], text=True) == "25.0 False\n"


def test_a_call_belongs_to_the_message_of_its_thread_that_made_it():
    def row(start, end=None, **fields):
        return {"session_id": "s", "request_timestamp_ms": start, "response_timestamp_ms": end, **fields}

    turns = rows(
        row(0, 10, model="first"),
        row(5, 8, model="other thread", subagent_id="a"),
        row(6, 7, turn_kind="api_error"),
        row(10, 20, model="second"),
    )
    made = with_maker(rows(row(20), row(9), row(10), row(9, session_id="t")).drop("model"), turns, "model")
    assert made.select("model", "share").rows() == [
        ("second", 1),
        ("first", 0.5),
        ("first", 0.5),
        (None, None),
    ]
