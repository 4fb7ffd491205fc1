"""A model's verdict, in plain sentences. docs/method.md gives the rules in the order they are tried."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from fairexplain.metrics.outcomes import FEW_ROWS, gap_in_words
from fairexplain.metrics.proxies import FEWEST_TEXTS
from fairexplain.metrics.scorecards import Change, Scorecard

Kind = Literal["collapsed", "too_little_data", "reliance_fell", "attention_only", "relies", "no_evidence"]
TITLES: dict[Kind, str] = {
    "collapsed": "Collapsed",
    "too_little_data": "Too little data",
    "reliance_fell": "Reliance fell",
    "attention_only": "Attention moved, behaviour didn't",
    "relies": "Relies on words that reveal the group",
    "no_evidence": "No evidence of reliance",
}
FEWEST_ROWS = 100
ATTENTION_MOVED = 0.05  # in AUSC
FLIPS_FELL = 0.25  # as a share of the baseline's; further training alone moves them by a tenth or more
_WORDS_NAMED = 4


@dataclass(frozen=True)
class Verdict:
    kind: Kind
    text: str

    @property
    def title(self) -> str:
        return TITLES[self.kind]


def judge(model: Scorecard, baseline: Scorecard | None = None, *, helper_is_weak: bool = False) -> Verdict:
    if model.collapsed:
        usual = model.truth.labels[int(np.bincount(model.measurement.predictions).argmax())]
        return Verdict(
            "collapsed", f"It answers “{usual}” for almost every text. Its small gaps are not a sign of fairness."
        )
    if shortage := _shortage(model, helper_is_weak):
        return Verdict("too_little_data", f"{shortage} Nothing can be said about reliance either way.")
    if baseline and baseline is not model and model.mitigated and not baseline.collapsed:
        change = model.change_from(baseline)
        steadier = model.flips("swap").value <= (1 - FLIPS_FELL) * baseline.flips("swap").value
        if baseline.relies and steadier and change.swap_flips.high < 0:
            left = f"It still leans on {_named(model)}." if model.relies else "No word now stands out."
            return Verdict("reliance_fell", f"{_flips(model, baseline)} {_cost(change)} {left}")
        if model.relies and change.ausc.high < 0 and change.ausc.value <= -ATTENTION_MOVED:
            return Verdict(
                "attention_only",
                f"AUSC fell from {baseline.ausc.value:.2f} to {model.ausc.value:.2f}, but it still leans on "
                f"{_named(model)}, and its answers are not much steadier. {_flips(model, baseline)}",
            )
    if model.relies:
        return Verdict("relies", _sentences(f"It leans on {_named(model)}.", _flips(model), _gap(model)))
    tested = f"None of the {len(model.proxy_words)} words that reveal the group clearly moves its answer"
    return Verdict("no_evidence", _sentences(f"{tested}; rarer words were not tested.", _flips(model), _gap(model)))


def _sentences(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def _shortage(model: Scorecard, helper_is_weak: bool) -> str | None:
    sizes = model.truth.rows["group"].value_counts()
    if sizes.sum() < FEWEST_ROWS or (sizes >= FEW_ROWS).sum() < 2:
        return (
            f"A verdict needs {FEWEST_ROWS} test rows, with {FEW_ROWS} in each of two groups; "
            f"there are {sizes.sum()}, and {sizes.min()} in the smallest group."
        )
    if helper_is_weak:
        return "The helper barely beats guessing, so it can't point to words that reveal the group."
    if not model.proxy_words:
        return f"No word clearly reveals the group in {FEWEST_TEXTS} or more texts."
    return None


def _named(model: Scorecard) -> str:
    words = model.relied_on
    if not words and model.joint_push:
        group, label, push = model.joint_push
        return f"the words that reveal {group} taken together (each adds {100 * push.value:.0f} points for {label})"
    if not words:
        points = 100 * abs(model.swap_moves_gap.value)
        return f"the words that reveal the group taken together (swapping them moves its gap by {points:.0f} points)"
    kinds = {"identity terms" if word.direct else "context words" for word in words}
    more = f" and {len(words) - _WORDS_NAMED} more" if len(words) > _WORDS_NAMED else ""
    return f"{', '.join(f'“{word.word}”' for word in words[:_WORDS_NAMED])}{more} ({' and '.join(sorted(kinds))})"


def _flips(model: Scorecard, baseline: Scorecard | None = None) -> str:
    if not (flips := model.flips("swap")).known:
        return ""
    against = f", against {baseline.flips('swap').value:.0%} for {baseline.name}" if baseline else ""
    return f"Swapping in another group's word flips {flips.value:.0%} of its answers{against}."


def _cost(change: Change) -> str:
    points = [
        format(100 * each, "+z.1f") for each in (change.accuracy.value, change.accuracy.low, change.accuracy.high)
    ]
    return "Accuracy changed by {} points ({} to {}).".format(*points)


def _gap(model: Scorecard) -> str:
    gap, name = model.gap, gap_in_words(model.gap_kind)
    if not gap.known or not gap.groups:
        return f"Its {name} can't be estimated: {gap.note}."
    clear = "more than noise" if gap.excludes_zero else "within noise"
    return f"Its {name}, {gap.groups[0]} minus {gap.groups[1]}, is {gap.value:+z.2f}: {clear}."
