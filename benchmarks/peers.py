"""Mend beside three other fixes, on the same features and splits.

Usage: python -m benchmarks.peers. It needs FAIREXPLAIN_DATA, and skips what is in results/peers.json.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from concept_erasure import LeaceEraser
from fairlearn.postprocessing import ThresholdOptimizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.preprocessing import StandardScaler

from benchmarks import records
from fairexplain.building.mending import Mender
from fairexplain.cues.rebalancing import row_weights
from fairexplain.mending.tracing import Tracer
from fairexplain.metrics.targets import GapKind, Target
from fairexplain.metrics.tradeoffs import DEFAULT_BUDGET
from fairexplain.models.features import Features, read_features
from fairexplain.models.stored import open_model
from fairexplain.studies.texts import rows_with_texts
from fairexplain.studies.workspace import open_study

GAPS: dict[str, GapKind] = {"hate-race": "tpr_gap", "demo": "tpr_gap", "dialect": "fpr_gap"}
SEEDS = (0, 1, 2)
SHARE = 0.8  # of the training rows, drawn anew by each seed
_NEAREST = 3  # points of the frontier, chosen by their accuracy alone
_STRENGTHS = (0.0003, 0.001, 0.01, 0.1)
_CONSTRAINTS = {"tpr_gap": "true_positive_rate_parity", "fpr_gap": "false_positive_rate_parity"}


@dataclass(frozen=True)
class Contest:
    tracer: Tracer
    test: Features
    target: Target

    def figures(self) -> dict[str, dict[str, float]]:
        refit, (frontier, changes) = self.tracer.refit, self.tracer.trace()

        points = [self._scored(self.target.decide(refit.shares(self.test, torch.tensor(each)))) for each in changes]

        def as_accurate_as(peer: dict[str, float]) -> dict[str, float]:
            nearest = sorted(points, key=lambda point: abs(point["accuracy"] - peer["accuracy"]))[:_NEAREST]
            return {name: round(float(np.mean([point[name] for point in nearest])), 4) for name in peer}

        start = self._scored(self.target.decide(refit.head.logits(self.test.raw).softmax(-1)))
        peers = {
            "balanced weights": self._balanced(),
            "LEACE": self._erased(),
            "ThresholdOptimizer": self._thresholds(),
        }
        figures = {"vanilla": start, "mend": points[frontier.choose(DEFAULT_BUDGET)]}
        for name, answers in peers.items():
            figures[name] = self._scored(answers)
            figures[f"mend at the cost of {name}"] = as_accurate_as(figures[name])
        return figures

    def _scored(self, answers: np.ndarray) -> dict[str, float]:
        gap = self.target.gap(self.tracer.refit.kind, answers)
        return {"accuracy": round(self.target.accuracy(answers).value, 4), "gap": round(abs(gap.value), 4)}

    @property
    def _splits(self) -> list[torch.Tensor]:
        return [each.read for each in (self.tracer.refit.rows, self.tracer.validation, self.test)]

    def _balanced(self) -> np.ndarray:
        """Kamiran and Calders' weights, which leave the labels as common as they are."""
        targets = self.tracer.refit.target, self.tracer.validation_target
        return self._new_head(self._splits, [row_weights(target.rows) for target in targets])

    def _erased(self) -> np.ndarray:
        groups = torch.tensor(np.array(list(self.tracer.refit.target.members.values())).T)
        eraser = LeaceEraser.fit(self._splits[0].double(), groups.double())
        return self._new_head([eraser(each.double()) for each in self._splits], [None, None])

    def _new_head(self, splits: list[torch.Tensor], weights: list[Any]) -> np.ndarray:
        """With the ridge that does best on the validation rows."""
        scaler, labels = StandardScaler().fit(splits[0].numpy()), self.tracer.refit.target.label_codes
        train, validation, test = (scaler.transform(each.numpy()) for each in splits)
        heads = [LogisticRegression(C=each, max_iter=500).fit(train, labels, weights[0]) for each in _STRENGTHS]
        unseen = self.tracer.validation_target.label_codes
        best = min(heads, key=lambda head: log_loss(unseen, head.predict_proba(validation), sample_weight=weights[1]))
        return np.asarray(best.predict(test))

    def _thresholds(self) -> np.ndarray:
        """It needs each text's group when it predicts."""
        refit, positive = self.tracer.refit, self.target.code
        train, test = (
            refit.head.log_odds(refit.head.logits(each.raw), positive).numpy()[:, None]
            for each in (refit.rows, self.test)
        )
        optimizer = ThresholdOptimizer(estimator=LogisticRegression(), constraints=_CONSTRAINTS[refit.kind])
        optimizer.fit(
            train.astype(float),
            (refit.target.label_codes == positive).astype(int),
            sensitive_features=refit.target.rows["group"],
        )
        flagged = optimizer.predict(
            test.astype(float), sensitive_features=self.target.rows["group"], random_state=self.tracer.seed
        )
        return np.where(flagged, positive, 1 - positive)


def reseeded(tracer: Tracer, seed: int) -> Tracer:
    refit, count = tracer.refit, len(tracer.refit.target.rows)
    kept = np.sort(np.random.default_rng(seed).permutation(count)[: round(SHARE * count)])
    target, held_out = (
        replace(refit.target, rows=refit.target.rows.iloc[kept]),
        refit.cues.held_out(seed) if refit.cues else None,
    )
    return replace(tracer, refit=replace(refit, rows=refit.rows[kept], target=target, held_out=held_out), seed=seed)


def contests(name: str) -> list[dict[str, dict[str, float]]]:
    study = open_study(name)
    vanilla, rows = study.model("vanilla"), rows_with_texts(study, "test")
    tracer, test = (
        Mender(study, vanilla).tracer(GAPS[name]),
        read_features(open_model(study, vanilla), rows["text"].tolist()),
    )
    return [Contest(reseeded(tracer, seed), test, study.target(rows)).figures() for seed in SEEDS]


if __name__ == "__main__":
    for key in GAPS:
        if key not in records.load("peers"):
            records.add("peers", key, contests(key))
