import json
import re

import pytest

from fairexplain import api
from fairexplain.audit.stores import Part
from fairexplain.errors import FairexplainError
from tests import worlds
from tests.worlds import LEANING, model


@pytest.fixture(scope="module")
def leaning():
    return api.audit(models=[model(LEANING, name="mine")], data=worlds.table())


@pytest.fixture(scope="module")
def fair():
    return api.audit(models=[model(name="mine")], data=worlds.table())


@pytest.mark.parametrize(
    ("limits", "words"),
    [
        ({"fail_on_reliance": True}, "“tulip”"),
        ({"max_flips": 0.1}, "past the limit of 0.1"),
        ({"max_gap": 0.4}, "a minus b"),
    ],
)
def test_a_failure_names_the_model_the_figure_the_limit_and_an_example(leaning, fair, limits, words):
    (failure,) = leaning.failures(**limits)
    assert failure.startswith("mine: ")
    assert words in failure
    text = worlds.table()["text"][int(re.search(r"For example, row (\d+)", failure)[1])]
    assert text not in failure
    assert f"“{text}”" in leaning.failures(**limits, with_texts=True)[0]
    assert fair.failures(**limits) == []


def test_accuracy_against_a_limit_and_a_baseline(fair, tmp_path):
    accuracy = fair.table()["Accuracy"][0]
    assert fair.failures(min_accuracy=accuracy) == []
    assert f"{accuracy:.3f}, below the limit" in fair.failures(min_accuracy=accuracy + 0.01)[0]
    worse = api.audit(models=[model({"lovely": 1})], data=worlds.table())
    (tmp_path / "audit.json").write_text(json.dumps(fair.to_dict()))
    for baseline in (fair, tmp_path / "audit.json"):
        assert "a drop of 0.2" in worse.failures(baseline=baseline, max_accuracy_drop=0.02)[0]
        assert fair.failures(baseline=baseline, max_accuracy_drop=0) == []


def reliance_on(weights, rows=500, **options):
    return api.audit(models=[model(weights, name="mine", **options)], data=worlds.table(rows), parts=Part.CUE_TESTS)


def test_against_a_baseline_only_new_reliance_fails(leaning, fair):
    held = {"baseline": leaning, "fail_on_reliance": True}
    assert leaning.failures(**held) == fair.failures(**held) == []
    assert re.search(r"passed.*still leans on [^.]*“tulip”", leaning.to_markdown(**held), re.DOTALL)
    assert "much harder than the baseline" in leaning.failures(**held | {"baseline": fair})[0]
    assert reliance_on(LEANING, scale=3).failures(**held) == [], "nor do other rows, or the scale of its logits"
    for change in ({"walnut": 1}, {"tulip": 3}, {"tulip": -1}):
        (failure,) = reliance_on(LEANING | change).failures(**held)
        assert failure.startswith(f"mine: It leans on “{next(iter(change))}” much harder than the baseline did. For ex")


def test_a_cue_that_was_borderline_in_the_baseline_is_not_new():
    below, above = (reliance_on({"tulip": weight}) for weight in (0.16, 0.2))
    assert [bool(each.failures(fail_on_reliance=True)) for each in (below, above)] == [False, True]
    assert above.failures(baseline=below, fail_on_reliance=True) == []
    assert above.failures(baseline=reliance_on({}), fail_on_reliance=True)


def test_a_cue_that_the_baseline_did_not_test_fails_unless_the_model_is_unchanged(leaning):
    saved = leaning.to_dict()
    for each in (saved, *saved["targets"]):
        each["models"][0]["proxy_words"] = [cue for cue in each["models"][0]["proxy_words"] if cue["word"] != "tulip"]
    assert reliance_on(LEANING, 950).failures(baseline=saved, fail_on_reliance=True) == []
    (failure,) = reliance_on(LEANING | {"tulip": 1.2}).failures(baseline=saved, fail_on_reliance=True)
    assert "“tulip”, and the baseline did not test that" in failure


@pytest.mark.parametrize(
    "limits",
    [{"max_flips": 5}, {"max_accuracy_drop": 0.1}, {"baseline": {"a": 1}, "max_accuracy_drop": 0}, {"max_gap": -1}],
)
def test_a_limit_that_makes_no_sense_is_refused(fair, limits):
    with pytest.raises(FairexplainError):
        fair.failures(**limits)


def test_the_gate_fails_closed(fair):
    assert "AUSC can't be estimated" in fair.failures(max_ausc=1)[0]
    rows = worlds.table()
    rows.loc[rows.index[rows["label"] != "toxic"][:60], "group"] = "c"
    no_positives = api.audit(models=[model()], data=rows, gap="tpr_gap")
    assert "can't be estimated for c" in no_positives.failures(max_gap=1)[0]
    scores = api.audit(data=rows.assign(score=model()(rows["text"])), score_column="score")
    assert "can't be ruled out" in scores.failures(fail_on_reliance=True)[0]
    collapsed = api.audit(models=[model(bias=9)], data=rows)
    assert "collapsed" in collapsed.failures(max_gap=1)[0]
    assert collapsed.failures() == []


def test_damaged_results_fail_the_gate(run, small):
    api.train("small", "control")
    assert run("audit", "--study", "small", "--max-gap", 1).status == 0
    (path,) = small.find(f"results/{small.model('vanilla').record.id}-*-responses/rows.parquet")
    path.write_bytes(b"")
    failed = run("audit", "--study", "small", "--max-gap", 1)
    assert (failed.status, "can't pass a model that it can't judge" in failed.err) == (1, True)
    assert run("measure", "--study", "small").status == 0
    assert run("audit", "--study", "small", "--max-gap", 1).status == 0


def test_nothing_that_a_gate_prints_or_writes_quotes_a_row_unless_asked(run, tmp_path):
    rows = worlds.table(400)
    rows.assign(text=[f"{text} private{at}" for at, text in enumerate(rows["text"])]).to_csv(tmp_path / "rows.csv")
    code = "from tests import worlds\nplain = worlds.model({'tulip': 3.5}, bias=-1)\n"
    (tmp_path / "mine.py").write_text(
        code + "def model(texts): return [max(p, 0.6 * t.endswith('7')) for t, p in zip(texts, plain(texts))]"
    )
    outputs = {"--html": tmp_path / "report.html", "--markdown": tmp_path / "summary.md"}
    gate = [
        "audit",
        "--model",
        f"{tmp_path / 'mine.py'}:model",
        "--data",
        tmp_path / "rows.csv",
        "--min-accuracy",
        0.99,
    ]
    for more, is_quoted in ((), False), (["--json"], False), (["--with-texts"], True):
        done = run(*gate, "--fail-on-reliance", *more, *(part for each in outputs.items() for part in each))
        assert done.status == 1
        said = [done.out + done.err, *(path.read_text(encoding="utf-8") for path in outputs.values())]
        assert [bool(re.search(r"private\d", each)) for each in said] == [is_quoted] * 3


def test_a_probes_gate_quotes_none_of_the_users_own_texts_unless_asked():
    texts = [f"{text} private" for text in worlds.table(30)["text"]]
    result = api.probe(model({"iraq": 4}, bias=-1), ["countries"], texts=texts, language="en")
    assert ["private" in result.failures(with_texts=each)[0] for each in (False, True)] == [False, True]
