"""Findings and verdicts, in plain sentences."""

from dataclasses import dataclass
from functools import singledispatch
from typing import NamedTuple

from fairexplain.audit.audits import Audit
from fairexplain.audit.findings import (
    FEWEST_ROWS,
    AttentionOnly,
    Collapsed,
    Finding,
    FlagRates,
    MaybeWronged,
    NoClearGap,
    NoEvidence,
    NotTested,
    RelianceFell,
    Relies,
    TooLittleData,
    Unanswered,
    UnevenAnswers,
    Wronged,
)
from fairexplain.audit.pushes import FEWEST_CARRIERS
from fairexplain.audit.scorecards import Scorecard
from fairexplain.audit.targets import FEW_ROWS
from fairexplain.report.cues import cost_in_words, leaning_in_words, no_leaning_in_words, untested_in_words
from fairexplain.report.notes import unanswered
from fairexplain.report.rates import ERROR_NAMES, harm_rates, how_sure
from fairexplain.report.unlabelled import CANNOT_SHOW, flags_headline, flags_title
from fairexplain.report.why import cause_in_words
from fairexplain.wording import counted, listed, points, sentences


class Said(NamedTuple):
    title: str
    text: str


@dataclass(frozen=True)
class WordedVerdict:
    kind: str
    severity: str
    title: str
    parts: tuple[str, ...]  # one for each finding

    @property
    def text(self) -> str:
        return sentences(*self.parts)


def verdict(audit: Audit, model: Scorecard) -> WordedVerdict:
    judged = audit.verdict(model)
    parts = tuple(say(finding, model).text for finding in judged.findings)
    return WordedVerdict(judged.kind, judged.lead.severity, say(judged.lead, model).title, parts)


@singledispatch
def say(finding: Finding, model: Scorecard) -> Said:
    """A kind of finding with no wording of its own gives its name and its figures."""
    title = finding.name.replace("_", " ").capitalize()
    figures = [
        f"{name.replace('_', ' ')} {figure:{'g' if isinstance(figure, float) else ''}}"
        for name, figure in vars(finding).items()
    ]
    return Said(title, f"{title}{': ' if figures else ''}{', '.join(figures)}.")


@say.register
def _(finding: Wronged, model: Scorecard) -> Said:
    harm = finding.harm
    others = f"It also does so more often for {listed(finding.others, 4)}." if finding.others else ""
    cause = cause_in_words(finding.account) if finding.account else ""
    title = f"More {ERROR_NAMES[harm.error]} for {harm.group}"
    return Said(title, sentences(harm_rates(harm, model.target), how_sure(harm), cause, others))


@say.register
def _(finding: MaybeWronged, model: Scorecard) -> Said:
    harm = finding.harm
    doubt = "Among so many comparisons, a gap of that size could be chance."
    title = f"Perhaps more {ERROR_NAMES[harm.error]} for {harm.group}"
    return Said(title, sentences(harm_rates(harm, model.target), doubt))


@say.register
def _(finding: UnevenAnswers, model: Scorecard) -> Said:
    gap, own, name = finding.gap, finding.labels_gap, model.target.name
    higher, lower = gap.higher_and_lower or ("", "")
    said = f"It says “{name}” {points(abs(gap.value))} more often for {higher} than for {lower}"
    shared = (
        f"; the labels themselves differ by {points(abs(own.value))}" if own.higher_and_lower == (higher, lower) else ""
    )
    return Said(f"Says “{name}” more often for {higher}", f"{said}{shared}. Its rates of error do not clearly differ.")


@say.register
def _(finding: NoClearGap, model: Scorecard) -> Said:
    if not finding.widest:
        return Said("No gap can be estimated", "Too few groups have rows to compare their errors.")
    missed = [f"{points(harm.gap.high)} in {ERROR_NAMES[harm.error]}" for harm in finding.widest]
    return Said(
        "No clear gap", f"No group is clearly wronged more often. A gap of up to {', or '.join(missed)} is possible."
    )


@say.register
def _(finding: FlagRates, model: Scorecard) -> Said:
    return Said(flags_title(model), sentences(flags_headline(model, "It"), CANNOT_SHOW))


@say.register
def _(finding: Collapsed, model: Scorecard) -> Said:
    usual = model.target.spoken(finding.usual)
    return Said("Collapsed", f"It answers “{usual}” for almost every text. Its small gaps are not a sign of fairness.")


@say.register
def _(finding: Unanswered, model: Scorecard) -> Said:
    return Said("Leaves texts unanswered", f"It {unanswered(finding.rows)}.")


@say.register
def _(finding: NotTested, model: Scorecard) -> Said:
    lacking = model.reliance.unmeasured
    texts = {
        "scores_only": "Past answers can't show which words move it: that needs the model.",
        "no_labels": "Without labels, a word that gives a group away can't be told from fair evidence.",
        "outdated": "Its results are from before cues were tested against placebos. Measure it again for a verdict.",
        "unmeasured": f"It has not been tested on {counted(len(lacking), 'cue')}. Measure it again for a verdict.",
    }
    return Said("Cues not tested", texts[finding.cause])


@say.register
def _(finding: TooLittleData, model: Scorecard) -> Said:
    suite = model.reliance.suite
    texts = {
        "texts": f"Testing its cues needs {FEWEST_ROWS} distinct texts with a group, and {FEW_ROWS} both in a group "
        f"and outside it{' in the same language' if len(suite.languages) > 1 else ''}; there are {suite.searched}, and "
        f"{suite.second_largest} on the smaller side.",
        "carriers": f"A cue is tested in {FEWEST_CARRIERS} or more texts that lack it, and too few were at hand, or "
        "too few calls were allowed.",
    }
    return Said("Too little data", f"{texts[finding.lacking]} Nothing can be said about reliance either way.")


@say.register
def _(finding: RelianceFell, model: Scorecard) -> Said:
    which, change = counted(finding.cues, "cue").removeprefix("1 "), finding.accuracy_change
    left = leaning_in_words(model, "still leans") if model.reliance.found else "No cue now stands out."
    return Said(
        "Reliance fell",
        sentences(
            f"The {which} that {finding.baseline} leans on now move{'s' if finding.cues == 1 else ''} it "
            f"{1 - abs(finding.after) / finding.before:.0%} less.",
            "It may still lean on cues that it was not fitted to." if model.measured.refitted else "",
            f"Its accuracy is {points(abs(change.value), '.1f')} {'lower' if change.value < 0 else 'higher'}.",
            left,
        ),
    )


@say.register
def _(finding: AttentionOnly, model: Scorecard) -> Said:
    moved = (
        f"It looks less at the helper's words: its AUSC is {model.ausc.value:.2f}, against {finding.ausc_before:.2f}"
    )
    return Said(
        "Attention moved, behaviour didn't",
        sentences(f"{moved} for {finding.baseline}.", leaning_in_words(model, "still leans"), cost_in_words(model)),
    )


@say.register
def _(finding: Relies, model: Scorecard) -> Said:
    parts = leaning_in_words(model), cost_in_words(model), untested_in_words(model)
    return Said("Leans on cues of the group", sentences(*parts))


@say.register
def _(finding: NoEvidence, model: Scorecard) -> Said:
    return Said("No evidence of reliance", sentences(no_leaning_in_words(model), untested_in_words(model)))
