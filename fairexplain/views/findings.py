"""Findings and verdicts, in plain sentences."""

from dataclasses import dataclass
from functools import singledispatch
from typing import NamedTuple

from fairexplain.metrics.audits import Audit
from fairexplain.metrics.checks.answering import Collapsed, Unanswered
from fairexplain.metrics.checks.finding import Finding
from fairexplain.metrics.checks.harming import MaybeWronged, NoClearGap, UnevenAnswers, Wronged
from fairexplain.metrics.checks.leaning import (
    FEWEST_ROWS,
    AttentionOnly,
    NoEvidence,
    NotTested,
    RelianceFell,
    Relies,
    TooLittleData,
)
from fairexplain.metrics.pushes import FEWEST_CARRIERS
from fairexplain.metrics.scorecards import Scorecard
from fairexplain.metrics.targets import FEW_ROWS
from fairexplain.views import harm_words, push_words, why_words
from fairexplain.views.notes import unanswered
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
        f"{name.replace('_', ' ')} {figure:{'g' * isinstance(figure, float)}}" for name, figure in vars(finding).items()
    ]
    return Said(title, f"{title}{': ' * bool(figures)}{', '.join(figures)}.")


@say.register
def _(finding: Wronged, model: Scorecard) -> Said:
    harm = finding.harm
    others = f"It also does so more often for {listed(finding.others, 4)}." if finding.others else ""
    cause = why_words.cause(finding.account) if finding.account else ""
    title = f"More {harm_words.NAMES[harm.error]} for {harm.group}"
    return Said(title, sentences(harm_words.rates(harm, model.target), harm_words.how_sure(harm), cause, others))


@say.register
def _(finding: MaybeWronged, model: Scorecard) -> Said:
    harm = finding.harm
    doubt = "Among so many comparisons, a gap of that size could be chance."
    title = f"Perhaps more {harm_words.NAMES[harm.error]} for {harm.group}"
    return Said(title, sentences(harm_words.rates(harm, model.target), doubt))


@say.register
def _(finding: UnevenAnswers, model: Scorecard) -> Said:
    gap, own, name = finding.gap, finding.labels_gap, model.target.name
    higher, lower = gap.higher_and_lower or ("", "")
    said = f"It says “{name}” {points(abs(gap.value))} more often for {higher} than for {lower}"
    shared = f"; the labels themselves differ by {points(abs(own.value))}" * (own.higher_and_lower == (higher, lower))
    return Said(f"Says “{name}” more often for {higher}", f"{said}{shared}. Its rates of error do not clearly differ.")


@say.register
def _(finding: NoClearGap, model: Scorecard) -> Said:
    if not finding.widest:
        return Said("No gap can be estimated", "Too few groups have rows to compare their errors.")
    missed = [f"{points(harm.gap.high)} in {harm_words.NAMES[harm.error]}" for harm in finding.widest]
    return Said(
        "No clear gap", f"No group is clearly wronged more often. A gap of up to {', or '.join(missed)} is possible."
    )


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
        "outdated": "Its results are from before cues were tested against placebos. Measure it again for a verdict.",
        "unmeasured": f"It has not been tested on {counted(len(lacking), 'cue')}. Measure it again for a verdict.",
    }
    return Said("Cues not tested", texts[finding.cause])


@say.register
def _(finding: TooLittleData, model: Scorecard) -> Said:
    suite = model.reliance.suite
    texts = {
        "texts": f"Testing its cues needs {FEWEST_ROWS} distinct texts with a group, and {FEW_ROWS} both in a group "
        f"and outside it{' in the same language' * (len(suite.languages) > 1)}; there are {suite.searched}, and "
        f"{suite.second_largest} on the smaller side.",
        "carriers": f"A cue is tested in {FEWEST_CARRIERS} or more texts that lack it, and too few were at hand, or "
        "too few calls were allowed.",
    }
    return Said("Too little data", f"{texts[finding.lacking]} Nothing can be said about reliance either way.")


@say.register
def _(finding: RelianceFell, model: Scorecard) -> Said:
    which, change = counted(finding.cues, "cue").removeprefix("1 "), finding.accuracy_change
    left = push_words.leaning(model, "still leans") if model.reliance.found else "No cue now stands out."
    return Said(
        "Reliance fell",
        sentences(
            f"The {which} that {finding.baseline} leans on now move{'s' * (finding.cues == 1)} it "
            f"{1 - abs(finding.after) / finding.before:.0%} less.",
            "It may still lean on cues that it was not fitted to." * model.measured.refitted,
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
        sentences(f"{moved} for {finding.baseline}.", push_words.leaning(model, "still leans"), push_words.cost(model)),
    )


@say.register
def _(finding: Relies, model: Scorecard) -> Said:
    parts = push_words.leaning(model), push_words.cost(model), push_words.untested(model)
    return Said("Leans on cues of the group", sentences(*parts))


@say.register
def _(finding: NoEvidence, model: Scorecard) -> Said:
    return Said("No evidence of reliance", sentences(push_words.nothing(model), push_words.untested(model)))
