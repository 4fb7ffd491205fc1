"""How soon pages are on screen, in a real browser."""

import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from playwright.sync_api import Page, sync_playwright

from benchmarks.timing import Line, duration, faster, seconds, target
from fairexplain.paths import workspace_root
from fairexplain.workspace.manifest import DEFAULT_BACKBONE
from tests.browser.driving import Server, launch_chromium

_PAGES = ("compare", "curves", "proxy_words")
_IS_DRAWN = "document.querySelector('h1') && document.querySelector('[data-test-script-state=notRunning]')"


def page_lines(small: str, large: str, sizes: str) -> Iterator[Line]:
    with sync_playwright() as playwright:
        page = launch_chromium(playwright).new_page()
        cold = [(_first_heatmap(page), *seconds(_import_and_load, repeats=1)) for _ in range(3)]
        ours, baseline = map(statistics.median, zip(*cold, strict=True))
        yield faster("The first heatmap after a cold start", ours, baseline, 1)
        with _serving() as url:
            _open(page, url, "compare", "demo")  # so that neither study pays for the imports
            for path, repeats, visit in [("compare", 1, "first visit"), *((each, 3, "later") for each in _PAGES)]:
                many, few = seconds(
                    *(partial(_open, page, url, path, name) for name in (large, small)), repeats=repeats
                )
                work = f"{path.replace('_', ' ').capitalize()} ({visit}), {sizes}"
                yield Line(work, duration(many), duration(few), f"{many / few:.1f}×")


def watched_retrain() -> Line:
    """From the click to the verdict, with a browser drawing the live charts all the while."""
    with sync_playwright() as playwright, _serving() as url:
        page = launch_chromium(playwright).new_page()
        page.goto(f"{url}/retrain?study=demo")
        page.get_by_role("button", name=re.compile("Retrain$")).click()
        (taken,) = seconds(lambda: page.get_by_text("Before and after").wait_for(timeout=600_000), repeats=1)
    return Line(
        "A default `demo` retrain, with a browser watching", duration(taken), target=target("≤ 120 s", taken <= 120)
    )


@contextmanager
def _serving() -> Iterator[str]:
    server = Server(workspace_root() / "server.log")
    try:
        yield server.url
    finally:
        server.kill()


def _open(page: Page, url: str, path: str, study: str) -> None:
    page.goto(f"{url}/{path}?study={study}", wait_until="commit")
    page.wait_for_function(_IS_DRAWN, polling=50)
    if page.get_by_test_id("stException").count() or page.locator("h1").inner_text().lower() != path.replace("_", " "):
        raise RuntimeError(f"{path} of {study} was not drawn.")


def _first_heatmap(page: Page) -> float:
    """From starting the server to a highlighted word in a browser that is already open."""
    started = time.perf_counter()
    with _serving() as url:
        page.goto(url, wait_until="commit")
        page.wait_for_function("document.querySelector('.fx-top')", polling=20)
        taken = time.perf_counter() - started
    page.goto("about:blank")
    return taken


def _import_and_load() -> None:
    script = f"import torch, transformers; transformers.AutoModel.from_pretrained({DEFAULT_BACKBONE!r})"
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
