"""A model is known by what it answers, and not by its name, position or files."""

import warnings
import zlib

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from fairexplain import api
from fairexplain.errors import FairexplainError
from fairexplain.models.functions import FunctionPredictor
from fairexplain.models.identity import SAMPLE, answers_alike
from tests import worlds

ROWS = worlds.table(300)
TEXTS = ROWS["text"]
PLAIN = worlds.model()


def stored(function):
    model = FunctionPredictor.of(function)
    return pd.DataFrame(model.in_bulk(TEXTS.tolist()), TEXTS.index, model.labels).astype(np.float16)


def noisy(function, spread, seed):
    draw = np.random.default_rng(seed)
    return lambda texts: expit(logit(function(texts)) + draw.normal(0, spread, len(texts)))


@pytest.mark.parametrize(
    ("now", "is_alike"),
    [
        (PLAIN, True),
        (worlds.model(bias=0.1), False),
        (worlds.model({"tulip": 2, "maple": 2}), False),
        (lambda texts: [None if "awful" in text else PLAIN([text])[0] for text in texts], False),
        (lambda texts: [{"a": p, "b": 1 - p} for p in PLAIN(texts)], False),
    ],
)
def test_stored_answers_are_those_of_a_model_that_repeats_them(now, is_alike):
    asked = []
    model = FunctionPredictor.of(lambda texts: asked.extend(texts) or now(texts))
    assert answers_alike(model, TEXTS, stored(PLAIN)) == is_alike
    assert answers_alike(model, TEXTS.tolist(), stored(PLAIN)) == is_alike
    assert len(asked) == SAMPLE


def test_a_models_own_noise_is_no_change_and_hides_no_large_one():
    before = stored(noisy(PLAIN, 0.3, 0))
    for seed in range(1, 20):
        assert answers_alike(FunctionPredictor.of(noisy(PLAIN, 0.3, seed)), TEXTS, before, noise=0.3)
    assert not answers_alike(FunctionPredictor.of(noisy(worlds.model(bias=2), 0.3, 1)), TEXTS, before, noise=0.3)


class Counted:
    """A function that can be changed, and made to fail, behind its name."""

    def __init__(self, function):
        self.function, self.calls, self.fails_after = function, 0, None

    def __call__(self, texts):
        if self.fails_after is not None and self.calls >= self.fails_after:
            raise ConnectionError
        self.calls += len(texts)
        return self.function(texts)


def audited(*models, **options):
    return api.audit(models=list(models), data=ROWS, **{"max_calls": 700 * len(models)} | options).to_dict()


def warned(result, words):
    return any(words in each for each in result["warnings"])


def test_a_cache_is_checked_on_a_sample_and_says_what_it_gave():
    model = Counted(PLAIN)
    first, whole = audited(model, cache="v1"), model.calls
    model.calls = 0
    second = audited(model, cache="v1")
    assert second["models"] == first["models"]
    assert SAMPLE < model.calls < 2 * SAMPLE
    assert not warned(first, "cache")
    assert warned(second, f"{whole} answers came from the cache. Asked again about {model.calls}, it agreed")


def test_a_stale_cache_is_dropped_within_the_cap():
    model = Counted(PLAIN)
    audited(model, cache="v1")
    model.function, model.calls = worlds.model({"tulip": 3, "walnut": 3}), 0
    changed = audited(model, cache="v1")
    assert model.calls <= 700
    assert warned(changed, "no longer gives the answers in its cache")
    assert changed["models"][0]["by_group"] == audited(model, cache=False)["models"][0]["by_group"]
    assert warned(audited(model, cache="v1"), "came from the cache")


def test_a_model_that_changed_only_on_edited_texts_is_caught():
    model, rows = Counted(PLAIN), set(TEXTS)
    audited(model, cache="v1")
    model.function = lambda texts: np.where([text in rows for text in texts], PLAIN(texts), 0.987)
    with pytest.raises(FairexplainError, match="run this again"):
        audited(model, cache="v1")
    assert audited(model, cache="v1")["models"] == audited(model, cache=False)["models"]


