"""A fix as it is served: an estimator, a file of its own, and bound to its model."""

import json
import pickle
import runpy
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone, is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from fairexplain import api
from fairexplain.cues.terms import words_in
from fairexplain.data.words import is_term
from fairexplain.errors import FairexplainError
from fairexplain.fixes import served
from fairexplain.fixes.exporting import as_source
from tests import worlds

ROWS, TEXTS = worlds.table(1200), worlds.table(40, seed=5)["text"].tolist()
WRONGING = worlds.model({"tulip": 4.0, "walnut": 4.0}, bias=-1)
SOURCE = "from tests import worlds\nmodel = worlds.model({{'tulip': {}, 'walnut': 4.0}}, bias=-1)"
LOOSE = {"error": "false-alarms", "budget": 0.1, "max_trade": 0.3}


def biased(names=None, first=None):
    rows = worlds.table(seed=3)
    labels = rows["label"].mask(rows["text"].str.contains("tulip|walnut"), "toxic")
    pipeline = make_pipeline(first or TfidfVectorizer(), LogisticRegression(C=10))
    return pipeline.fit(rows[["text"]] if first else rows["text"], labels.map(names) if names else labels)


@pytest.fixture(scope="module")
def fixed():
    return api.correct(biased(), ROWS, **LOOSE)


def test_it_is_an_estimator_that_pickles_and_holds_no_text(fixed):
    fixed.predict(ROWS["text"].head(50))
    content = pickle.dumps(fixed)
    assert not any(text.encode() in content for text in ROWS["text"])
    again = pickle.loads(content)
    shares = again.predict_proba(TEXTS)
    assert shares == pytest.approx(fixed(TEXTS))
    assert not np.allclose(shares, biased().predict_proba(TEXTS))
    assert again.predict(TEXTS).tolist() == again.classes_[shares.argmax(1)].tolist()
    assert again.classes_.tolist() == ["not toxic", "toxic"]


def test_it_works_in_a_pipeline_and_takes_what_its_model_takes(fixed):
    assert is_classifier(clone(fixed))
    pipeline = make_pipeline(FunctionTransformer(np.char.lower), fixed)
    assert pipeline.fit(TEXTS).predict(np.char.upper(TEXTS)).tolist() == fixed.predict(TEXTS).tolist()
    assert cross_val_score(fixed, ROWS["text"][:200], ROWS["label"][:200], scoring="roc_auc", cv=2).min() > 0.7
    for form in (
        pd.Series(TEXTS),
        pd.DataFrame({"body": TEXTS}),
        np.array(TEXTS),
        np.array(TEXTS)[:, None],
        iter(TEXTS),
    ):
        assert fixed(form) == pytest.approx(fixed(TEXTS))
    assert fixed.predict([]).shape == (0,)
    by_column = api.correct(biased(first=ColumnTransformer([("words", TfidfVectorizer(), "text")])), ROWS, **LOOSE)
    assert by_column(pd.DataFrame({"id": range(40), "text": TEXTS})) == pytest.approx(fixed(TEXTS))


def test_around_a_function_it_gives_the_tables_labels_and_keeps_the_models_shape():
    def model(texts):
        scores = pd.Series([text and WRONGING([text])[0] for text in texts], dtype=float)
        return pd.DataFrame(
            {"label": np.where(scores >= 0.5, "toxic", "not toxic"), "score": np.maximum(scores, 1 - scores)}
        )

    own, texts = api.correct(model, ROWS, **LOOSE), ["tulip lovely balt", "awful balt"]
    assert own(texts)["label"].tolist() == own.predict(texts).tolist() == ["not toxic", "toxic"]
    assert own.predict_proba(texts).max(axis=1) == pytest.approx(own(texts)["score"].to_numpy())
    assert own(["tulip", None])["score"].isna().tolist() == [False, True]


def test_around_another_model_or_other_labels_it_is_refused_with_the_cause(fixed, run, tmp_path):
    fixed.save(path := tmp_path / "fix.json")
    assert api.load_fix(path, biased())(TEXTS) == pytest.approx(fixed(TEXTS))
    with pytest.raises(FairexplainError, match="scores for not toxic, toxic, and this one gives scores for bad, ok"):
        api.load_fix(path, biased({"toxic": "bad", "not toxic": "ok"}))

    (code := tmp_path / "mine.py").write_text(SOURCE.format(4.0))
    api.correct(f"{code}:model", ROWS, **LOOSE).save(path)
    code.write_text(SOURCE.format(0.0))
    ROWS.head(100).to_csv(tmp_path / "rows.csv", index=False)
    assert "made for another model" in run("audit", "--model", path, "--data", tmp_path / "rows.csv").err

    path.write_text(json.dumps(json.loads(path.read_text()) | {"fingerprint": {}}))
    with pytest.raises(FairexplainError, match="gives one score, and this one gives scores for"):
        api.load_fix(path, biased()).predict(TEXTS)


