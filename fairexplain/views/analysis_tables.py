"""Tables of faithfulness and of λ sweeps."""

from collections.abc import Mapping

from fairexplain.metrics.intervals import Estimate
from fairexplain.metrics.readings import Aggregation
from fairexplain.metrics.targets import GapKind
from fairexplain.studies.analyses import (
    PERCENTS_MASKED,
    RANDOM_RANKING,
    Faithfulness,
    FaithfulnessScores,
    Sweep,
    load_faithfulness,
)
from fairexplain.studies.study import Study
from fairexplain.views.table import Cell, Table, estimate_cell
from fairexplain.wording import GAP_NAMES, points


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
        return f"{name} by {faithfulness.best}: {merits}."
    if rivals := faithfulness.rivals:
        tied = f"No way to draw {name}'s heatmap is clearly the most faithful: {len(rivals) + 1} tie"
        return f"{tied}. One is {faithfulness.best}, with {merits}."
    return f"{faithfulness.best} is the most faithful way to make {name}'s heatmap: {merits}."


def winner_on_models(study: Study) -> dict[str, FaithfulnessScores]:
    """The paper's Table 3b: the aggregation that won on the helper, on each model that has been scored with it."""
    if not (search := load_faithfulness(study, study.helper.record.id)):
        return {}
    scored = {name: load_faithfulness(study, model.record.id) for name, model in study.models.items()}
    return {name: found.scores[search.best] for name, found in scored.items() if found and search.best in found.scores}


def sweep_table(sweep: Sweep, gap: GapKind) -> Table:
    rows = [
        [
            Cell(f"{point.ibm_lambda:g}", "collapsed" * point.collapsed),
            estimate_cell(Estimate.from_bounds(point.accuracy)),
            estimate_cell(Estimate.from_bounds(point.gap), "+.3f"),
            estimate_cell(Estimate.from_bounds(point.ausc)),
        ]
        for point in sweep.points
    ]
    return Table(["λ", "Accuracy", GAP_NAMES[gap], "AUSC"], rows)


def sweep_headline(sweep: Sweep, start: str, accuracy_budget: float) -> str | None:
    if not (point := sweep.suggestion(accuracy_budget)):
        return None
    within = f"for up to {points(accuracy_budget, 'g')} of accuracy"
    if not point.ibm_lambda:
        return f"No λ that was tried moves {start}'s attention off the helper's words {within}."
    return f"λ = {point.ibm_lambda:g} moves {start}'s attention furthest from the helper's words {within}."


def suggestion(sweep: Sweep, accuracy_budget: float) -> str:
    if not (point := sweep.suggestion(accuracy_budget)):
        return "Every run of this sweep collapsed, so there is no λ to suggest."
    return (
        f"Suggested: λ = {point.ibm_lambda:g}. It has the lowest AUSC ({point.ausc[0] or 0:.2f}) of the values "
        f"that cost at most {points(accuracy_budget, 'g')} of accuracy and do not reopen the gap, on {sweep.rows:,} "
        "validation rows."
    )
