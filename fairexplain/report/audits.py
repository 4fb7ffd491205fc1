"""An audit's tables and sentences."""

from dataclasses import replace

import regex

from fairexplain.audit.audits import Audit
from fairexplain.audit.findings import Wronged
from fairexplain.audit.rates import ERRORS, Gap, Harm, labels_gap
from fairexplain.audit.scorecards import Scorecard
from fairexplain.audit.targets import GAP_KINDS
from fairexplain.models.outputs import PROBABILITY
from fairexplain.report import findings
from fairexplain.report.comparison import changes_headline, who_pays_table
from fairexplain.report.fixes import advice_headline, advice_reasons, without_flags
from fairexplain.report.markup import render
from fairexplain.report.notes import named
from fairexplain.report.palette import style
from fairexplain.report.rates import ERROR_NAMES, percent
from fairexplain.report.table import Cell, Table, estimate_cell, model_cell
from fairexplain.wording import GAP_NAMES, counted, gap_in_words, points, quoted, uncapitalised

_AUSC_LIMITS = (
    "A high AUSC alone proves little: models that share pre-training attend alike.",
    "A low AUSC alone proves little: attention can move while the answers stay the same.",
)
_CUE_LIMITS = (
    "Cues are words and short phrases that occur often enough. Style, topic and rarer words are not tested.",
    "A push is measured by putting a cue into other texts, where it may read oddly. So do the placebos.",
    "A word can reveal the group and still be fair evidence for the label. That judgement is yours.",
)
_INTERVALS = "Intervals are 95%. They reflect the choice of texts, and not the training seed or mistakes in the labels."

GRID_NOTE = (
    "Each cell gives a group's false alarms, and below them its misses. A marked cell is clearly worse than the "
    "best-off group's, even allowing for so many comparisons."
)
_MOST_GROUPS = 12


def audit_limits(audit: Audit) -> list[str]:
    """Of the measures that this audit has."""
    has_cues = any(model.reliance.tested for model in audit.models)
    return [*(_AUSC_LIMITS if audit.helper else ()), *(_CUE_LIMITS if has_cues else ()), _INTERVALS]


def audit_headline(audit: Audit) -> str:
    if len(audit.models) == 1:
        title = findings.verdict(audit, audit.models[0]).title
        return f"{audit.titles.model_subject(audit.models[0].name)}: {uncapitalised(title)}."
    if not audit.target.has_labels:
        return "With no labels, these models' flag rates can be compared, and their errors can't."
    verdicts = [audit.verdict(model) for model in audit.models]
    wronging = sum(isinstance(verdict.lead, Wronged) for verdict in verdicts)
    wrong = "wrongs" if wronging == 1 else "wrong"
    harm = f"{wronging} of {len(verdicts)} models clearly {wrong} one group more often than another."
    judged = [model for model, verdict in zip(audit.models, verdicts, strict=True) if not verdict.is_undecided]
    if not judged:
        return f"{harm} Whether any leans on a cue of the group could not be tested."
    tested = f" of the {len(judged)} that could be tested" if len(judged) < len(verdicts) else ""
    if not (leaning := sum(model.reliance.found for model in judged)):
        return f"{harm} None{tested} clearly leans on a cue of the group."
    return f"{harm} {leaning}{tested} lean{'s' if leaning == 1 else ''} on cues of the group."


def references(audit: Audit) -> str:
    target = audit.target
    groups = ", ".join(
        f"{audit.titles.group(each)}: {target.members[each].sum():,}" for each in target.attributes[0].groups
    )
    score = "probability" if audit.models[0].answers.outputs.scale == PROBABILITY else "score"
    is_used = target.threshold is not None and any(each.answers.outputs.rules.graded for each in audit.models)
    from_threshold = "" if not is_used else f", from a {score} of {target.threshold:g}"
    parts = [
        f"{len(target.rows):,} rows in {named(audit.language.codes)} ({groups}).",
        f"The target is “{target.name}”{from_threshold}.",
    ]
    if (own := labels_gap(target)).known:
        parts.append(f"In the labels themselves, its share differs by {points(abs(own.value), '.1f')} between groups.")
    if audit.helper_accuracy.known:
        parts.append(f"The helper guesses the group right {audit.helper_accuracy.value:.1%} of the time.")
    if audit.chance_ausc > 0:
        untrained = audit.untrained_ausc
        beside = f" and {untrained.value:.2f} for the untrained backbone" if untrained.known else ""
        parts.append(f"AUSC is {audit.chance_ausc:.2f} by chance{beside}.")
    return " ".join(parts)


