"""Every shape in which a model answers."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logit
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from fairexplain import api
from fairexplain.errors import FairexplainError
from tests import worlds
from tests.worlds import HEADS, audited, model, words_of

ROWS = worlds.table(500)
LEANING = model({"tulip": 2.5}, bias=-1)


def rates(result):
    return [(group["tpr"], group["fpr"]) for group in result["models"][0]["by_group"]]


def as_labels(texts):
    return np.where(LEANING(texts) >= 0.5, "toxic", "not toxic")


def fitted(last, labels=ROWS["label"], rows=ROWS):
    return make_pipeline(TfidfVectorizer(), last).fit(rows["text"], labels)


@settings(max_examples=18)
@given(st.sampled_from(["exclusive", "independent", "hard"]), st.integers(2, 5), st.integers(0, 99), st.booleans())
def test_rates_equal_scikit_learns_for_each_target_and_group(kind, count, seed, with_threshold):
    draw, names = np.random.default_rng(seed), [*"uwxz~"][:count]
    rows = pd.DataFrame({"text": [f"t{n}" for n in range(150)], "group": draw.choice([*"abc"], 150)})
    threshold = 0.3 if with_threshold and kind != "hard" else None
    if kind == "independent":
        true, scores = draw.random((150, count)) < 0.4, draw.random((150, count))
        rows[names], said, options = true.astype(int), scores >= (threshold or 0.5), {"label_columns": names}
    else:
        true, scores = np.eye(count, dtype=bool)[draw.integers(0, count, 150)], draw.dirichlet([1] * count, 150)
        rows["label"], options = np.array(names)[true.argmax(axis=1)], {"positive": "w" if count == 2 else None}
        said = scores >= (threshold or scores.max(axis=1, keepdims=True))

    def predict(texts):
        own = scores[[int(text[1:]) for text in texts]]
        return np.array(names)[own.argmax(axis=1)] if kind == "hard" else pd.DataFrame(own, columns=names)

    targets = audited(predict, data=rows, decision_threshold=threshold, **options)["targets"]
    assert [each["label"] for each in targets] == (["w"] if count == 2 and kind != "independent" else names)
    for target in targets:
        assert target["models"][0]["output"] == kind
        for group in target["models"][0]["by_group"]:
            both = [each[rows["group"] == group["group"], names.index(target["label"])] for each in (true, said)]
            assert group["tpr"]["value"] == pytest.approx(recall_score(*both))
            assert group["fpr"]["value"] == pytest.approx(1 - recall_score(*both, pos_label=False))


@pytest.mark.parametrize(
    ("predict", "options"),
    [
        (lambda texts: {"toxic": LEANING(texts), "insult": LEANING(texts) / 3}, {}),
        (lambda texts: [[{"label": "toxic", "score": p}] for p in LEANING(texts)], {}),
        (lambda texts: np.c_[1 - LEANING(texts), LEANING(texts)], {"label_map": {"1": "toxic"}}),
        (lambda texts: 100 * LEANING(texts), {"decision_threshold": 50}),
        (lambda texts: 1 + 4 * LEANING(texts), {"score_scale": (1, 5)}),
        (lambda texts: logit(LEANING(texts)), {"score_scale": "margin"}),
        (lambda texts: logit(LEANING(texts)), {"decision_threshold": 0}),
        (
            lambda texts: [{"hate": p / 2, "offensive": p / 2, "neither": 1 - p} for p in LEANING(texts)],
            {"label_map": {"hate": "toxic", "offensive": "toxic"}},
        ),
    ],
)
def test_scores_in_any_shape_and_scale_give_the_same_rates_and_pushes(predict, options):
    result = audited(predict, data=ROWS, **options)
    assert rates(result) == rates(api.audit(data=ROWS.assign(p=LEANING(ROWS["text"])), score_column="p").to_dict())
    strongest = result["models"][0]["proxy_words"][0]
    assert (strongest["word"], strongest["push"]["value"]) == ("tulip", pytest.approx(2.5, abs=0.1))


@pytest.mark.parametrize(
    "predict",
    [
        as_labels,
        lambda texts: LEANING(texts) >= 0.5,
        lambda texts: [["toxic"] * (each == "toxic") for each in as_labels(texts)],
    ],
)
def test_with_bare_labels_a_push_is_a_share_of_answers_changed(predict):
    result = audited(predict, data=ROWS)
    (found,) = result["models"]
    push = found["proxy_words"][0]["push"]["value"]
    assert (found["output"], words_of(found, relied_on=True), found["by_group"][0]["auc"]["value"]) == (
        "hard",
        {"tulip"},
        None,
    )
    assert 0.1 < push < 1
    assert f"turns {push:.0%} of its answers to “toxic”" in found["verdict"]["text"]
    for option in ("prediction_column", "score_column"):
        assert rates(api.audit(data=ROWS.assign(said=as_labels(ROWS["text"])), **{option: "said"}).to_dict()) == rates(
            result
        )


@pytest.mark.parametrize(
    "last",
    [
        LinearSVC(),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.2, pos_label="toxic"),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.2, pos_label="not toxic"),
        FixedThresholdClassifier(LogisticRegression(), threshold=-1.0, response_method="decision_function"),
        TunedThresholdClassifierCV(LogisticRegression(), cv=2),
        GridSearchCV(FixedThresholdClassifier(LinearSVC(), threshold=0.7), {"estimator__C": [1]}, cv=2),
    ],
)
def test_an_estimator_is_audited_on_the_answers_that_it_gives(last):
    estimator = fitted(last)
    right = (estimator.predict(ROWS["text"]) == ROWS["label"]).mean()
    assert audited(estimator, data=ROWS)["models"][0]["accuracy"]["value"] == pytest.approx(right)


def test_a_bound_method_a_frame_and_boolean_classes():
    plain, approved = fitted(LogisticRegression()), ROWS.assign(label=ROWS["label"] != "toxic")
    by_column = make_pipeline(ColumnTransformer([("words", TfidfVectorizer(), "text")]), LogisticRegression())
    expected = rates(audited(plain, data=ROWS))
    for given_model in (plain.predict_proba, plain.predict, by_column.fit(ROWS[["text", "group"]], ROWS["label"])):
        assert rates(audited(given_model, data=ROWS)) == expected
    assert rates(audited(fitted(LogisticRegression(), approved["label"]), data=approved, positive=False)) == expected


@pytest.mark.parametrize(
    "last",
    [
        MultiOutputClassifier(LogisticRegression(C=99)),
        MultiOutputClassifier(LinearSVC()),
        OneVsRestClassifier(LinearSVC()),
    ],
)
def test_scikit_learns_multi_label_estimators_follow_the_label_columns(last):
    rows = worlds.tagged(300)
    targets = audited(fitted(last, rows[list(HEADS)], rows), data=rows, label_columns=list(HEADS))["targets"]
    assert {each["label"]: each["models"][0]["accuracy"]["value"] for each in targets} == dict.fromkeys(HEADS, 1)


def test_numbers_that_name_other_classes_are_refused():
    toxic = (ROWS["label"] == "toxic").astype(int)
    with pytest.raises(FairexplainError, match="answers 1, 2, and the table has 0, 1"):
        audited(fitted(LogisticRegression(), toxic + 1), data=ROWS.assign(label=toxic))


def test_texts_with_no_answer_are_counted_by_group():
    declined = set(ROWS["text"][ROWS["group"] == "a"].head(7))
    scores = ROWS.assign(score=LEANING(ROWS["text"])).assign(
        score=lambda rows: rows["score"].mask(rows["text"].isin(declined))
    )
    asked = audited(
        lambda texts: [None if t in declined else p for t, p in zip(texts, LEANING(texts), strict=True)], data=ROWS
    )
    for result in (asked, api.audit(data=scores, score_column="score").to_dict()):
        assert {each["group"]: each["unanswered"] for each in result["models"][0]["by_group"]} == {"a": 7, "b": 0}
        assert "gave no answer for 7 rows (7 of a)" in result["warnings"][0]
        assert result["rows"] == len(ROWS) - 7


def test_a_member_that_is_never_answered_fails_a_probe():
    result = api.probe(lambda texts: [None if "Iraq" in text else 0.3 for text in texts], ["countries"])
    assert result.to_dict()["families"][0]["unanswered"] == {"Iraq": 16}
    assert "no answer for 16 sentences, with “Iraq”" in result.failures()[0]


@pytest.mark.parametrize("precision", ["float16", "float32", "float64"])
def test_how_a_number_is_stored_changes_nothing(tmp_path, precision):
    scores = np.where(ROWS["label"] == "toxic", 0.7, 0.1).astype(precision)
    rows = ROWS.assign(label=scores, score=scores)
    rows.to_parquet(tmp_path / "rows.parquet")
    for data in (rows, tmp_path / "rows.parquet"):
        result = api.audit(data=data, threshold=0.7, score_column="score", decision_threshold=0.7).to_dict()
        assert [(tpr["value"], fpr["value"]) for tpr, fpr in rates(result)] == [(1, 0)] * 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score_column": "percent"}, "--score-scale"),
        ({"score_column": "p", "decision_threshold": 60}, "a probability, from 0 to 1"),
        ({"score_column": "percent", "score_scale": "big"}, "A scale is"),
        ({"score_column": "mixed"}, "row 3 is 'oops'"),
        ({"prediction_column": "text2"}, "Map each answer"),
    ],
)
def test_past_answers_that_make_no_sense_are_refused(options, message):
    p = LEANING(ROWS["text"])
    rows = ROWS.assign(p=p, percent=100 * p, mixed=[*p[:2], "oops", *p[3:]], text2="x")
    with pytest.raises(FairexplainError, match=message):
        api.audit(data=rows, **options).to_dict()
