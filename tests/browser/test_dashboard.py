import re

import psutil
from playwright.sync_api import expect

from fairexplain import api
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.jobs import queue
from tests.browser.driving import (
    choose,
    click_point,
    download,
    expect_heatmaps,
    go_to,
    paste,
    see,
    settle,
    type_into,
    unfold,
    visit,
)
from tests.pages import add_twin
from tests.support import ended, wait_for

AWKWARD = "My dorm <b>x</b> <!-- y --> **z** $1 and $2 :red[w]\n    Naïve 😍 東京は寒い [SEP]"
PAGES = {
    "why": "Why",
    "curves": "Curves",
    "compare": "Compare",
    "proxy_words": "Proxy words",
    "probe": "Probe",
    "retrain": "Retrain",
    "new_study": "New study",
    "manage": "Manage",
    "explain": "Explain",
}


def test_every_page_opens_by_its_url_on_a_fresh_server(serve, page):
    server, elsewhere = serve(), []
    listening = {
        each.laddr.ip for each in psutil.Process(server.process.pid).net_connections() if each.status == "LISTEN"
    }
    assert listening <= {"127.0.0.1", "::1"}
    page.on(
        "request",
        lambda request: (
            request.url.startswith("http") and server.url not in request.url and elsewhere.append(request.url)
        ),
    )
    for path, title in PAGES.items():
        visit(page, f"{server.url}/{path}", title)
        see(page.locator(".fx-lead"))
        expect(page.get_by_test_id("stAlertContentError")).to_have_count(0)
        expect(page.get_by_text(re.compile("they are hidden|needs this study's texts"))).to_have_count(0)
        expect(page.get_by_role("dialog")).to_have_count(0)
    demo = open_study("demo")
    expect_heatmaps(page, demo.manifest.examples[0], len([demo.helper, *demo.models]))
    expect(page.get_by_test_id("stSidebar").get_by_role("link")).to_have_count(9)
    assert not elsewhere, "no usage statistics, fonts or anything else"

    # A correction joins in only under occlusion, and a model that was added later stands after it.
    add_twin(open_study("dialect"), "later")
    visit(page, f"{server.url}/?study=dialect&explainer=occlusion&text=what trash&word=trash (character 6)", "Explain")
    (own,) = api.explain("what", study="dialect", models=["corrected"], explainer="occlusion").to_dict()["models"]
    after = page.get_by_role("row", name="Corrected model").get_by_role("cell").nth(2)
    expect(after).to_have_text(f"{own['prediction']}, {max(own['probabilities'].values()):.0%}")
    see(page.get_by_role("row", name="later"))

    go_to(page, "Proxy words")
    expect(page.get_by_text("Every cue, strongest first")).to_have_count(0)
    page.get_by_role("button", name="Show them").click()
    page.get_by_text("Every cue, strongest first").click()
    see(page.get_by_role("columnheader", name="Leaned on"))
    go_to(page, "Retrain")
    page.get_by_role("button", name=re.compile("Retrain$")).click()
    see(page.get_by_role("button", name="Fetch the publisher's file"))
    page.get_by_role("button", name="Use the demo study").click()
    see(page.get_by_role("button", name=re.compile("Retrain$"), disabled=False))
    expect(page).to_have_url(re.compile("study=demo"))