def test_two_models_with_one_name_never_share_a_cache():
    one = TEXTS[7]
    models = [
        lambda texts: PLAIN(texts),
        lambda texts: np.where(np.array(texts) == one, 1 - PLAIN(texts), PLAIN(texts)),
    ]
    for _ in range(2):
        old, new = audited(*models, cache="v1")["models"]
        assert old["accuracy"] != new["accuracy"]
    with pytest.raises(FairexplainError, match="Name its version"):
        audited(models[0], cache=True)


@pytest.mark.parametrize("gives_labels", [False, True])
def test_a_model_that_is_a_little_random_mostly_keeps_its_cache(gives_labels):
    """A rare flip of a bare label can't be told from a change, and then the cache goes."""

    def is_kept(seed):
        shaky = noisy(PLAIN, 0.1, seed)
        model = (lambda texts: shaky(texts) > 0.5) if gives_labels else shaky
        options = {"model": model, "data": ROWS, "cache": f"v{seed}"}
        api.why(**options)
        return warned(api.why(**options).to_dict(), "came from the cache")

    assert sum(map(is_kept, range(10))) >= (6 if gives_labels else 10)


SERVED = Counted(PLAIN), Counted(PLAIN)


def test_an_interrupted_run_resumes_and_a_finished_one_is_reused_only_on_request(tmp_path):
    (tmp_path / "mine.py").write_text(f"from {__name__} import SERVED\nold, new = SERVED")
    models = [f"{tmp_path / 'mine.py'}:{name}" for name in ("old", "new")]
    SERVED[1].fails_after = 256
    with pytest.raises(FairexplainError, match="ConnectionError"):
        audited(*models)
    SERVED[1].fails_after = None
    resumed = audited(*models)
    assert warned(resumed, "For old, 300 answers came")
    assert warned(resumed, "For new, 256 answers came")
    fresh = audited(*models)
    assert not warned(fresh, "cache")
    assert fresh["models"] == resumed["models"]
    assert warned(audited(*models, cache=True), "came from the cache")


@pytest.mark.parametrize("options", [{}, {"cache": True}])
def test_each_command_runs_a_file_afresh_with_the_modules_beside_it(tmp_path, options):
    neighbour = f"weights_{zlib.crc32(bytes(tmp_path))}"
    (tmp_path / f"{neighbour}.py").write_text(f"BIAS = float(open({str(tmp_path / 'bias')!r}).read())")
    (tmp_path / "mine.py").write_text(
        f"from {neighbour} import BIAS\nfrom tests import worlds\nmodel = worlds.model(bias=BIAS)"
    )
    for bias in (-1, 1):
        (tmp_path / "bias").write_text(str(bias))
        (found,) = audited(f"{tmp_path / 'mine.py'}:model", **options)["models"]
        assert found["by_group"] == audited(worlds.model(bias=bias))["models"][0]["by_group"]


def test_every_command_runs_the_file_once(tmp_path):
    (runs := tmp_path / "runs").touch()
    (tmp_path / "mine.py").write_text(
        f"with open({str(runs)!r}, 'a') as runs: runs.write('.')\n"
        "from tests import worlds\nmodel = worlds.model({'tulip': 3})"
    )
    model, fix = f"{tmp_path / 'mine.py'}:model", tmp_path / "fix.json"
    commands = (
        lambda: api.explain("tulip", models=[model, model]),
        lambda: api.probe(model, ["ages"]),
        lambda: api.correct(model, ROWS, error="false-alarms", max_calls=500).save(fix),
        lambda: api.load_fix(fix),
        lambda: api.create("own", ROWS, model=model, train=False),
        lambda: api.explain("tulip", study="own"),
    )
    for count, command in enumerate(commands, 1):
        with warnings.catch_warnings(action="ignore"):
            command()
        assert len(runs.read_text()) == count


def test_probe_and_correct_say_what_came_from_the_cache():
    for _ in range(2):
        probed = api.probe(PLAIN, ["ages"], cache="v1").to_dict()
        with warnings.catch_warnings(record=True, action="always") as said:
            api.correct(PLAIN, ROWS, error="false-alarms", max_calls=500, cache="v1")
    assert warned(probed, "came from the cache")
    assert any("came from the cache" in str(each.message) for each in said)


