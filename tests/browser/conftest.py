import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.driving import Server, launch_chromium
from tests.support import need

expect.set_options(timeout=90_000)


@pytest.fixture(scope="package")
def browser():
    need(shutil.which("chromium"), "needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1400, "height": 1200}, reduced_motion="reduce") as context:
        context.set_default_timeout(90_000)
        yield context.new_page()


@pytest.fixture
def serve(tmp_path):
    """Starts servers, and afterwards checks that none logged a traceback or a deprecation."""
    servers = []

    def start(*flags, **options):
        servers.append(Server(tmp_path / f"server-{len(servers)}.log", *flags, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.kill()
    for server in servers:
        log = server.log.read_text()
        assert "Traceback" not in log, log
        assert "deprecat" not in log.lower(), log