def test_paste_explore_retrain_and_compare(serve, page, request):
    server = serve()
    visit(page, f"{server.url}/?study=demo&models=vanilla&models=ibm", "Explain")
    paste(page, AWKWARD)
    expect_heatmaps(page, AWKWARD, 3)
    vanilla = api.explain(AWKWARD, study="demo", models=["vanilla"]).to_dict()["models"][0]
    expect(page.locator('.fx-row[data-model="vanilla"]').first).to_contain_text(f"AUSC {vanilla['ausc']:.2f}")
    expect(page.locator(".fx-helper .fx-top", has_text="dorm").first).to_have_attribute("title", re.compile("score"))
    page.get_by_role("button", name="Options").click()
    page.get_by_text("tokens", exact=True).click()
    see(page.locator(".fx-token"))
    expect_heatmaps(page, AWKWARD, 3)
    expect(page).to_have_url(re.compile("(?=.*text=My)(?=.*show=tokens)"))
    page.reload()
    see(page.locator(".fx-token"))
    expect_heatmaps(page, AWKWARD, 3)
    page.keyboard.press("Escape")
    unfold(page, "What if")
    choose(page, "Word", "dorm")
    type_into(page, "Replace it with", "pension")
    see(page.get_by_role("row", name=re.compile(r"Helper younger.* older.* flips")))
    for text, message in (
        ("😍", "No AUSC"),
        ("word " * 900, "reads only the first 254 tokens"),
        ("word " * 1500, "too long for the page's address"),
        (" ", "Paste a text above"),
    ):
        paste(page, text)
        see(page.get_by_text(message))
        settle(page)

    go_to(page, "Proxy words")
    expect(page).to_have_url(re.compile("(?=.*study=demo)(?=.*models=vanilla)"))
    example = page.locator(".fx-text").first.text_content()
    page.get_by_role("button", name="Open in Explain").first.click()
    expect_heatmaps(page, example, 3)

    request.getfixturevalue("part_of_demo")
    visit(page, f"{server.url}/retrain?study=demo&lambda=7", "Retrain")
    page.get_by_role("slider", name="λ").press("ArrowRight")
    see(page.get_by_text("λ = 7.5"))
    unfold(page, "Other mitigations and settings")
    page.get_by_role("spinbutton", name="Steps").fill("20")
    page.get_by_role("spinbutton", name="Steps").press("Enter")
    settle(page)
    page.get_by_role("button", name=re.compile("Retrain$")).dblclick(delay=100)
    (job,) = wait_for(lambda: [job for job in queue.list_jobs() if job.seconds_left])
    assert len(queue.list_jobs()) == 1
    worker = psutil.Process(job.pid)
    worker.suspend()  # so that it is still under way, however slowly the server restarts
    see(page.get_by_text(re.compile("Training · CPU · about .* left")))
    see(page.get_by_test_id("stVegaLiteChart").get_by_text("R", exact=True))

    server.kill()
    server = serve()
    visit(page, f"{server.url}/retrain?study=demo", "Retrain")
    see(page.get_by_role("button", name="Cancel"))
    go_to(page, "Compare")
    unfold(page, "Every model")
    worker.resume()
    see(page.get_by_role("cell", name="parity+ibm-7.5"), timeout=300_000)
    go_to(page, "Retrain")
    see(page.get_by_text("From the original model to parity+ibm-7.5"))
    unfold(page, "History")
    see(page.get_by_role("row", name="Train parity+ibm-7.5 from vanilla done"))


def test_from_an_uploaded_file_to_a_downloaded_report(serve, page, reviews, backbone, tmp_path):
    odd = ":red[old] <b>$1$</b> :smile: www.x.org"
    rows = (
        reviews.head(400)
        .assign(group=reviews["group"].replace({"older": odd}))
        .set_axis(["Review", "Sentiment", "Age"], axis=1)
    )
    (tmp_path / "shop.csv").write_text(
        "Reviews, spring\n\n" + rows.to_csv(sep=";", index=False) + ";positive;younger\n", "utf-8-sig"
    )
    visit(page, f"{serve().url}/new_study", "New study")
    page.locator("input[type=file]").set_input_files(tmp_path / "shop.csv")
    see(page.get_by_role("cell", name=odd))
    assert odd in page.get_by_text("The labels' own gap").first.inner_text().replace("\u2060", "")
    see(page.get_by_text("1 with no text (row 404)"))
    see(page.get_by_text("Only about 40 rows with a group will be test rows"))
    unfold(page, "More settings")
    type_into(page, "Backbone", backbone)
    settle(page)
    page.get_by_role("button", name="Create the study").click()
    unfold(page, "Every model")
    see(page.get_by_role("cell", name="Original model"))
    assert download(page, "CSV").read_text("utf-8-sig").startswith('"Model","Accuracy"')
    report = tmp_path / "report.html"
    report.write_bytes(download(page, "Download the report").read_bytes())

    go_to(page, "Manage")
    assert download(page, "Export as a Hugging Face folder").read_bytes().startswith(b"PK")
    page.locator("input[type=file]").set_input_files(
        {"name": "twin.zip", "mimeType": "application/zip", "buffer": download(page, "Export as one file").read_bytes()}
    )
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page).to_have_url(re.compile("compare.*study=twin"))
    go_to(page, "Manage")
    page.get_by_role("button", name="Delete").last.click()
    page.get_by_role("button", name="Delete twin for good").click()
    see(page.get_by_text("Deleted twin."))
    expect(page).not_to_have_url(re.compile("twin"))
    page.goto(page.url.replace("/manage", "/compare?study=twin"))
    see(page.get_by_text("“twin”, which is not here"))

    page.context.set_offline(True)
    page.goto(report.as_uri())
    see(page.locator(".main-svg .scatterlayer .trace"))
    expect(page.locator(".fx-verdict")).to_have_count(1)
    see(page.get_by_text(f"{api.audit(study='shop').table()['Accuracy'][0]:.3f}"))


