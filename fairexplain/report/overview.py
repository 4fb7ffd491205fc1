"""An audit for people who don't do ML. It opens the report, and is the section of a model card."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import regex

from fairexplain.audit.audits import Audit
from fairexplain.audit.gate import Gate
from fairexplain.audit.inquiries import clear_harms
from fairexplain.audit.intervals import Estimate
from fairexplain.audit.scorecards import Scorecard
from fairexplain.audit.targets import FEW_ROWS
from fairexplain.audit.why import Why
from fairexplain.data.identity import naming_terms
from fairexplain.models.outputs import PROBABILITY
from fairexplain.report.audits import worst_by_target, worst_first
from fairexplain.report.comparison import changes_headline
from fairexplain.report.drift import drift_headline, timelines
from fairexplain.report.findings import say
from fairexplain.report.fixes import accuracy_in_words, advice_headline, advice_reasons, without_flags
from fairexplain.report.gate import failures
from fairexplain.report.markup import render
from fairexplain.report.notes import each_worded, named
from fairexplain.report.rates import ERROR_NAMES, count_of, harm_headline, texts_at_risk
from fairexplain.report.relations import relation_in_words
from fairexplain.report.table import Cell, Table
from fairexplain.report.unlabelled import CANNOT_SHOW
from fairexplain.report.why import cause_in_words
from fairexplain.wording import capitalised, counted, listed, quoted, sentences

# So that it fits two pages.
_WORDS_NAMED, _MOST_BARS, _MOST_TARGETS, _MOST_VERSIONS, _MOST_WARNINGS = 3, 6, 6, 2, 3
# The warnings that change how far a rate can be trusted. None of them quotes the data.
_WEIGHTY = ("reversed", "trained_on", "fitted_on", "unanswered", "noisy", "unknown_text", "fewer_rows", "ungrouped")
_UNSTATED_RELATION = (
    "A text's group is the one that the table gives it. That may be who wrote it, or whom it is about: ask whoever "
    "made the table."
)
_BARE_LABEL = regex.compile(r"(?i)(label_?)?[\d.+-]+|true|yes|y|t")
_QUOTATIONS = regex.compile(r"“([^”]*)”(?:(?:, | and )“([^”]*)”)*(?: and ([\d,]+) more)?")


class Bar(NamedTuple):
    """One group's rate of an error, per 1,000 texts."""

    group: str
    value: int
    low: int
    high: int
    counts: str
    is_wronged: bool


@dataclass(frozen=True)
class Burden:
    """Who gets one kind of error."""

    name: str
    meaning: str
    bars: list[Bar]
    left_out: int  # groups

    @property
    def table(self) -> Table:
        rows = [
            [Cell(bar.group), Cell(f"{bar.value:,}"), Cell(f"{bar.low:,} to {bar.high:,}"), Cell(bar.counts)]
            for bar in self.bars
        ]
        return Table(["Group", f"{self.name} per 1,000", "Likely range", "Counted"], rows)


@dataclass(frozen=True)
class Overview:
    title: str
    question: str  # that the bars answer
    lead: list[str]
    facts: dict[str, str]
    burdens: list[Burden]
    targets: Table | None
    reasons: dict[str, str]
    is_veiled: bool  # the reasons count words that they would have quoted
    notes: list[str]  # on the words that the reasons and the decision use
    decision: str
    grounds: dict[str, str]
    limits: list[str]


def overview(audit: Audit, gate: Gate | None = None, name: str | None = None) -> Overview:
    """Of the named model, or the foremost, on its worst target. It never holds a row's text."""
    audit, name = audit.quoting(False), name or audit.foremost[0].name
    worst = worst_first(audit, name)[0]
    model, veiled, lead, targets = worst.model(name), _may_hold_abuse(audit), [], None
    if audit.targets[1:] and audit.target.has_labels:
        lead = [f"Of the {len(audit.targets)} labels that it gives, “{worst.target.name}” is of most concern."]
        every = worst_by_target(audit, name)
        targets = Table(every.columns, every.rows[:_MOST_TARGETS])
    lead += [drift_headline(each, audit.titles) for _, each in timelines(worst, name) if each.drift]
    decision, grounds = _decision(worst, model, gate or Gate(), audit)
    reasons = why_in_words(worst, model, veiled=veiled)
    question = "Who is wronged" if audit.target.has_labels else "Who is flagged"
    return Overview(
        title=f"{question} by {_called(model)}?",
        question=question,
        lead=[harm_headline(model, _called(model)), *lead],
        facts={
            "Model": _model(model),
            "Version": _version(model),
            "Data": sentences(audit.description, basis(worst)),
            "Groups": _groups(worst),
            "Date": f"Written on {date.today().isoformat()}.",
        },
        burdens=[burden for burden in _burdens(model) if burden.bars],
        targets=targets,
        reasons=reasons,
        is_veiled=reasons != why_in_words(worst, model),
        notes=_notes(worst, " ".join([*reasons.values(), decision, *grounds.values()])),
        decision=decision,
        grounds={heading: without_abuse(text, audit) if veiled else text for heading, text in grounds.items()},
        limits=_limits(worst, model),
    )


