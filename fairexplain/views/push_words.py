"""What cues do to a model, in words."""

from fairexplain.metrics.outputs.outputs import Outputs
from fairexplain.metrics.proxies import ProxyWord
from fairexplain.metrics.pushes import Push, points_at_the_boundary
from fairexplain.metrics.scorecards import Scorecard
from fairexplain.wording import counted, listed, points, quoted, sentences

_SMALL_POINTS = 5
_WORDS_NAMED = 4


def unit(outputs: Outputs) -> str:
    """That a model's pushes are in."""
    return "log-odds" if outputs.rules.graded else "share of answers"


def leaning(model: Scorecard, verb: str = "leans") -> str:
    words, groups = model.reliance.relied_on, model.reliance.relied_groups
    if not words:
        group, push = max(groups.items(), key=lambda each: each[1].points)
        together = f"No cue stands out alone, but it {verb} on those of {listed(list(groups))} together."
        return f"{together} Adding one of {group}'s to a short text {_does(model, push)}."
    direct, strongest = sum(word.cue.direct for word in words), max(words, key=_points)
    gives = "gives" if len(words) == 1 else "give"
    how = "by naming it" if direct == len(words) else f"({direct} by naming it)" if direct else "without naming it"
    return sentences(
        f"It {verb} on {quoted([word.word for word in words], _WORDS_NAMED)}, which {gives} a group away {how}.",
        f"Adding “{strongest.word}” to a short text {_does(model, strongest.push)}." if strongest.push else "",
    )


def cost(model: Scorecard) -> str:
    if not (own := model.reliance.cost).tried:
        return ""
    mended = f"fixes {counted(own.wrong_with, 'wrong answer')}" if own.wrong_with else "fixes no wrong answer"
    broken = f", and breaks {counted(own.right_with, 'right one')}" * bool(own.right_with)
    return f"Removing these words from {counted(own.tried, 'real text')} {mended}{broken}."


def nothing(model: Scorecard) -> str:
    reliance = model.reliance
    fair_game, texts = sum(not word.evidence for word in reliance.tested), f"these {reliance.suite.searched:,} texts"
    missed = "It could still lean on a word that is too rare to show in them."
    if not reliance.words:
        return f"No word or phrase clearly gives the group away in {texts}, so none was tested. {missed}"
    if not fair_game:
        return f"Every cue tested in {texts} is also evidence for the label, so none could accuse it. {missed}"
    tested, excused = len(reliance.tested), len(reliance.tested) - fair_game
    lead = f"None of the {tested:,} cues tested moves it" if tested > 1 else "The one cue tested does not move it"
    aside = f", leaving aside {excused:,} that {'is' if excused == 1 else 'are'} fair evidence" * bool(excused)
    return f"{lead} clearly more than ordinary words do{aside}. {unseen(model)}"


def unseen(model: Scorecard) -> str:
    push = model.reliance.pushes.unseen
    if not model.answers.outputs.rules.graded:
        return f"A cue that changes under {min(push, 1):.0%} of answers could have been missed."
    if model.answers.outputs.scale.margin:
        return f"A cue that moves its score by under {push:.2g} could have been missed."
    most = points(points_at_the_boundary(push) / 100)
    return f"A cue that moves its probability by under {most} could have been missed."


def untested(model: Scorecard) -> str:
    found, left = len(model.reliance.words), len(model.reliance.words) - len(model.reliance.tested)
    return f"{left:,} of the data's {found:,} cues {'was' if left == 1 else 'were'} not tested." * bool(left)


def _points(word: ProxyWord) -> float:
    return word.push.points if word.push else 0


def _does(model: Scorecard, push: Push) -> str:
    """A sure model's probability hardly moves, so the size is also given for a text that it is unsure of."""
    outputs, label = model.answers.outputs, model.target.spoken(push.label)
    if not outputs.rules.graded:
        return f"turns {push.size.value:.0%} of its answers to “{label}”"
    if outputs.scale.margin:
        return f"raises its score for “{label}” by {push.size.value:.2g}"
    size, most = (
        points(push.points / 100, ".0f" if push.points >= 9.5 else "z.1f"),
        points_at_the_boundary(push.size.value),
    )
    small = ", which is small" * (push.points < _SMALL_POINTS)
    unsure = f" (up to {most:.0f} where the model is unsure)" * (round(most) > round(push.points))
    return f"makes “{label}” {size} likelier on average{small}{unsure}"
