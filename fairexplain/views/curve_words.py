"""What a slice of similarity curves shows, and the texts behind it."""

import pandas as pd

from fairexplain.data.groups import in_words
from fairexplain.metrics import similarity
from fairexplain.metrics.audits import Audit
from fairexplain.metrics.slices import CurveSlice
from fairexplain.wording import counted, listed

FEWEST_TEXTS = 10


def coverage(view: CurveSlice) -> str:
    counts = view.per_text.count()
    if counts.nunique() == 1:
        return f"Each curve is a mean over {counted(int(counts.iloc[0]), 'text')}"
    return "Each curve is a mean over its own texts: " + ", ".join(f"{name} {n:,}" for name, n in counts.items())


def headline(view: CurveSlice) -> str:
    """Of the models that have enough texts here."""
    counts = view.per_text.count()
    means = view.per_text.mean()[counts >= FEWEST_TEXTS].sort_values()
    if means.empty:
        return f"Too few texts to compare: no curve rests on more than {counts.max()}, and {FEWEST_TEXTS} are needed."
    beside = f" and {similarity.ausc(view.untrained):.2f} before any training" if view.untrained is not None else ""
    references = f"against {similarity.ausc(view.chance):.2f} by chance{beside}"
    if few := counts.index[counts < FEWEST_TEXTS].tolist():
        references += f". Left out, with under {FEWEST_TEXTS} texts: {', '.join(few)}"
    if len(means) == 1:
        return f"{means.index[0]} has an AUSC of {means.iloc[0]:.2f}, {references}."
    return (
        f"{means.index[-1]} ranks words most like the helper (AUSC {means.iloc[-1]:.2f}) and "
        f"{means.index[0]} least ({means.iloc[0]:.2f}), {references}."
    )


def chart_note(view: CurveSlice, audit: Audit) -> str:
    lacking = [model.name for model in audit.models if model.name not in view.curves]
    left_out = f"This explainer has no curve for {listed(lacking)}: try occlusion. " if lacking else ""
    return f"{left_out}For fewer lines, choose models in the sidebar, or click a name in the legend."


def top_rows(view: CurveSlice, audit: Audit, most: int = 1000) -> pd.DataFrame:
    """The texts at hand with the highest mean AUSC, with each model's."""
    facts = pd.concat([audit.texts, audit.target.rows[["label", "group"]]], axis=1, join="inner")
    rows = view.per_text.mean(axis=1).reindex(facts.index).dropna().nlargest(most).index
    facts = facts.assign(group=facts["group"].map(in_words))
    return facts.set_axis(["Text", "Label", "Group"], axis=1).loc[rows].join(view.per_text.add_prefix("AUSC "))