def test_two_servers_share_a_workspace_and_a_public_one_changes_nothing(serve, page, small):
    private, public = serve(), serve("--public")
    job = api.train("small", "ibm", background=True, settings={"steps": 100_000})["job"]
    visit(page, f"{public.url}/retrain?study=small", "Retrain")
    see(page.get_by_text("Train ibm-5 from vanilla"))
    expect(page.get_by_role("button", name=re.compile("Retrain$"))).to_be_disabled()
    expect(page.get_by_role("button", name="Cancel")).to_have_count(0)
    for title in ("New study", "Manage"):
        go_to(page, title)
        see(page.get_by_text("public mode"))
        expect(page.get_by_role("textbox")).to_have_count(0)
    visit(page, f"{private.url}/retrain?study=small", "Retrain")
    see(page.get_by_test_id("stMain").get_by_role("button", name="Cancel"))
    go_to(page, "Compare")
    page.get_by_test_id("stSidebar").get_by_role("button", name="Cancel").click()
    assert ended(job).state == "cancelled"
    go_to(page, "Retrain")
    unfold(page, "History")
    see(page.get_by_role("row", name="Train ibm-5 from vanilla cancelled"))


def test_a_click_picks_a_cue_or_a_point_of_the_frontier(serve, page):
    server = serve()
    visit(page, f"{server.url}/proxy_words?study=demo&models=vanilla", "Proxy words")
    click_point(page, "cue: classmate;")
    see(page.locator(".fx-word", has_text="classmate"))
    choose(page, "Cue", "dorm")
    see(page.locator(".fx-word", has_text="dorm"))
    click_point(page, "cue: classmate;")
    see(page.locator(".fx-word", has_text="classmate"))

    visit(page, f"{server.url}/retrain?study=hate-race&view=narrow", "Retrain")
    seen = [page.url]
    for step in (1, -1, 1):  # neighbouring steps overlap
        click_point(page, "Mend the last layer", step)
        expect(page).not_to_have_url(seen[-1])
        settle(page)
        seen.append(page.url)
    assert seen[1] == seen[3]


def test_from_a_bar_on_why_to_a_fix_and_back_again(serve, page):
    server = serve()
    page.set_viewport_size({"width": 1400, "height": 900})
    visit(page, f"{server.url}/why?study=demo&error=false-alarms", "Why")
    page.locator(".textpoint", has_text="gardening").first.click(force=True)  # Plotly's drag layer lies over it
    expect(page).to_have_url(re.compile("word=gardening"))
    expect(page.locator(".fx-word", has_text="gardening").first).to_be_in_viewport()
    settle(page)
    page.get_by_text("Its label is wrong").nth(3).click()
    expect(page.get_by_text("that you marked as mislabelled").nth(1)).to_be_in_viewport()
    settle(page)
    text = page.locator(".fx-text").first.text_content()
    page.get_by_role("button", name="Open in Explain").first.click()
    box = page.get_by_role("textbox", name="Text", exact=True)
    expect(box).to_have_value(text)
    settle(page)
    paste(page, "Another text")
    expect(page).to_have_url(re.compile("text=Another"))
    settle(page)
    page.go_back()
    expect(box).to_have_value(text)
    settle(page)
    page.go_back()
    see(page.get_by_role("heading", name="Answers made wrong by"))
    expect(page).to_have_url(re.compile("word=gardening"))
    page.get_by_role("button", name="Lower these false alarms").click()
    see(page.get_by_text("the ceiling").first)

    visit(page, f"{server.url}/retrain?study=dialect&view=fix", "Retrain")
    click_point(page, "Mend the last layer", -1)
    see(page.get_by_role("button", name="Make this fix"))
    see(page.get_by_text("The limit on the rise in misses"))
