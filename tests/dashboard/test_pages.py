"""What the pages say, for calls that can be added up by hand."""

import html
import json
import re
from pathlib import Path

import pytest

from acr_api.dashboard.access import COOKIE_SECONDS
from acr_api.dashboard.menu import PAGES
from acr_warehouse.catalog import snapshots
from acr_warehouse.catalog.files import LANDING
from acr_warehouse.lenses.query import MAX_LIMIT
from acr_warehouse.steps.registry import STEPS
from acr_warehouse.steps.running import beat
from tests.dashboard.support import Visitor, break_the_lake, send_a_session, stat, states, words
from tests.support.environment import ROOT
from tests.support.receipts import HOUR, MINUTE, SECOND, at_utc, now, receipt

LENS_PAGES = [name for name, entry in PAGES.items() if entry.default_scope and name != "share"]


@pytest.fixture
def visitor(host, agent):
    return Visitor(host, agent)


def drawing(page):
    return json.loads(html.unescape(re.search('data-chart="([^"]*)"', page)[1]))


def test_the_overview_adds_up(agent, visitor):
    send_a_session(agent)
    page = visitor.page("overview")

    assert stat(page, "Waiting on tools")[0] == "13s"
    assert stat(page, "Tool calls") == ("6", "2 targets")
    assert stat(page, "Visible failures") == ("1", "20.0% of completed calls")
    assert stat(page, "Waiting on you") == ("20s", "refusals 20s")
    split = {row["part"]: float(row["duration_ms"]) for row in visitor.csv("overview", "time")}
    assert split == {"Tools": 13_000, "Model": 5_000, "Waiting on you": 20_000, "Unattributed": 22_000}
    sinks = [
        (row["target"], row["operation"], row["wall_ms"], row["total_duration_ms"])
        for row in visitor.csv("overview", "sinks")
    ]
    assert sinks == [
        ("mcp:github", "", "10000", "20000"),
        ("mcp:github", "search", "10000", "20000"),
        ("platform:bash", "", "3000", "3000"),
        ("platform:bash", "pytest", "3000", "3000"),
    ]
    days = visitor.csv("overview", "days")
    assert (len(days), sum(int(day["interaction_count"]) for day in days)) == (31, 6)


def test_a_wait_beside_another_call_counts_once(agent, visitor):
    at = now() - HOUR
    agent.send(
        receipt(at=at, duration_ms=4 * SECOND, session_id="s"),
        receipt(at=at, duration_ms=None, gap_ms=20 * SECOND, status="refused", session_id="s"),
    )
    page = visitor.page("overview")

    assert stat(page, "Waiting on you") == ("16s", "refusals 16s")


def test_this_week_is_set_against_the_last(agent, visitor):
    for days_ago, calls, duration_ms in ((1, 60, 300), (8, 50, 100)):
        start = now() - days_ago * 24 * HOUR - 3 * HOUR
        agent.send(*(receipt(at=start + n * MINUTE, duration_ms=duration_ms) for n in range(calls)))

    assert "This week against the last" in words(visitor.page("overview"))
    assert "mcp:github 60 50 +200% +0.0 pts slower" in words(visitor.page("overview"))


def test_top_advice_has_each_kind_and_sets_commands_as_code(agent, visitor):
    start = now() - 3 * HOUR
    for place, program in enumerate(("git status", "ls", "pwd", "make")):
        waited = {
            "operation": program,
            "duration_ms": 100,
            "gap_ms": (50 - 10 * place) * SECOND,
            "is_prompted": True,
            "host": "claude-code",
        }
        agent.send(
            *(receipt("platform:bash", at=start + (10 * place + n) * MINUTE, **waited) for n in range(6))
        )
    failing = {"operation": "search", "status": "failure", "duration_ms": 6000, "session_id": "s"}
    agent.send(*(receipt(at=start + HOUR + 7 * n * SECOND, **failing) for n in range(12)))

    titles = re.findall(r"<h3><a[^>]*>(.*?)</a>", visitor.page("overview"))
    assert titles == [
        "<code>git status</code> waits for your approval",
        "mcp:github search keeps failing and being retried",
        "<code>ls</code> waits for your approval",
    ]
    assert "<code>make</code> waits" in visitor.page("advice")


