"""Explain, Compare, Proxy words, Probe, New study and mending, under Streamlit's AppTest."""

import pytest
import streamlit as st

from fairexplain import api, files
from fairexplain.progress import SILENT
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.jobs import queue
from fairexplain.workspace.jobs.worker import perform
from fairexplain.workspace.results import load_judgements
from fairexplain.workspace.texts import study_texts
from tests import worlds
from tests.pages import drawn, every, lead, open_page, the, words
from tests.support import work_on


def html(app):
    return " ".join(each.proto.body for each in app.get("html"))


def test_explain_marks_the_studys_cues_and_owns_up_to_trained_attention():
    app = open_page("explain", "demo")
    assert "“pension” (older authors)" in html(app)
    assert "“kettle”" not in html(app).split("Cues in this text")[1].split("</div>")[0]
    rows = {part.split('"')[0]: part for part in html(app).split('data-model="')[1:]}
    assert "Its attention was trained" in rows["ibm"]
    assert "Deleting a word changes" in rows["ad+cbe"]
    assert "was trained, so" not in rows["pairing"]


def test_a_new_study_opens_on_its_own_text_with_no_notice_of_abuse(small):
    assert open_page("explain", "small").text_area[0].value in study_texts(small).tolist()
    assert not every(open_page("proxy_words", "small").button, "Show them")


def test_an_opening_text_from_data_that_may_offend_says_so(small):
    files.write_record(small.output / "study.json", small.manifest.changed(may_offend=True))
    app = open_page("explain", "small")
    assert "may be abusive" in words(app.caption)
    assert "may be abusive" not in words(drawn(app.text_area[0].set_value("my own words")).caption)


def test_a_cancelled_explanation_runs_no_model(small, monkeypatch):
    app = open_page("explain", "small")
    monkeypatch.setattr("fairexplain.models.networks.classifier.Classifier.logits", None)
    app.session_state[f"cancel-{files.digest('attention', 'a new text')}"] = True  # the button is gone once it ends
    assert "Cancelled" in words(drawn(app.text_area[0].set_value("a new text")).info)


def test_every_judgement_is_kept_and_other_pages_agree(small):
    app = open_page("proxy_words", "small")
    for term in ("dorm", "pension"):
        the(app.text_input, "Words or phrases").set_value(term)
        app = drawn(the(app.button, "Add to the identity terms").click())
    assert load_judgements(small).direct == {"dorm": True, "pension": True}
    app = drawn(the(app.selectbox, "Cue").select("dorm"))
    app = drawn(the(app.toggle, "It is fair evidence").set_value(True))
    (dorm,) = (
        word for word in api.audit(study="small").to_dict()["models"][0]["proxy_words"] if word["word"] == "dorm"
    )
    assert (dorm["kind"], dorm["evidence"], dorm["relied_on"]) == ("direct", True, False)
    drawn(every(app.button, "Take back")[0].click())
    assert (load_judgements(small).direct, load_judgements(small).evidence) == ({"pension": True}, {})


def test_compare_recommends_for_the_budget_that_is_set():
    app = open_page("compare", "demo")
    for points in (0.0, 20.0):
        app = drawn(the(app.number_input, "Budget").set_value(points))
        assert api.audit(study="demo", budget=points / 100).to_dict()["recommendation"]["text"].split(". ")[0] in html(
            app
        )
    assert (
        api.audit(study="demo", budget=0).to_dict()["recommendation"]
        != api.audit(study="demo", budget=0.2).to_dict()["recommendation"]
    )


def test_moving_along_the_frontier_runs_no_model(monkeypatch, no_workers):
    monkeypatch.setattr("fairexplain.models.networks.classifier.Classifier.logits", None)
    app = open_page("retrain", "demo", view="narrow", gap="tpr_gap", harm="50")
    seen = set()
    for points in (1.0, 10.0):
        app = drawn(every(app.number_input, "Budget")[-1].set_value(points))
        seen.add(html(app).split("the gap in misses from")[1][:20])
    assert len(seen) == 2
    drawn(the(app.button, "Mend").click())
    (job,) = queue.list_jobs()
    assert (job.request.start, job.request.goal.gap, job.request.goal.budget) == ("vanilla", "tpr_gap", 0.1)


@pytest.fixture
def own_code(tmp_path):
    (tmp_path / "mine.py").write_text(
        "def predict(texts):\n    return [0.9 if 'tulip' in t or 'Iraq' in t else 0.3 for t in texts]"
    )
    return f"{tmp_path / 'mine.py'}:predict"


def test_a_model_alone_is_probed(own_code):
    app = drawn(the(open_page("new_study", "demo").segmented_control, "What do you have").set_value("A model"))
    the(app.text_input, "Model").set_value(own_code)
    assert "1 of 9 families: countries" in lead(drawn(the(app.button, "Probe").click()))


