"""Cues and placebos, which are facts about a table."""

import random
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from statsmodels.stats.contingency_tables import StratifiedTable

from fairexplain import api
from fairexplain.cues import streams
from fairexplain.cues.association import associate, p_of_one
from fairexplain.cues.edits import EDITS, Material, check_kind, keyed
from fairexplain.cues.probes import probe_suite
from fairexplain.cues.search import make_suite, within_budget
from fairexplain.cues.streams import Lexicon, Stream
from fairexplain.cues.suite import Cue, Judgements
from fairexplain.data.groups import one_attribute
from fairexplain.data.labelling import Labelling
from fairexplain.data.languages.language import Language
from fairexplain.data.words import word_keys
from fairexplain.errors import FairexplainError
from fairexplain.fixes.rebalancing import rebalanced
from tests import worlds

GROUPS = one_attribute("ab")


@pytest.fixture(scope="module")
def suite():
    return make_suite(worlds.table(), GROUPS, Language())


def test_the_test_and_the_odds_ratio_are_statsmodels():
    draw = np.random.default_rng(0)
    strata, outcome = draw.integers(0, 3, 2000), draw.random(2000) < 0.4
    present = draw.random((2000, 5)) < 0.15 + np.outer(outcome, [0, 0.02, 0.05, 0.1, -0.05])
    found = associate(sparse.csc_array(present.astype(float)), outcome, strata, prior=0)
    for term in range(5):
        theirs = StratifiedTable(
            [pd.crosstab(present[strata == s, term], outcome[strata == s]).to_numpy() for s in range(3)]
        )
        assert found.z[term] ** 2 == pytest.approx(theirs.test_null_odds().statistic)
        assert found.bounds()[term] == pytest.approx([theirs.logodds_pooled, *theirs.logodds_pooled_confint()])


def test_a_rare_term_gets_the_exact_test():
    outcome, present = np.arange(400) < 20, np.isin(np.arange(400), [0, 1, 2, 50, 60, 70, 80, 90])
    (p,) = associate(sparse.csc_array(present[:, None].astype(float)), outcome, np.zeros(400, int)).p
    assert p == pytest.approx(stats.hypergeom.sf(3, 400, 20, 8) + stats.hypergeom.pmf(3, 400, 20, 8) / 2)


@pytest.mark.parametrize("texts", [1, 12, 150, 2000])
def test_one_term_alone_gets_the_same_p(texts):
    draw = np.random.default_rng(texts)
    strata = draw.choice([-1, 0, 2, 5], texts)
    outcome = (draw.random(texts) < 0.4) | (strata == 5)
    present = draw.random((texts, 4)) < 0.1 + np.outer(outcome, [0, 0.1, 0.4, -0.05])
    together = associate(sparse.csc_array(present.astype(float)), outcome, strata).p
    assert [p_of_one(holds, outcome, strata) for holds in present.T] == pytest.approx(together)


def test_words_and_phrases_are_found_and_evidence_is_set_apart(suite):
    for group, terms in worlds.CUES.items():
        assert all((suite.by_term[term].group, suite.by_term[term].evidence) == (group, False) for term in terms)
    assert suite.by_term["awful"].evidence_for == ("toxic",)
    assert "lovely" not in suite.by_term, "it goes with the label alone"
    assert not [term for term in suite.by_term if "tulip " in term], "no phrase says more than its word"


def test_placebos_are_tied_to_nothing(suite):
    words = {term for term in suite.placebos if " " not in term}
    assert len(words) >= 20
    assert words <= set(worlds.FILLERS) - suite.by_term.keys()


def test_shuffled_groups_seldom_have_cues():
    rows, draw = worlds.table(500), np.random.default_rng(0)
    found = [
        make_suite(rows.assign(group=draw.permutation(rows["group"].to_numpy())), GROUPS, Language()).cues
        for _ in range(20)
    ]
    assert sum(map(bool, found)) <= 4  # the rate is 0.1


def test_the_order_of_rows_and_their_copies_change_nothing(suite):
    rows = worlds.table()
    again = make_suite(
        pd.concat([rows, rows.head(50)]).sample(frac=1, random_state=0).reset_index(drop=True), GROUPS, Language()
    )
    assert (again.cues, again.placebos) == (suite.cues, suite.placebos)


def test_what_a_lexicon_has_met_before_changes_no_stream():
    texts, used = ["Red kite, red kite!", "", "@me 42 kites www.kite.org", "红风筝 red"], Lexicon()
    used.numbered(["kites and other words", texts[3]])
    for stream in (Stream.of(texts), Stream.of(texts, used)):
        words = [stream.words[number] for number in stream.numbers]
        assert words[:13] == ["red", "kite", "", "red", "kite", "", "", "", "", "", "kites", "", ""]
        assert (stream.words[:4], stream.lengths[:3].tolist()) == (["", "red", "kite", "kites"], [6, 0, 4])


