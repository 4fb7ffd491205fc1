"""Functions, estimators and columns of scores as models."""

import subprocess
import sys
import zipfile
from collections import Counter

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from fairexplain import api
from fairexplain.errors import FairexplainError
from tests import worlds
from tests.support import ROOT, strict_json
from tests.worlds import LEANING, audited, model, words_of

ROWS = worlds.table()


@pytest.fixture
def files(tmp_path):
    ROWS.to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "mine.py").write_text(
        f"import sys\nsys.path.append({str(ROOT)!r})\nfrom tests import worlds\nprint('loading')\n"
        "predict = worlds.model(worlds.LEANING)\n"
    )
    return f"{tmp_path / 'mine.py'}:predict", tmp_path / "rows.csv"


def test_an_estimator_is_audited_at_its_threshold():
    estimator = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(ROWS["text"], ROWS["label"])
    flagged = estimator.predict_proba(ROWS["text"])[:, 1] >= 0.7
    (result,) = audited(estimator, decision_threshold=0.7)["models"]
    assert result["accuracy"]["value"] == pytest.approx((flagged == (ROWS["label"] == "toxic")).mean())
    assert result["by_group"][0]["positive_rate"]["value"] == pytest.approx(flagged[ROWS["group"] == "a"].mean())


def test_a_score_at_the_threshold_is_positive_and_scores_get_rates_and_cues():
    rows = ROWS.assign(score=np.where(ROWS["label"] == "toxic", 0.7, 0.69))
    (result,) = api.audit(data=rows, score_column="score", decision_threshold=0.7).to_dict()["models"]
    assert result["accuracy"]["value"] == 1
    assert "tulip" in words_of(result, tested=False, relied_on=False)
    assert "needs the model" in result["verdict"]["text"]


def test_a_function_may_name_its_labels():
    plain = model(LEANING)
    named = audited(lambda texts: [{"Toxic": p, "not toxic": 1 - p} for p in plain(texts)])["models"][0]
    assert named["proxy_words"] == audited(plain)["models"][0]["proxy_words"]


def test_a_function_gets_batches_no_text_twice_and_is_told_how_many(caplog):
    batches, plain = [], model(LEANING)
    audited(lambda texts: batches.append((len(caplog.messages), texts)) or plain(texts))
    assert max(Counter(text for _, batch in batches for text in batch).values()) == 1
    sizes = [[len(batch) for told, batch in batches if told == nth] for nth in range(len(caplog.messages) + 1)]
    assert (sizes[0], caplog.messages[0]) == ([], f"lambda will get {sum(sizes[1]):,} texts, in batches of up to 256.")
    assert len(sizes[1]) == -(-sum(sizes[1]) // 256)
    for message, own in zip(caplog.messages[1:], sizes[2:], strict=True):
        assert 0 < sum(own) <= int(message.split()[3].replace(",", ""))
        assert message.endswith("at most, to find the words behind a gap.")


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda texts: 1 / 0, "raised ZeroDivisionError"),
        (lambda texts: sys.exit(1), "raised SystemExit"),
        (lambda texts: [float("nan")] * len(texts), "returned NaN"),
        (lambda texts: [0.5], "1 answers for 256 texts"),
        (lambda texts: [2.5] * len(texts), "from 0 to 1"),
        (lambda texts: ["rude"] * len(texts), "It answers 'rude'"),
        (lambda texts: [object()] * len(texts), "must return a score"),
        (lambda texts: [{"toxic": 0.9, "not toxic": 0.9}] * len(texts), "don't add up"),
        (lambda texts: [{"x": 0.5, "y": 0.5}] * len(texts), "--map"),
        (LogisticRegression(), "Has it been fitted"),
        ("model.pkl", "never loaded"),
    ],
)
def test_a_model_that_misbehaves_gets_a_clear_error(function, message):
    with pytest.raises(FairexplainError, match=message):
        audited(function)


