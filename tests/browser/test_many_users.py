from contextlib import ExitStack
from urllib.parse import quote

import psutil
import pytest
from playwright.sync_api import expect

from fairexplain import api
from fairexplain.jobs import queue
from fairexplain.studies.workspace import open_study
from tests.browser.driving import expect_heatmaps, settle, visit
from tests.support import wait_for


def test_eight_sessions_at_once_while_a_job_trains_each_get_their_own_answer(serve, browser, small):
    job = api.train("small", "ibm", background=True, settings={"steps": 100_000})["job"]
    psutil.Process(queue.read_job(job).pid).nice(19)
    server, names = serve(), list(open_study("demo").models)[:8]
    places = ["dorm", "cottage"] * 4
    texts = [f"My {place} lamp is flimsy, but {name} is lovely." for place, name in zip(places, names, strict=True)]
    with ExitStack() as stack:
        pages = [stack.enter_context(browser.new_context()).new_page() for _ in names]
        boxes = [page.get_by_role("textbox", name="Text", exact=True) for page in pages]
        for page, name in zip(pages, names, strict=True):
            page.set_default_timeout(90_000)
            visit(page, f"{server.url}/?study=demo&models={quote(name)}", "Explain")
            page.get_by_text("occlusion", exact=True).click()  # many passes each, so that the sessions overlap
        for page, box, text in zip(pages, boxes, texts, strict=True):
            expect(page.get_by_text("Orange pushes toward")).to_have_count(2)
            settle(page)
            box.fill(text)
        wait_for(lambda: queue.read_job(job).losses)
        for box in boxes:
            box.evaluate("box => box.blur()")  # which sends the text
        for page, name, text in zip(pages, names, texts, strict=True):
            expect_heatmaps(page, text, 2)
            (alone,) = api.explain(text, study="demo", models=[name], explainer="occlusion").to_dict()["models"]
            words = page.locator(f'.fx-row[data-model="{name}"] .fx-word')
            shown = [float(tip.split()[0]) for tip in words.evaluate_all("words => words.map(word => word.title)")]
            assert shown == pytest.approx(alone["scores"], rel=0.01, abs=1e-5)
    assert queue.read_job(job).state == "running"