def test_a_blank_column_is_left_to_the_csv(agent, visitor):
    send_a_session(agent)

    headings = re.findall(r"<th [^>]*><a [^>]*>(.*?)</a></th>", visitor.page("sessions"))
    assert ("Host" in headings, "Project" in headings) == (True, False)
    assert visitor.csv("sessions", "sessions")[0]["project"] == ""


def test_a_new_user_is_told_what_to_do(visitor):
    for name in LENS_PAGES:
        page = visitor.page(name, target="mcp:github")
        assert (states(page), "acr init" in words(page), "data-stat=" in page) == (
            ["insufficient"],
            True,
            False,
        )
    for name in PAGES.keys() - {"skill"}:
        assert visitor.request(name).status_code == 200


def test_old_history_widens_the_default_window_but_not_a_chosen_one(agent, visitor):
    send_a_session(agent, days_ago=60)

    page = visitor.page("overview")
    assert (stat(page, "Tool calls")[0], "Showing all time" in words(page)) == ("6", True)
    assert "The last active week against the one before" in words(page)
    for name in ("sessions", "targets", "target", "failures"):
        assert states(visitor.page(name, target="mcp:github")) == ["info"] + ["insufficient"] * (
            name == "target"
        )

    chosen = visitor.page("overview", scope="week")
    assert states(chosen) == ["insufficient"]
    assert '<a href="?scope=all">Show all time</a>' in chosen


def test_a_damaged_file_is_named_on_every_page_and_shows_no_figure(server, agent, visitor):
    send_a_session(agent)
    with server.warehouse.opened(server.warehouse.live_files(LANDING)) as paths:
        for path in paths:
            Path(path).write_bytes(b"not Parquet")

    for name in LENS_PAGES:
        page = visitor.page(name, target="mcp:github")
        assert (states(page), "Data is missing" in words(page), "data-stat=" in page) == (
            ["warning"],
            True,
            False,
        )


def test_a_lake_that_cannot_be_read_is_degraded_and_shows_no_figure(server, agent, visitor, monkeypatch):
    send_a_session(agent)
    break_the_lake(server, monkeypatch)

    for name in LENS_PAGES:
        response = visitor.request(name, target="mcp:github")
        assert (response.status_code, states(response.text)) == (503, ["degraded"])
        assert "does not answer" in words(response.text)
        assert "data-stat=" not in response.text


def test_what_was_not_measured_is_na_with_its_reason(agent, visitor):
    agent.send(receipt(duration_ms=None, status="unknown"))
    page = visitor.page("overview")

    assert stat(page, "Waiting on tools") == ("n/a", "No call carries a duration or an end time.")
    assert "Only a transcript shows the model's time" in words(page)
    assert "n/a under Tool time, Share, Median, p95: Its calls were not timed" in words(page)
    assert visitor.csv("overview", "sinks")[0]["total_duration_ms"] == ""
    for name in PAGES.keys() - {"skill"}:
        assert visitor.request(name, target="mcp:github").status_code == 200


def test_days_and_times_follow_the_browsers_zone_unless_the_url_names_one(agent, visitor):
    agent.send(receipt(at=at_utc("2025-03-01T23:30"), session_id="late"))

    def seen(**query):
        (day,) = visitor.csv("overview", "days", **query)
        return day["day"], re.search(r"\d+ Mar 2025, [\d:]+", words(visitor.page("sessions", **query)))[0]

    assert seen() == ("2025-03-01", "1 Mar 2025, 23:30")
    visitor.http.cookies.set("acr_tz", "Asia%2FTokyo")
    assert seen() == ("2025-03-02", "2 Mar 2025, 08:30")
    assert states(visitor.page("overview", until="2025-03-01")) == ["insufficient"]
    assert seen(tz="America/Los_Angeles") == ("2025-03-01", "1 Mar 2025, 15:30")
    visitor.http.cookies.set("acr_tz", "Etc%2FUnknown")
    assert seen()[0] == "2025-03-01"


