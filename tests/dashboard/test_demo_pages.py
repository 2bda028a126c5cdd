"""In Chromium, on `acr demo`: a fleet with a slow target, an outage that has ended, and an unused server."""

import re

import pytest

from acr_cli.demo.generator import OUTAGE_TARGET, SLOW_TARGET
from acr_sdk.delivery.local_server import stop_server
from tests.dashboard.browsing import OUT_OF_SIGHT, PHONE, apply, cells, every_page, figure, follow, menu
from tests.support.browser import new_page
from tests.support.environment import acr, isolated_environment


@pytest.fixture(scope="module")
def link(tmp_path_factory):
    with isolated_environment(tmp_path_factory.mktemp("demo")) as home:
        try:
            acr("demo", "--agents", 6)
            yield acr("open", "--print", env={"ACR_HOME": str(home / "demo")}).stdout.strip()
        finally:
            stop_server(home / "demo")


@pytest.fixture
def page(browser, link):
    with new_page(browser, timezone_id="UTC", permissions=["clipboard-read", "clipboard-write"]) as page:
        page.goto(link)
        yield page


def test_the_first_screen_has_the_ended_outage_why_and_three_changes(page):
    verdict = page.locator("#sinks tr", has_text=OUTAGE_TARGET).first.locator(".badge")

    assert "good" not in verdict.get_attribute("class")
    told = page.locator(".notice", has_text=OUTAGE_TARGET)
    assert "has recovered" in told.inner_text()
    for part in (told, *map(page.locator, ("#causes", "#cost_causes", "#advice li:nth-child(3)"))):
        box = part.bounding_box()
        assert box["y"] + box["height"] <= page.viewport_size["height"]


def test_apply_on_an_untouched_window_changes_no_figure(page):
    follow(page, page.locator(".scopes a", has_text="7 days"))
    calls = figure(page, "Tool calls")
    apply(page)

    assert (figure(page, "Tool calls"), page.url.partition("?")[2]) == (calls, "scope=week")


def test_a_comparison_of_weeks_has_its_dates_and_its_details_keep_the_window(page):
    follow(page, page.locator(".scopes a", has_text="All"))
    note, calls = page.locator("#trend .note").inner_text(), cells(page, "trend", "Calls")[0]
    assert len(re.findall(r"\d+ \w{3} \d{4}", note)) >= 2

    follow(page, page.locator("#trend").get_by_role("link", name="Details"))
    assert cells(page, "trend", "Calls")[0] == calls
    menu(page, "Overview")
    assert page.url.endswith("?scope=all")


def test_advice_on_what_is_never_used_leads_to_its_evidence(page):
    menu(page, "Advice")
    advice = page.get_by_role("link", name="is never used").first
    target = advice.inner_text().split()[0]

    assert follow(page, advice) == "composition"
    assert "declared, unused" in page.locator("#composition tr", has_text=target).inner_text()


def test_network_status_has_my_figures_beside_the_others(page):
    menu(page, "Status")
    assert (figure(page, "Incidents"), "anomalous" in page.locator(".stats").inner_text()) == ("1", False)
    row = page.locator("#systems tr", has_text=SLOW_TARGET)
    median, calls = (row.locator(f"[data-label='Your {name}']").inner_text() for name in ("median", "calls"))

    follow(page, row.locator("a"))
    assert (figure(page, "Median"), figure(page, "Calls")) == (median, calls)


def test_a_watch_is_added_from_my_targets_and_a_mistake_is_shown_in_place(page):
    menu(page, "Watches")
    today = (
        page.locator("#today tr", has_text=OUTAGE_TARGET).locator("[data-label='Failure rate']").inner_text()
    )
    page.get_by_label("Target").select_option(OUTAGE_TARGET)
    for threshold, refusals in (("ten", 1), ("10%", 0)):
        page.get_by_label("Threshold").fill(threshold)
        follow(page, page.get_by_role("button", name="Add watch"))
        assert page.get_by_role("alert").count() == refusals

    assert (cells(page, "watches", "Target"), cells(page, "watches", "Latest")) == ([OUTAGE_TARGET], [today])


def test_a_snapshots_whole_link_is_copied(page, browser):
    menu(page, "Share")
    for label in ("Preview", "Create link"):
        follow(page, page.get_by_role("button", name=label))
    page.get_by_role("button", name="Copy").click()
    page.get_by_role("button", name="Copied").wait_for()

    with new_page(browser) as stranger:
        stranger.goto(page.evaluate("navigator.clipboard.readText()"))
        assert "Waiting on tools" in stranger.locator("pre").inner_text()


def test_a_mark_is_added_and_leads_to_before_and_after(page):
    menu(page, "Trend")
    page.get_by_label("What changed").fill("<b>allowed</b> edits")
    page.get_by_label("When").fill("3d")
    follow(page, page.get_by_role("button", name="Add mark"))
    follow(page, page.get_by_role("link", name="<b>allowed</b> edits"))

    assert page.locator("#around tbody tr").count() > 0
    assert page.locator("main b").count() == 0


def test_every_page_fits_a_phone_in_the_light(browser, link):
    with new_page(browser, timezone_id="UTC", color_scheme="light", **PHONE) as page:
        page.goto(link)
        for name in every_page(page):
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, name
            assert page.locator(".side a, .wordy td, .controls > *").evaluate_all(OUT_OF_SIGHT) == [], name
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(246, 247, 249)"
        assert page.problems == []
