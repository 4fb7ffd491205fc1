"""Similarity curves over a chosen part of an audit's rows."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import pandas as pd

from fairexplain.data.groups import in_words
from fairexplain.metrics import similarity
from fairexplain.metrics.audits import Audit
from fairexplain.metrics.scorecards import mean_curve
from fairexplain.wording import counted

Outcome = Literal["all", "right", "wrong"]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
FEWEST_TEXTS = 10


@dataclass(frozen=True)
class CurveSlice:
    curves: dict[str, np.ndarray]  # each model's mean
    chance: np.ndarray
    untrained: np.ndarray | None
    per_text: pd.DataFrame  # AUSC by row and model; NaN where the row is not in that model's slice

    @property
    def coverage(self) -> str:
        counts = self.per_text.count()
        if counts.nunique() == 1:
            return f"Each curve is a mean over {counted(int(counts.iloc[0]), 'text')}"
        return "Each curve is a mean over its own texts: " + ", ".join(f"{name} {n:,}" for name, n in counts.items())

    @property
    def headline(self) -> str:
        """Of the models that have enough texts here."""
        counts = self.per_text.count()
        means = self.per_text.mean()[counts >= FEWEST_TEXTS].sort_values()
        if means.empty:
            return (
                f"Too few texts to compare: no curve rests on more than {counts.max()}, and {FEWEST_TEXTS} are needed."
            )
        beside = f" and {similarity.ausc(self.untrained):.2f} untrained" if self.untrained is not None else ""
        references = f"against {similarity.ausc(self.chance):.2f} by chance{beside}"
        if few := counts.index[counts < FEWEST_TEXTS].tolist():
            references += f". Left out, with under {FEWEST_TEXTS} texts: {', '.join(few)}"
        if len(means) == 1:
            return f"{means.index[0]} has an AUSC of {means.iloc[0]:.2f}, {references}."
        return (
            f"{means.index[-1]} ranks words most like the helper (AUSC {means.iloc[-1]:.2f}) and "
            f"{means.index[0]} least ({means.iloc[0]:.2f}), {references}."
        )

    def top_rows(self, audit: Audit, most: int = 1000) -> pd.DataFrame:
        """The texts at hand with the highest mean AUSC, with each model's."""
        facts = pd.concat([audit.texts, audit.truth.rows[["label", "group"]]], axis=1, join="inner")
        rows = self.per_text.mean(axis=1).reindex(facts.index).dropna().nlargest(most).index
        facts = facts.assign(group=facts["group"].map(in_words))
        return facts.set_axis(["Text", "Label", "Group"], axis=1).loc[rows].join(self.per_text.add_prefix("AUSC "))


def slice_curves(
    audit: Audit,
    explainer: str | None = None,
    groups: Collection[str] = (),
    labels: Collection[str] = (),
    outcome: Outcome = "all",
) -> CurveSlice:
    """No groups or labels means all. Right and wrong are each model's own, so their rows differ."""
    truth = audit.truth
    in_group = np.any([truth.members[group] for group in groups], axis=0) if groups else True
    chosen = in_group & truth.rows["label"].isin(labels or truth.labels).to_numpy()
    curves, per_text, ranked = {}, {}, np.zeros(len(chosen), dtype=int)
    for model in audit.models:
        right = model.predictions == truth.label_codes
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
        pd.DataFrame(per_text, truth.rows.index).dropna(how="all"),
    )