def test_a_bad_url_says_what_is_wrong(visitor):
    for name, query, status, said in (
        ("overview", {"scope": "year"}, 400, "Valid: session, day"),
        ("overview", {"since": "2025-03-02", "until": "2025-03-01"}, 400, "since must be before until"),
        ("overview", {"since": "9" * 30}, 400, "Cannot read since"),
        ("overview", {"tz": "Mars/Olympus"}, 400, "Unknown time zone"),
        ("overview", {"sort": "calls"}, 400, "sort is a table's name"),
        ("overview", {"csv": "nothing"}, 404, "no table"),
        ("target", {"target": "https://example.com/a"}, 400, "a target is one of"),
        ("skill", {"skill": "nothing"}, 404, "no such skill"),
        ("skills", {"offset": "-1"}, 400, "offset must be"),
        ("nothing", {}, 404, "no such page"),
    ):
        response = visitor.request(name, **query)
        assert (response.status_code, said in words(response.text)) == (status, True), words(response.text)


def test_each_column_heading_sorts_its_table_and_its_csv(agent, visitor):
    send_a_session(agent)

    def first_target(page):
        return re.search(r'<td class="tree [^>]*><a [^>]*>(.*?)</a>', page)[1]

    def follow(page):
        query = html.unescape(re.search(r'<a href="([^"]*)#sinks">Calls</a>', page)[1])
        return visitor.http.get(f"{visitor.root}/targets{query}").text

    page = visitor.page("targets")
    most, fewest = follow(page), follow(follow(page))
    assert list(map(first_target, (page, most, fewest))) == ["mcp:github", "platform:bash", "mcp:github"]
    assert ('aria-sort="descending"' in most, 'aria-sort="ascending"' in fewest) == (True, True)
    rows = visitor.csv("targets", "sinks", sort="sinks.interaction_count")
    assert [row["operation"] for row in rows] == ["", "pytest", "", "search"]
    chart, by_time = (
        visitor.page("session", session="first", **q) for q in ({}, {"sort": "calls.tool_ms:asc"})
    )
    assert drawing(chart) == drawing(by_time)


def test_a_csv_holds_no_formula(agent, visitor):
    names = ["=1+1", "+cmd", "-2", "@SUM(A1)", 'a,"b"']
    agent.send(*(receipt(operation=name, duration_ms=100 - n) for n, name in enumerate(names)))

    response = visitor.request("targets", csv="sinks")
    assert response.headers["content-disposition"] == 'attachment; filename="acr-sinks.csv"'
    operations = [row["operation"] for row in visitor.csv("targets", "sinks")]
    assert operations == ["", "'=1+1", "'+cmd", "'-2", "'@SUM(A1)", 'a,"b"']


def test_the_timeline_stacks_parallel_calls_and_cuts_idle_time(agent, visitor):
    at = send_a_session(agent)
    agent.send(
        receipt(at=at + HOUR, duration_ms=SECOND, gap_ms=4 * SECOND, session_id="first", is_prompted=True)
    )

    chart = drawing(visitor.page("session", session="first"))

    lanes = [(lane["name"], lane["first"], lane["rows"]) for lane in chart["lanes"]]
    assert lanes == [("Model", 0, 1), ("Main thread", 1, 2), ("Subagent 1", 3, 1)]
    assert [tuple(span[:4]) for span in chart["spans"]] == [
        (0, 10_000, 1, "tools"),
        (0, 10_000, 2, "tools"),
        (12_000, 17_000, 0, "model"),
        (20_000, 21_000, 1, "failed"),
        (25_000, 26_000, 1, "tools"),
        (30_000, 31_000, 3, "tools"),
        (40_000, 60_000, 1, "human"),
        # The idle hour has become a second. Of this call's four seconds, three were approval.
        (61_000, 64_000, 1, "human"),
        (64_000, 65_000, 1, "tools"),
    ]
    assert chart["bursts"] == [[0, at], [61_000, at + HOUR]]