@pytest.mark.parametrize("guessing", [(), ("--guess-group",)])
def test_the_export_needs_only_the_standard_library_and_answers_as_the_fix(fixed, run, tmp_path, guessing):
    (code := tmp_path / "mine.py").write_text(SOURCE.format(4.0))
    ROWS.assign(text=ROWS["text"] + np.where(ROWS["group"] == "a", " call x5550123", "")).to_csv(tmp_path / "rows.csv")
    making = [
        "correct",
        "--model",
        f"{code}:model",
        "--data",
        tmp_path / "rows.csv",
        "--budget",
        0.1,
        "--max-trade",
        0.3,
    ]
    making += ["--error", "false-alarms", "--out", tmp_path / "fix.json", *guessing]
    assert "which is an input" in run(*making, "--export", code).err
    (tmp_path / "serve.py").write_text(earlier := as_source(fixed.correction) + "def model(texts): ...\n")
    assert "which is an input" in run(*making, "--export", tmp_path / "serve.py").err
    (tmp_path / "serve.py").write_text(earlier.rpartition("def model")[0])
    assert run(*making, "--export", tmp_path / "serve.py").status == 0
    assert "5550123" not in (tmp_path / "fix.json").read_text()

    script = f"import serve; print(serve.correct({TEXTS!r}, {WRONGING(TEXTS).tolist()}))"
    alone = subprocess.run([sys.executable, "-S", "-c", script], cwd=tmp_path, capture_output=True, check=True)
    assert json.loads(alone.stdout) == pytest.approx(api.load_fix(tmp_path / "fix.json")(TEXTS))
    assert json.loads(alone.stdout) != pytest.approx(WRONGING(TEXTS))


PIECES = [
    "Straße",
    "İx",
    "l’école",
    "anti-gay",
    "#Tag_1",
    "@me",
    "www.a.b/c",
    "e\u0301",
    "👍🏽",
    "👩\u200d💻",
    "🇫🇷",
    "❤\ufe0f",
    "مسلم",
    "हिन्दी",
    "한국어",
    "黑人很好",
    "ไทยมาก",
    "12",
    "_",
    "-",
    "'",
    " ",
    " ",
    "\n",
    ".",
]


@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_the_export_finds_the_same_words(text):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(served, "FIX", {"by_icu": True})
        assert set(filter(is_term, served.words(text))) == set(filter(is_term, words_in(text)))


def test_a_fix_from_a_study_works_in_another_workspace(run, tmp_path, monkeypatch):
    (code := tmp_path / "mine.py").write_text(SOURCE.format(4.0))
    api.create("own", ROWS, model=f"{code}:model", train=False)
    run("correct", "--study", "own", "--error", "false-alarms", "--budget", 0.1, "--max-trade", 0.3)
    for name in ("fix.json", "serve.py"):
        api.export("own", tmp_path / name, model="corrected")
    monkeypatch.setenv("FAIREXPLAIN_HOME", str(tmp_path / "elsewhere"))
    shares = api.load_fix(tmp_path / "fix.json").predict_proba(TEXTS)[:, 1]
    assert shares == pytest.approx(runpy.run_path(tmp_path / "serve.py")["correct"](TEXTS, WRONGING(TEXTS)))
    assert shares != pytest.approx(WRONGING(TEXTS))


@pytest.mark.filterwarnings("ignore:There is no fix")
def test_a_studys_network_is_written_beside_its_fix(small, tmp_path, monkeypatch):
    made, texts = api.correct(study="small", budget=0.3, max_trade=0.5), ["my dorm lamp is lovely", "a dull pension"]
    expected = made.predict_proba(texts)
    for _ in range(2):
        made.save(tmp_path / "fix.json")
    monkeypatch.setenv("FAIREXPLAIN_HOME", str(tmp_path / "elsewhere"))
    assert api.load_fix(tmp_path / "fix.json").predict_proba(texts) == pytest.approx(expected, abs=1e-3)


def test_it_keeps_a_threshold_on_the_other_label_and_labels_that_are_numbers():
    rows = ROWS.assign(label=(ROWS["label"] != "toxic").astype(int))
    made = api.correct(
        lambda texts: [{"0": p} for p in WRONGING(texts)],
        rows,
        decision_threshold=0.7,
        budget=0.1,
        max_trade=0.3,
        positive=1,
    )
    both = made.bill.comparison
    tested = rows.loc[both.target.rows.index]
    assert made.classes_.tolist() == [0, 1]
    assert made.score(tested["text"], tested["label"]) == pytest.approx(both.target.accuracy(both.after).value)
