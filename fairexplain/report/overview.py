"""An audit for people who don't do ML. It opens the report, and is the section of a model card."""

import regex

from fairexplain.audit.audits import Audit
from fairexplain.audit.inquiries import clear_harms
from fairexplain.audit.scorecards import Scorecard
from fairexplain.audit.why import Why
from fairexplain.data.identity import naming_terms
from fairexplain.models.outputs import PROBABILITY
from fairexplain.report.findings import say
from fairexplain.report.notes import named
from fairexplain.report.rates import ERROR_NAMES
from fairexplain.report.why import cause_in_words
from fairexplain.wording import capitalised, counted, listed, quoted

_WORDS_NAMED = 3
_QUOTATIONS = regex.compile(r"“([^”]*)”(?:(?:, | and )“([^”]*)”)*(?: and ([\d,]+) more)?")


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
    if model.measured.scores_only:
        return {"Why": "Past answers can't show which words move it: that needs the model."}
    reasons = {}
    for _, harm in clear_harms([model]):
        account = Why(audit, model, harm).account
        heading = f"Why more {ERROR_NAMES[harm.error]} for {audit.titles.group(harm.group)}"
        reasons[heading] = cause_in_words(account) if account else "The wrong texts have not been examined."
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
