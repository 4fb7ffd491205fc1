"""Comprehensiveness and sufficiency (DeYoung et al. 2020) of attention aggregations."""

import random
from collections.abc import Sequence

import numpy as np

from fairexplain.audit import intervals
from fairexplain.data.words import Word, remove_words
from fairexplain.errors import FairexplainError
from fairexplain.models.attention import read_attention
from fairexplain.models.networks.classifier import Classifier
from fairexplain.models.networks.sharding import sharded
from fairexplain.models.readings import AGGREGATIONS, Aggregation
from fairexplain.models.similarity import top_count
from fairexplain.progress import SILENT, Progress
from fairexplain.workspace.analyses import PERCENTS_MASKED, RANDOM_RANKING, Faithfulness, FaithfulnessScores


def score_faithfulness(
    model: Classifier,
    texts: Sequence[str],
    aggregations: Sequence[Aggregation] = AGGREGATIONS,
    progress: Progress = SILENT,
) -> Faithfulness:
    if not model.can("attention"):
        raise FairexplainError(f"{model.name} has no attention, so it has no aggregations to score.")
    distinct = list(dict.fromkeys(aggregation.distinct for aggregation in aggregations))

    def falls(text: str) -> np.ndarray:
        """[rankings, (top words removed, only top words kept), percents]"""
        (readings,) = read_attention(model, [text], distinct)
        rankings = [reading.ranked_words() for reading in readings]
        rankings.append(random.Random(text).sample(sorted(rankings[0]), len(rankings[0])))
        original = readings[0]
        masked = [edit for ranking in rankings for edit in _masked(original.read_text, ranking)]
        after = model.probabilities(masked)[:, original.prediction]
        return np.asarray(original.probabilities[original.prediction] - after).reshape(len(rankings), 2, -1)

    by_text = np.array(sharded(falls, texts, progress))
    positions = {str(each): distinct.index(each.distinct) for each in aggregations} | {RANDOM_RANKING: len(distinct)}

    def scores(position: int) -> FaithfulnessScores:
        removed, kept = (
            tuple(intervals.mean(values).bounds for values in by_text[:, position, kind].T) for kind in (0, 1)
        )
        return FaithfulnessScores(comprehensiveness=removed, sufficiency=kept)

    return Faithfulness(rows=len(texts), scores={name: scores(position) for name, position in positions.items()})


def _masked(text: str, ranking: list[Word]) -> list[str]:
    counts = top_count(np.array(PERCENTS_MASKED), len(ranking))
    return [remove_words(text, ranking[:n]) for n in counts] + [remove_words(text, ranking[n:]) for n in counts]
