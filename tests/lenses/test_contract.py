"""What every lens promises over HTTP, on either kind of storage: its three states."""

import pytest

from acr_cli.reporting import render
from acr_warehouse.lenses.registry import LENSES
from acr_warehouse.rollups.tables import FACTS
from tests.support.receipts import DAY, HOUR, SECOND, now, receipt, turn

pytestmark = pytest.mark.contract

# Where each lens shows the week's 12 calls to github and 3 to the shell, of which 1 failed.
COUNTS = {
    "friction": (lambda body: body["summary"]["total_interactions"], 15),
    "advice": (lambda body: body["advice"][0]["figures"]["prompt_count"], 12),
    "activity": (lambda body: body["total_interactions"], 15),
    "trend": (
        lambda body: [body["summary"][side]["receipt_count"] for side in ("previous", "current")],
        [1, 15],
    ),
    "failure-registry": (lambda body: (body["total_interactions"], body["total_failures"]), (15, 1)),
    "stable-corridors": (lambda body: body["matches"][0]["interaction_count"], 12),
    "compensation": (lambda body: body["summary"]["recovered_chains"], 1),
    "revealed-preference": (lambda body: [row["call_count"] for row in body["targets"]], [0, 12]),
    "composition-diff": (lambda body: body["declared_and_used"][0]["interaction_count"], 12),
    "cost": (lambda body: body["totals"]["cost_usd"], 0.01),
    "coverage": (lambda body: body["signals"]["total_receipts"], 15),
    "profile": (lambda body: body["counts"]["total_receipts"], 15),
    "sessions": (lambda body: body["sessions"][0]["interaction_count"], 15),
    "receipts": (lambda body: len(body["receipts"]), 15),
    "timeline": (lambda body: len(body["calls"]), 15),
    "target": (lambda body: body["summary"]["interaction_count"], 12),
}


def seed(agent):
    at = now() - HOUR
    shell = {"operation": "git", "session_id": "s"}
    used = {"input_tokens": 1000, "output_tokens": 200}
    agent.declare(mcps=["github", "idle"])
    agent.send(
        receipt(at=at - 9 * DAY),
        *(
            receipt(
                at=at + 10 * n * SECOND,
                gap_ms=6 * SECOND,
                operation="get_me",
                session_id="s",
                is_prompted=True,
            )
            for n in range(12)
        ),
        *(
            receipt("platform:bash", at=at + (200 + n) * SECOND, status=status, **shell)
            for n, status in enumerate(["failure", "success", "success"])
        ),
        turns=[turn(at - SECOND, SECOND, session_id="s", model="claude-opus-4-5", **used)],
    )


def assert_real(agent):
    for name in LENSES:
        body = agent.get(name, scope="week")
        assert body["state"] == "real", name
        assert all(body[key] for key in ("as_of", "period_start", "period_end", "timezone")), name
        if name in COUNTS:
            find, expected = COUNTS[name]
            assert find(body) == expected, name
        assert "None" not in render(name, body)


def assert_says_missing(agent, cause):
    for name in LENSES:
        body = agent.get(name, scope="week")
        assert cause in body["missing"]["note"], name
        assert body["state"] == "real" or cause in body["action"], name


def replace_files(server, datasets, change):
    """Gives each live file the content that `change` makes of it; None loses it. Returns what they held."""
    lake, held = server.warehouse.lake, {}
    for file in server.warehouse.live_files(*datasets):
        with lake.opened([file.name]) as (path,), open(path, "rb") as source:
            held[file.name] = source.read()
        lake.delete(file.name)
        if content := change(held[file.name]):
            lake.put(file.name, content)
    assert held
    return held


def restore(server, held):
    for name, content in held.items():
        server.warehouse.lake.delete(name)
        server.warehouse.lake.put(name, content)


def test_seeded_data_is_counted_before_and_after_the_pipeline(server, agent):
    seed(agent)
    server.new_agent().send(receipt(session_id="s"))
    assert_real(agent)
    server.run_steps()
    assert_real(agent)


def test_no_data_is_insufficient_with_an_action(server, agent):
    for _ in ("fresh", "stored"):
        for name in LENSES:
            for query in ({}, {"scope": "week"}):
                body = agent.get(name, **query)
                assert body["state"] == "insufficient", name
                assert body["action"] in render(name, body)
                assert "acr " in body["action"] or "Come back" in body["action"], name
        server.run_steps("daily_summaries")


def test_a_lost_or_damaged_file_is_named_until_it_is_restored(server, agent):
    seed(agent)
    for cause, change in (("is missing", lambda _: None), ("is damaged", lambda content: content[:-20])):
        # The sweep leaves no replaced file to recover from.
        server.run_steps("staged", "receipts", "sweep", now=now() + HOUR)
        held = replace_files(server, ["receipts"], change)
        assert_says_missing(agent, cause)
        restore(server, held)
        server.run_steps("staged", "receipts")
    body = agent.get("friction", scope="week")
    assert (body["summary"]["total_interactions"], body["missing"]) == (15, None)


def test_a_damaged_fact_table_costs_only_speed(server, agent):
    seed(agent)
    server.run_steps("staged", "receipts", "daily_summaries")
    replace_files(server, FACTS, lambda content: content[:-20])
    assert_real(agent)