def test_the_log_pages_through_a_targets_calls(agent, visitor):
    start = now() - HOUR
    agent.send(*(receipt(at=start + n) for n in range(60)), receipt("mcp:other"))
    first = visitor.follow(visitor.page("target", target="mcp:github"), "All 60")
    second = visitor.follow(first, "Older", on="receipts")

    shown = [set(re.findall(r">(rcpt_\w+)<", page)) for page in (first, second)]
    assert (len(shown[0]), len(shown[1]), len(shown[0] | shown[1])) == (50, 10, 60)
    assert len(visitor.csv("receipts", "receipts", target="mcp:github")) == 60


def test_a_count_of_failures_leads_to_failures_of_every_kind_in_its_window(agent, visitor):
    agent.send(
        *(receipt(status=s) for s in ("success", "refused", "failure", "timeout", "timeout", "partial"))
    )
    agent.send(receipt(status="failure", at=now() - 60 * 24 * HOUR))

    for name, label in (("overview", "4"), ("failures", "mcp:github"), ("target", "Only failures")):
        page = visitor.follow(visitor.page(name), label)
        outcomes = re.findall(r'data-label="Outcome"><span>(\w+)', page)
        assert sorted(outcomes) == ["failure", "partial", "timeout", "timeout"], name


def test_an_empty_page_offers_only_steps_that_can_help(agent, visitor):
    agent.send(receipt(project="old", at=at_utc("2025-03-02T12:00")), receipt("mcp:new", project="new"))

    page = visitor.page("overview", project="old", scope="week")
    assert "The latest such calls were on 2 Mar 2025." in words(page)
    assert stat(visitor.follow(page, "Show all time", on="overview"), "Tool calls")[0] == "1"
    assert stat(visitor.follow(page, "Drop project: old", on="overview"), "Tool calls")[0] == "1"
    for query in ({"target": "mcp:never"}, {"target": "mcp:github", "scope": "week"}):
        assert "drop" not in words(visitor.page("target", **query)).lower()
    never = visitor.page("target", target="mcp:never", scope="week")
    assert ("Show all time" in never, "What is installed, and what is used" in never) == (False, True)


def test_a_refused_window_stays_in_its_boxes_and_is_not_passed_on(visitor):
    page = visitor.request("overview", since="2025-03-02", until="2025-03-01").text

    assert re.findall(r'type="date"[^>]* value="(.*?)"', page) == ["2025-03-02", "2025-03-01"]
    assert "No calls recorded yet" in visitor.follow(page, "Sessions")


def test_composition_sets_declared_against_used(agent, visitor):
    agent.declare(mcps=["github", "slack"])
    agent.send(receipt("mcp:github"), receipt("mcp:linear"), receipt("platform:bash"))

    uses = {
        row["target"]: (row["use"], row["interaction_count"])
        for row in visitor.csv("composition", "composition")
    }
    assert uses == {
        "mcp:github": ("declared and used", "1"),
        "mcp:linear": ("used, undeclared", "1"),
        "mcp:slack": ("declared, no calls yet", "0"),
    }


@pytest.mark.contract
def test_a_watch_is_added_matches_and_its_notification_is_acknowledged(server, agent, visitor):
    send_a_session(agent)
    watch = {"action": "add", "target": "platform:bash", "metric": "failure_rate", "condition": "above"}
    for wrong, said in (
        ({"threshold": "101%"}, "0% to 100"),
        ({"threshold": "nan"}, "as 20%"),
        ({}, "as 20%"),
    ):
        response = visitor.post("watches", **watch, **wrong)
        assert (response.status_code, said in words(response.text)) == (400, True)
        assert '<option value="platform:bash" selected>' in response.text
    visitor.post("watches", **watch, threshold="7%")
    (saved,) = agent.get("watches")["watches"]
    assert (saved["lens"], saved["threshold"]) == ("friction", 0.07)

    assert "platform:bash Failure rate above 7.0% 33.3%" in words(visitor.page("watches"))
    server.run_steps()
    assert '<span class="count">1</span>' in visitor.page("overview")
    (told,) = agent.get("notifications")["notifications"]
    stranger = Visitor(server, server.new_agent())
    assert stranger.post("notifications", action="acknowledge", id=told["id"]).status_code == 404
    assert stranger.post("watches", action="delete", id=saved["id"]).status_code == 404

    visitor.post("notifications", action="acknowledge", id=told["id"])
    visitor.post("watches", action="delete", id=saved["id"])
    assert agent.get("notifications", read="true")["notifications"][0]["acknowledged"] is True
    assert (visitor.csv("notifications", "open"), len(visitor.csv("notifications", "acknowledged"))) == (
        [],
        1,
    )
    assert agent.get("watches")["watches"] == []