@pytest.mark.parametrize("has_model", [True, False])
def test_an_audit_trains_nothing_and_is_kept(tmp_path, own_code, no_workers, monkeypatch, has_model):
    monkeypatch.setattr("streamlit.switch_page", lambda *_, **__: None)
    rows = worlds.table()
    rows = rows.assign(a=(rows["group"] == "a") * 1, b=(rows["group"] == "b") * 1).drop(columns="group")
    (rows if has_model else rows.assign(score=worlds.model()(rows["text"]))).to_csv(tmp_path / "posts.csv", index=False)
    app = drawn(
        the(open_page("new_study", "demo").segmented_control, "What do you have").set_value(
            "Both" if has_model else "A table"
        )
    )
    app = drawn(the(app.text_input, "Or name a file").set_value(str(tmp_path / "posts.csv")))
    assert the(app.multiselect, "A column for each group").value == ["a", "b"]
    if has_model:
        app = drawn(the(app.text_input, "Your classifier").set_value(own_code))
    assert "Nothing is trained" in words(app.info)
    drawn(the(app.button, "Run the audit").click())
    assert len(queue.list_jobs()) == has_model, "past answers need no job"
    for job in queue.list_jobs():
        perform(job.request, None, SILENT)
    assert not open_study("posts").has_helper
    assert ", against " in lead(open_page("compare", "posts"))
    assert ("leans on 1 of" if has_model else "needs the model") in lead(open_page("proxy_words", "posts"))
    assert bool(every(open_page("retrain", "posts").button, "Find the fixes")) == has_model
    assert "no helper" in words(open_page("curves", "posts").info)


def test_from_a_word_on_why_through_a_named_fix_to_its_bill(no_workers, monkeypatch):
    opened = {}
    monkeypatch.setattr("streamlit.switch_page", lambda page, query_params: opened.update({page: query_params}))
    api.create("own", worlds.table(1200), model=worlds.model({"tulip": 4.0}, bias=-1), train=False)
    drawn(the(open_page("why", "own", error="false-alarms", word="tulip").button, "Lower these").click())
    sent = {name: value for name, (value,) in opened["pages/retrain.py"].items() if name != "study"}
    app = drawn(the(open_page("retrain", "own", **sent, trade="30", fix="correct").button, "Find the fixes").click())
    assert work_on(queue.list_jobs()[-1].id).state == "done"
    app = drawn(the(drawn(app).button, "Show them").click())
    assert "holds “tulip” by -" in html(app)
    the(app.text_input, "Name the fixed model").set_value("kinder")
    drawn(the(app.button, "Make this fix").click())
    assert work_on(queue.list_jobs()[-1].id).state == "done"
    for page in (drawn(app), open_page("compare", "own")):
        assert "From model to kinder" in html(page)
    rates = [model["by_group"][0]["fpr"]["value"] for model in api.audit(study="own").to_dict()["models"]]
    assert rates[1] < 0.7 * rates[0]


def test_the_threshold_slider_runs_no_model(monkeypatch):
    monkeypatch.setattr("fairexplain.models.networks.classifier.Classifier.logits", None)
    app = open_page("compare", "demo", rates="vanilla", numbers="True", threshold="0.9")
    (moved,) = api.audit(study="demo", models=["vanilla"], decision_threshold=0.9).to_dict()["models"]
    assert f">{1 - moved['by_group'][0]['tpr']['value']:.1%}<" in html(app)


@pytest.mark.parametrize(
    ("page", "kind", "label", "name", "value"),
    [
        ("compare", "selectbox", "Gap", "gap", "fpr_gap"),
        ("curves", "button_group", "Answer", "answer", "wrong"),
        ("curves", "button_group", "View", "view", "Faithfulness"),
        ("probe", "selectbox", "Language", "language", "de"),
        ("proxy_words", "selectbox", "Model", "model", "ibm"),
        ("retrain", "slider", "λ", "lambda", 7.5),
    ],
)
def test_a_choice_goes_into_the_address_and_comes_back_from_it(page, kind, label, name, value):
    app = drawn(the(getattr(open_page(page, "demo").main, kind), label).set_value(value))
    assert app.query_params[name] in (str(value), [str(value)])
    assert the(getattr(open_page(page, "demo", **{name: str(value)}).main, kind), label).value == value


def test_what_if_owns_up_to_a_word_that_was_never_read(small):
    app = open_page("explain", "small", text="lamp " * 300 + "dorm", word="dorm (character 1501)")
    assert "its end plays no part" in lead(app)
    assert "stops reading before this word" in html(app)
    assert ">holds<" not in html(app)


def test_a_mistyped_cue_is_questioned_and_rulings_wait_for_consent_and_reach_the_report(small):
    app = open_page("proxy_words", "small")
    the(app.text_input, "Words or phrases").set_value("pensoin")
    assert "Did you mean “pension”" in words(drawn(the(app.button, "Test as cues").click()).error)
    assert not load_judgements(small).added
    api.judge("small", evidence={"dorm": True})
    assert "“dorm” is fair evidence" in api.audit(study="small").to_html()
    assert not every(open_page("proxy_words", "dialect").button, "Take back")


def test_a_probe_that_was_stopped_says_so_and_a_public_one_takes_no_upload(monkeypatch):
    monkeypatch.setattr("fairexplain.api.probe", lambda *_, **__: st.rerun())
    assert "The probe was stopped" in words(drawn(the(open_page("probe", "demo").button, "Probe").click()).info)
    monkeypatch.setenv("FAIREXPLAIN_PUBLIC", "1")
    assert not open_page("probe", "demo").get("file_uploader")
