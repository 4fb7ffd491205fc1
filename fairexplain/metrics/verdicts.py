"""A model's verdict, in plain sentences. docs/method.md gives the rules in the order they are tried."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from fairexplain.metrics.outcomes import FEW_ROWS, gap_in_words
from fairexplain.metrics.proxies import ProxyWord
from fairexplain.metrics.pushes import FEWEST_CARRIERS, Push, points_at_the_boundary
from fairexplain.metrics.reliance import Reliance
from fairexplain.metrics.scorecards import Change, Scorecard
from fairexplain.wording import counted

Kind = Literal["collapsed", "not_tested", "too_little_data", "reliance_fell", "attention_only", "relies", "no_evidence"]
TITLES: dict[Kind, str] = {
    "collapsed": "Collapsed",
    "not_tested": "Cues not tested",
    "too_little_data": "Too little data",
    "reliance_fell": "Reliance fell",
    "attention_only": "Attention moved, behaviour didn't",
    "relies": "Relies on cues of the group",
    "no_evidence": "No evidence of reliance",
}
UNDECIDED = ("collapsed", "not_tested", "too_little_data")
FEWEST_ROWS = 100
ATTENTION_MOVED = 0.05  # in AUSC
PUSH_FELL = 0.5  # as a share of the baseline's
SMALL_POINTS = 5
_WORDS_NAMED = 4


@dataclass(frozen=True)
class Verdict:
    kind: Kind
    text: str

    @property
    def title(self) -> str:
        return TITLES[self.kind]


def judge(model: Scorecard, baseline: Scorecard | None = None) -> Verdict:
    reliance = model.reliance
    if model.collapsed:
        usual = model.truth.labels[int(np.bincount(model.predictions).argmax())]
        return Verdict(
            "collapsed", f"It answers “{usual}” for almost every text. Its small gaps are not a sign of fairness."
        )
    if reason := _not_tested(model):
        return Verdict("not_tested", _sentences(reason, _gap(model)))
    if shortage := _shortage(reliance):
        return Verdict("too_little_data", f"{shortage} Nothing can be said about reliance either way.")
    if baseline and model.measured.mitigated and not baseline.collapsed:
        change = model.change_from(baseline)
        if fall := _fall(model, baseline, change):
            left = (
                _leaning(reliance, "still leans") if reliance.found else f"No cue now stands out. {_unseen(reliance)}"
            )
            return Verdict("reliance_fell", _sentences(fall, _accuracy(change), left))
        if reliance.found and change.ausc.high < 0 and change.ausc.value <= -ATTENTION_MOVED:
            moved = f"Its AUSC is {model.ausc.value:.2f}, against {baseline.ausc.value:.2f} for {baseline.name}."
            return Verdict("attention_only", _sentences(moved, _leaning(reliance, "still leans"), _cost(reliance)))
    if reliance.found:
        return Verdict("relies", _sentences(_leaning(reliance), _cost(reliance), _untested(reliance), _gap(model)))
    return Verdict("no_evidence", _sentences(_nothing(reliance), _untested(reliance), _gap(model)))


def _sentences(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def _not_tested(model: Scorecard) -> str | None:
    reliance = model.reliance
    if model.measured.scores_only:
        cues = counted(len(reliance.words), "cue")
        return f"The data has {cues}. Scores can't show what moves it: that needs the model."
    if reliance.responses.format1 or not reliance.suite:
        return "Its results are from before cues were tested against placebos. Measure it again for a verdict."
    if (lacking := reliance.unmeasured) and not reliance.found and len(reliance.suite.carriers) >= FEWEST_CARRIERS:
        return f"It has not met {len(lacking):,} of the cues, such as “{lacking[0]}”. Measure it again for a verdict."
    return None


def _shortage(reliance: Reliance) -> str | None:
    suite = reliance.suite
    if suite and (suite.searched < FEWEST_ROWS or suite.second_largest < FEW_ROWS):
        return (
            f"A verdict needs {FEWEST_ROWS} distinct texts with a group, and {FEW_ROWS} both in a group and outside "
            f"it; there are {suite.searched}, and {suite.second_largest} on the smaller side."
        )
    if reliance.words and not reliance.tested:
        return f"A cue is tested in {FEWEST_CARRIERS} or more texts that lack it, and too few were at hand."
    return None


def _fall(model: Scorecard, baseline: Scorecard, change: Change) -> str | None:
    """The push must also fall against the model's own scale, or a model that is just less sure would pass."""
    if not change.push.high < 0:
        return None
    cues = baseline.reliance.leaned_on
    after, before = (each.reliance.pushes.by_carrier(cues).mean() for each in (model, baseline))
    shrunk = min(model.reliance.pushes.scale / (baseline.reliance.pushes.scale or np.inf), 1) or 1
    if abs(after) > (1 - PUSH_FELL) * before * shrunk:
        return None
    which = counted(len(cues), "cue").removeprefix("1 ")
    return _sentences(
        f"The push of the {which} that {baseline.name} leans on fell from {before:.2f} to {after:z.2f} in log-odds.",
        "It was fitted to most of the study's cues, so others may not have fallen." * model.measured.refitted,
    )


