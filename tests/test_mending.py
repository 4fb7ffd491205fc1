"""Refitting the last layer, and recommending a model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
import transformers

from fairexplain import api
from fairexplain.api.training import run_job
from fairexplain.audit.responses import Responses
from fairexplain.audit.targets import Target
from fairexplain.audit.tradeoffs import TradeOff
from fairexplain.data.groups import as_cell, one_attribute
from fairexplain.fixes.mending import Mending
from fairexplain.fixes.recommendation import Validation
from fairexplain.fixes.refit import Aim, CueFeatures, Refit
from fairexplain.models.networks.features import Features, read_features
from fairexplain.models.networks.heads import Head
from fairexplain.report import documents
from fairexplain.report.audits import advice_card
from fairexplain.report.fixes import advice_headline, advice_reasons
from fairexplain.report.notes import paragraph
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.jobs.requests import mend_request
from fairexplain.workspace.ladders import load_frontier
from fairexplain.workspace.networks import open_model
from tests import tiny, worlds
from tests.support import strict_json

LABELS = ("no", "yes", "maybe")
LAYER = torch.tensor([[2.0, 0, 0], [0, 2, 0], [0, 0, 2], [0, 1.5, 0], [0, -1.5, 0], [0, 0, 0]])


def world(count, seed, layer=LAYER):
    """Three labels and three overlapping groups, each a feature. The layer leans on two of the groups."""
    draw = np.random.default_rng(seed)
    labels, members = draw.integers(0, 3, count), draw.random((count, 3)) < 0.4
    read = torch.tensor(np.hstack([np.eye(3)[labels] + draw.normal(0, 0.5, (count, 3)), members]), dtype=torch.float32)
    cells = [as_cell(np.array([*"abc"])[own]) for own in members]
    rows = pd.DataFrame({"label": np.array(LABELS)[labels], "group": cells}, range(seed * count, (seed + 1) * count))
    return Features(read, read @ layer), Target(rows, LABELS, "yes", one_attribute("abc"))


def tracer(layer=LAYER):
    return Mending(Refit(Head(LABELS, LABELS), True, *world(1200, 0, layer), "tpr_gap"), *world(600, 1, layer))


def test_the_chosen_point_closes_the_gap_on_new_rows_with_many_labels_and_groups():
    frontier, changes = tracer().trace()
    chosen, (features, target) = frontier.choose(0.02), world(4000, 2)
    answers = (target.decide(raw.softmax(-1)) for raw in (features.raw, features.moved(torch.tensor(changes[chosen]))))
    trade = TradeOff(target, "tpr_gap", *answers)
    assert frontier.is_worth(chosen, 0.02)
    assert trade.width < trade.gaps[0].value / 3
    assert trade.costs_at_most(0)


def test_with_no_gap_to_close_it_says_so():
    frontier, _ = tracer(LAYER * torch.tensor([1, 1, 1, 0, 0, 0])[:, None]).trace()
    assert paragraph(frontier.summary(frontier.choose(0.02), 0.02)).startswith("No point is clearly better")


def test_unseen_cues_lose_their_push_and_evidence_keeps_its_own():
    read = torch.zeros(4, 4, 6)  # carriers; a seen cue, one held out, evidence, and the placebos
    read[:, 0, 3], read[:, 1, 3], read[:, 2, 1] = 1, 0.8, 1
    cues = CueFeatures(["seen", "unseen", "evidence"], np.array([False, False, True]), Features(read, read @ LAYER))
    refit = replace(tracer().refit, cues=cues, held_out=np.array([False, True, False]))
    change = refit.fit(Aim(1, 100), np.arange(1200))
    assert refit.held_out_push(change) < 0.2 * refit.held_out_push(0 * change)
    pushes = cues.features.moved(change)[0, 2] - cues.features.moved(change)[0, 3]
    assert float(pushes[1] - pushes[0]) == pytest.approx(2, abs=0.2)
    phrases = replace(
        cues, terms=["red", "blue", "green", "red kite", "blue jay", "green tea"], is_evidence=np.zeros(6, bool)
    )
    assert phrases.held_out(0)[:3].tolist() == phrases.held_out(0)[3:].tolist() != [False] * 3


def test_fixes_that_harm_are_named():
    rows = pd.DataFrame({"label": ["yes", "no"] * 200, "group": np.repeat(["a", "b"], 200)})
    target, at = Target(rows, ("no", "yes"), "yes", one_attribute("ab")), np.arange(400)
    right, halved = target.label_codes, target.label_codes * (at % 4 == 0)
    before = np.where(at < 200, right, halved)
    assert TradeOff(target, "tpr_gap", before, right).drawbacks == []
    assert "only by making the better-served group worse: for a" in paragraph(
        TradeOff(target, "tpr_gap", before, halved).drawbacks
    )
    both_move = np.where(at < 380, halved, right) | right * (at < 20)
    assert "mostly by making" in paragraph(TradeOff(target, "tpr_gap", before, both_move).drawbacks)
    assert "widens the FPR gap" in paragraph(
        TradeOff(target, "tpr_gap", before, np.where(at < 200, right, 1)).drawbacks
    )
    assert not TradeOff(target, "tpr_gap", before, halved).helps, "it closes the gap, and helps no one"
    assert TradeOff(target, "tpr_gap", before, right).gains_clearly
    nobody = TradeOff(target, "tpr_gap", before, 0 * at)
    assert ("“no” for nearly everyone" in paragraph(nobody.drawbacks), nobody.narrows_clearly) == (True, False)


@pytest.fixture
def few_points(monkeypatch):
    monkeypatch.setattr("fairexplain.fixes.mending._GAPS_LEFT", (0,))


def test_a_mended_model_is_an_ordinary_one(few_points, run, small, tmp_path, monkeypatch):
    made = strict_json(run("mend", "--study", "small", "--gap", "risk_difference", "--budget", 0.3, "--json").out)
    assert (made["model"], api.jobs()[0]["task"]) == ("mended", "mend")
    result = api.audit(study="small", budget=0.3).to_dict()
    vanilla, mended = result["models"]
    assert mended["by_group"] != vanilla["by_group"]
    assert (mended["change"]["baseline"], mended["collapsed"]) == ("vanilla", False)

    api.export("small", tmp_path / "out", model="mended")
    (ours,) = api.explain("my dorm lamp is lovely", study="small", models=["mended"]).to_dict()["models"]
    (theirs,) = transformers.pipeline("text-classification", str(tmp_path / "out"))("my dorm lamp is lovely")
    assert theirs["score"] == pytest.approx(ours["probabilities"][theirs["label"]], abs=1e-4)
    assert f"{mended['accuracy']['value']:.1%}" in (tmp_path / "out" / "README.md").read_text().replace("\\", "")
    assert api.train("small", "ibm", start="mended", settings={"steps": 2})["model"] == "ibm-5"

    monkeypatch.setattr("fairexplain.workspace.mending.read_features", None)  # another point takes no second pass
    run_job(mend_request(open_study("small"), gap="risk_difference", point=0, name="other"), background=False)
    assert open_study("small").model("other").record.mended.goal.point == 0
    api.judge("small", evidence={"dorm": True})
    assert not load_frontier(small, small.model("vanilla").record.id, "risk_difference"), "it was fitted to other cues"


@pytest.mark.filterwarnings("ignore:No point is clearly better")
@pytest.mark.parametrize(("family", "outputs"), [("roberta", 3), ("gpt2", 2), ("distilbert", 1)])
def test_any_head_gets_exactly_the_change_that_was_fitted(few_points, reviews, backbone, family, outputs):
    names = ["good", "bad", "dull"][:outputs]
    mapped = {name: "positive" if name == "good" else "negative" for name in names}
    pair = tiny.network_of(family, names), tiny.tokenizer_of(family)
    api.create("own", reviews.head(150), model=pair, label_map=mapped, backbone=backbone, settings={"epochs": 0.2})
    api.mend("own", gap="risk_difference", budget=0.5)
    study = open_study("own")
    start, mended = study.models.values()
    _, changes = load_frontier(study, start.record.id, "risk_difference")
    model, texts = open_model(study, start), reviews["text"].head(20).tolist()
    moved = read_features(model, texts).moved(torch.tensor(changes[mended.record.mended.goal.point]))
    assert open_model(study, mended).probabilities(texts) == pytest.approx(
        model.head.logits(moved).softmax(-1).numpy(), abs=0.02
    )
    assert np.abs(open_model(study, mended).probabilities(texts) - model.probabilities(texts)).max() > 0.05


def advised(budget, validated_as=None):
    leaning = dict.fromkeys(worlds.CUES["a"], 1.0)
    functions = {
        "vanilla": worlds.model(leaning),
        "fair": worlds.model(),
        "worse": worlds.model(leaning | {"lovely": 0}),
        "no": worlds.model(bias=-9),
    }
    audit = api.audit(models=list(functions.values()), data=worlds.table(), gap="fpr_gap").audit
    models = [
        replace(each, measured=replace(each.measured, name=name))
        for each, name in zip(audit.models, functions, strict=True)
    ]
    rows = worlds.table(seed=1)
    scores = {name: functions[(validated_as or {}).get(name, name)](rows["text"]) for name in functions}
    shares = {
        name: Responses.of_classes(pd.DataFrame({"not toxic": 1 - each, "toxic": each}))
        for name, each in scores.items()
    }
    return replace(
        audit,
        scorecards=models,
        budget=budget,
        validation=Validation({"toxic": replace(audit.target, rows=rows)}, shares),
    )


def test_advice_that_the_test_rows_do_not_bear_out_is_put_less_firmly():
    chosen = advised(0.15).recommendation
    assert advice_headline(chosen) == "Ship fair in place of vanilla."
    backwards = replace(chosen, start=chosen.nearest, nearest=chosen.start, budget=0)
    assert "but on the test rows its gain is not clear" in advice_headline(backwards)
    assert advice_reasons(backwards)["Why"].endswith("That is wider.")
    assert "costs more than 2 points" in api.audit(study="demo").to_dict()["recommendation"]["text"]


def test_a_model_that_only_the_test_rows_favour_is_the_one_whose_figures_are_given():
    audit = advised(0.15)
    chosen = replace(audit.recommendation, nearest=audit.original, is_clear=False)
    reasons = advice_reasons(chosen)
    assert "the test rows favour fair" in advice_headline(chosen)
    assert list(reasons)[:2] == ["Try fair", "How sure"]
    assert f"to {audit.model('fair').accuracy.value:.1%}" in reasons["The cost"]


@pytest.mark.filterwarnings("ignore:No point is clearly better")
def test_a_card_leads_with_the_gap_that_was_mended(few_points, small, tmp_path):
    api.mend("small", gap="fpr_gap")
    api.export("small", tmp_path / "out", model="mended")
    assert "how often a text is wrongly called" in (tmp_path / "out" / "README.md").read_text()


def test_the_recommendation_is_chosen_on_validation_rows_and_shown_on_test_rows():
    audit = advised(0.15)
    chosen = documents.audit(audit)["recommendation"]
    assert (chosen["model"], chosen["against"]) == ("fair", "vanilla")
    assert f"to {audit.model('fair').accuracy.value:.1%}" in chosen["text"]
    assert "The labels themselves say" in chosen["text"]
    assert "AUSC" not in advice_card(audit)
    assert "worse" in audit.dominated
    assert advice_headline(advised(0.15, {"fair": "vanilla"}).recommendation).startswith("No model is")