def test_an_audit_splits_each_text_once_for_its_cues_and_its_gaps(monkeypatch):
    split, rows = Counter(), worlds.table()
    monkeypatch.setattr(streams, "word_keys", lambda text: split.update([text]) or word_keys(text))
    result = api.audit(models=[worlds.model({"tulip": 3, "maple": -3})], data=rows)
    assert result.audit.models[0].measured.blames
    assert (set(split), max(split.values())) == (set(rows["text"]), 1)


def test_identity_terms_are_direct_and_handles_are_never_cues():
    rows = worlds.table()
    rows["text"] += np.where((rows["group"] == "a") & (rows.index % 3 == 0), " she @jane_doe http://a.example/x", "")
    found = make_suite(
        rows.assign(group=rows["group"].map({"a": "female", "b": "male"})),
        one_attribute(["female", "male"]),
        Language(),
    )
    assert (found.by_term["she"].direct, found.by_term["tulip"].direct) == (True, False)
    assert not [term for term in found.by_term if "jane" in term or "example" in term]


def test_a_script_without_spaces_has_cues():
    draw, rows = random.Random(0), worlds.table(600)
    characters = [chr(0x4E00 + 37 * at) for at in range(120)]

    def text(group):
        parts = [*draw.sample(characters, 10), *[{"a": "宿舍", "b": "退休金"}[group]] * (draw.random() < 0.4)]
        return "".join(draw.sample(parts, len(parts)))

    found = make_suite(rows.assign(text=rows["group"].map(text)), GROUPS, Language())
    assert {cue.term: cue.group for cue in found.cues[:2]} == {"宿舍": "a", "退休金": "b"}


def test_with_too_many_cues_each_group_still_has_some_tested():
    cues = [Cue(term=f"w{at}", group="ab"[at >= 900], texts=9, reveal=(1, 0, 2)) for at in range(1000)]
    assert pd.Series([cue.group for cue in within_budget(cues) if cue.tested]).value_counts().tolist() == [75, 75]


def test_every_kind_of_edit_has_a_placebo_and_cues_share_their_places(suite):
    texts = "he " + worlds.table()["text"]
    material = Material(suite.changed(families=probe_suite("ages").families), texts, ["male", "female"], str.split)
    edits = {key: edit for name, kind in EDITS.items() for key, edit in keyed(name, kind.plan(material)).items()}
    assert {(kind, placebo) for kind, placebo, *_ in edits} == {
        (kind, each) for kind in EDITS for each in (True, False)
    }
    places = {(edit.row, *edit.changes) for (kind, *_), edit in edits.items() if kind == "insert"}
    assert len(places) == len(suite.carriers) == 24
    swaps = [
        (placebo, suite.by_term[old], suite.by_term[new]) for kind, placebo, _, old, new in edits if kind == "swap"
    ]
    assert all(
        (old.group == new.group) == placebo and not old.evidence and not new.evidence for placebo, old, new in swaps
    )
    with pytest.raises(FairexplainError, match="not a kind of edit"):
        check_kind("shuffle")


def test_a_ruling_on_a_word_holds_for_its_phrases(suite):
    judged = suite.judged(Judgements(evidence={"kite": True, "awful": False}, direct={"maple": True})).by_term
    assert (judged["red kite"].evidence, judged["awful"].evidence, judged["maple"].direct) == (True, False, True)


def test_a_rebalanced_table_unties_label_from_group_and_cue(suite):
    rows = worlds.table()
    table = rebalanced(rows, suite, Labelling.of(["not toxic", "toxic"])).reset_index(drop=True)

    def toxic_share(part):
        return np.average(part["label"] == "toxic", weights=part["weight"])

    assert table.loc[table["counterfactual"] == 0, "text"].tolist() == rows["text"].tolist()
    assert table["weight"].sum() == pytest.approx(len(rows))
    assert toxic_share(table[table["group"] == "a"]) == pytest.approx(toxic_share(table[table["group"] == "b"]))
    copies = table.index[table["counterfactual"] == 1]
    assert (
        table["text"][copies].str.contains("awful").tolist() == table["text"][copies - 1].str.contains("awful").tolist()
    )
    before, after = ((each.loc[each["text"].str.contains("tulip"), "group"] == "a").mean() for each in (rows, table))
    assert after < 0.75 < before == 1


def test_a_ruling_on_one_cue_changes_no_verdict_on_another():
    def leaned_on():
        (model,) = api.audit(study="dialect", models=["vanilla"]).to_dict()["models"]
        return [each["word"] for each in model["proxy_words"] if each["relied_on"]]

    before = leaned_on()
    api.judge("dialect", evidence={before[0]: True})
    assert leaned_on() == [cue for cue in before if before[0] not in cue.split()]
