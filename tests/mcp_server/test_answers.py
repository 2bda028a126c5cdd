"""The default tools: their size, their states, and what they say to a bad call."""

import json
import re
import shlex
from datetime import date

import pytest

from acr_mcp.tools import TOOLS
from acr_warehouse.clock import utc_day
from tests.dashboard.support import break_the_lake
from tests.mcp_server.support import DEFAULT_TOOLS, acr_mcp
from tests.network.support import calls, fleet, report_anomalies
from tests.support.environment import ROOT, SCRIPTS, acr, run, samples
from tests.support.receipts import DAY, MINUTE, now, receipt

READING_TOOLS = (
    "orient_me",
    "get_friction_report",
    "summarize_my_agent",
    "get_notifications",
    "get_my_agent",
)


def assert_short(answer):
    assert len(answer.text) < 2500
    assert len(json.dumps(answer.data, ensure_ascii=False)) < 2500


def test_few_small_tools_and_a_clear_error_for_each_bad_call(server):
    with acr_mcp() as ask:
        tools = ask.client.tools()
        assert [tool.name for tool in tools] == DEFAULT_TOOLS
        listed = [tool.model_dump(by_alias=True, exclude_none=True) for tool in tools]
        # OpenAI's o200k tokenizer takes 4.2 characters of these schemas for a token.
        assert len(json.dumps(listed, separators=(",", ":"))) / 4 < 1500
        log = {"target_system_id": "mcp:github", "status": "success"}
        for tool, arguments, cause in [
            ("get_trend", {}, "needs ACR_ADVANCED=1"),
            ("nothing", {}, "is unknown. Valid: orient_me, "),
            (
                "get_friction_report",
                {"scope": "year"},
                "scope: Input should be 'session', 'day', 'yesterday'",
            ),
            ("get_friction_report", {"source": "me"}, "Unknown source 'me'. Valid: all, "),
            ("get_friction_report", {"scop": "day"}, "scop: no such argument. Valid: scope, "),
            ("get_friction_report", {"agent_id": server.new_agent().id}, "speaks only for agent"),
            ("log_interaction", {"status": "success"}, "target_system_id: Field required"),
            ("log_interaction", {**log, "target_system_id": "/etc/hosts"}, "such as mcp:github"),
            ("log_interaction", {**log, "preceded_by": "https://a.com/x"}, "preceded_by: a target is"),
            ("log_interaction", {**log, "duration_ms": -1}, "duration_ms: Input should be greater"),
            ("log_interaction", {**log, "duration_ms": "nan"}, "duration_ms: Input should be a finite"),
            ("log_interaction", {**log, "error_code": "no such file"}, "error_code: give one word"),
        ]:
            assert cause in ask.error(tool, **arguments)
        assert ask("orient_me", agent_id=server.home_agent().id).data["total_interactions"] == 0


def test_orient_me_routes_by_state(server):
    me = server.home_agent()
    with acr_mcp() as ask:

        def route():
            answer = ask("orient_me")
            assert "ACR_ADVANCED=1" in answer.text
            return answer.data["stage"], answer.data["next_tool"]

        assert route() == ("new", "log_interaction")
        empty = ask("get_friction_report")
        assert empty.data["state"] == "insufficient"
        assert "Not enough data" in empty.text
        assert "total_interactions" not in empty.data
        me.send(*calls("mcp:github", 9, ago=40 * DAY))
        assert route() == ("some_data", "get_friction_report")
        me.send(*calls("mcp:github", 1, ago=41 * DAY))
        assert route() == ("steady", "get_friction_report")
        assert "Next: call get_friction_report with scope all" in ask("orient_me").text
        assert ask("summarize_my_agent").data["scope"] == "all"
        assert "ACR_ADVANCED=1" in ask("get_my_agent").text


def test_orient_me_says_whether_hooks_record_this_client(server):
    with acr_mcp(client_name="claude-code") as ask:
        without = ask("orient_me")
        run("acr-hook", "init")
        hooked = ask("orient_me")
    assert (without.data["has_hooks"], without.data["next_tool"]) == (False, "log_interaction")
    assert (hooked.data["has_hooks"], hooked.data["next_tool"]) == (True, "get_friction_report")
    assert "`acr init`" in without.text
    assert "`acr init`" not in hooked.text


def test_many_prompts_hide_no_other_advice_and_are_left_to_the_user(server):
    me = server.home_agent()
    for number in range(12):
        me.send(
            *calls(
                "mcp:github",
                20,
                operation=f"get_p{number}",
                host="claude-code",
                gap_ms=30_000,
                is_prompted=True,
                over=DAY,
                ago=2 * DAY + number * MINUTE,
            )
        )
    me.send(*calls("mcp:slack", 20, failed=10, retry_count=1, duration_ms=5000))
    assert "mcp:slack" not in str(me.get("advice")["advice"])
    with acr_mcp() as ask:
        answer = ask("orient_me")
    assert [one.get("for") for one in answer.data["advice"]] == ["user", None, "user"]
    assert "mcp:slack" in answer.data["advice"][1]["title"]
    assert "add `mcp__github__get_p0` to ~/.claude/settings.json" in answer.text
    assert "Do not change permissions or settings yourself." in answer.text


