"""Indirect bias mitigation: the regulariser R of Haque, Xu and Yuan (2024), Eq. 3, in its two forms."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from fairexplain.data.words import Word
from fairexplain.fixes.mitigations.mitigation import Mitigation, Penalty, Setup, Weight
from fairexplain.models.predictor import Extent
from fairexplain.records import Record

if TYPE_CHECKING:
    from torch import Tensor

    from fairexplain.fixes.mitigations.settings import Settings
    from fairexplain.fixes.training_steps import Guide, Step
    from fairexplain.models.networks.classifier import Classifier

_FEWEST_WORDS = 3


class Options(Record):
    ibm_lambda: Weight = 5
    ibm_form: Literal["rows", "scores"] = "rows"


class IndirectBiasMitigation(Mitigation):
    name = "ibm"
    description = "Indirect bias mitigation: penalises attention that resembles the helper's, with weight λ."
    options = Options
    needs = ("helper", "attention")

    def settle(self, settings: Settings, model: Classifier, guide: Guide) -> Settings:
        return settings if _rows_compare(model, guide.helper) else settings.changed(ibm_form="scores")

    def penalty(self, setup: Setup) -> Penalty:
        form = RowSimilarity if setup.settings.ibm_form == "rows" else ScoreSimilarity
        return form(setup.settings.ibm_lambda, setup.guide, frozenset(setup.settings.exempt_words))

    def summary(self, settings: Settings) -> str:
        return f"λ = {settings.ibm_lambda:g} ({settings.ibm_form})"


def _rows_compare(model: Classifier, helper: Classifier) -> bool:
    """Whether attention rows mean the same in both: the same heads over the same tokens."""
    heads = [getattr(each.backbone.config, "num_attention_heads", None) for each in (model, helper)]
    return (
        heads[0] == heads[1]
        and model.causal == helper.causal
        and model.backbone.tokenizer.get_vocab() == helper.backbone.tokenizer.get_vocab()
    )


@dataclass
class _Similarity(Penalty):
    weight: float
    guide: Guide
    exempt: frozenset[str]
    name = "R"

    def _content(self, words: Sequence[Word]) -> np.ndarray:
        is_content = self.guide.language.is_content
        return np.array([each.is_term and is_content(each.key) and each.key not in self.exempt for each in words], bool)


class RowSimilarity(_Similarity):
    """Mean cos² of the two models' attention rows, over heads and content queries."""

    def __call__(self, step: Step) -> Tensor:
        import torch

        layers: list[Tensor] = []
        self.guide.helper.run(step.padded, layers.append)
        content = step.spread(list(map(self._content_tokens, step.words, step.tokens)))
        keys = content[:, None, None, :]
        helper = torch.stack(layers).float().mean(0)
        by_query = torch.cosine_similarity(step.attention * keys, helper * keys, dim=-1).square().mean(1)
        return ((by_query * content).sum(1) / content.sum(1).clamp_min(1)).mean()

    def _content_tokens(self, words: Sequence[Word], tokens: Extent) -> np.ndarray:
        membership = tokens.membership(words)[self._content(words)]
        return np.asarray(membership.any(axis=0) & (membership.any(axis=1).sum() >= _FEWEST_WORDS))


class ScoreSimilarity(_Similarity):
    """cos² of the two mean-centred vectors of content-word scores. Heads and tokenizers may differ."""

    def __call__(self, step: Step) -> Tensor:
        import torch

        readings = self.guide.readings(step.texts)
        most_words = max(np.isfinite(reading.scores).sum() for reading in readings)
        # For each text: the matrix that takes its token scores to centred word scores, and the helper's own.
        to_words = np.zeros((len(readings), most_words, step.padded.ids.shape[1]))
        helper = np.zeros(to_words.shape[:2])
        for row, (reading, tokens) in enumerate(zip(readings, step.tokens, strict=True)):
            membership = tokens.membership(reading.words)
            keep = self._content(reading.words) & membership.any(axis=1) & np.isfinite(reading.scores)
            if (count := keep.sum()) >= _FEWEST_WORDS:
                means = membership[keep] / membership[keep].sum(axis=1, keepdims=True)
                to_words[row][:count, np.flatnonzero(tokens.is_text)] = means - means.mean(axis=0)
                helper[row, :count] = reading.strength[keep] - reading.strength[keep].mean()
        scores = step.token_scores
        own = torch.einsum("bwt,bt->bw", scores.new_tensor(to_words), scores)
        return torch.cosine_similarity(own, scores.new_tensor(helper), dim=1).square().mean()
