"""Redraws docs/report.png from a report: `python tests/report/picture.py FOLDER/report.html`."""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

LEFT_OUT = "details, #uneven, #convergence ~ section, #failures, #reproduce { display: none }"

if __name__ == "__main__":
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-lcd-text"]
        )
        page = browser.new_page(offline=True, viewport={"width": 1080, "height": 800})
        page.goto(Path(sys.argv[1]).resolve().as_uri())
        page.wait_for_selector("body[data-drawn]")
        page.add_style_tag(content=LEFT_OUT + " body { padding-bottom: 12px }")
        page.screenshot(path=Path(__file__).parents[2] / "docs" / "report.png", full_page=True)
