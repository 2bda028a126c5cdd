"""Targets and ids, which every source must spell alike."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acr_sdk.contracts import ids
from acr_sdk.contracts.targets import normalize_target, system_type, target_for

SHA256_OF_ABC = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"


@pytest.mark.parametrize(
    ("given_name", "canonical"),
    [
        (" MCP:GitHub-Server ", "mcp:github"),
        ("mcp:slack-mcp", "mcp:slack"),
        ("mcp:postgres-mcp", "mcp:postgres-mcp"),
        ("mcp:pg", "mcp:postgres"),
        ("mcp:github:create_issue", "mcp:github"),
        ("mcp:plugin:tools:search.v2", "mcp:plugin_tools_search_v2"),
        ("mcp:0a1b2c3d-0000-4000-8000-123456789abc", "mcp:0a1b2c3d-0000-4000-8000-123456789abc"),
        ("mcp:db:prod", "mcp:db:prod"),
        ("mcp:Cafe\u0301", "mcp:caf\u00e9"),
        ("api:api.www.stripe.com:443", "api:stripe.com"),
        ("api:discordapp.com", "api:discord.com"),
        ("platform:claw-hub", "platform:clawhub"),
        ("agent:api.planner", "agent:api.planner"),
        ("skill:plugin:pdf", "skill:plugin:pdf"),
    ],
)
def test_a_target_has_one_spelling(given_name, canonical):
    assert normalize_target(given_name) == canonical


@pytest.mark.parametrize(
    "text",
    ["", "github", "tool:bash", "mcp:", "mcp::x", "api:api.", "api:a.com/b", "mcp:a b", "mcp:" + "a" * 129],
)
def test_what_is_not_a_target_is_refused(text):
    with pytest.raises(ValueError, match="such as mcp:github"):
        normalize_target(text)


def test_a_components_name_becomes_a_target_without_its_secrets():
    assert target_for("api", "https://me:password@api.stripe.com/v1?key=1") == "api:stripe.com"
    assert target_for("mcp", "My Server") == "mcp:my_server"
    assert target_for("mcp", "") == "mcp:unknown"
    assert system_type("mcp:github") == "mcp_server"


@pytest.mark.parametrize("prefix", ["api", "mcp"])
@pytest.mark.parametrize(
    "text",
    [
        "https://jane.doe:pa#ss@intranet.example.com/x",
        "https://SG.abc/def@api.example.com/x",
        "http://10.1.2.3./a",
        "http://0x7f.1/a",
        "http://[fd00::1]:80/",
        "10.1.2.3:8080",
        "/home/jane/server.py",
        "C:\\Users\\jane",
        "file:///home/jane",
    ],
)
def test_a_doubtful_host_an_address_and_a_path_name_nothing(prefix, text):
    assert target_for(prefix, text) == f"{prefix}:unknown"


@pytest.mark.parametrize("prefix", ["mcp", "api", "agent", "skill", "platform"])
def test_different_names_give_different_targets(prefix):
    names = [
        "天气",
        "地图",
        "почта",
        "карта",
        "मौसम",
        "🌤",
        "🗺",
        "db:prod",
        "db:test",
        "db",
        "a+b",
        "a&b",
        "a_b",
    ]
    names += ["x" * 200 + end for end in "ab"] + [f"0a1b2c3d-0000-4000-8000-12345678900{n}" for n in "12"]
    targets = [target_for(prefix, name) for name in names]
    assert len(set(targets)) == len(names)
    assert targets[:10] == [f"{prefix}:{name}" for name in names[:10]]


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from(["mcp", "api", "agent", "skill", "platform"]),
    st.lists(st.sampled_from(["api.", "www.", "plugin:", ":", "/", "gh", "-mcp"]) | st.text(max_size=3)),
)
def test_any_name_gives_a_target_that_the_server_leaves_as_it_is(prefix, parts):
    target = target_for(prefix, "".join(parts))
    assert normalize_target(target) == target


@pytest.mark.parametrize(
    ("hashed", "prefix"),
    [(ids.receipt_id, "rcpt"), (ids.turn_id, "turn"), (ids.session_id, "ses"), (ids.subagent_id, "sub")],
)
def test_an_id_is_hashed_once_however_many_hops_hash_it(hashed, prefix):
    assert hashed("abc") == hashed(hashed("abc")) == f"{prefix}_{SHA256_OF_ABC[:16]}"
    assert hashed(f"other_{SHA256_OF_ABC[:16]}") != hashed("abc")
    assert hashed("\ud83d") != hashed("\ud83e")


def test_a_skill_has_one_hash_however_it_was_saved():
    assert ids.skill_hash("\ufeff abc\r\n") == SHA256_OF_ABC
    assert ids.skill_hash("a\r\nb") == ids.skill_hash("a\nb") != ids.skill_hash("a b")


def test_both_sdks_log_names_in_any_script(language, start, server):
    acr = start(language)
    for name in ("mcp:天气", "mcp:地图", "mcp:db:prod", "mcp:db:test", "api:https://jane:pw@example.com"):
        acr.log_interaction(target_system_id=name, status="success")
    targets = {row["target_system_id"] for row in acr.get_friction_report(None, scope="all")["top_targets"]}
    assert targets == {"mcp:天气", "mcp:地图", "mcp:db:prod", "mcp:db:test"}
