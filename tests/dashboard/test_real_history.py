"""In Chromium, on `acr init` of real Claude Code and Codex history: from a question to its cause."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from acr_api.dashboard.menu import PAGES
from acr_sdk.contracts.formatting import duration, money
from tests.dashboard.browsing import (
    OUT_OF_SIGHT,
    PHONE,
    ZONE,
    apply,
    boxes,
    cells,
    every_page,
    figure,
    follow,
    menu,
    tab_to,
)
from tests.dashboard.support import csv_rows
from tests.support.browser import new_page
from tests.support.environment import acr, isolated_environment, samples

PAINTED = """canvas => canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height)
    .data.filter((value, n, all) => n % 4 == 2 && value > all[n - 2] + 100).length"""
VIEW = "box => box.plot.scales.x.max - box.plot.scales.x.min"
AXIS = "box => box.plot.axes[0]._values.join(' ')"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    with isolated_environment(tmp_path_factory.mktemp("history")) as path:
        yield path


@pytest.fixture(scope="module")
def link(home):
    shutil.copytree(samples() / "claude-code", Path(os.environ["CLAUDE_CONFIG_DIR"], "projects"))
    shutil.copytree(samples() / "codex/sessions", Path.home() / ".codex/sessions")
    acr("init", input="")
    return acr("open", "--print").stdout.strip()


@pytest.fixture(scope="module")
def sessions(link):
    return report("sessions", "--scope", "all", "--limit", 1000)["sessions"]


@pytest.fixture
def page(browser, link):
    with new_page(browser, timezone_id="UTC") as page:
        page.goto(link)
        yield page
        assert page.problems == []


def report(*arguments):
    return json.loads(acr("report", *arguments, "--json").stdout)


def go(page, path):
    page.goto(f"{page.url.partition('?')[0].rpartition('/')[0]}/{path}")


def test_a_cards_link_leads_to_every_page_and_the_totals_of_acr_report(browser, link):
    card = acr("card").stdout
    friction = report("--scope", "all", "--tz", ZONE, "--host", "claude-code")

    with new_page(browser, timezone_id=ZONE) as page:
        page.goto(re.search(r"Full report: (\S+)", card)[1])
        page.get_by_text(f"Times in {ZONE}").wait_for()
        assert "/o/" not in page.url
        assert figure(page, "Tool calls") == re.search(r"([\d,]+) tool call", card)[1]

        menu(page, "Overview")
        page.get_by_label("Host", exact=True).select_option("claude-code")
        apply(page)
        assert (figure(page, "Tool calls"), figure(page, "Visible failures")) == ("1,417", "58")
        assert figure(page, "Waiting on tools") == duration(friction["summary"]["total_wait_time_ms"], True)
        assert figure(page, "Waiting on you") == duration(friction["time_split"]["waiting_on_you_ms"])
        assert page.locator("#days canvas").evaluate(PAINTED) > 100
        with page.expect_download() as download:
            page.get_by_label("Download Top sinks as CSV").click()
        targets = [row for row in csv_rows(download.value.path().read_text()) if not row["operation"]]
        assert sum(int(row["interaction_count"]) for row in targets) == 1417
        assert [(row["target"], float(row["wall_ms"])) for row in targets[:10]] == [
            (row["target_system_id"], row["wall_ms"]) for row in friction["top_targets"]
        ]

        visited = set()
        for name in every_page(page):
            visited.add(name)
            assert page.locator(".chart canvas").count() == page.locator(".chart").count()
            assert "PRIVATE-TEXT" not in page.content()
            prose = re.sub(r"<code>.*?</code>|<[^>]*>", " ", page.locator(".grid").inner_html())
            assert not re.search(r".{20}(_ms\b|_id\b|interaction\.)", prose), name
        assert visited == PAGES.keys() - {"skill"}
        assert page.problems == []


def test_the_first_screen_has_why_cost_and_what_to_change_and_each_figure_is_a_link(page):
    assert figure(page, "Estimated cost") == money(report("cost", "--scope", "all")["totals"]["cost_usd"])
    for part in ("#causes", "#cost_causes", "#advice"):
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] <= page.viewport_size["height"], part
    unlinked = page.locator(
        ":is(.stats, #causes tbody, #cost_causes tbody, #time tbody) .figure:not(:has(a))"
    )
    assert unlinked.all_inner_texts() == []
    for href in set(
        page.locator(".grid a:not(th a, [download])").evaluate_all("all => all.map(a => a.href)")[:25]
    ):
        text = page.request.get(href).text()
        assert ("data-stat=" in text or "<table" in text) and "Nothing in this window" not in text, href


def test_the_keyboard_finds_the_longest_session_and_its_slowest_call(page, sessions):
    longest = max(sessions, key=lambda row: row["active_ms"] or 0)
    timeline = report("timeline", "--session", longest["session_id"])
    calls = [dict(zip(timeline["call_fields"], call, strict=True)) for call in timeline["calls"]]
    slowest = max(calls, key=lambda call: call["tool_ms"] or 0)

    menu(page, "Sessions")
    for selector in ("#sessions th a:text-is('Active')", "#sessions tbody a"):
        tab_to(page, selector)
        with page.expect_navigation():
            page.keyboard.press("Enter")
    assert page.locator(".subtitle").inner_text() == longest["session_id"]
    tab_to(page, "#slowest tbody a", most=100)
    page.keyboard.press("Enter")

    tip = page.locator(".chart:focus .tip:not(:empty)").inner_text()
    assert tip.startswith(slowest["target"])
    assert f"Tool time: {duration(slowest['tool_ms'], not slowest['is_measured'])}" in tip


def test_a_sessions_sink_leads_to_its_own_calls_and_the_window_is_kept(page, sessions):
    busiest = max(sessions, key=lambda row: row["interaction_count"])
    go(page, "sessions?since=2025-06-01&until=2026-09-01&sort=sessions.interaction_count")
    follow(page, page.locator("#sessions tbody a"))
    assert figure(page, "Tool calls") == str(busiest["interaction_count"])
    calls = cells(page, "sinks", "Calls")[0]

    assert follow(page, page.locator("#sinks tbody a")) == "target"
    assert figure(page, "Calls") == calls
    follow(page, page.get_by_label("Drop One session"))
    assert int(figure(page, "Calls").replace(",", "")) > int(calls)
    page.go_back()
    menu(page, "Overview")
    assert boxes(page) == ["2025-06-01", "2026-09-01"]


def test_a_project_and_a_model_are_picked_and_stay_picked(page, sessions):
    projects = sorted({row["project"] for row in sessions} - {None}, key=str.casefold)
    picker = page.get_by_label("Project", exact=True)
    assert picker.locator("option").all_inner_texts() == ["All projects", *projects]

    picker.select_option(projects[0])
    apply(page)
    calls = sum(row["interaction_count"] for row in sessions if row["project"] == projects[0])
    assert figure(page, "Tool calls") == f"{calls:,}"
    menu(page, "Sessions")
    assert (picker.input_value(), set(cells(page, "sessions", "Project"))) == (projects[0], {projects[0]})

    go(page, "cost?scope=all")
    model, cost = cells(page, "models", "Model")[0], cells(page, "models", "Cost")[0]
    page.get_by_label("Model", exact=True).select_option(model)
    apply(page)
    assert figure(page, "Estimated cost") == cost


def test_the_boxes_match_the_figures_after_back_and_a_backwards_window_is_refused_in_place(page):
    go(page, "overview?since=2026-01-01&until=2026-06-01")
    before, url = figure(page, "Tool calls"), page.url
    apply(page, since="2026-04-01")
    assert figure(page, "Tool calls") != before
    page.go_back()
    assert (boxes(page), figure(page, "Tool calls")) == (["2026-01-01", "2026-06-01"], before)

    page.get_by_label("From", exact=True).fill("2026-07-01")
    page.get_by_role("button", name="Apply").click()
    assert page.locator(".controls [role=alert]").inner_text() == "From must not be after To."
    assert (page.url, boxes(page), figure(page, "Tool calls")) == (url, ["2026-07-01", "2026-06-01"], before)


def test_a_session_that_spans_days_has_dates_on_its_axis_tips_and_table(page, sessions):
    spanning = [row for row in sessions if row["started_at"][:10] != row["ended_at"][:10]]
    go(page, f"session?session={max(spanning, key=lambda row: row['interaction_count'])['session_id']}")
    day = r"\b\d\d? [A-Z][a-z]{2}"

    assert re.search(day, page.locator(".chart").evaluate(AXIS))
    page.locator("#slowest tbody a").first.click()
    assert re.search(day, page.locator(".tip:not(:empty)").inner_text())
    assert all(
        re.match(day, text) for table in ("calls", "slowest") for text in cells(page, table, "Started")
    )


def test_a_failures_link_leads_to_the_failing_calls(page):
    menu(page, "Failures")
    last_failed = cells(page, "failures", "Last failed")
    assert all(last_failed)
    operation = page.locator("#failures tr:has(.branch)").first
    failed = int(operation.locator("[data-label=Failed]").inner_text())
    last = operation.locator("[data-label='Last failed']").inner_text()

    follow(page, operation.locator("a"))
    outcomes = cells(page, "receipts", "Outcome")
    assert (len(outcomes), set(outcomes) <= {"failure", "timeout", "partial"}) == (failed, True)
    assert cells(page, "receipts", "Started")[0].startswith(last)
    assert follow(page, page.locator("#receipts tbody a")) == "session"
    assert f"{last}:" in page.locator(".tip:not(:empty)").inner_text()


def test_on_a_dark_phone_figures_are_labelled_and_a_finger_zooms_the_timeline(browser, link):
    with new_page(browser, timezone_id="UTC", color_scheme="dark", **PHONE) as page:
        page.goto(link)
        go(page, "sessions?sort=sessions.interaction_count")
        row = page.locator("#sessions tbody tr").first
        labels = row.locator("td.figure:not(:empty)").evaluate_all(
            "all => all.map(cell => getComputedStyle(cell, '::before').content)"
        )
        assert {'"Calls"', '"Failed"', '"Active"', '"On tools"'} <= set(labels)
        assert row.locator("td").evaluate_all(OUT_OF_SIGHT) == []

        follow(page, row.locator("a"))
        chart, area = page.locator(".chart"), page.locator(".chart .u-over")
        area.scroll_into_view_if_needed()
        whole, box, touch = chart.evaluate(VIEW), area.bounding_box(), page.context.new_cdp_session(page)
        for kind, shares in (("Start", [0.25]), ("Move", [0.4]), ("Move", [0.5]), ("End", [])):
            points = [{"x": box["x"] + s * box["width"], "y": box["y"] + box["height"] / 2} for s in shares]
            touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
        page.wait_for_function(f"whole => ({VIEW})(document.querySelector('.chart')) < whole", arg=whole)
        assert chart.evaluate(VIEW) == pytest.approx(whole / 4, rel=0.05)
        assert page.problems == []