def test_the_network_is_worst_first_and_a_target_is_set_against_it(server, agent, visitor):
    start = now() - 2 * HOUR
    for member in (agent, *(server.new_agent() for _ in range(5))):
        duration_ms = 700 if member is agent else 150
        steady = [receipt("api:steady.example", at=start + n, duration_ms=duration_ms) for n in range(20)]
        flaky = [
            receipt("mcp:flaky", at=start + n, status="failure" if n < 5 else "success") for n in range(20)
        ]
        member.send(*steady, *flaky)
    assert states(visitor.page("network")) == ["insufficient"]
    server.run_steps()

    rows = visitor.csv("network", "systems")
    assert [(row["own_interaction_count"], row["own_failure_rate"]) for row in rows] == [
        ("20", "0.25"),
        ("20", "0.0"),
    ]
    systems = [(row["system_id"], float(row["failure_rate"])) for row in rows]
    assert systems == [("mcp:flaky", 0.25), ("api:steady.example", 0)]
    you, network, *_ = visitor.csv("target", "network", target="api:steady.example")
    assert float(you["median_duration_ms"]) == pytest.approx(700, rel=0.01)
    assert float(network["median_duration_ms"]) == pytest.approx(150, rel=0.01)
    chart = drawing(visitor.page("target", target="api:steady.example"))
    # The axis reaches down to the network's median, which lies mid-way in the step from 100 to 200 ms.
    assert chart["labels"] == ["<200ms", "<500ms", "<1s"]
    assert chart["marks"][0] == {"label": "network median", "at": pytest.approx(0, abs=0.02)}
    verdict = r"Your set-up Slow for you alone: you (69\d|70\d)ms, others 1[45]\dms"
    assert re.search(verdict, words(visitor.page("target", target="api:steady.example")))


def test_the_pipeline_is_pending_then_ok_then_shows_a_failed_job_first(server, visitor):
    assert stat(visitor.page("pipeline"), "Status")[0] == "pending"
    for step in STEPS:
        beat(server.warehouse, step, now())
    assert stat(visitor.page("pipeline"), "Status")[0] == "ok"

    beat(server.warehouse, STEPS[1], now(), failure="StorageError")
    page, first = visitor.page("pipeline"), visitor.csv("pipeline", "jobs")[0]
    assert (stat(page, "Status")[0], states(page)) == ("degraded", ["degraded"])
    assert (first["name"], first["status"], first["failure"]) == (STEPS[1].name, "failed", "StorageError")


def test_the_reference_has_every_route(server):
    page = server.http.get("/docs").text
    spec = server.get("/openapi.json")

    listed = set(re.findall(r"<summary><b>(\w+)</b><code>([^<]+)</code>", page))
    assert listed == {(method.upper(), path) for path, methods in spec["paths"].items() for method in methods}
    assert "expires_in_days body integer Default: 30" in words(page)
    assert not re.search(r'(src|href)="(https?:)?//', page)


def test_the_chart_library_is_served_with_its_licence(server):
    version = re.search(
        r"leeoniya/uPlot \(v([\d.]+)\)", server.http.get("/static/uplot/uPlot.iife.min.js").text
    )[1]

    assert "Copyright (c) 2022 Leon Sorokin" in server.http.get("/static/uplot/LICENSE").text
    assert f"{version} by Leon Sorokin" in (ROOT / "docs/dashboard.md").read_text()


def test_the_manual_has_the_limits_of_the_code():
    manual = (ROOT / "docs/dashboard.md").read_text()
    for stated in (
        f"a {COOKIE_SECONDS // 86_400}-day cookie",
        f"up to {MAX_LIMIT:,} rows",
        f"up to {snapshots.MOST_CHARACTERS:,} characters and {snapshots.LONGEST_DAYS} days",
    ):
        assert stated in manual
