"""The dashboard in Chromium: the overview of an agent with a million receipts, and a 5,000-call timeline.

"Drawn" runs from the start of navigation to the first frame after the charts are in the page. The receipts
are spread evenly over `--days`, and the browser is not in UTC, as few are.
"""

import argparse
import random
import statistics
import tempfile
from pathlib import Path
from typing import Any

import psutil

from acr_sdk.delivery.local_server import ensure_server
from acr_sdk.links import link
from acr_warehouse.storage.warehouse import Warehouse
from tests.support.browser import chromium, new_page
from tests.support.environment import isolated_environment
from tests.support.receipts import DAY, HOUR, now, receipt, turn
from tests.support.server import Agent, Client, run_steps

DRAWN_TARGET_MS = 1000
FRAME_TARGET_MS = 1000 / 60
TIMELINE_CALLS = 5000
BATCH = 5000
SESSION_CALLS = 500
OPERATIONS = [
    *(("platform:bash", name) for name in ("pytest", "git", "npm test", "make", "grep")),
    *((f"mcp:server-{n}", f"tool_{k}") for n in range(8) for k in range(4)),
    ("platform:fs-read", None),
    ("platform:fs-write", None),
]
NOTE_WHEN_DRAWN = """addEventListener("DOMContentLoaded", () =>
    requestAnimationFrame(() => setTimeout(() => (window.drawnAt = performance.now()))))"""
# Reading a pixel back makes the browser finish painting, which it would otherwise put off.
PAN_AND_ZOOM = """async (box) => {
    const { min, max } = box.plot.scales.x, times = [];
    for (let n = 0; n < 120; n++) {
        await new Promise(requestAnimationFrame);
        const started = performance.now(), width = (max - min) * 0.96 ** (n % 60);
        const from = (max - width) * (n / 120);
        box.plot.batch(() => box.plot.setScale("x", { min: from, max: from + width }));
        box.plot.setCursor({ left: 100 + n, top: 30 });
        box.plot.ctx.getImageData(0, 0, 1, 1);
        times.push(performance.now() - started);
    }
    return times;
}"""


def send_calls(agent: Agent, count: int, start: int, span_ms: int, session: str | None = None) -> None:
    rng, step = random.Random(count), span_ms / count
    for first in range(0, count, BATCH):
        calls, turns = [], []
        for n in range(first, min(first + BATCH, count)):
            target, operation = rng.choice(OPERATIONS)
            at, length = start + round(n * step), round(rng.lognormvariate(5.5, 1.2)) + 1
            thread = {
                "session_id": session or f"session-{n // SESSION_CALLS}",
                "subagent_id": f"helper-{n // 400}" if rng.random() < 0.2 else None,
            }
            status = "failure" if rng.random() < 0.04 else "success"
            times = {"at": at, "duration_ms": length if rng.random() < 0.7 else None, "gap_ms": length + 20}
            calls.append(
                receipt(target, operation=operation, status=status, host="claude-code", **times, **thread)
            )
            if session:
                turns.append(turn(at - 900, 850, session_id=session))
        agent.send(*calls, turns=turns)


def drawn_ms(page: Any, url: str, expected_calls: int | None = None) -> float:
    page.goto(url)
    while (drawn := page.evaluate("window.drawnAt")) is None:
        page.wait_for_timeout(20)
    if expected_calls:
        assert page.locator('[data-stat="Tool calls"] .figure').inner_text() == f"{expected_calls:,}"
    assert "/dashboard/" not in url or page.locator(".chart canvas").count(), "no chart was drawn"
    assert not page.problems, page.problems
    return float(drawn)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--receipts", type=int, default=1_000_000)
    parser.add_argument("--days", type=int, default=90)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, isolated_environment(Path(name)) as home:
        server = ensure_server(home)
        client, process = Client(server.url), psutil.Process(server.pid)
        busy, long_session = client.new_agent(), client.new_agent()
        send_calls(busy, options.receipts, now() - options.days * DAY, options.days * DAY - HOUR)
        send_calls(long_session, TIMELINE_CALLS, now() - 4 * HOUR, 3 * HOUR, "long")
        run_steps(Warehouse())
        with chromium() as browser, new_page(browser, timezone_id="America/Los_Angeles") as page:
            page.add_init_script(NOTE_WHEN_DRAWN)
            page.goto(client.url, wait_until="networkidle")
            for agent in (busy, long_session):
                page.request.get(link(client.url, agent.id, agent.key))
            overview, written = f"{client.url}/dashboard/{busy.id}/overview", 0

            def report(title: str, url: str, calls: int | None = None, *, after_write: bool = False) -> None:
                nonlocal written
                times, cpu_before = [], sum(process.cpu_times()[:2])
                for _ in range(options.rounds):
                    if after_write:
                        written += bool(busy.send(receipt()))
                    times.append(drawn_ms(page, url, calls and calls + written))
                cpu_ms = 1000 * (sum(process.cpu_times()[:2]) - cpu_before) / options.rounds
                goal = f"target: under {DRAWN_TARGET_MS:,} ms" if "/dashboard/" in url else "the baseline"
                print(
                    f"{title}: median {statistics.median(times):,.0f} ms, worst {max(times):,.0f} ms "
                    f"({goal}); the server used {cpu_ms:,.0f} ms of CPU"
                )

            print(f"{options.receipts:,} receipts over {options.days} days")
            report("A page with no data", client.url)
            report(
                f"Timeline of {TIMELINE_CALLS:,} calls",
                f"{client.url}/dashboard/{long_session.id}/session",
                TIMELINE_CALLS,
            )
            frames = sorted(page.locator(".chart").evaluate(PAN_AND_ZOOM))
            print(
                f"A frame of its pan and zoom: median {statistics.median(frames):.1f} ms, "
                f"p95 {frames[len(frames) * 95 // 100]:.1f} ms (target: under {FRAME_TARGET_MS:.1f} ms)"
            )
            report("Overview, after the pipeline", overview)
            report("Overview, just after a write", overview, after_write=True)
            report(
                "Overview of all time, just after a write",
                f"{overview}?scope=all",
                options.receipts,
                after_write=True,
            )


if __name__ == "__main__":
    main()
