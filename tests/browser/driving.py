"""Starting the dashboard, and using it as a person would."""

import os
import re
import shutil
import subprocess
from contextlib import suppress

import requests
from playwright.sync_api import TimeoutError as PlaywrightTimeoutError
from playwright.sync_api import expect

from tests.support import COMMAND, free_port, wait_for


class Server:
    def __init__(self, log, *flags, command=COMMAND, environment=None):
        self.log, self.port = log, free_port()
        self.url = f"http://localhost:{self.port}"
        with log.open("w") as output:
            self.process = subprocess.Popen(
                [*command, "serve", "--port", str(self.port), *flags],
                cwd=log.parent,
                env=os.environ | {"STREAMLIT_SERVER_HEADLESS": "true"} | (environment or {}),
                stdout=output,
                stderr=output,
            )
        wait_for(self._is_up)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _is_up(self):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(requests.ConnectionError):
            return requests.get(f"{self.url}/_stcore/health", timeout=30).ok
        return False


def launch_chromium(playwright):
    flags = ["--disable-background-networking", "--disable-component-update"]
    return playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


def see(locator, **options):
    """The first match: while Streamlit redraws an element, the old one and the new one are both there."""
    expect(locator.first).to_be_visible(**options)


def settle(page):
    """A control is a placeholder of another height until its code arrives, which may be after the script ends."""
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    expect(page.get_by_test_id(re.compile("^stSkeleton"))).to_have_count(0)
    page.evaluate("document.fonts.ready.then(() => null)")


def visit(page, url, title):
    page.goto(url)
    see(page.get_by_role("heading", name=title, exact=True))
    settle(page)


def go_to(page, title):
    page.get_by_test_id("stSidebar").get_by_role("link", name=title).click()
    see(page.get_by_role("heading", name=title, exact=True))
    settle(page)


def paste(page, text):
    page.get_by_role("textbox", name="Text", exact=True).fill(text)
    page.get_by_role("button", name="Explain", exact=True).click()


def expect_heatmaps(page, text, count):
    """Exactly the text, which `to_have_text` would not check: it folds white space."""
    script = """([text, count]) => {
        const rows = [...document.querySelectorAll('.fx-row .fx-text')];
        return rows.length === count && rows.every(row => row.textContent === text);
    }"""
    page.wait_for_function(script, arg=[text, count], polling=200)


def type_into(page, label, text):
    page.get_by_role("textbox", name=label).fill(text)
    page.get_by_role("textbox", name=label).press("Enter")


def unfold(page, label):
    """Waits until it is fully open, since what lies below it moves until then."""
    summary = page.locator("summary").filter(has_text=label)
    details = summary.locator("..")
    summary.click()
    is_still = "details => details.open && !details.style.height && !details.getAnimations().length"
    page.wait_for_function(is_still, arg=details.element_handle(), polling=100)


def choose(page, label, option):
    """A list closes if the page scrolls or is redrawn under it, and a person would open it again."""

    def is_chosen():
        page.get_by_role("combobox", name=label).click()
        with suppress(PlaywrightTimeoutError):
            page.get_by_role("option", name=option).first.click(timeout=10_000)
            return True

    wait_for(is_chosen)


def click_point(page, described, at=0):
    """Not forced, so that Playwright aims again if the chart moves or is redrawn under the pointer."""
    settle(page)
    page.locator(f'.mark-symbol.role-mark path[aria-label*="{described}"]').nth(at).click()


def download(page, label):
    with page.expect_download() as started:
        page.get_by_role("button", name=label).first.click()
    return started.value.path()
