"""The address, Back and reloads keep a view, and a result never passes for another's. Many checks share a server."""

import io
import re

import pandas as pd
from playwright.sync_api import expect

from fairexplain import api
from fairexplain.api import managing
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.jobs import queue
from fairexplain.workspace.jobs.requests import mend_request
from tests import worlds
from tests.browser.driving import choose, download, go_to, paste, see, settle, type_into, unfold, visit
from tests.support import ROOT, work_on

OVERPRINTED_TICKS = """() => [...document.querySelectorAll('.js-plotly-plot')].flatMap(chart => {
    const boxes = [...chart.querySelectorAll('[class*=tick] > text')].map(tick => [tick, tick.getBoundingClientRect()]);
    const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    return boxes.filter(([tick, box]) => boxes.some(([other, its]) => other !== tick && meet(box, its)))
        .map(([tick]) => tick.textContent);
})"""


def lead(page):
    return page.locator(".fx-lead").first


def chosen(page, label):
    return page.get_by_role("combobox", name=label, exact=True)


def back(page):
    settle(page)
    page.go_back()


def test_links_back_and_reloads_keep_the_view(serve, page):
    url = serve().url

    # A page that is clicked while a link still loads keeps the study.
    page.goto(f"{url}/proxy_words?study=dialect")
    page.get_by_test_id("stSidebar").get_by_role("link", name="Compare").click()
    expect(page).to_have_url(f"{url}/compare?study=dialect")

    # Compare opens short, and in words.
    see(page.locator(".main-svg .legend"))
    settle(page)
    opening = page.get_by_test_id("stMain").inner_text()
    assert len(opening.split()) < 700
    assert "African-American English" in opening
    assert not re.search(r"\b(TPR|FPR)\b|--[a-z]", opening)
    unfold(page, "Accuracy against fairness")
    by_ausc = page.get_by_test_id("stPlotlyChart").filter(has_text="AUSC by attention")
    expect(by_ausc).to_contain_text("Original model")
    expect(by_ausc).not_to_contain_text("Corrected model")

    # Back undoes a change of study, also after a reload.
    settle(page)
    choose(page, "Gap", "Gap in misses")
    expect(page).to_have_url(re.compile("gap=tpr_gap"))
    settle(page)
    before = page.url
    page.get_by_role("button", name="What each study finds").click()
    see(page.get_by_text(re.compile(r"For African-American English, the original model wrongly calls \d+ in 100")))
    page.get_by_role("button", name="Demo: reviews and age").click()
    expect(page).to_have_url(f"{url}/compare?study=demo")
    back(page)
    expect(chosen(page, "Study")).to_have_value("Abuse and dialect")
    expect(chosen(page, "Gap")).to_have_value("Gap in misses")
    settle(page)
    choose(page, "Study", "Demo")
    expect(page).to_have_url(f"{url}/compare?study=demo")
    page.reload()
    expect(chosen(page, "Gap")).to_have_value("Gap in giving the label")
    back(page)
    expect(page).to_have_url(before)
    expect(chosen(page, "Study")).to_have_value("Abuse and dialect")
    expect(chosen(page, "Gap")).to_have_value("Gap in misses")

    # Two chosen models are the two that are compared, in the report and in a CSV too.
    visit(page, f"{url}/compare?study=demo&models=dropout&models=pairing&pays=True", "Compare")
    see(page.get_by_text("From the dropout model to the cue-paired model"))
    expect(page.get_by_test_id("stMain")).not_to_contain_text(re.compile("original model|vanilla"), use_inner_text=True)
    assert "the original model" not in download(page, "Download the report").read_text("utf-8").split("<details")[0]
    bill = pd.read_csv(io.BytesIO(download(page, "CSV").read_bytes()))
    assert bill[["Study", "Models"]].drop_duplicates().to_numpy().tolist() == [["demo", "dropout, pairing"]]
    assert list(bill.select_dtypes(exclude="number")) == ["Group", "Study", "Models", "Threshold"]

    # Back from a text returns to its page of the list.
    unfold(page, "newly wrong, and")
    page.get_by_role("button", name="Page 3").click()
    see(page.get_by_text("21 to 30 of"))
    settle(page)
    page.get_by_role("button", name="Open in Explain").first.click()
    see(page.locator(".fx-helper"))
    page.reload()
    see(page.locator(".fx-helper"))
    back(page)
    see(page.get_by_text("21 to 30 of"))

    # A ruling leaves its cue in place, and the others' verdicts.
    visit(page, f"{url}/proxy_words?study=demo&models=vanilla", "Proxy words")
    cue, count = chosen(page, "Cue").input_value(), int(re.search(r"leans on (\d+)", lead(page).inner_text())[1])
    for left in (count - 1, count):
        page.get_by_text("It is fair evidence for the label").click()
        expect(lead(page)).to_contain_text(f"leans on {left} of")
        settle(page)
        expect(chosen(page, "Cue")).to_have_value(cue)

    # A text that the address could not keep is owned up to.
    visit(page, f"{url}/explain?study=demo&long=0123456789abcdef", "Explain")
    see(page.get_by_text("The text of this link is lost"))
    expect(page.get_by_role("textbox", name="Text", exact=True)).to_have_value("")
    expect(page.locator(".fx-row")).to_have_count(0)

    page.set_viewport_size({"width": 390, "height": 844})
    visit(page, f"{url}/compare?study=dialect", "Compare")
    see(page.locator(".x2tick"))
    assert page.evaluate(OVERPRINTED_TICKS) == []