def test_a_function_is_explained_by_occlusion():
    result = api.explain("balt tulip demp", models=[model(LEANING)]).to_dict()
    assert (result["explainer"], result["helper"]) == ("occlusion", None)
    assert np.argmax(result["models"][0]["scores"]) == 1


def test_a_named_file_is_audited_kept_and_probed_without_torch(files):
    code, table = files
    script = "import sys, atexit; from fairexplain import cli; "
    script += "atexit.register(lambda: print('torch' in sys.modules)); cli.main()"
    for arguments in (
        ["audit", "--data", table],
        ["create", "kept", "--data", table, "--no-train"],
        ["probe", "--cues", "ages"],
    ):
        done = subprocess.run(
            [sys.executable, "-c", script, *arguments, "--model", code, "--json"],
            capture_output=True,
            text=True,
            check=True,
        )
        *printed, has_torch = done.stdout.splitlines()
        assert (bool(strict_json("".join(printed))), has_torch) == (True, "False")
    assert words_of(api.audit(study="kept").to_dict()["models"][0], relied_on=True) == set(LEANING)


def test_code_is_run_from_no_imported_study_and_in_no_public_mode(files, tmp_path, monkeypatch):
    code, table = files
    api.create("kept", table, model=code, train=False, decision_threshold=0.8)
    (answer,) = api.explain("tulip", study="kept").to_dict()["models"]
    assert (answer["prediction"], answer["probabilities"]["toxic"] > 0.5) == ("not toxic", True)
    api.export("kept", tmp_path / "kept.zip")
    api.import_study(tmp_path / "kept.zip", "shared")
    assert api.audit(study="shared").to_dict()["models"] == api.audit(study="kept").to_dict()["models"]
    with pytest.raises(FairexplainError, match="not part of the study"):
        api.explain("tulip", study="shared")
    with zipfile.ZipFile(tmp_path / "kept.zip", "a") as archive:
        archive.writestr("models/predict/code.path", code)
    with pytest.raises(FairexplainError, match="no part of a study"):
        api.import_study(tmp_path / "kept.zip", "smuggled")
    monkeypatch.setenv("FAIREXPLAIN_PUBLIC", "1")
    for subject in ({"study": "kept"}, {"models": [code]}):
        with pytest.raises(FairexplainError, match=r"can't be run here|public mode"):
            api.explain("tulip", **subject)


def test_a_function_stands_beside_a_trained_model_in_a_study(backbone):
    api.create("mixed", ROWS, model=model(LEANING, name="mine"), backbone=backbone, settings={"epochs": 1})
    api.train("mixed", "vanilla")
    mine, vanilla = api.audit(study="mixed").to_dict()["models"]
    assert (mine["explainer"], vanilla["explainer"]) == ("occlusion", "attention")
    assert mine["ausc"]["value"] is not None
    with pytest.raises(FairexplainError, match="rebalance"):
        api.mend("mixed", start="mine")


def test_judgements_are_kept_with_the_study_and_reach_the_gate_and_explain(run, files, tmp_path):
    code, table = files
    api.create("kept", table, model=code, train=False)
    assert run("audit", "--study", "kept", "--fail-on-reliance").status == 1
    rulings = [f"--evidence={term}" for term in (*LEANING, "refund")]
    ruled = run("cues", "--study", "kept", *rulings, "--direct", "Walnut")
    assert (ruled.status, ruled.err.count("none of this study's cues"), "“refund”" in ruled.err) == (0, 1, True)
    assert run("audit", "--study", "kept", "--fail-on-reliance").status == 0
    assert {
        cue["cue"]: (cue["kind"], cue["evidence"])
        for cue in api.explain("tulip walnut", study="kept").to_dict()["cues"]
    } == {
        "tulip": ("indirect", True),
        "walnut": ("direct", False),
    }
    api.judge("kept", add={"lovely": "b"}, evidence={"lovely": False}, forget=["tulip"])
    api.export("kept", tmp_path / "kept.zip")
    api.import_study(tmp_path / "kept.zip", "shared")
    assert words_of(api.audit(study="shared").to_dict()["models"][0], relied_on=True) == {"lovely", "tulip"}