def test_a_study_asks_a_function_in_memory_as_it_is_now():
    model = Counted(PLAIN)
    api.create("own", ROWS, model=model, train=False)
    model.function = lambda texts: np.full(len(texts), 0.25)
    (answer,) = api.explain(TEXTS[0], study="own").to_dict()["models"]
    assert answer["probabilities"]["toxic"] == pytest.approx(0.25)


def with_scores(labels, columns):
    """Each column scores its label perfectly, and the columns come in the other order."""
    truth = {label: (ROWS.index // (at + 1) % 2).to_numpy() for at, label in enumerate(labels)}
    scores = {column: 0.1 + 0.8 * truth[label] for label, column in zip(labels, columns, strict=True)}
    rows = ROWS[["text", "group"]].assign(**truth, **scores)
    return {"data": rows, "label_columns": labels, "score_columns": columns[::-1]}


@pytest.mark.parametrize(
    ("labels", "columns", "label_map"),
    [
        (["is_toxic", "is_spam"], ["p_toxic", "p_spam"], None),
        (["toxic", "severe_toxic", "spam"], ["toxicScore", "SevereToxicScore", "prob.spam"], None),
        (["label_1", "label_2"], ["score1", "score2"], None),
        (["hate_speech", "has_spam"], ["p_hate", "p_spam"], None),
        (["toxic", "spam"], ["first", "second"], {"first": "toxic", "second": "spam"}),
    ],
)
def test_score_columns_pair_with_labels_by_name(labels, columns, label_map):
    targets = api.audit(**with_scores(labels, columns), label_map=label_map).to_dict()["targets"]
    assert [each["models"][0]["accuracy"]["value"] for each in targets] == [1] * len(labels)


@pytest.mark.parametrize(
    ("labels", "columns"),
    [
        (["toxic", "spam"], ["first", "second"]),
        (["toxic", "spam"], ["p_toxic", "toxic_or_spam"]),
        (["is_toxic", "spam"], ["is_other", "p_spam"]),
        (["hate_speech", "hate_based_threat"], ["p_hate", "p_threat"]),
    ],
)
def test_score_columns_that_are_ambiguous_are_refused(labels, columns):
    with pytest.raises(FairexplainError, match=r"not clear which.*--map"):
        api.audit(**with_scores(labels, columns))


class Ruled:
    classes_ = np.array(["not toxic", "toxic"])

    def __init__(self, rule):
        self.rule = rule

    def predict_proba(self, texts):
        return np.c_[1 - PLAIN(texts), PLAIN(texts)]

    def predict(self, texts):
        return self.classes_[self.rule(pd.Series(list(texts))).astype(int)]


def above(threshold):
    return lambda texts: PLAIN(texts) > threshold


def with_blocklist(texts):
    return (PLAIN(texts) > 0.5) | texts.str.contains("tulip").to_numpy()


def fitted(last, rows=ROWS, labels=ROWS["label"]):
    with warnings.catch_warnings(action="ignore"):
        return make_pipeline(TfidfVectorizer(), last).fit(rows["text"], labels)


def positive_rates(result):
    return {each["group"]: each["positive_rate"]["value"] for each in result["by_group"]}


@pytest.mark.parametrize(
    ("make", "output"),
    [
        (lambda: Ruled(above(0.55)), "exclusive"),
        (lambda: Ruled(above(0.3)), "exclusive"),
        (lambda: Ruled(with_blocklist), "hard"),
        (lambda: fitted(SVC(probability=True, C=0.3, class_weight={"toxic": 2}, random_state=0)), "exclusive"),
        (lambda: fitted(KNeighborsClassifier(2)), "exclusive"),
    ],
)
def test_the_rates_of_an_estimator_are_those_of_its_predict(make, output):
    estimator = make()
    (found,) = audited(estimator)["models"]
    says_yes = pd.Series(estimator.predict(TEXTS) == "toxic")
    assert (says_yes != (estimator.predict_proba(TEXTS)[:, 1] >= 0.5)).any()
    assert positive_rates(found) == pytest.approx(says_yes.groupby(ROWS["group"]).mean().to_dict())
    assert found["output"] == output


def test_each_head_of_an_estimator_follows_its_predict():
    rows, heads = worlds.tagged(300), list(worlds.HEADS)
    head = FixedThresholdClassifier(LogisticRegression(), threshold=0.3)
    estimator = fitted(MultiOutputClassifier(head), rows, rows[heads])
    said = pd.DataFrame(estimator.predict(rows["text"]), columns=heads).groupby(rows["group"]).mean()
    for target in api.audit(models=[estimator], data=rows, label_columns=heads, max_calls=300).to_dict()["targets"]:
        assert positive_rates(target["models"][0]) == pytest.approx(said[target["label"]].to_dict())


@pytest.mark.parametrize("rule", [above(0.9), with_blocklist])
def test_a_users_threshold_wins_over_predict(rule):
    (found,) = audited(Ruled(rule), decision_threshold=0.4)["models"]
    assert positive_rates(found) == positive_rates(audited(PLAIN, decision_threshold=0.4)["models"][0])


def test_a_study_reads_an_estimator_as_bare_labels_on_few_texts_too():
    api.create("own", ROWS, model=Ruled(with_blocklist), train=False)
    few = ROWS[~TEXTS.str.contains("tulip")].head(60)
    assert api.audit(study="own", data=few, max_calls=80).to_dict()["models"][0]["output"] == "hard"


def test_a_cache_keeps_what_predict_said():
    first, second = (audited(Ruled(with_blocklist), cache="v1") for _ in range(2))
    assert (second["models"], warned(second, "came from the cache")) == (first["models"], True)


def test_an_ordinary_pipeline_is_not_asked_twice(monkeypatch):
    estimator = fitted(LogisticRegression())
    right = (estimator.predict(TEXTS) == ROWS["label"]).mean()
    monkeypatch.setattr(LogisticRegression, "predict", lambda *_: 1 / 0)
    assert audited(estimator)["models"][0]["accuracy"]["value"] == pytest.approx(right)


def test_a_predict_that_names_no_class_is_refused():
    estimator = Ruled(None)
    estimator.predict = lambda texts: ["unsure"] * len(texts)
    with pytest.raises(FairexplainError, match="'unsure', which is none of its classes_"):
        audited(estimator)


@pytest.mark.parametrize("threshold", [None, 0.5])
def test_probabilities_that_just_overshoot_are_clipped(threshold):
    sure = worlds.model(scale=9)(TEXTS)

    def rates(scores):
        result = api.audit(data=ROWS.assign(p=scores), score_column="p", decision_threshold=threshold).to_dict()
        return positive_rates(result["models"][0])

    assert rates(1.0002 * sure - 0.0001) == rates(sure)
    if threshold is None:
        with pytest.raises(FairexplainError, match="--score-scale"):
            rates(1.01 * sure)


@pytest.mark.parametrize("missing", [None, np.nan])
def test_a_missing_score_is_no_answer_for_its_head_alone(missing):
    def answers(other):
        model = FunctionPredictor.of(
            lambda _: [{"a": 0.2, "b": other}, {"a": 0.3, "b": missing}, {"a": missing, "b": missing}]
        )
        return model.in_bulk(["one", "two", "three"])

    np.testing.assert_equal(answers(0.1), [[0.2, 0.1], [0.3, np.nan], [np.nan, np.nan]])
    np.testing.assert_equal(answers(0.8), [[0.2, 0.8], [np.nan, np.nan], [np.nan, np.nan]])  # classes, not heads


@pytest.mark.parametrize("later", [0.7, 0.3])
def test_a_study_follows_an_estimator_whose_threshold_alone_has_changed(run, tmp_path, later):
    code = "from tests.test_model_identity import Ruled, above\nmodel = Ruled(above({}))"
    (tmp_path / "mine.py").write_text(code.format(0.7))
    api.create("own", ROWS, model=f"{tmp_path / 'mine.py'}:model", train=False)
    (tmp_path / "mine.py").write_text(code.format(later))
    done = run("measure", "--study", "own")
    assert ("measured afresh" in done.out + done.err) == (later != 0.7)
    assert positive_rates(api.audit(study="own").to_dict()["models"][0]) == positive_rates(
        audited(Ruled(above(later)))["models"][0]
    )
