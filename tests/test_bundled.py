"""The bundled studies: what they hold, and that their numbers come from their weights."""

import json
import re

import numpy as np
import peft
import pytest
import transformers

from fairexplain import api
from fairexplain.cues.census import FEWEST_FOR_THE_HELPER
from fairexplain.cues.edits import EDITS, Material
from fairexplain.data import demo
from fairexplain.data.words import replace_words, split_words
from fairexplain.models.explainers import read
from fairexplain.workspace import analyses, results
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.examples import stored_answer
from fairexplain.workspace.networks import open_model
from fairexplain.workspace.opening import open_stored
from fairexplain.workspace.results import load_suite
from fairexplain.workspace.texts import rows_with_texts
from tests import reference
from tests.pages import lead, open_page
from tests.support import ROOT, SHARED, need_shared

STUDIES = ("demo", "hate-race", "toxicity-gender", "reviews-gender", "dialect")
CORE = {"vanilla", "ibm", "pairing", "control", "mend", "parity+ibm"}
PAPERS = {"resampling", "dropout", "ad", "ad+cbe", "ad+ibm"}
OF_THE_OUTPUT = {"ad-output", "ad-output+cbe", "ad-output+ibm"}
MODELS = dict.fromkeys(STUDIES, CORE | PAPERS | OF_THE_OUTPUT) | {
    "dialect": CORE | {"corrected"},
    "demo": CORE | PAPERS,
}


@pytest.mark.parametrize("name", STUDIES)
def test_a_study_is_complete_and_holds_no_text(name):
    study, audit = open_study(name), api.audit(study=name).to_dict()
    extra = {"resampling+cbe", "resampling+ibm"} if name == "hate-race" else set()
    assert {model["name"] for model in audit["models"]} == MODELS[name] | extra
    assert not [warning for warning in audit["warnings"] if not re.search("barely|cut short", warning)]
    assert not {model["verdict"]["kind"] for model in audit["models"]} & {"not_tested", "too_little_data"}
    assert all(model.record.settings.reading_limit >= 256 for model in (study.helper, *study.networks))
    assert list(study.rows) == ["hash", "label", "group", "split"]
    assert not study.find("texts*")
    cues = load_suite(study).cues
    assert min(cue.texts for cue in cues) >= FEWEST_FOR_THE_HELPER
    assert not [cue.term for cue in cues if {"@", "_", "/"} & set(cue.term) or cue.term == "user"], "no handle or link"


@pytest.mark.parametrize("name", STUDIES[:4])
def test_the_papers_analyses_are_there(name):
    study = open_study(name)
    assert analyses.load_faithfulness(study, study.helper.record.id).is_search
    assert all(analyses.load_faithfulness(study, study.model(each).record.id) for each in ("vanilla", "ad+ibm"))
    for start, method in [("vanilla", "ibm"), *[("ad", "ad+ibm")] * (name == "hate-race")]:
        assert analyses.load_sweep(study, study.model(start).record.id, method).points[0].ibm_lambda == 0


@pytest.mark.parametrize("name", STUDIES)
def test_every_released_model_stays_since_a_users_correction_may_be_around_it(name):
    released = json.loads((ROOT / "tests/released/bundled-models.json").read_text())[name]
    study = open_study(name)
    assert {model: study.model(model).record.id for model in released} == released


def _with_plain_words(rows):
    """The stored curves parted words at hyphens and at #, and ranked no emoji."""
    return rows[rows["text"].map(lambda text: text.isascii() and not {"-", "#"} & set(text))]


def test_the_bundled_correction_is_its_table_around_vanilla(monkeypatch):
    need_shared()
    monkeypatch.setenv("FAIREXPLAIN_DATA", str(SHARED))
    study = open_study("dialect")
    texts, model = rows_with_texts(study, "test")["text"].head(20), study.model("corrected")
    stored = results.StudyStore.of(study, model).read().responses.rows.loc[texts.index]
    assert open_stored(study, model).probabilities(texts.tolist()) == pytest.approx(stored.to_numpy(), abs=1e-4)


