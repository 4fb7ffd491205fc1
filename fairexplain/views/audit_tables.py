"""An audit's tables and sentences."""

from dataclasses import replace

import regex

from fairexplain.metrics.audits import Audit
from fairexplain.metrics.checks.harming import Wronged
from fairexplain.metrics.outputs.scales import PROBABILITY
from fairexplain.metrics.scorecards import Scorecard
from fairexplain.metrics.targets import GAP_KINDS, Gap
from fairexplain.views import advice, findings, version_tables
from fairexplain.views.markup import render
from fairexplain.views.notes import named
from fairexplain.views.palette import style
from fairexplain.views.rate_tables import who_pays_table
from fairexplain.views.table import Cell, Table, estimate_cell, model_cell
from fairexplain.wording import GAP_NAMES, counted, gap_in_words, points

LIMITS = (
    "A high AUSC alone proves little: models that share pre-training attend alike.",
    "A low AUSC alone proves little: attention can move while the answers stay the same.",
    "Cues are words and short phrases that occur often enough. Style, topic and rarer words are not tested.",
    "A push is measured by putting a cue into other texts, where it may read oddly. So do the placebos.",
    "A word can reveal the group and still be fair evidence for the label. That judgement is yours.",
    "Intervals are 95% and reflect the choice of rows, not the training seed or noise in the labels.",
)


def headline(audit: Audit) -> str:
    if len(audit.models) == 1:
        title = findings.verdict(audit, audit.models[0]).title
        return f"{audit.models[0].name}: {title[0].lower()}{title[1:]}."
    verdicts = [audit.verdict(model) for model in audit.models]
    wronging = sum(isinstance(verdict.lead, Wronged) for verdict in verdicts)
    harm = (
        f"{wronging} of {len(verdicts)} models clearly wrong{'s' * (wronging == 1)} one group more often than another."
    )
    judged = [model for model, verdict in zip(audit.models, verdicts, strict=True) if not verdict.is_undecided]
    if not judged:
        return f"{harm} These rows and models support no verdict on reliance."
    tested = f" of the {len(judged)} that could be tested" * (len(judged) < len(verdicts))
    if not (leaning := sum(model.reliance.found for model in judged)):
        return f"{harm} None{tested} clearly leans on a cue of the group."
    return f"{harm} {leaning}{tested} lean{'s' * (leaning == 1)} on cues of the group."


def references(audit: Audit) -> str:
    target = audit.target
    groups = ", ".join(f"{group} {target.members[group].sum():,}" for group in target.attributes[0].groups)
    score = "probability" if audit.models[0].answers.outputs.scale == PROBABILITY else "score"
    is_used = target.threshold is not None and any(each.answers.outputs.rules.graded for each in audit.models)
    from_threshold = "" if not is_used else f", from a {score} of {target.threshold:g}"
    parts = [
        f"{len(target.rows):,} rows in {named(audit.language.codes)} ({groups}).",
        f"The target is “{target.name}”{from_threshold}.",
    ]
    if target.labels_gap.known:
        parts.append(f"In the labels themselves, the groups differ by {points(abs(target.labels_gap.value), '.1f')}.")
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

    def row(model: Scorecard) -> dict[str, Cell]:
        by_occlusion = "by occlusion" * (model.overlaps.explainer != "attention" and model.ausc.known)
        similarity = {"AUSC": estimate_cell(model.ausc, detail=by_occlusion)}
        similarity |= {} if brief else {"AUSC by occlusion": estimate_cell(model.ausc_by("occlusion"), ".2f")}
        beaten = (
            f"{audit.dominated[model.name]} does as well in accuracy, gap and flips"
            if model.name in audit.dominated
            else ""
        )
        return {
            "Model": replace(
                model_cell(model.name, "gives almost every text one answer" if model.collapsed else beaten),
                faint=bool(beaten),
            ),
            "Accuracy": estimate_cell(model.accuracy),
            **{GAP_NAMES[kind]: _gap_cell(audit, model.gaps[kind]) for kind in kinds},
            **(similarity if audit.helper else {}),
            "Swap flips": estimate_cell(model.flips("swap"), ".0%"),
        }

    rows = list(map(row, audit.models))
    return Table(list(rows[0]), [list(each.values()) for each in rows])


def results_note(audit: Audit) -> str:
    first, parts = audit.models[0], ["The range under a figure is its 95% interval."]
    parts += [f"Accuracy is over all {len(audit.target.labels)} classes."] * (len(audit.target.labels) > 2)
    if first.gap.groups and len(audit.target.groups) == 2:
        parts.append("Each gap is the rate for {} minus that for {}, so 0.05 is 5 points.".format(*first.gap.groups))
        parts.append("The {} rests on {:,} and {:,} rows.".format(gap_in_words(audit.gap_kind), *first.gap.sizes))
    meanings = {
        "AUSC": "AUSC is how far a model's top words are the helper's",
        "AUSC by occlusion": "AUSC by occlusion ranks words by deleting each",
        "swap flips": "Swap flips are the answers that change when a cue is replaced by another group's",
    }
    counts = {
        "AUSC": first.ausc.rows,
        "AUSC by occlusion": first.ausc_by("occlusion").rows,
        "swap flips": first.flips("swap").rows,
    }
    parts += [f"{meanings[name]}, in {counted(count, 'text')}." for name, count in counts.items() if count]
    return " ".join(parts)