def _leaning(reliance: Reliance, verb: str = "leans") -> str:
    words = reliance.relied_on
    together = [f"{group}'s cues {_adds(push, 'add')}" for group, push in reliance.relied_groups.items()]
    if not words:
        return f"No cue stands out alone, but it {verb} on them together: on average, {' and '.join(together)}."
    direct, strongest = sum(word.cue.direct for word in words), max(words, key=_points)
    more = f" and {len(words) - _WORDS_NAMED} more" * (len(words) > _WORDS_NAMED)
    named = ", ".join(f"“{word.word}”" for word in words[:_WORDS_NAMED])
    return _sentences(
        f"It {verb} on {named}{more} ({direct} direct, {len(words) - direct} indirect).",
        f"Put into a short text, “{strongest.word}” {_adds(strongest.push, 'adds')}." if strongest.push else "",
    )


def _points(word: ProxyWord) -> float:
    return word.push.points if word.push else 0


def _adds(push: Push, verb: str) -> str:
    """A sure model's probability hardly moves, so the size is also given for a text that it is unsure of."""
    size = f"{push.points:.0f}" if push.points >= 9.5 else f"{push.points:z.1f}"
    small = ", which is small" * (push.points < SMALL_POINTS)
    most = points_at_the_boundary(push.size.value)
    return f"{verb} {size} points to the probability of “{push.label}”{small} (about {most:.0f} in a borderline text)"


def _cost(reliance: Reliance) -> str:
    if not (cost := reliance.cost).tried:
        return ""
    return (
        f"Of {counted(cost.tried, 'real text')} tried, {cost.wrong_with:,} {'is' if cost.wrong_with == 1 else 'are'} "
        f"wrong with such a cue and right without it, and {cost.right_with:,} the reverse."
    )


def _nothing(reliance: Reliance) -> str:
    fair_game = sum(not word.evidence for word in reliance.tested)
    texts = f"these {reliance.suite.searched if reliance.suite else 0:,} texts"
    missed = "A push of any size could be missed, from a cue too rare to show in them."
    if not reliance.words:
        return f"No word or phrase clearly gives the group away in {texts}, so none was tested. {missed}"
    if not fair_game:
        return f"Every cue tested in {texts} is also evidence for the label, so none could accuse it. {missed}"
    lead = (
        f"None of the {fair_game:,} cues tested" if fair_game > 1 else "The one cue tested is not shown to be one that"
    )
    evidence = len(reliance.tested) - fair_game
    aside = f" ({evidence:,} more {'is' if evidence == 1 else 'are'} evidence for the label)" * bool(evidence)
    return f"{lead} clearly moves it more than placebo words do{aside}. {_unseen(reliance)}"


def _unseen(reliance: Reliance) -> str:
    most = points_at_the_boundary(reliance.pushes.unseen)
    return f"A push of up to {most:.0f} points in a borderline text could have been missed."


def _untested(reliance: Reliance) -> str:
    left = len(reliance.words) - len(reliance.tested)
    return f"{left:,} of the {len(reliance.words):,} cues were left untested." * bool(left)


def _accuracy(change: Change) -> str:
    points = [
        format(100 * each, "+z.1f") for each in (change.accuracy.value, change.accuracy.low, change.accuracy.high)
    ]
    return "Accuracy changed by {} points ({} to {}).".format(*points)


def _gap(model: Scorecard) -> str:
    gap, name = model.gap, gap_in_words(model.gap_kind)
    if not gap.known or not gap.groups:
        return f"Its {name} can't be estimated: {gap.note}."
    if min(gap.sizes) < FEW_ROWS:
        return f"Its {name} is unsure: it rests on as few as {min(gap.sizes)} rows of a group."
    clear = "more than noise" if gap.excludes_zero else "within noise"
    said = f"Its {name}, {gap.groups[0]} minus {gap.groups[1]}, is {gap.value:+z.2f}: {clear}."
    own = model.truth.labels_gap
    is_shared = model.gap_kind == "risk_difference" and own.excludes_zero and own.groups == gap.groups
    return said + f" The labels' own is {own.value:+z.2f}." * is_shared
