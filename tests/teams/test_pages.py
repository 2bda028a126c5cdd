"""The operator's pages in real Chromium."""

import pytest

from tests.support.browser import chromium, new_page
from tests.support.receipts import DAY, HOUR, MINUTE, now, receipt, turn
from tests.teams.support import PRICES, command, member

MARKUP = "<img src=x id=injected>"
PAINTED = (
    "canvas => canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean)"
)


@pytest.fixture
def link(server, home, monkeypatch):
    monkeypatch.setattr("webbrowser.open", lambda _: True)
    (home / "prices.toml").write_text(PRICES)
    for team, target in (("web", "mcp:github"), (MARKUP, "mcp:jira")):
        agent, place = member(server, team), {"model": "big", "host": "claude-code", "project": "shop"}
        for at in (now() - HOUR, now() - 8 * DAY):
            asked = {"operation": "ls", "gap_ms": 31_000, "is_prompted": True, "duration_ms": 1000, **place}
            agent.send(
                receipt(target, at=at, duration_ms=2000, status="failure", **place),
                *(receipt("platform:bash", at=at + n * MINUTE, **asked) for n in (1, 2, 3)),
                turns=[turn(at - MINUTE, 10, input_tokens=0, output_tokens=100_000, **place)],
            )
    return command("fleet", "--open").split()[0]


def press(page, locator):
    locator.first.focus()
    with page.expect_navigation():
        page.keyboard.press("Enter")


def test_the_keyboard_reaches_every_page_on_a_desktop_and_a_phone(link):
    with chromium() as browser:
        for width, scheme in ((1280, "light"), (390, "dark")):
            with new_page(browser, viewport={"width": width, "height": 800}, color_scheme=scheme) as page:
                page.goto(link)
                assert "/link/" not in page.url
                figures = [
                    page.locator(f'[data-stat="{label}"] .figure').inner_text()
                    for label in ("Tool time", "Cost")
                ]
                assert figures == ["10s", "$2.00"]
                assert MARKUP in page.locator("#groups").inner_text()
                assert [canvas.evaluate(PAINTED) for canvas in page.locator("canvas").all()] == [True] * 4

                press(page, page.locator("#groups").get_by_role("link", name="web"))
                sinks = page.locator("#groups").inner_text()
                assert ("mcp:github" in sinks, "mcp:jira" in sinks) == (True, False)
                press(page, page.get_by_role("link", name="Remove the filter team"))
                for name, shown in (("By model", "big"), ("Advice", '"Bash(ls *)"')):
                    press(page, page.locator("nav[aria-label=Pages]").get_by_role("link", name=name))
                    assert shown in page.locator("main").inner_text()
                    assert page.evaluate("document.documentElement.scrollWidth") <= width
                assert (page.locator("#injected").count(), page.problems) == (0, [])


def test_a_link_must_be_signed_by_the_operator(server, link):
    own = command("open", "--print").split()[0].rpartition("/")[2]
    assert server.http.get(f"/operator/link/{own}").status_code == 410
    assert server.http.get("/operator/advice").status_code == 404
    assert server.http.get(link).status_code == 303
    assert server.http.get("/operator/advice").status_code == 200
    assert server.http.get("/operator?by=person").status_code == 400