def changes_table(audit: Audit) -> Table:
    """Bold where the interval leaves out zero."""
    rows = []
    for model in audit.models:
        if change := audit.change(model):
            specs = (
                (change.accuracy, "+.3f"),
                (change.gap, "+.3f"),
                (change.ausc, "+.3f"),
                (change.swap_flips, "+.0%"),
                (change.push, "+.2f"),
            )
            cells = [estimate_cell(each, spec, strong=each.excludes_zero) for each, spec in specs]
            rows.append([model_cell(model.name, "collapsed" * model.collapsed), Cell(change.baseline), *cells])
    return Table(
        ["Model", "Against", "Accuracy", GAP_NAMES[audit.gap_kind], "AUSC", "Swap flips", "Push of its cues"], rows
    )


def groups_table(audit: Audit) -> Table:
    def cells(model: Scorecard) -> list[Cell]:
        gaps = audit.target.gaps_from_the_rest(audit.gap_kind, model.predictions)
        return [estimate_cell(gap, "+.3f", detail=f"{gap.sizes[0]:,} rows") for gap in gaps]

    columns = ["Model", *(f"{group} − rest" for group in audit.target.groups)]
    return Table(columns, [[model_cell(model.name), *cells(model)] for model in audit.models])


def flips_table(audit: Audit) -> Table:
    """Each edit beside its placebo. Bold where it clearly flips more."""
    edits = {
        "Swap flips": ("swap", "swap_placebo"),
        "Identity swapped": ("identity", "identity_placebo"),
        "Top words removed": ("top", "other"),
    }
    edits = {name: pair for name, pair in edits.items() if any(model.flips(pair[0]).known for model in audit.models)}

    def cell(model: Scorecard, edit: str, placebo: str) -> Cell:
        own, theirs = model.flips(edit), model.flips(placebo)
        detail = f"of {counted(own.rows, 'text')}" + f"; its placebo flips {theirs.value:.0%}" * theirs.known
        return estimate_cell(own, ".0%", detail=detail, strong=model.excess_flips(edit, placebo).low > 0)

    rows = [[model_cell(model.name), *(cell(model, *pair) for pair in edits.values())] for model in audit.models]
    return Table(["Model", *edits], rows)


def advice_card(audit: Audit, *, with_bill: bool = True) -> str:
    """Empty where there is nothing to choose between."""
    if not (chosen := audit.recommendation):
        return ""
    return render(
        "advice.html",
        headline=advice.headline(chosen),
        reasons=advice.reasons(chosen),
        who_pays=who_pays_table(chosen.start, chosen.described).html() if with_bill and chosen.described else "",
        colour=style((chosen.model or chosen.start).name).colour,
    )


def provenance_table(audit: Audit) -> Table:
    return Table(["", ""], [[Cell(fact, strong=True), Cell("", value)] for fact, value in audit.provenance.items()])


def verdict_cards(audit: Audit, *, veiled: bool = False) -> str:
    """`veiled` hides the data's own words, identity terms aside, for a reader who has not yet agreed to see them."""
    said = _veiled if veiled else findings.verdict
    cards = [(model.name, style(model.name).colour, said(audit, model), _since(audit, model)) for model in audit.models]
    return render("verdicts.html", cards=cards, dominated=audit.dominated, caveat=audit.caveat)


def may_quote_abuse(audit: Audit) -> bool:
    """Whether the verdicts hold words of data that may be abusive."""
    return audit.may_offend and any(_veiled(audit, model) != findings.verdict(audit, model) for model in audit.models)


def _since(audit: Audit, model: Scorecard) -> str:
    """A verdict is of a model's own gaps, so it would not show whom a fix made worse off."""
    if (start := model.measured.start) not in [each.name for each in audit.everyone] or not start:
        return ""
    return version_tables.headline(start, model.name, audit.bill(model.name).shifts)


def _veiled(audit: Audit, model: Scorecard) -> findings.WordedVerdict:
    verdict, target = findings.verdict(audit, model), audit.target
    plain = {
        *map(target.spoken, target.labels),
        target.opposite,
        *(w.word for w in model.reliance.words if w.cue.direct),
    }

    def veil(quotation: regex.Match[str]) -> str:
        return quotation[0] if quotation[1] in plain else "“•••”"

    return replace(verdict, parts=tuple(regex.sub("“(.*?)”", veil, part) for part in verdict.parts))


def _gap_cell(audit: Audit, gap: Gap) -> Cell:
    widest_pair = " − ".join(gap.groups) if gap.groups and len(audit.target.groups) > 2 else ""
    return estimate_cell(gap, "+.3f", detail=widest_pair)
