import os

import pytest

pytest.register_assert_rewrite("tests.fuzzer.output.html.page")


@pytest.fixture(scope="package")
def browser():
    from scripts.screenshot_report import open_browser

    if not (opened := open_browser()):
        give_up = pytest.fail if os.environ.get("DXP_REQUIRE_BROWSER") == "1" else pytest.skip
        give_up("needs chromium and chromedriver")
    with opened:
        yield opened


@pytest.fixture
def page(browser):
    """After each test, no page may have logged an error or asked for anything but itself."""
    from tests.fuzzer.output.html.page import Page

    page = Page(browser)
    yield page
    page.assert_was_quiet()
