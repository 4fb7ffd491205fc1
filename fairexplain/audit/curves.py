"""Similarity curves over a chosen part of an audit's rows."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal, get_args

import numpy as np
import pandas as pd

from fairexplain.audit.audits import Audit
from fairexplain.audit.scorecards import mean_curve
from fairexplain.audit.titles import Titles
from fairexplain.models import similarity

Outcome = Literal["all", "right", "wrong"]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)


@dataclass(frozen=True)
class CurveSlice:
    curves: dict[str, np.ndarray]  # each model's mean
    chance: np.ndarray
    untrained: np.ndarray | None
    per_text: pd.DataFrame  # AUSC by row and model; NaN where the row is not in that model's slice
    titles: Titles = field(default_factory=Titles)


def slice_curves(
    audit: Audit,
    explainer: str | None = None,
    groups: Collection[str] = (),
    labels: Collection[str] = (),
    outcome: Outcome = "all",
) -> CurveSlice:
    """No groups or labels means all. Right and wrong are each model's own, so their rows differ."""
    target = audit.target
    in_group = np.any([target.members[group] for group in groups], axis=0) if groups else True
    chosen = in_group & target.rows["label"].isin(labels or target.labels).to_numpy()
    curves, per_text, ranked = {}, {}, np.zeros(len(chosen), dtype=int)
    for model in (each for each in audit.models if each.overlaps.ranked(explainer).any()):
        right = model.answers.rows["label"].reindex(target.rows.index).to_numpy() == target.label_codes
        kept = chosen & {"all": chosen, "right": right, "wrong": ~right}[outcome]
        shared = model.overlaps.counts(explainer) * kept[:, None]
        own = similarity.curves(shared)
        curves[model.name], per_text[model.name] = mean_curve(own), similarity.ausc(own)
        ranked = np.maximum(ranked, shared[:, -1])
    untrained = mean_curve(audit.untrained.curves(explainer)[ranked > 0]) if audit.untrained else None
    return CurveSlice(
        curves,
        similarity.mean_chance_curve(ranked),
        untrained if untrained is not None and np.isfinite(untrained).all() else None,
        pd.DataFrame(per_text, target.rows.index).dropna(how="all"),
        audit.titles,
    )
