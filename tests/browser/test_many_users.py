from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from fairexplain import api
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.jobs import queue
from tests.browser.driving import expect_heatmaps, visit
from tests.support import wait_for


def _without_charts(tab):
    """Compiling Plotly takes seconds in each tab. A route would block it too, but would turn the cache off."""
    session = tab.context.new_cdp_session(tab)
    session.send("Network.enable")
    session.send("Network.setBlockedURLs", {"urls": ["*PlotlyChart*"]})


def test_eight_sessions_at_once_while_a_job_trains_each_get_their_own_answer(serve, page, small):
    server, names = serve(), list(open_study("demo").models)[:8]
    places = ["dorm", "cottage"] * 4
    texts = [f"My {place} lamp is flimsy, but {name} is lovely." for place, name in zip(places, names, strict=True)]
    tabs = [page, *(page.context.new_page() for _ in names[1:])]
    boxes = [tab.get_by_role("textbox", name="Text", exact=True) for tab in tabs]
    for tab, name, box, text in zip(tabs, names, boxes, texts, strict=True):
        tab.set_viewport_size({"width": 400, "height": 300})  # eight large pages take two cores just to paint
        _without_charts(tab)
        # Occlusion takes many passes, so that the sessions overlap.
        visit(tab, f"{server.url}/?study=demo&models={quote(name)}&explainer=occlusion", "Explain")
        expect(tab.get_by_text("Orange pushes toward")).to_have_count(2)
        box.fill(text)
    job = api.train("small", "ibm", background=True, settings={"steps": 100_000})["job"]
    wait_for(lambda: queue.read_job(job).losses)

    for box in boxes:
        box.evaluate("box => box.blur()")  # which sends the text
    for tab, text in zip(tabs, texts, strict=True):
        expect_heatmaps(tab, text, 2)
    queue.cancel(job)  # which raises an error unless it has run all this time

    for tab, name, text in zip(tabs, names, texts, strict=True):
        (alone,) = api.explain(text, study="demo", models=[name], explainer="occlusion").to_dict()["models"]
        words = tab.locator(f'.fx-row[data-model="{name}"] .fx-word')
        shown = [float(tip.split()[0]) for tip in words.evaluate_all("words => words.map(word => word.title)")]
        assert shown == pytest.approx(alone["scores"], rel=0.01, abs=1e-5)
