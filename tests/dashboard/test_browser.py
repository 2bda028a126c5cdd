"""The dashboard in real Chromium."""

import re

import pytest

from acr_sdk.links import link
from acr_warehouse.catalog.agents import agents
from acr_warehouse.catalog.registry.skills import skills
from tests.dashboard.browsing import OUT_OF_SIGHT, ZONE, apply, boxes, every_page, figure, follow, tab_to
from tests.dashboard.support import send_a_session
from tests.sdk.support import keyless_server
from tests.support.browser import new_page
from tests.support.receipts import HOUR, at_utc, now, receipt
from tests.support.skills import publish_skill

MARKUP = "<img src=x id=injected>\"'`"


def test_a_keyless_server_draws_its_charts(browser):
    with keyless_server() as server, new_page(browser) as page:
        agent = server.new_agent()
        send_a_session(agent)
        page.goto(link(server.url, agent.id, agent.key))
        assert page.problems == []
        page.locator("#days canvas").wait_for()


def test_markup_in_any_name_shows_as_text_and_fits_a_phone(browser, server):
    agent = server.new_agent()
    publish_skill(server, "pdf", MARKUP, description=MARKUP, tags=[MARKUP])
    # Registration and the crawlers would refuse this name. Pages must not rely on that.
    with server.warehouse.catalog.write() as connection:
        connection.execute(agents.update().values(name=MARKUP))
        connection.execute(skills.update().values(name=MARKUP))
    names = dict.fromkeys(("operation", "model", "project", "label", "host", "error_code"), MARKUP)
    agent.send(*(receipt(at=now() - HOUR + n, status="failure", session_id="s", **names) for n in range(30)))
    agent.send(receipt(f"mcp:{'long' * 15}", operation="o" * 60, duration_ms=1))
    agent.declare(skills=[MARKUP], mcp_components=[{"id": MARKUP, "name": MARKUP}])
    shared = agent.post("snapshots", {"lens": "friction", "result_text": MARKUP})["url"]

    with new_page(browser, viewport={"width": 360, "height": 740}, color_scheme="dark") as page:
        page.goto(link(server.url, agent.id, agent.key))
        shown_on = set()
        for name in every_page(page):
            assert page.locator("#injected").count() == 0, name
            assert page.locator(".agent").inner_text() == MARKUP
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, name
            assert page.locator(".side a, .wordy td").evaluate_all(OUT_OF_SIGHT) == [], name
            if name == "session":
                canvas, below = (
                    page.locator(f"#calls {tag}").bounding_box() for tag in ("canvas", "summary")
                )
                assert canvas["y"] + canvas["height"] <= below["y"]
                page.locator(".chart").press("ArrowRight")
                assert MARKUP in page.locator(".tip").inner_text()
            if MARKUP in page.locator("main").inner_text():
                shown_on.add(name)
        assert shown_on >= {"overview", "sessions", "session", "targets", "target", "failures", "composition"}
        assert shown_on >= {"coverage", "skills", "skill"}
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(16, 19, 25)"

        root = page.url.rpartition("/")[0]
        for url in (shared, f"{root}/skills?q={MARKUP}", f"{root}/overview?project={MARKUP}"):
            page.goto(url)
            assert (page.locator("#injected").count(), MARKUP in page.locator("main").inner_text()) == (
                0,
                True,
            )
        assert page.problems == []
        page.goto(f"{root}/overview?scope={MARKUP}")
        assert (page.locator("#injected").count(), "id=injected>" in page.locator("main").inner_text()) == (
            0,
            True,
        )


def test_the_pickers_live_in_the_url_and_use_the_browsers_zone(browser, host, agent):
    agent.send(receipt(at=at_utc("2025-03-02T03:00")), receipt(at=at_utc("2025-03-02T12:00")))
    with new_page(browser, timezone_id=ZONE) as page:
        page.goto(link(host.url, agent.id, agent.key))
        page.get_by_text(f"Times in {ZONE}").wait_for()
        assert figure(page, "Tool calls") == "2"

        apply(page, since="2025-03-01", until="2025-03-01")
        assert page.url.endswith("/overview?since=2025-03-01&until=2025-03-01")
        assert figure(page, "Tool calls") == "1"

        follow(page, page.locator("#sinks tbody a"))
        assert (figure(page, "Calls"), boxes(page)) == ("1", ["2025-03-01", "2025-03-01"])
        assert page.problems == []


def test_the_keyboard_moves_through_the_timeline_and_submits_forms(browser, host, agent):
    send_a_session(agent)
    with new_page(browser, timezone_id="UTC") as page:
        page.goto(link(host.url, agent.id, agent.key, "first"))
        page.keyboard.press("Tab")
        assert page.locator(":focus").inner_text() == "Skip to content"
        page.keyboard.press("Enter")
        chart = tab_to(page, ".chart")
        for _ in range(4):
            page.keyboard.press("ArrowRight")
        tip = page.locator(".tip").inner_text()
        assert re.fullmatch(
            r"platform:bash · pytest\n\d+ \w+ \d+, [\d:]+ · failure · exit_1\nTool time: 1\.0s", tip
        )

        def width():
            return chart.evaluate("box => box.plot.scales.x.max - box.plot.scales.x.min")

        whole = width()
        page.keyboard.press("+")
        assert width() == pytest.approx(whole / 2)
        page.keyboard.press("0")
        assert width() == whole

        follow(page, page.get_by_role("link", name="Watches"))
        page.get_by_label("Threshold").focus()
        with page.expect_navigation():
            page.keyboard.press("Enter")
        assert [watch["threshold"] for watch in agent.get("watches")["watches"]] == [0.1]
        page.goto(f"{host.url}/docs")
        assert page.problems == []