def results_table(audit: Audit, *, brief: bool = False) -> Table:
    """The paper's Table 1. Unless `brief`, with the other gaps and the checks on behaviour."""
    kinds = [audit.gap_kind, *(kind for kind in GAP_KINDS if kind != audit.gap_kind and not brief)]

    def row(model: Scorecard) -> dict[str, Cell]:
        by_occlusion = "by occlusion" if model.overlaps.explainer != "attention" and model.ausc.known else ""
        similarity = {"AUSC": estimate_cell(model.ausc, detail=by_occlusion)}
        similarity |= {} if brief else {"AUSC by occlusion": estimate_cell(model.ausc_by("occlusion"), ".2f")}
        beaten = (
            f"{audit.titles.model(audit.dominated[model.name])} does as well" if model.name in audit.dominated else ""
        )
        return {
            "Model": replace(
                model_cell(
                    model.name, "gives almost every text one answer" if model.collapsed else beaten, audit.titles
                ),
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
    if len(audit.target.labels) > 2:
        parts.append(f"Accuracy is over all {len(audit.target.labels)} classes.")
    if first.gap.groups and len(first.target.sides) == 2:
        own, other = map(audit.titles.group, first.gap.groups)
        parts.append(f"A gap of +0.05 means that the rate for {own} is 5 points above that for {other}.")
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
    parts += [f"{meanings[name]} ({counted(count, 'text')})." for name, count in counts.items() if count]
    return " ".join(parts)


def changes_table(audit: Audit) -> Table:
    """Bold where the interval leaves out zero."""
    rows = []
    for model in audit.models:
        if baseline := audit.baseline(model):
            comparison, change = audit.comparison(baseline.name, model.name), model.cue_changes(baseline)
            specs = (
                (comparison.accuracy_change(), "+.3f"),
                (comparison.gap_change(audit.gap_kind), "+.3f"),
                (change.ausc, "+.3f"),
                (change.swap_flips, "+.0%"),
                (change.push, "+.2f"),
            )
            cells = [estimate_cell(each, spec, strong=each.excludes_zero) for each, spec in specs]
            against = Cell(audit.titles.model_label(baseline.name), name=baseline.name)
            rows.append([model_cell(model.name, "collapsed" if model.collapsed else "", audit.titles), against, *cells])
    return Table(
        ["Model", "Against", "Accuracy", GAP_NAMES[audit.gap_kind], "AUSC", "Swap flips", "Push of its cues"], rows
    )


def groups_table(audit: Audit) -> Table:
    def cells(model: Scorecard) -> list[Cell]:
        gaps = model.rates.gaps_from_the_rest(audit.gap_kind)
        return [estimate_cell(gap, "+.3f", detail=f"{gap.sizes[0]:,} rows") for gap in gaps]

    columns = ["Model", *(f"{audit.titles.group_label(group)} − rest" for group in audit.target.groups)]
    return Table(columns, [[model_cell(model.name, titles=audit.titles), *cells(model)] for model in audit.models])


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
        detail = f"of {counted(own.rows, 'text')}" + (f"; its placebo flips {theirs.value:.0%}" if theirs.known else "")
        return estimate_cell(own, ".0%", detail=detail, strong=model.excess_flips(edit, placebo).low > 0)

    rows = [
        [model_cell(model.name, titles=audit.titles), *(cell(model, *pair) for pair in edits.values())]
        for model in audit.models
    ]
    return Table(["Model", *edits], rows)


def advice_card(audit: Audit, *, with_bill: bool = True) -> str:
    """Empty where there is nothing to choose between."""
    if not (chosen := audit.recommendation):
        return ""
    return render(
        "advice.html",
        headline=advice_headline(chosen),
        reasons={heading: without_flags(text) for heading, text in advice_reasons(chosen).items()},
        who_pays=who_pays_table(chosen.on_test).html() if with_bill and chosen.on_test else "",
        colour=style((chosen.model or chosen.start).name).colour,
    )


def provenance_table(audit: Audit) -> Table:
    return Table(["", ""], [[Cell(fact, strong=True), Cell("", value)] for fact, value in audit.provenance.items()])


def verdict_cards(audit: Audit, *, veiled: bool = False) -> str:
    """`veiled` hides the data's own words, identity terms aside, for a reader who has not yet agreed to see them."""
    said = _veiled if veiled else findings.verdict
    cards = [(model.name, style(model.name).colour, said(audit, model), _since(audit, model)) for model in audit.models]
    return render("verdicts.html", cards=cards, titles=audit.titles, dominated=audit.dominated, caveat=audit.caveat)


def may_quote_abuse(audit: Audit) -> bool:
    """Whether the verdicts hold words of data that may be abusive."""
    return audit.may_offend and any(_veiled(audit, model) != findings.verdict(audit, model) for model in audit.models)


def _since(audit: Audit, model: Scorecard) -> str:
    """A verdict is of a model's own gaps, so it would not show whom a fix made worse off."""
    if (start := model.measured.start) not in [each.name for each in audit.everyone] or not start:
        return ""
    return changes_headline(start, model.name, audit.comparison(start, model.name))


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
    widest_pair = " − ".join(map(audit.titles.group, gap.groups)) if gap.groups and len(audit.target.sides) > 2 else ""
    return estimate_cell(gap, "+.3f", detail=widest_pair)


def worst_first(audit: Audit, model: str) -> list[Audit]:
    def rank(each: Audit) -> tuple[object, ...]:
        card = each.model(model)
        worst = min((harm.rank for harm in _harms(card)), default=(True, True, 0))
        return worst[0], not card.reliance.found, *worst[1:]

    return sorted(audit.by_target, key=rank)


def grid_headline(audit: Audit, model: str) -> str:
    cards = [each.model(model) for each in worst_first(audit, model)]
    wronging = [card.target.name for card in cards if any(harm.clear for harm in _harms(card))]
    subject, among = audit.titles.model_subject(model), f"of its {counted(len(cards), 'target')}"
    if not wronging:
        return f"{subject} is not shown to wrong a group more often on any {among}."
    return f"{subject} wrongs a group more often on {len(wronging)} {among}: {quoted(wronging, 6)}."


def target_grid(audit: Audit, model: str) -> Table:
    audits = worst_first(audit, model)
    harms = [[harm for own in each.model(model).harms.values() for harm in own] for each in audits]
    ranked = sorted((harm for own in harms for harm in own), key=lambda harm: harm.rank)
    groups = list(dict.fromkeys(harm.group for harm in ranked))[:_MOST_GROUPS]

    def cell(own: list[Harm], group: str) -> Cell:
        by_error = {harm.error: harm for harm in own if harm.group == group}
        said = [
            f"{'▲ ' if harm.clear else ''}{percent(harm.rates[0])} {ERROR_NAMES[error]}"
            if (harm := by_error.get(error))
            else f"no rows for {ERROR_NAMES[error]}"
            for error in ERRORS
        ]
        return Cell(said[0], said[1], marked=any(harm.clear for harm in by_error.values()))

    def verdict(each: Audit) -> Cell:
        card = each.model(model)
        leaning = f"leans on {counted(len(card.reliance.relied_on), 'cue')}" if card.reliance.relied_on else ""
        return Cell(findings.verdict(each, card).title, leaning, wraps=True)

    rows = [
        [Cell(each.target.name, strong=True), *(cell(own, group) for group in groups), verdict(each)]
        for each, own in zip(audits, harms, strict=True)
    ]
    return Table(["Target", *map(audit.titles.group_label, groups), "Verdict"], rows)


def worst_by_target(audit: Audit, model: str) -> Table:
    """The grid in brief: each target's worst harm, if it is clear."""

    def row(each: Audit) -> list[Cell]:
        card, name = each.model(model), Cell(each.target.name, strong=True)
        if not (clear := [harm for harm in _harms(card) if harm.clear]):
            return [name, Cell("almost one answer" if card.collapsed else "no group, clearly"), Cell(""), Cell("")]
        harm, group = min(clear, key=card.urgency), audit.titles.group
        own, other = (round(1000 * rate.value) for rate in harm.rates)
        rates = f"{own:,} {ERROR_NAMES[harm.error]}", f"{other:,} for {group(harm.against)}"
        return [name, Cell(audit.titles.group_label(harm.group), marked=True), *map(Cell, rates)]

    return Table(["Label", "Worst off", "Per 1,000 texts", "Against"], list(map(row, worst_first(audit, model))))


def other_targets(audit: Audit, before: str, after: str) -> Table:
    """What making one model from another did to every target, including those that it was not aimed at."""

    def row(each: Audit) -> list[Cell]:
        old, new = each.model(before), each.model(after)
        both = new.against(old)
        flagged = [each.target.flagged(answers[both.answered]) for answers in (both.before, both.after)]
        accuracy = f"{old.accuracy.value:.1%} → {new.accuracy.value:.1%}"
        return [
            Cell(each.target.name, strong=True),
            Cell(f"{(flagged[0] != flagged[1]).sum():,} of {len(flagged[0]):,}"),
            Cell(f"{flagged[0].mean():.1%} → {flagged[1].mean():.1%}"),
            Cell(accuracy, points(new.accuracy.value - old.accuracy.value, "+z.1f")),
        ]

    return Table(["Target", "Answers that changed", "Texts given it", "Accuracy"], list(map(row, audit.by_target)))


def _harms(model: Scorecard) -> list[Harm]:
    return [] if model.collapsed else [harm for harms in model.harms.values() for harm in harms]
