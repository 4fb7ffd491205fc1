"""From a method's name to the pieces that plug into the loop."""

import torch
from accelerate import Accelerator

from fairexplain.errors import FairexplainError
from fairexplain.models.classifier import Classifier
from fairexplain.studies.manifest import Settings
from fairexplain.training.adversary import Adversary
from fairexplain.training.cbe import Exposure
from fairexplain.training.ibm import RowSimilarity, ScoreSimilarity
from fairexplain.training.pairing import Pairing
from fairexplain.training.step import Guide, Penalty

DROPOUT = 0.3


def set_dropout(model: Classifier, pieces: list[str]) -> None:
    """Other methods train without dropout: it is slow on a CPU, and a small adapter needs none."""
    for module in model.backbone.network.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = DROPOUT if "dropout" in pieces else 0.0


def penalties(
    pieces: list[str], settings: Settings, model: Classifier, guide: Guide | None, groups: int, accelerator: Accelerator
) -> list[Penalty]:
    chosen: list[Penalty] = []
    if "ad" in pieces:
        chosen.append(
            Adversary(
                settings.adversary_weight,
                len(model.labels),
                groups,
                model.backbone.config.hidden_size,
                accelerator,
                sees_label=settings.adversary_goal == "equal_opportunity",
            )
        )
    if guide:
        exempt = frozenset(settings.exempt_words)
        if "cbe" in pieces:
            chosen.append(Exposure(settings.cbe_gamma, guide, settings.cbe_tau))
        if "ibm" in pieces:
            form = RowSimilarity if settings.ibm_form == "rows" else ScoreSimilarity
            chosen.append(form(settings.ibm_lambda, guide, exempt))
        if "pairing" in pieces:
            chosen.append(Pairing(settings.pairing_weight, guide, exempt))
    if any(penalty.reads_attention for penalty in chosen) and not model.has_attention:
        raise FairexplainError(f"{model.name} has no attention to train. Use pairing or ad.")
    return chosen


def rows_compare(model: Classifier, helper: Classifier) -> bool:
    """Whether attention rows mean the same in both: the same heads over the same tokens."""
    heads = [getattr(each.backbone.config, "num_attention_heads", None) for each in (model, helper)]
    return (
        heads[0] == heads[1]
        and model.backbone.causal == helper.backbone.causal
        and model.backbone.tokenizer.get_vocab() == helper.backbone.tokenizer.get_vocab()
    )