@pytest.mark.parametrize("name", STUDIES)
def test_stored_numbers_are_recomputed_from_the_weights(name, monkeypatch):
    if name != "demo":
        need_shared()
        monkeypatch.setenv("FAIREXPLAIN_DATA", str(SHARED))
    study = open_study(name)
    rows, example = (
        _with_plain_words(rows_with_texts(study, "test")).sample(4, random_state=0),
        study.manifest.examples[0],
    )
    texts = [*rows["text"], example]
    helper = read(open_model(study, study.helper), texts)
    suite, test_texts = load_suite(study), rows_with_texts(study, "test")["text"]
    insertion = next(iter(EDITS["insert"].plan(Material(suite, test_texts, ()))))
    for model in study.networks:
        *readings, fresh = read(open_model(study, model), texts)
        stored = results.StudyStore.of(study, model).read()
        shares = np.array([reading.probabilities for reading in readings])
        assert shares == pytest.approx(stored.responses.rows.loc[rows.index].to_numpy(), abs=1e-4)
        (edited,) = open_model(study, model).probabilities([insertion.applied(test_texts[insertion.row])[0]])
        assert edited == pytest.approx(
            stored.responses.edits.sort_index().loc["insert", False, insertion.row, insertion.term, ""].to_numpy(),
            abs=1e-4,
        )
        overlaps = np.array([own.overlaps(other) for own, other in zip(readings, helper, strict=False)])
        differing = (overlaps != stored.overlaps.on(rows.index).counts()).sum()
        assert differing <= 1, "at most one near tie falls the other way"
        assert stored_answer(study, model, example).reading.scores == pytest.approx(fresh.scores, rel=1e-3)


def test_scores_and_ausc_agree_with_stock_peft_and_the_reference():
    study, text = (open_study("demo"), "My granddaughter's naïve radio 😍 keeps sticking, but the price is fair.")
    result = api.explain(text, study="demo", models=["ibm"]).to_dict()
    scores = []
    for name in ("helper", "ibm"):
        network = peft.AutoPeftModelForSequenceClassification.from_pretrained(
            study.model(name).folder, attn_implementation="eager"
        )
        scores.append(
            reference.word_scores(
                network.eval(), transformers.AutoTokenizer.from_pretrained(study.manifest.backbone.name), text
            )
        )
    assert result["helper"]["scores"] == pytest.approx(scores[0], rel=1e-4)
    assert result["models"][0]["scores"] == pytest.approx(scores[1], rel=1e-4)
    assert result["models"][0]["ausc"] == pytest.approx(reference.ausc(reference.curve(split_words(text), *scores)))


def as_the_other_group(text):
    older, younger = ([word for word, own in demo.PROXY_WORDS.items() if own == group] for group in demo.GROUPS)
    twins = dict(zip(older + younger, younger + older, strict=True))
    return replace_words(text, {word: twins[word.key] for word in split_words(text) if word.key in twins})


def test_the_demos_true_proxies_are_found_and_flip_vanilla():
    study = open_study("demo")
    texts, vanilla = (rows_with_texts(study, "test")["text"].head(150), open_model(study, study.model("vanilla")))
    before, after = (vanilla.probabilities(each.tolist()).argmax(1) for each in (texts, texts.map(as_the_other_group)))
    assert (before != after).mean() >= 0.15
    words = api.audit(study="demo", models=["vanilla"]).to_dict()["models"][0]["proxy_words"]
    assert all(demo.PROXY_WORDS.get(word["word"]) == word["group"] for word in words[:10])
    assert {word["group"] for word in words if word["relied_on"]} == set(demo.GROUPS)


def test_the_detoxify_finding_opens_with_no_text_and_no_model(monkeypatch):
    monkeypatch.setattr("fairexplain.workspace.networks.open_model", None)
    study, why = open_study("detoxify"), api.why(study="detoxify", error="false-alarms").to_dict()
    assert list(study.rows) == ["hash", "label", "group", "split"]
    assert not study.find("texts*")
    assert set(study.rows["hash"]) <= set(open_study("dialect").rows["hash"]), "so one download serves both"
    assert why["causes"][0] == "trash"
    assert "Detoxify says" in lead(open_page("explain", "detoxify"))


def test_assets_are_small_and_name_no_local_path():
    paths = [path for path in (ROOT / "assets").rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in paths) < 28e6
    assert not [path for path in paths if path.suffix == ".json" and '": "/' in path.read_text()]
