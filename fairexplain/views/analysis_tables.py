"""Tables of faithfulness, λ sweeps, edits and a table's own balance."""

from collections.abc import Mapping

from fairexplain.data.labelled import LabelledTable
from fairexplain.metrics.explanations import Answer, Explanation
from fairexplain.metrics.intervals import Estimate
from fairexplain.metrics.outcomes import GAP_NAMES, GapKind, Truth
from fairexplain.metrics.readings import Aggregation
from fairexplain.studies.results import (
    PERCENTS_MASKED,
    RANDOM_RANKING,
    Faithfulness,
    FaithfulnessScores,
    Sweep,
    load_faithfulness,
)
from fairexplain.studies.study import Study
from fairexplain.views.table import Cell, Table, estimate_cell, model_cell


def faithfulness_table(scores: Mapping[str, FaithfulnessScores], what: str = "Aggregation") -> Table:
    columns = [f"{measure} {percent}%" for measure in ("Compr.", "Suff.") for percent in PERCENTS_MASKED]
    rows = [
        [
            Cell(name, strong=True),
            estimate_cell(Estimate(each.merit)),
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
    lead = (
        f"{faithfulness.best} is the most faithful aggregation for {name}"
        if faithfulness.is_search
        else f"{name} by {faithfulness.best}"
    )
    return f"{lead}: merit {best.merit:.3f}, against {by_chance.merit:.3f} for a random ranking."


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


def suggestion(sweep: Sweep, accuracy_budget: float) -> str:
    if not (point := sweep.suggestion(accuracy_budget)):
        return "Every run of this sweep collapsed, so there is no λ to suggest."
    return (
        f"Suggested: λ = {point.ibm_lambda:g}. It has the lowest AUSC ({point.ausc[0] or 0:.2f}) of the values "
        f"that cost at most {100 * accuracy_budget:g} points of accuracy, on {sweep.rows:,} validation rows."
    )


def what_if_table(before: Explanation, after: Explanation) -> Table:
    def row(old: Answer, new: Answer) -> list[Cell]:
        shift = float(new.reading.probabilities[old.reading.prediction]) - old.confidence
        flipped = new.prediction != old.prediction
        return [
            model_cell(old.name),
            Cell(f"{old.prediction}, {old.confidence:.0%}"),
            Cell(f"{new.prediction}, {new.confidence:.0%}", strong=flipped),
            Cell(f"{100 * shift:+z.0f} points for {old.prediction}"),
            Cell("flips" if flipped else "holds", strong=flipped),
        ]

    return Table(
        ["Model", "Before", "After", "Change", "Answer"],
        list(map(row, [before.helper, *before.models], [after.helper, *after.models])),
    )


def balance_table(table: LabelledTable) -> Table:
    counts = table.rows.groupby(["group", "label"]).size()
    rows = []
    for group in table.groups:
        own = {label: int(counts.get((group, label), 0)) for label in table.labels}
        share = Cell(f"{own[table.positive] / sum(own.values()):.1%}", strong=True)
        rows.append([Cell(group, strong=True), *(Cell(f"{count:,}") for count in own.values()), share])
    return Table(["Group", *table.labels, f"Share {table.positive}"], rows)


def own_gap(table: LabelledTable) -> str:
    truth = Truth(table.rows, table.labels, table.positive, table.groups)
    gap = truth.gap("risk_difference", truth.label_codes)
    if not gap.known or not gap.groups:
        return f"The data's own gap can't be estimated: {gap.note}."
    return (
        f"The data's own gap: “{table.positive}” is {100 * gap.value:.1f} points more common for {gap.groups[0]} "
        f"than for {gap.groups[1]} ({100 * gap.low:.1f} to {100 * gap.high:.1f})."
    )
