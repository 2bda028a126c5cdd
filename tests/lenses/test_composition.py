"""Declared names against called targets: revealed preference, composition diff, and advice on the unused."""

import hashlib

import pytest

from acr_sdk.contracts.tools import describe_tool
from acr_warehouse.composition import components, composition_hash, meet
from tests.lenses.support import BASH, NOW, READ, call, days_of_work, pick, picks
from tests.support.receipts import DAY, HOUR


@pytest.mark.parametrize(
    ("composition", "tool", "is_met"),
    [
        ({"mcps": ["linear-server"]}, ("mcp__linear-server__get",), True),
        ({"mcps": ["plugin:eng:context7"]}, ("mcp__plugin_eng_context7__query",), True),
        ({"mcps": ["context7"]}, ("mcp__plugin_eng_context7__query",), True),
        ({"mcps": ["plugin:eng:context7"]}, ("mcp__context7__query",), True),
        ({"mcps": ["claude.ai Google Drive"]}, ("mcp__claude_ai_Google_Drive__search",), True),
        ({"mcps": ["plugin:a:docs", "plugin:b:docs"]}, ("mcp__docs__search",), False),
        ({"mcps": ["git"]}, ("mcp__github__get",), False),
        ({"mcp_components": [{"id": "17", "name": "Sentry"}]}, ("mcp__sentry__find",), True),
        ({"skills": ["docs:pdf"]}, ("Skill", "docs:pdf"), True),
        ({"skills": ["pdf"]}, ("Skill", "docs:pdf"), True),
        ({"skills": ["docs:pdf"]}, ("Skill", "pdf"), True),
        ({"skills": ["docs:pdf"]}, ("Skill", "docs:xlsx"), False),
        ({"skills": ["docs:pdf"]}, ("Skill", "other:pdf"), False),
        ({"skills": ["github"]}, ("mcp__github__get",), False),
        ({"tools": ["Bash"]}, ("Bash",), True),
        ({"tools": ["KillShell"]}, ("KillShell",), True),
        ({"tools": ["mcp__github__get"]}, ("mcp__github__list",), True),
        ({"api_components": [{"id": "https://api.stripe.com/v1"}]}, ("WebFetch", "stripe.com"), True),
    ],
)
def test_declared_names_meet_the_targets_of_calls(composition, tool, is_met):
    assert bool(meet(components(composition), [describe_tool(*tool).target])) == is_met


def test_an_exact_name_takes_its_calls_from_a_short_one():
    declared = components({"mcps": ["docs", "plugin:eng:docs"]})
    assert meet(declared, ["mcp:plugin_eng_docs"]) == {"mcp:plugin_eng_docs": "mcp:plugin_eng_docs"}


def test_the_hash_is_of_the_sorted_item_hashes():
    def sha(text):
        return hashlib.sha256(text.encode()).hexdigest()

    composition = {
        "skill_hashes": ["ff"],
        "mcps": ["a"],
        "api_components": [{"id": "b", "version": "2", "sub_components": [{"id": "c"}]}],
    }
    items = ["ff", sha("mcp:a"), sha("api:b@2"), sha("api:b:c@")]
    assert composition_hash(composition) == sha(":".join(sorted(items)))


def test_revealed_preference_joins_every_current_composition(me):
    me.declare(mcps=["github", "idle"])
    me.declare(origin="claude-code:a", mcps=["gone"])
    me.declare(origin="claude-code:a", mcps=["github-server"])
    me.declare(origin="claude-code:b", mcps=["slack"])
    me.send(*(call(n) for n in range(3)), call(4, "mcp:slack"), call(5, "api:x.com"), call(6, BASH))
    body = me.lens("revealed-preference", scope="day")
    assert picks(body["targets"], "target_system_id", "classification", "call_count", "binding_sources") == [
        ("mcp:idle", "bound_uncalled", 0, ["agent_reported"]),
        ("api:x.com", "called_unbound", 1, []),
        ("mcp:slack", "bound_underused", 1, ["mcp_observed"]),
        ("mcp:github", "bound_active", 3, ["agent_reported", "mcp_observed"]),
    ]
    assert pick(body["summary"], "bound_targets", "called_targets", "binding_source_disagreements") == (
        3,
        3,
        2,
    )
    assert (body["built_in_targets"], body["targets"][0]["is_conclusive"]) == ([BASH], False)


