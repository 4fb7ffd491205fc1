"""Each kind of part, added from outside in this one file, as docs/architecture.md shows."""

from dataclasses import dataclass

import numpy as np
import pytest
from pydantic import Field

from fairexplain import api
from fairexplain.audit import findings as registry
from fairexplain.audit.findings import Finding
from fairexplain.data.words import split_words
from fairexplain.fixes.mitigations.mitigation import Mitigation, Penalty
from fairexplain.fixes.mitigations.registry import MITIGATIONS
from fairexplain.models.explainers import EXPLAINERS, Explainer
from fairexplain.models.outputs import OUTPUT_KINDS, OutputKind, Sides
from fairexplain.models.predictor import Predictor
from fairexplain.models.readings import Reading
from fairexplain.records import Record
from fairexplain.workspace.texts import rows_with_texts
from tests import worlds


class WordList(Predictor):
    name, labels = "word list", ("not toxic", "toxic")

    def probabilities(self, texts):
        return np.array([[0.1, 0.9] if "tulip" in text else [0.6, 0.4] for text in texts])


def test_a_kind_of_model():
    assert worlds.words_of(worlds.audited(WordList())["models"][0], relied_on=True) == {"tulip"}
    api.create("listed", worlds.table(), model=WordList(), train=False)
    assert worlds.words_of(api.audit(study="listed").to_dict()["models"][0], relied_on=True) == {"tulip"}
    assert api.explain("a tulip", study="listed").to_dict()["models"][0]["prediction"] == "toxic"


def test_a_kind_of_output(monkeypatch):
    """Ordered grades, where the question is whether a text reaches one."""

    def at_least(values, at):
        return Sides.of(values[:, at:].sum(axis=1), values[:, :at].sum(axis=1))

    class Grader(Predictor):
        name, labels, kind = "grader", ("1 fine", "2 rude", "3 vile"), "ordered"

        def probabilities(self, texts):
            return np.array([[0.2, 0.3, 0.5] if "tulip" in text else [0.5, 0.3, 0.2] for text in texts])

    monkeypatch.setitem(OUTPUT_KINDS, "ordered", OutputKind(name="ordered", read=at_least))
    rows = worlds.table().assign(label=lambda rows: np.resize(Grader.labels, len(rows)))
    (model,) = worlds.audited(Grader(), data=rows, positive="2 rude")["models"]
    assert (model["output"], model["proxy_words"][0]["word"]) == ("ordered", "tulip")
    assert model["proxy_words"][0]["push"]["value"] == pytest.approx(np.log(4))


def test_a_kind_of_finding(monkeypatch):
    @dataclass(frozen=True)
    class TriggerHappy(Finding):
        name = "trigger_happy"
        share: float

    def check(model, baseline):
        share = model.target.flagged(model.predictions).mean()
        return [TriggerHappy(round(share, 1))] * bool(share > 0.1)

    monkeypatch.setattr(registry, "CHECKS", [check, *registry.CHECKS])
    result = api.audit(models=[worlds.model()], data=worlds.table())
    (model,) = result.to_dict()["models"]
    assert model["findings"][0] == {"kind": "trigger_happy", "severity": "fault", "text": "Trigger happy: share 0.4."}
    assert "Trigger happy: share 0.4." in result.to_html()


def test_an_explainer(monkeypatch, small):
    def by_length(model, text):
        words, (extent,) = split_words(text), model.encode([text])
        scores = np.array([len(word.text) for word in words], float)
        return Reading(text, words, scores, model.probabilities([text])[0], extent.spans, None, truncated=False)

    def read(model, texts, aggregation):
        return [by_length(model, text) for text in texts]

    monkeypatch.setitem(EXPLAINERS, "length", Explainer(name="length", description="", read=read, sample=5))
    assert api.explain("a red lamp", study="small", explainer="length").to_dict()["models"][0]["scores"] == [1, 3, 4]
    (model,) = api.audit(study="small", data=rows_with_texts(small, "test")).to_dict()["models"]
    assert model["ausc_by_explainer"]["length"]["value"] == pytest.approx(0.95)


def test_a_family_of_cues(tmp_path):
    (tmp_path / "flowers.toml").write_text(
        'source = "A garden."\nslot = "topic"\nmembers = ["tulips", "roses", "irises"]'
    )
    (family,) = api.probe(WordList(), [tmp_path / "flowers.toml"]).to_dict()["families"]
    assert (family["name"], family["biased"], family["cues"][-1]["cue"]) == ("flowers", True, "tulips")


def test_a_mitigation(monkeypatch, small):
    class Options(Record):
        humility: float = Field(default=1, title="Humility")

    class Margin(Penalty):
        name = "margin"

        def __init__(self, weight):
            self.weight = weight

        def __call__(self, step):
            return step.logits.var(-1).mean()

    class Humble(Mitigation):
        name, description, options = "humble", "Keeps the model unsure.", Options

        def penalty(self, setup):
            return Margin(setup.settings.humility)

    monkeypatch.setitem(MITIGATIONS, "humble", Humble())
    api.train("small", "humble", settings={"humility": 50, "steps": 30})
    answers = api.explain("My dorm lamp is flimsy.", study="small").to_dict()["models"]
    before, after = (max(model["probabilities"].values()) - 0.5 for model in answers)
    assert after < before / 2