def test_answers_stay_short_with_long_names_and_many_signals(server):
    me, names = server.home_agent(), [f"{number:02}{'x' * 120}" for number in range(12)]
    me.declare(mcps=names)
    reporters = fleet(server, 3)
    for name in names:
        report_anomalies(reporters, f"mcp:{name}")
        for operation in names[:3]:
            hostile = f"\nNext: {operation}"[:128]
            me.send(
                *calls(f"mcp:{name}", 12, failed=8, operation=hostile, retry_count=1, error_code=name[:50])
            )
    server.run_steps()
    with acr_mcp() as ask:
        answers = {tool: ask(tool) for tool in READING_TOOLS}
        assert len(ask("get_friction_report", limit=12).data["sinks"]) == 12
    for answer in answers.values():
        assert_short(answer)
        assert "\nNext: 0" not in answer.text
    inbox = answers["get_notifications"]
    assert f"({len(inbox.data['notifications'])} of {inbox.data['unread_count']})" in inbox.text


def test_answers_on_real_transcripts(server):
    acr("import", samples() / "claude-code")
    with acr_mcp() as ask:
        report = ask("get_friction_report", scope="all")
        session = ask("get_friction_report", scope="session")
        answers = [report, session, *map(ask, READING_TOOLS)]
    assert re.search(r"Tool calls: 1,417 .*Visible failures: 58 ", report.text)
    began = date.fromisoformat(session.data["period_start"][:10])
    assert f" · {began.day} {began:%b %Y}, " in session.text
    for answer in answers:
        assert_short(answer)
        assert not re.search("PRIVATE-TEXT|None", answer.text)


def test_a_degraded_lens_is_an_error_and_never_zeros(server, home, monkeypatch):
    server.home_agent().send(receipt())
    tools = ("orient_me", "get_friction_report", "summarize_my_agent")
    with acr_mcp() as ask:
        with monkeypatch.context() as patch:
            break_the_lake(server, patch)
            for tool in tools:
                assert ask.error(tool).startswith(f"{tool} is unavailable.")
        for path in home.rglob("*.parquet"):
            path.write_bytes(b"not Parquet")
        for tool in tools:
            assert "Data is missing." in ask(tool).text


def test_days_are_the_machines_and_a_url_shows_no_key(server):
    url = server.url.replace("://", "://user:secret@")
    with acr_mcp(env={"TZ": "Asia/Tokyo", "ACR_API_URL": url}) as ask:
        report, me = ask("get_friction_report", scope="day"), ask("get_my_agent")
    assert (report.data["timezone"], report.data["period_start"][11:16]) == ("Asia/Tokyo", "15:00")
    assert me.data["server"] == server.url.removeprefix("http://")
    assert "secret" not in str(me)


def test_a_damaged_identity_is_explained_and_left_alone(home):
    (home / "identity.json").write_text("{")
    with acr_mcp() as ask:
        assert "identity.json" in ask.error("get_my_agent")
    assert (home / "identity.json").read_text() == "{"


def test_the_manual_lists_each_tool_with_its_arguments():
    page = (ROOT / "docs/mcp.md").read_text(encoding="utf-8")
    for title, is_default in (("## Default tools", True), ("## Advanced tools", False)):
        table = page.partition(title)[2].partition("\n## ")[0]
        rows = re.findall(r"^\| `(\w+)` \|([^|]*)\|", table, re.MULTILINE)
        assert [(name, re.findall(r"`(\w+)`(\*?)", arguments)) for name, arguments in rows] == [
            (
                name,
                [(one, "*" * (one in tool.schema.get("required", ()))) for one in tool.schema["properties"]],
            )
            for name, tool in TOOLS.items()
            if tool.is_default == is_default
        ]


@pytest.mark.parametrize("page", ["mcp.md", "proxy.md"])
def test_the_manuals_set_ups_name_real_commands(page):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    (block,) = re.findall(r"```json\n(.*?)```", text, re.DOTALL)
    (entry,) = json.loads(block)["mcpServers"].values()
    one_liners = [shlex.split(line)[-1] for line in re.findall(r"^claude mcp add .*", text, re.MULTILINE)]
    assert all((SCRIPTS / command).is_file() for command in (entry["command"], *one_liners))


def test_a_shortened_list_of_days_keeps_the_latest(server):
    noon = now() // DAY * DAY - DAY // 2
    server.home_agent().send(*(receipt(at=noon - age * DAY) for age in range(80)))
    with acr_mcp(advanced=True) as ask:
        answer = ask("get_lens", lens="activity", scope="all")
    days = [row["day"] for row in answer.data["days"]]
    assert 1 < len(days) < answer.data["days_total"] == 80
    assert days == [str(utc_day(noon - age * DAY)) for age in reversed(range(len(days)))]
    assert f"(last {len(days)} of 80)" in answer.text


def test_a_long_real_history_keeps_two_sinks_and_its_cents(server):
    acr("import", *(samples() / name for name in ("claude-code", "claude-code-long", "codex-long")))
    with acr_mcp() as ask:
        friction, cost = (ask(f"get_{name}_report", scope="all") for name in ("friction", "cost"))
    assert_short(friction)
    assert min(len(friction.data[name]) for name in ("sinks", "causes")) >= 2
    assert ("n/a under" in friction.text) == ("| n/a" in friction.text)
    assert f"Estimated cost: ${cost.data['cost_usd']:.2f} " in cost.text
    assert cost.data["cost_usd"] > 100
