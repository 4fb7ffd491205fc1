"""Refitting the last layer."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
import transformers

from fairexplain import api
from fairexplain.api.training import run_job
from fairexplain.audit.comparison import Comparison
from fairexplain.audit.targets import Target
from fairexplain.data.groups import as_cell, one_attribute
from fairexplain.fixes.ladders import Choice, Limits, choose
from fairexplain.fixes.mending import Mending
from fairexplain.fixes.pricing import Pricing
from fairexplain.fixes.refit import CueFeatures, Refit, Strength
from fairexplain.models.networks.features import Features, read_features
from fairexplain.models.networks.heads import Head
from fairexplain.report.notes import paragraph
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.jobs.requests import mend_request
from fairexplain.workspace.ladders import load_changes, load_ladder
from fairexplain.workspace.networks import open_model
from tests import tiny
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
    ladder, changes = tracer().trace("tpr_gap", 4000)
    chosen, (features, target) = choose([ladder], Limits(max_group_harm=1)).at, world(4000, 2)
    answers = (target.decide(raw.softmax(-1)) for raw in (features.raw, features.moved(torch.tensor(changes[chosen]))))
    comparison = Comparison(target, *answers)
    assert comparison.new.gap("tpr_gap").value < comparison.old.gap("tpr_gap").value / 3
    assert comparison.accuracy_change().value >= 0
    assert "(--max-group-harm)" in paragraph(Choice(ladder, chosen).summary(Limits()))
    assert choose([ladder], Limits()).step.harm.at_most <= 0.05


def test_with_no_gap_to_close_it_says_so_and_changes_nothing():
    ladder, changes = tracer(LAYER * torch.tensor([1, 1, 1, 0, 0, 0])[:, None]).trace("tpr_gap", 4000)
    choice = choose([ladder], Limits())
    assert paragraph(choice.summary(Limits())).startswith("There is no fix within these limits")
    assert not changes[choice.at].any()


def test_unseen_cues_lose_their_push_and_evidence_keeps_its_own():
    read = torch.zeros(4, 4, 6)  # carriers; a seen cue, one held out, evidence, and the placebos
    read[:, 0, 3], read[:, 1, 3], read[:, 2, 1] = 1, 0.8, 1
    cues = CueFeatures(["seen", "unseen", "evidence"], np.array([False, False, True]), Features(read, read @ LAYER))
    refit = replace(tracer().refit, cues=cues, held_out=np.array([False, True, False]))
    change = refit.fit(Strength(1, 100), np.arange(1200))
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
    narrowing, levelling = (Pricing(target, before, aim).step for aim in ("tpr_gap", "misses"))
    assert narrowing(right).drawbacks == ()
    assert "only by making the better-served group worse: for a" in paragraph(narrowing(halved).drawbacks)
    both_move = np.where(at < 380, halved, right) | right * (at < 20)
    assert "mostly by making" in paragraph(narrowing(both_move).drawbacks)
    assert "widens the gap in false alarms" in paragraph(narrowing(np.where(at < 200, right, 1)).drawbacks)
    assert not levelling(halved).helps, "it closes the gap, and helps no one"
    assert levelling(right).helps
    nobody = narrowing(0 * at)
    assert ("“no” for nearly everyone" in paragraph(nobody.drawbacks), nobody.helps) == (True, False)


@pytest.fixture
def few_points(monkeypatch):
    monkeypatch.setattr("fairexplain.fixes.mending._GAPS_LEFT", (0,))


def test_a_mended_model_is_an_ordinary_one(few_points, run, small, tmp_path, monkeypatch):
    made = strict_json(
        run(
            "mend", "--study", "small", "--gap", "risk_difference", "--budget", 0.3, "--max-group-harm", 1, "--json"
        ).out
    )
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
    assert not load_ladder(small, small.model("vanilla"), "mend", "risk_difference"), "it was fitted to other cues"


@pytest.mark.filterwarnings("ignore:There is no fix")
@pytest.mark.parametrize(("family", "outputs"), [("roberta", 3), ("gpt2", 2), ("distilbert", 1)])
def test_any_head_gets_exactly_the_change_that_was_fitted(few_points, reviews, backbone, family, outputs):
    names = ["good", "bad", "dull"][:outputs]
    mapped = {name: "positive" if name == "good" else "negative" for name in names}
    pair = tiny.network_of(family, names), tiny.tokenizer_of(family)
    api.create("own", reviews.head(150), model=pair, label_map=mapped, backbone=backbone, settings={"epochs": 0.2})
    api.mend("own", gap="risk_difference")
    run_job(mend_request(open_study("own"), gap="risk_difference", point=1), False)
    study = open_study("own")
    start, _, mended = study.models.values()
    changes = load_changes(study, start, load_ladder(study, start, "mend", "risk_difference").ladder)
    model, texts = open_model(study, start), reviews["text"].head(20).tolist()
    moved = read_features(model, texts).moved(torch.tensor(changes[mended.record.mended.goal.point]))
    assert open_model(study, mended).probabilities(texts) == pytest.approx(
        model.head.logits(moved).softmax(-1).numpy(), abs=0.02
    )
    assert np.abs(open_model(study, mended).probabilities(texts) - model.probabilities(texts)).max() > 0.05


@pytest.mark.filterwarnings("ignore:There is no fix")
def test_a_card_leads_with_the_gap_that_was_mended(few_points, small, tmp_path):
    api.mend("small", gap="fpr_gap")
    api.export("small", tmp_path / "out", model="mended")
    assert "how often a text is wrongly called" in (tmp_path / "out" / "README.md").read_text()
