"""Similarity curves, their faithfulness and sweeps of λ, in words and tables."""

from collections.abc import Mapping

import pandas as pd

from fairexplain.audit.audits import Audit
from fairexplain.audit.curves import CurveSlice
from fairexplain.audit.intervals import Estimate
from fairexplain.audit.targets import GapKind
from fairexplain.data.groups import in_words
from fairexplain.models import similarity
from fairexplain.models.readings import Aggregation
from fairexplain.report.table import Cell, Table, estimate_cell
from fairexplain.wording import GAP_NAMES, counted, listed, moves, points
from fairexplain.workspace.analyses import (
    PERCENTS_MASKED,
    RANDOM_RANKING,
    Faithfulness,
    FaithfulnessScores,
    Sweep,
    load_faithfulness,
)
from fairexplain.workspace.study import StoredStudy

FEWEST_TEXTS = 10


def coverage(view: CurveSlice) -> str:
    counts = view.per_text.count()
    if counts.nunique() == 1:
        return f"Each curve is a mean over {counted(int(counts.iloc[0]), 'text')}."
    own = (f"{count:,} for {view.titles.model(str(name))}" for name, count in counts.items())
    return f"Each curve is a mean over its own texts: {', '.join(own)}."


def curves_headline(view: CurveSlice) -> str:
    """Of the models that have enough texts here."""
    counts, titles = view.per_text.count(), view.titles
    means = view.per_text.mean()[counts >= FEWEST_TEXTS].sort_values()
    if means.empty:
        return f"Too few texts to compare: no curve rests on more than {counts.max()}, and {FEWEST_TEXTS} are needed."
    most, by_chance = titles.model_subject(means.index[-1]), f"{similarity.ausc(view.chance):.2f} by chance"
    few = list(map(titles.model, counts.index[counts < FEWEST_TEXTS]))
    left_out = f" Left out, with under {FEWEST_TEXTS} texts: {', '.join(few)}." if few else ""
    if len(means) == 1:
        return f"{most} has an AUSC of {means.iloc[0]:.2f}, against {by_chance}.{left_out}"
    return (
        f"{most} ranks words most like the helper (AUSC {means.iloc[-1]:.2f}), and {titles.model(means.index[0])} "
        f"least ({means.iloc[0]:.2f}), against {by_chance}.{left_out}"
    )


def lacking_note(audit: Audit, explainer: str) -> str:
    lacking = [model.title for model in audit.models if not model.overlaps.ranked(explainer).any()]
    return f"Not shown: {listed(lacking)}, with no AUSC by {explainer}." if lacking else ""


def top_rows(view: CurveSlice, audit: Audit, most: int = 1000) -> pd.DataFrame:
    """The texts at hand with the highest mean AUSC, with each model's."""
    facts = pd.concat([audit.texts, audit.target.rows[["label", "group"]]], axis=1, join="inner")
    rows = view.per_text.mean(axis=1).reindex(facts.index).dropna().nlargest(most).index
    facts = facts.assign(group=facts["group"].map(in_words).map(view.titles.group))
    return (
        facts.set_axis(["Text", "Label", "Group"], axis=1)
        .loc[rows]
        .join(view.per_text.rename(columns=lambda name: f"AUSC, {view.titles.model_label(name)}"))
    )


def faithfulness_table(scores: Mapping[str, FaithfulnessScores], what: str = "Aggregation") -> Table:
    columns = [
        f"{measure} {percent}%" for measure in ("Comprehensiveness", "Sufficiency") for percent in PERCENTS_MASKED
    ]
    rows = [
        [
            Cell(name, strong=True),
            estimate_cell(each.merit_estimate),
            *(estimate_cell(Estimate.from_bounds(bounds)) for bounds in each.comprehensiveness + each.sufficiency),
        ]
        for name, each in scores.items()
    ]
    return Table([what, "Merit", *columns], rows)


def ranked_scores(faithfulness: Faithfulness, most: int | None = None) -> dict[str, FaithfulnessScores]:
    """Best first. With `most`, that many distinct aggregations, then the default and the random ranking."""
    names = sorted(faithfulness.scores, key=lambda name: -faithfulness.scores[name].merit)
    if most:
        distinct = [name for name in names if name != RANDOM_RANKING and "mean" not in name]
        names = [name for name in names if name in {*distinct[:most], str(Aggregation()), RANDOM_RANKING}]
    return {name: faithfulness.scores[name] for name in names}


def faithfulness_headline(name: str, faithfulness: Faithfulness) -> str:
    best, by_chance = faithfulness.scores[faithfulness.best], faithfulness.scores[RANDOM_RANKING]
    merits = f"a merit of {best.merit:.2f}, against {by_chance.merit:.2f} for words picked at random"
    if faithfulness.ties_with_best(RANDOM_RANKING):
        merits += ", which these rows can't tell from it"
    if not faithfulness.is_search:
        return f"The heatmap of {name}, made by {faithfulness.best}, has {merits}."
    if rivals := faithfulness.rivals:
        tied = f"No way to draw {name}'s heatmap is clearly the most faithful: {len(rivals) + 1} tie"
        return f"{tied}. One is {faithfulness.best}, with {merits}."
    return f"{faithfulness.best} is the most faithful way to make {name}'s heatmap: {merits}."


def winner_on_models(study: StoredStudy) -> dict[str, FaithfulnessScores]:
    """The paper's Table 3b: the aggregation that won on the helper, on each model that has been scored with it."""
    if not (search := load_faithfulness(study, study.helper.record.id)):
        return {}
    scored = {name: load_faithfulness(study, model.record.id) for name, model in study.models.items()}
    return {name: found.scores[search.best] for name, found in scored.items() if found and search.best in found.scores}


def sweep_table(sweep: Sweep, gap: GapKind) -> Table:
    rows = [
        [
            Cell(f"{point.ibm_lambda:g}", "collapsed" if point.collapsed else ""),
            estimate_cell(Estimate.from_bounds(point.accuracy)),
            estimate_cell(Estimate.from_bounds(point.gap), "+.3f"),
            estimate_cell(Estimate.from_bounds(point.ausc)),
        ]
        for point in sweep.points
    ]
    return Table(["λ", "Accuracy", GAP_NAMES[gap], "AUSC"], rows)


def sweep_headline(sweep: Sweep, start: str, budget: float) -> str:
    within, away = f"while losing at most {points(budget, 'g')} of accuracy", "the words that give the group away"
    if not (weight := sweep.suggestion(budget).setting):
        return f"No λ that was tried moves {start}'s attention off {away}, {within}."
    if not (before := sweep.before):
        return f"λ = {weight:g} moves {start}'s attention furthest from {away}, {within}."
    after = next(point for point in sweep.points if point.ibm_lambda == weight)
    then, now = (abs(each.gap[0] or 0) for each in (before, after))
    return (
        f"At λ = {weight:g}, {start} looks less at {away}, its gap goes from {100 * then:.0f} to {points(now, '.0f')}, "
        f"and its accuracy {moves((after.accuracy[0] or 0) - (before.accuracy[0] or 0))}."
    )


def suggestion(sweep: Sweep, budget: float) -> str:
    if all(point.collapsed for point in sweep.points):
        return "Every run of this sweep collapsed, so there is no λ to suggest."
    step = sweep.suggestion(budget)
    return (
        f"Suggested: λ = {step.setting:g}, with an AUSC of {step.left:.2f}. On {sweep.rows:,} validation rows, it "
        f"costs at most {points(budget, 'g')} more accuracy than λ = 0, and does not reopen the gap."
    )