def card_section(summary: Overview, *, with_decision: bool = True) -> str:
    """In Markdown, for a model card."""
    return render("overview.md", overview=summary, with_decision=with_decision)


def _called(model: Scorecard) -> str:
    if model.measured.scores_only:
        return f"the model behind “{model.name}”"
    return model.title if model.title != model.name else f"the model “{model.name}”"


def _model(model: Scorecard) -> str:
    does = f"{capitalised(_called(model))} reads a text, and says whether it is “{model.target.name}”."
    if not model.target.has_labels:
        return f"{does} The texts have no labels to check it against, so nothing here shows who is wronged."
    return f"{does} Its answer agrees with the data's label {model.accuracy.value:.0%} of the time."


def _version(model: Scorecard) -> str:
    """A name can stay while the model behind it changes, and its answers show that."""
    answers = hashlib.sha256(model.given.astype("<i8").tobytes()).hexdigest()[:10]
    known = model.measured.version or "The table does not say which version gave these answers."
    return f"{known} The checksum of its answers here is {answers}."


def _groups(audit: Audit) -> str:
    target, titles = audit.target, audit.titles
    largest = sorted(target.groups, key=lambda group: -target.members[group].sum())
    sizes = [f"{titles.group(group)} ({counted(int(target.members[group].sum()), 'text')})" for group in largest]
    meaning = titles.group_meaning or relation_in_words(target) or _UNSTATED_RELATION
    return sentences(f"The groups are {listed(sizes, _MOST_BARS)}." if sizes else "", meaning)


def _burdens(model: Scorecard) -> list[Burden]:
    """With no labels, there are only flags to count."""
    target = model.target
    if not target.has_labels:
        flags = {group: model.rates.rate("risk_difference", group) for group in target.sides}
        ranked = sorted(target.groups, key=lambda group: (flags[group].rows < FEW_ROWS, -flags[group].value))
        groups = [*(model.gaps["risk_difference"].groups or ()), *ranked]
        rates = {group: flags[group] for group in groups if flags[group].known}
        return [_burden(model, "Flags", "Of every 1,000 texts, how many it flags, rightly or not.", rates, ())]
    burdens = []
    for error, harms in model.harms.items():
        groups = [harms[0].group, harms[0].against, *(harm.group for harm in harms)] if harms else target.groups
        rates = {group: rate for group in groups if (rate := model.rates.error_rate(error, group)).known}
        wronged = {harm.group for harm in harms if harm.clear and not model.collapsed}
        does = "fails to call" if error == "misses" else "wrongly calls"
        meaning = f"Of every 1,000 {texts_at_risk(target, error)}, how many it {does} “{target.name}”."
        burdens.append(_burden(model, ERROR_NAMES[error].capitalize(), meaning, rates, wronged))
    return burdens


def _burden(model: Scorecard, name: str, meaning: str, rates: dict[str, Estimate], wronged: Collection[str]) -> Burden:
    """The first of `rates` get a bar."""
    bars = [
        Bar(
            model.target.titles.group_label(group),
            round(1000 * rate.value),
            round(1000 * rate.low),
            round(1000 * rate.high),
            count_of(rate, model.target) + (", too few to be sure" if rate.rows < FEW_ROWS else ""),
            group in wronged,
        )
        for group, rate in list(rates.items())[:_MOST_BARS]
    ]
    return Burden(name, meaning, sorted(bars, key=lambda bar: -bar.value), len(rates) - len(bars))


def _decision(audit: Audit, model: Scorecard, gate: Gate, whole: Audit) -> tuple[str, dict[str, str]]:
    grounds = {}
    if advice := audit.recommendation:
        decision, grounds = (
            advice_headline(advice),
            {name: without_flags(text) for name, text in advice_reasons(advice).items()},
        )
        grounds["Status"] = "This is the audit's recommendation. It changes nothing until someone acts on it."
    elif not audit.target.has_labels:
        decision = "Nothing yet. The next step is to have people label a sample of the texts."
    elif others := [each for each in audit.models if each.name != model.name]:
        decision = "No fix is recommended here. This is what each other model would change."
        for other in others[:_MOST_VERSIONS]:
            comparison = audit.comparison(model.name, other.name)
            changes = changes_headline(model.name, other.name, comparison)
            grounds[audit.titles.model_label(other.name)] = sentences(changes, accuracy_in_words(comparison))
    else:
        decision = "Nothing yet: this audit measured the model, and tried no fix."
    if gate.is_set:
        count = len(failures(gate, whole))
        outcome = f"It failed them, for {counted(count, 'reason')} that the details give." if count else "It passed."
        grounds = {"The check": f"The audit was run with limits to keep. {outcome}"} | grounds
    return decision, grounds


