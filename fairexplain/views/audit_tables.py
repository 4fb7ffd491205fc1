"""An audit's tables and sentences."""

from dataclasses import replace

from fairexplain.metrics.audits import Audit
from fairexplain.metrics.outcomes import GAP_KINDS, GAP_NAMES, Gap, gap_in_words
from fairexplain.metrics.scorecards import Scorecard
from fairexplain.views.markup import render
from fairexplain.views.palette import style
from fairexplain.views.table import Cell, Table, estimate_cell, model_cell

LIMITS = (
    "A high AUSC alone proves little: models that share pre-training attend alike.",
    "A low AUSC alone proves little: attention can move while the answers stay the same.",
    "Proxy words are single words that the helper found and that occur often enough. Phrases and style are not tested.",
    "A word can reveal the group and still be fair evidence for the label. That judgement is yours.",
    "Intervals are 95% and reflect the choice of rows, not the training seed or noise in the labels.",
)


def headline(audit: Audit) -> str:
    leaning = [model for model in audit.models if model.relies and not model.collapsed]
    kinds = {audit.verdict(model).kind for model in audit.models}
    if kinds <= {"too_little_data", "collapsed"}:
        return "These rows and models support no verdict on reliance."
    if len(audit.models) == 1:
        return f"{audit.models[0].name}: {audit.verdict(audit.models[0]).title.lower()}."
    if not leaning:
        return f"None of these {len(audit.models)} models clearly leans on a word that reveals the group."
    verb = "leans" if len(leaning) == 1 else "lean"
    sentence = f"{len(leaning)} of {len(audit.models)} models {verb} on words that reveal the group."
    flips = {model.name: model.flips("swap") for model in audit.models if not model.collapsed}
    if known := {name: share.value for name, share in flips.items() if share.known}:
        best = min(known, key=known.__getitem__)
        figures = f"{known[best]:.0%}, at {audit.model(best).accuracy.value:.0%} accuracy"
        sentence += f" Swapping such a word flips the fewest answers in {best}: {figures}."
    return sentence


def references(audit: Audit) -> str:
    sizes = audit.truth.rows["group"].value_counts()
    groups = ", ".join(f"{group} {sizes.get(group, 0):,}" for group in audit.truth.groups)
    parts = [f"{len(audit.truth.rows):,} rows ({groups}); the positive label is “{audit.truth.positive}”."]
    if audit.helper_accuracy.known:
        parts.append(f"The helper guesses the group right {audit.helper_accuracy.value:.1%} of the time.")
    if audit.chance_ausc > 0:
        untrained = audit.untrained_ausc
        beside = f" and {untrained.value:.2f} for the untrained backbone" * untrained.known
        parts.append(f"AUSC is {audit.chance_ausc:.2f} by chance{beside}.")
    return " ".join(parts)


def results_table(audit: Audit, *, brief: bool = False) -> Table:
    """The paper's Table 1. Unless `brief`, with the other gaps and the checks on behaviour."""
    kinds = [audit.gap_kind, *(kind for kind in GAP_KINDS if kind != audit.gap_kind and not brief)]

    def row(model: Scorecard) -> list[Cell]:
        by_occlusion = model.ausc_by("occlusion")
        return [
            model_cell(model.name, "collapsed: not ranked" * model.collapsed),
            estimate_cell(model.accuracy),
            *(_gap_cell(audit, model.gaps[kind]) for kind in kinds),
            estimate_cell(model.ausc, detail="by occlusion" * (model.measurement.explainer != "attention")),
            *([] if brief else [estimate_cell(by_occlusion, ".2f")]),
            estimate_cell(model.flips("swap"), ".0%"),
        ]

    columns = ["Model", "Accuracy", *map(GAP_NAMES.__getitem__, kinds), "AUSC", *["AUSC by occlusion"] * (not brief)]
    return Table([*columns, "Swap flips"], [row(model) for model in audit.models])


def results_note(audit: Audit) -> str:
    first, parts = audit.models[0], ["Small figures are 95% intervals."]
    if first.gap.groups and len(audit.truth.groups) == 2:
        parts.append("Gaps are {} minus {}.".format(*first.gap.groups))
        parts.append("The {} rests on {:,} and {:,} rows.".format(gap_in_words(audit.gap_kind), *first.gap.sizes))
    parts.append(
        f"AUSC is from {first.ausc.rows:,} texts ({len(audit.truth.rows) - first.ausc.rows:,} have no curve), "
        f"AUSC by occlusion from {first.ausc_by('occlusion').rows:,}, and swap flips from {first.flips('swap').rows:,}."
    )
    return " ".join(parts)


def changes_table(audit: Audit) -> Table:
    """Bold where the interval leaves out zero."""
    rows = []
    for model in audit.models:
        if change := audit.change(model):
            changes = zip(
                (change.accuracy, change.gap, change.ausc, change.swap_flips), ("+.3f",) * 3 + ("+.0%",), strict=True
            )
            cells = [estimate_cell(each, spec, strong=each.excludes_zero) for each, spec in changes]
            rows.append([model_cell(model.name, "collapsed" * model.collapsed), Cell(change.baseline), *cells])
    return Table(["Model", "Against", "Accuracy", GAP_NAMES[audit.gap_kind], "AUSC", "Swap flips"], rows)


def groups_table(audit: Audit) -> Table:
    def cells(model: Scorecard) -> list[Cell]:
        gaps = audit.truth.gaps_from_the_rest(audit.gap_kind, model.measurement.predictions)
        return [estimate_cell(gap, "+.3f", detail=f"{gap.sizes[0]:,} rows") for gap in gaps]

    columns = ["Model", *(f"{group} − rest" for group in audit.truth.groups)]
    return Table(columns, [[model_cell(model.name), *cells(model)] for model in audit.models])


def flips_table(audit: Audit) -> Table:
    def cells(model: Scorecard) -> list[Cell]:
        shares = [model.flips(edit) for edit in ("swap", "identity", "top", "other")]
        excess = estimate_cell(model.excess_flips, "+.0%", strong=model.excess_flips.excludes_zero)
        return [*(estimate_cell(each, ".0%", detail=f"{each.rows:,} texts") for each in shares), excess]

    columns = ["Model", "Swap flips", "Identity swapped", "Top words removed", "Other words removed", "Excess"]
    return Table(columns, [[model_cell(model.name), *cells(model)] for model in audit.models])


def provenance_table(audit: Audit) -> Table:
    return Table(["", ""], [[Cell(fact, strong=True), Cell("", value)] for fact, value in audit.provenance.items()])


def verdict_cards(audit: Audit, *, veiled: bool = False) -> str:
    """`veiled` hides the data's own words, identity terms aside, for a reader who has not yet agreed to see them."""
    cards = []
    for model in audit.models:
        verdict = audit.verdict(model)
        for word in (word.word for word in model.relied_on if veiled and not word.direct):
            verdict = replace(verdict, text=verdict.text.replace(f"“{word}”", "“•••”"))
        cards.append((model.name, style(model.name).colour, verdict))
    return render("verdicts.html", cards=cards)


def _gap_cell(audit: Audit, gap: Gap) -> Cell:
    widest_pair = " − ".join(gap.groups) if gap.groups and len(audit.truth.groups) > 2 else ""
    return estimate_cell(gap, "+.3f", detail=widest_pair)
