"""Remakes the README's picture: the first screen of the overview, on the generated data of `acr demo`.

Example: python -m scripts.screenshot
"""

import argparse
import io
import sys
import tempfile
from pathlib import Path

from PIL import Image

from acr_sdk.delivery.local_server import stop_server
from tests.support.browser import chromium, new_page
from tests.support.environment import ROOT, acr, isolated_environment

MOST_BYTES = 250_000


def photograph(link: str) -> bytes:
    with chromium() as browser, new_page(browser, device_scale_factor=1.5, timezone_id="UTC") as page:
        page.goto(link)
        page.locator(".chart canvas").wait_for()
        if page.problems:
            sys.exit(f"The overview has errors: {page.problems}")
        picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    # The page has few colours, so a palette makes the file far smaller.
    output = io.BytesIO()
    picture.quantize(method=Image.Quantize.MAXCOVERAGE).save(output, "PNG", optimize=True)
    return output.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=ROOT / "docs/images/overview.png", metavar="FILE")
    output = parser.parse_args().output
    # A home of its own, so that nobody's real calls can end up in the picture.
    with tempfile.TemporaryDirectory() as folder, isolated_environment(Path(folder)) as home:
        demo = home / "demo"
        try:
            acr("demo", "--home", demo)
            picture = photograph(acr("open", "--print", env={"ACR_HOME": str(demo)}).stdout.strip())
        finally:
            stop_server(demo)
    if len(picture) >= MOST_BYTES:
        sys.exit(f"The picture has {len(picture):,} bytes, and the limit is {MOST_BYTES:,}.")
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_bytes(picture)
    print(f"Wrote {output} ({len(picture):,} bytes).")


if __name__ == "__main__":
    main()
