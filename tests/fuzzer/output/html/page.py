"""A report in the browser, used as a person would."""

import json
import shutil
from pathlib import Path

import numpy as np
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from scripts.screenshot_report import wait_for_pictures
from tests.support.cli import ORIGINAL, RETRAINED, fuzz, fuzz_digits


class Page:
    def __init__(self, browser):
        self.browser = browser
        self.opened = set()

    def open(self, file="report.html"):
        address = Path(file).resolve().as_uri()
        self.opened.add(address)
        self.browser.get(address)
        return self

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def each(self, selector, expression="node.textContent"):
        script = f"return [...document.querySelectorAll(arguments[0])].map(node => {expression})"
        return self.browser.execute_script(script, selector)

    def text(self, selector):
        return "\n".join(self.each(selector))

    def rows(self, selector):
        return self.each(f"{selector} tbody tr", "[...node.cells].map(cell => cell.textContent)")

    def choose(self, menu, value):
        Select(self.find(f"select[name={menu}]")).select_by_value(str(value))

    def type(self, field, text):
        self.find(f"input[name={field}]").clear()
        self.find(f"input[name={field}]").send_keys(text)

    def click(self, label, within="body"):
        buttons = self.browser.find_elements(By.CSS_SELECTOR, f"{within} button")
        next(button for button in buttons if label in button.text).click()

    def listed(self):
        """The names of the artifacts on the present page of the list."""
        return [Path(line.split()[1]).name for line in self.each(".row .replay code")]

    def pixels(self, part):
        """A picture of the first listed finding, as height x width x 3."""
        wait_for_pictures(self.browser)
        read = "node.getContext('2d').getImageData(0, 0, node.width, node.height).data"
        selector = f".row:first-child .{part} canvas"
        [(height, width, values)] = self.each(selector, f"[node.height, node.width, [...{read}]]")
        return np.reshape(values, (height, width, 4))[..., :3]

    def assert_was_quiet(self):
        logged = self.browser.get_log("browser")
        events = [
            json.loads(one["message"])["message"] for one in self.browser.get_log("performance")
        ]
        sent = [one["params"] for one in events if one["method"] == "Network.requestWillBeSent"]
        ours = [one for one in sent if one["documentURL"].startswith("file:")]
        assert {one["request"]["url"] for one in ours} == self.opened
        assert logged == []


def leave_without_models(**flags):
    """Fills found/ from models that are gone afterwards."""
    models = [shutil.copy(model, ".") for model in (ORIGINAL, RETRAINED)]
    fuzz_digits(models=models, **flags)
    for model in models:
        Path(model).unlink()


def report_later(**flags):
    run = fuzz("found/", report="report.html", **flags)
    assert run.code in (0, 77), run.text
    return run


def write_log(lines):
    Path("found/findings.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
