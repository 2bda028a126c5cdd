"""What a person does with a page in a browser."""

from urllib.parse import urlsplit

ZONE = "America/Los_Angeles"
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
OUT_OF_SIGHT = "all => all.filter(e => e.getBoundingClientRect().right > innerWidth).map(e => e.innerText)"


def figure(page, label):
    return page.locator(f'[data-stat="{label}"] .figure').inner_text()


def cells(page, table, label):
    return page.locator(f'#{table} td[data-label="{label}"]').all_text_contents()


def boxes(page):
    return [page.locator(f"[type=date][name={name}]").input_value() for name in ("since", "until")]


def follow(page, locator):
    with page.expect_navigation():
        locator.first.click()
    return urlsplit(page.url).path.rpartition("/")[2]


def menu(page, label):
    return follow(page, page.locator("nav[aria-label=Pages] a", has_text=label))


def apply(page, **dates):
    for name, day in dates.items():
        page.locator(f"[type=date][name={name}]").fill(day)
    follow(page, page.get_by_role("button", name="Apply"))


def tab_to(page, selector, most=60):
    """Presses Tab until the first such element has the focus."""
    wanted = page.locator(selector).first
    for _ in range(most):
        if wanted.evaluate("element => element === document.activeElement"):
            return wanted
        page.keyboard.press("Tab")
    raise AssertionError(f"{most} presses of Tab did not reach {selector}")


def every_page(page):
    """Goes to each page by its link, as a person does, and yields its name."""
    details = {"sessions": "#sessions", "targets": "#sinks", "skills": "#skills"}
    for label in page.locator("nav[aria-label=Pages] a").all_inner_texts():
        yield (name := menu(page, label.split()[0]))
        if name in details and page.locator(details[name]).count():
            yield follow(page, page.locator(f"{details[name]} tbody a"))
