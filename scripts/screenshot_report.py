#!/usr/bin/env python3
"""Runs the demo, and saves the top of its report as a picture. It needs Chromium and its driver.

scripts/screenshot_report.py [docs/report.png]
"""

import argparse
import io
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

ROOT = Path(__file__).resolve().parents[1]
PICTURE = ROOT / "docs/report.png"
WIDTH = 1200


def open_browser() -> webdriver.Chrome | None:
    """A headless Chromium that can resolve no host, or None if none is installed."""
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    driver = shutil.which("chromedriver")
    if not program or not driver:
        return None
    options = webdriver.ChromeOptions()
    options.binary_location = program
    for flag in (
        "--headless=new",
        "--no-sandbox",  # Its sandbox does not start as root or in most containers.
        "--disable-dev-shm-usage",
        "--disable-gpu",
        "--disable-background-networking",
        "--disable-component-update",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--hide-scrollbars",
        f"--window-size={WIDTH},1600",
    ):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def wait_for_pictures(browser: webdriver.Chrome) -> None:
    blank = "return document.querySelector('.frame:not(:has(canvas, .plot))')"
    WebDriverWait(browser, 60, 0.02).until(lambda _: not browser.execute_script(blank))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("picture", type=Path, nargs="?", default=PICTURE)
    picture = parser.parse_args().picture
    if picture.exists() and picture.resolve() != PICTURE:
        sys.exit(f"error: {picture} exists. Name a new file.")
    browser = open_browser() or sys.exit("error: install chromium and chromedriver.")
    with browser, tempfile.TemporaryDirectory() as folder:
        flags = ["-demo=demo", "-seed=1", "-threads=1", "-runs=100000", "-report=report.html"]
        # The page's commands start with the name that the program was called by.
        program = ROOT / "build/dxp-fuzz"
        subprocess.run(["dxp-fuzz", *flags], executable=program, cwd=folder, check=False)
        if not (page := Path(folder, "report.html")).exists():
            sys.exit("error: the demo wrote no report.")
        browser.get(page.as_uri())
        wait_for_pictures(browser)
        last = "[...document.querySelectorAll('.cause')].slice(0, 2).at(-1)"
        height = browser.execute_script(f"return {last}.getBoundingClientRect().bottom + 10")
        image = Image.open(io.BytesIO(browser.get_screenshot_as_png())).convert("RGB")
    top = image.crop((0, 0, image.width, min(image.height, int(height))))
    top.save(picture, optimize=True)


if __name__ == "__main__":
    main()