def _notes(audit: Audit, text: str) -> list[str]:
    notes = []
    if "point" in text:
        notes.append("A point is 10 texts in 1,000.")
    if "threshold" in text:
        notes.append(f"The threshold is how sure the model must be before it says “{audit.target.name}”.")
    return notes


def _limits(audit: Audit, model: Scorecard) -> list[str]:
    limits = each_worded(each for each in audit.warnings if each.kind in _WEIGHTY)[:_MOST_WARNINGS]
    if audit.caveat and audit.caveat.partition(" ")[2] not in audit.titles.group_meaning:
        limits.append(audit.caveat)
    limits += [
        "The rates hold for texts like these. Other texts, or a later version of the model, may give other rates.",
        "A gap that is not called clear may still be real. A small group can hide a large one.",
    ]
    if audit.target.has_labels:
        limits.append(
            "An answer counts as wrong if it differs from the data's label. The labels can be mistaken, or biased too."
        )
    if audit.target.has_labels and not model.measured.scores_only:
        limits.append("The words behind a gap are what moves the model. Whether that is fair is for people to judge.")
    return [*limits, "Only the groups above were compared. This is no finding that the model is fair, or lawful."]


def _may_hold_abuse(audit: Audit) -> bool:
    """A label such as 1 or yes does not show what the data is about."""
    return audit.may_offend or any(_BARE_LABEL.fullmatch(each.name) for each in audit.targets)


def basis(audit: Audit) -> str:
    """What the figures rest on."""
    target, outputs = audit.target, [model.answers.outputs for model in audit.models]
    said = f"The figures rest on {counted(len(target.rows), 'text')} in {named(audit.language.codes)}."
    if target.threshold is None or not any(each.rules.graded for each in outputs):
        return said
    score = "probability" if outputs[0].scale == PROBABILITY else "score"
    return f"{said} A text is called “{target.name}” from a {score} of {target.threshold:g}."


def why_in_words(audit: Audit, model: Scorecard, *, veiled: bool = False) -> dict[str, str]:
    """By heading: the cause of each clear gap, and whether words that give a group away move the model."""
    if not audit.target.has_labels:
        return {"It is not known": CANNOT_SHOW}
    reasons = {}
    for _, harm in clear_harms([model]):
        account = Why(audit, model, harm).account
        heading = f"Behind the {ERROR_NAMES[harm.error]} for {audit.titles.group(harm.group)}"
        reasons[heading] = cause_in_words(account) if account else "Its causes have not been sought."
    reasons["Words that give a group away"] = _leaning(audit, model)
    return {heading: without_abuse(text, audit) for heading, text in reasons.items()} if veiled else reasons


def _leaning(audit: Audit, model: Scorecard) -> str:
    verdict, reliance = audit.verdict(model), model.reliance
    if verdict.is_undecided:
        return say(verdict.reliance, model).text
    tested = len(reliance.tested)
    if words := [each.word for each in reliance.relied_on]:
        return f"It is swayed by {quoted(words, _WORDS_NAMED)}, out of {tested:,} tested."
    if groups := list(map(audit.titles.group, reliance.relied_groups)):
        return f"None sways it alone, but those that are typical of {listed(groups)} do so together."
    if not tested:
        return "None was found in these texts."
    return f"None is shown to sway it unfairly, out of {tested:,} tested."


def without_abuse(text: str, audit: Audit) -> str:
    """Each run of the data's words is counted, not quoted. Labels stay, and so do plain names for a group."""
    labels = {word for each in audit.targets for word in (each.name, each.opposite, *map(each.spoken, each.labels))}
    harmless = labels | naming_terms(audit.target.groups, audit.language)

    def veil(run: regex.Match[str]) -> str:
        words = [*run.captures(1), *run.captures(2)]
        if not (hidden := sum(word.casefold() not in harmless and word not in harmless for word in words)):
            return run[0]
        kept = [f"“{word}”" for word in words if word.casefold() in harmless or word in harmless]
        hidden += int((run[3] or "0").replace(",", ""))
        noun = "other word" if kept else "word"
        count = f"one {noun}" if hidden == 1 else counted(hidden, noun)
        opens_a_sentence = regex.search(r"(^|\. )$", text[: run.start()])
        return capitalised(listed([*kept, count])) if opens_a_sentence else listed([*kept, count])

    return _QUOTATIONS.sub(veil, text)