def test_a_study_of_a_function_offers_only_what_can_work(serve, page, tmp_path, no_workers):
    code = tmp_path / "mine.py"
    code.write_text(
        "from tests import worlds\n"
        "scores, other = worlds.model({'tulip': 4.0}, bias=-1), worlds.model({'tulip': -4.0})\n"
        "def bare(texts):\n    return [int(each > 0.5) for each in scores(texts)]\n"
    )
    rows = worlds.table(1200)
    api.create("bare", rows, model=f"{code}:bare", train=False)
    api.create("own", rows, model=f"{code}:scores", train=False)
    api.export("own", tmp_path / "own.zip")
    api.import_study(tmp_path / "own.zip", "twin")
    url = serve(environment={"PYTHONPATH": str(ROOT)}).url

    visit(page, f"{url}/retrain?study=bare", "Retrain")
    see(page.get_by_text("gives bare labels"))
    expect(page.get_by_role("button", name="Find the fixes")).to_have_count(0)
    see(page.get_by_role("button", name="The rebalanced table"))

    # An imported function asks for its file, and takes only the one that gives its answers.
    visit(page, f"{url}/retrain?study=twin", "Retrain")
    see(page.get_by_text("Running scores needs its file"))
    expect(page.get_by_role("button", name="Find the fixes")).to_have_count(0)
    go_to(page, "Explain")
    type_into(page, "Its file", f"{code}:other")
    see(page.get_by_text("so it is another model"))
    settle(page)
    type_into(page, "Its file", f"{code}:scores")
    see(page.locator(".fx-row"))
    settle(page)
    paste(page, "a tulip")
    expect(lead(page)).to_contain_text("“tulip” moves it most")

    # A probe's result is of what is chosen, and a reload keeps the user's texts.
    visit(page, f"{url}/probe?study=own&families=countries&more=True", "Probe")
    texts = page.get_by_role("textbox", name="Your own texts")
    texts.fill("\n".join(f"Letter {number} came from {{}}." for number in range(12)))
    texts.blur()
    see(page.get_by_text("your own 12 texts"))
    page.get_by_role("button", name=re.compile("Probe$")).click()
    see(page.get_by_text("This is a probe of scores of “own”"))
    settle(page)
    choose(page, "Study", "twin")
    expect(lead(page)).to_contain_text("Press Probe to test scores of “twin”")
    back(page)
    see(page.get_by_text("This is a probe of scores of “own”"))
    page.reload()
    expect(lead(page)).to_contain_text("Press Probe")
    expect(texts).to_have_value(re.compile("Letter 11"))

    # A link into Compare forgets a threshold that was tried there before.
    request = mend_request(open_study("own"), error="false-alarms", fix="correct", max_trade=0.3, budget=0.1)
    assert work_on(queue.submit(request).id).state == "done"
    visit(page, f"{url}/compare?study=own&rates=scores&threshold=0.9", "Compare")
    see(page.get_by_text("At a threshold of 0.9:"))
    go_to(page, "Retrain")
    page.get_by_role("button", name="Open in Compare").click()
    expect(page).to_have_url(re.compile("compare.*to=corrected"))
    expect(page).not_to_have_url(re.compile("threshold"))

    # A study that takes a deleted one's name has only its own history.
    old = {job.id for job in queue.list_jobs() if job.request.study == "own"}
    managing.delete("own")
    api.create("own", rows, model=f"{code}:scores", train=False)
    visit(page, f"{url}/retrain?study=own", "Retrain")
    unfold(page, "History")
    expect(page.get_by_role("row", name="done")).to_have_count(1)
    assert len(old) > 1