def test_composition_diff_takes_the_agents_word_over_the_hooks(me):
    me.declare(origin="claude-code:a", mcps=["slack"])
    me.send(*days_of_work(3, "mcp:github"), call(0, "mcp:slack"))
    assert me.lens("composition-diff")["declared_source"] == "mcp_observed"
    me.declare(mcps=["github", "idle"], skill_hashes=["abc"])
    body = me.lens("composition-diff")
    assert picks(body["declared_and_used"], "target", "interaction_count") == [("mcp:github", 60)]
    assert picks(body["declared_but_unused"], "kind", "name", "is_conclusive") == [("mcp", "idle", True)]
    assert picks(body["used_but_undeclared"], "target", "interaction_count") == [("mcp:slack", 1)]
    assert pick(body, "window_days", "declared_source", "declared_by_hash_only") == (
        7,
        "agent_reported",
        ["abc"],
    )
    short = me.lens("composition-diff", window_days=1)
    assert short["declared_and_used"][0]["interaction_count"] == 20
    assert (short["window_days"], short["declared_but_unused"][0]["is_conclusive"]) == (1, False)


@pytest.mark.parametrize("name", ["revealed-preference", "composition-diff"])
def test_without_a_composition_nothing_is_concluded(me, name):
    me.send(call(0))
    body = me.lens(name, scope="day")
    assert body["state"] == "insufficient" and "composition" in body["action"]


def unused(me, **query):
    advice = me.lens("advice", **query)["advice"]
    return [
        target
        for item in advice
        if item["kind"] == "unused_component"
        for target in item["figures"]["targets"]
    ]


def test_a_component_is_unused_only_after_enough_calls_on_enough_days(me):
    me.declare(mcps=["idle"], tools=["Glob"])
    me.send(*days_of_work(2, each=100))
    assert unused(me) == []
    assert "mcp:idle" in me.lens("advice")["not_checked"][-1]["reason"]
    me.send(call(-3 * 86_400, READ, label="ci"))
    (item,) = me.lens("advice")["advice"]
    assert pick(item, "target", "time_saved_ms") == ("mcp:idle", None)
    assert item["evidence"] == "None of 201 calls on 3 days went to it."


def test_a_call_in_the_period_before_is_use(me):
    me.declare(mcps=["github"])
    me.send(*days_of_work(4), call(-10 * 86_400))
    assert unused(me) == []


def test_a_filter_hides_use_elsewhere(me):
    me.declare(mcps=["github"])
    me.send(*days_of_work(4, label="ci"), call(0, label="laptop"))
    assert unused(me, label="ci") == []
    assert not me.lens("composition-diff", label="ci")["declared_but_unused"][0]["is_conclusive"]


def test_calls_before_a_component_was_added_say_nothing_of_it(me):
    me.declare(origin="claude-code:a", mcps=["old"])
    me.declare(NOW - 2 * DAY, origin="claude-code:a", mcps=["old", "new"])
    me.send(*days_of_work(7, host="claude-code"))
    assert unused(me) == ["mcp:old"]


def test_a_projects_own_server_needs_that_project_to_have_been_used(me):
    me.declare(origin="claude-code:busy", mcps=["everywhere", "busy"])
    me.declare(origin="claude-code:left", last_seen=NOW - 20 * DAY, mcps=["everywhere", "left"])
    me.declare(
        NOW - 5 * DAY, origin="claude-code:once", last_seen=NOW - 5 * DAY + HOUR, mcps=["everywhere", "once"]
    )
    me.send(*days_of_work(7, host="claude-code"))
    assert unused(me) == ["mcp:busy", "mcp:everywhere"]


def test_another_hosts_calls_say_nothing_of_it(me):
    me.declare(origin="codex:a", mcps=["theirs"])
    me.declare(origin="claude-code:a", mcps=["ours"])
    me.send(*days_of_work(4, host="claude-code"), call(0, host="codex"))
    assert unused(me) == ["mcp:ours"]
    assert picks(me.lens("composition-diff", host="codex")["declared_but_unused"], "name") == [("theirs",)]


def test_many_unused_skills_are_one_piece_of_advice(me):
    me.declare(NOW - HOUR, skills=list("abcde"))
    me.send(*days_of_work(3), call(0, "skill:plugin:e"))
    (item,) = me.lens("advice")["advice"]
    assert item["title"] == "4 skills are never used"
    assert "ignore this if it is new" in item["evidence"]
