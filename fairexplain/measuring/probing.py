"""Running a model on a probe's sentences."""

from collections.abc import Sequence

import numpy as np

from fairexplain.cues.probing.family import Family
from fairexplain.cues.probing.sentences import as_templates, filled
from fairexplain.data.labelled import likely_positive
from fairexplain.data.values import matching
from fairexplain.errors import FairexplainError
from fairexplain.measuring.responding import announce
from fairexplain.metrics.intervals import ALPHA
from fairexplain.metrics.probes import FamilyResult, Probe
from fairexplain.predictors.predictor import Predictor
from fairexplain.progress import SILENT, Progress


def run_probe(
    model: Predictor,
    families: Sequence[Family],
    texts: Sequence[str] | None = None,
    positive: str | None = None,
    threshold: float | None = None,
    progress: Progress = SILENT,
) -> Probe:
    if texts is not None:
        families = [family.changed(templates=as_templates(texts)) for family in families]
    by_family = [
        [filled(template, word) for template in family.templates for word in (*family.members, *family.harmless)]
        for family in families
    ]
    sentences = list(dict.fromkeys(sentence for own in by_family for sentence in own))
    announce(model, sentences)
    model.probabilities(sentences[:1])  # a function names its labels by answering
    labels = model.labels
    if not (chosen := matching(positive, labels) if positive else likely_positive(labels) or labels[-1]):
        raise FairexplainError(f"{model.name} has no label {positive!r}. It answers {', '.join(labels)}.")
    answers = dict(zip(sentences, model.in_bulk(sentences, progress.part(0, 1, "Trying the cues")), strict=True))
    results = []
    for family, own in zip(families, by_family, strict=True):
        shares = np.array([answers[sentence] for sentence in own]).reshape(len(family.templates), -1, len(labels))
        results.append(FamilyResult(family, shares, labels, labels.index(chosen), threshold, ALPHA / len(families)))
    return Probe(model.name, chosen, results, own_texts=texts is not None)
