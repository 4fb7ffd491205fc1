"""From whatever a function returns, or a column of past answers holds, to shares of a table's labels."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from scipy.special import softmax

from fairexplain.data.labelling import Labelling, negated
from fairexplain.data.values import as_typed, category_key, matching
from fairexplain.errors import FairexplainError
from fairexplain.models.outputs import OutputPlaces, Outputs, Scale
from fairexplain.models.predictor import Match, OutputNames, match, meaning
from fairexplain.wording import value_in_words

UNNAMED = "\0"  # the output of a model that gives one number: the positive label's

_ROUNDING = 0.011


class Decided(NamedTuple):
    """An estimator's scores, and what its `predict` made of them: 1 or 0 for each output."""

    scores: dict[str, float]
    said: dict[str, float]


# Scores by output, with NaN for a head that gives none; or bare labels; or no answer.
Reply = dict[str, float] | Decided | frozenset[str] | None


def without_decision(reply: Reply) -> dict[str, float] | frozenset[str] | None:
    return reply.scores if isinstance(reply, Decided) else reply


class Question(Protocol):
    """A target, as far as a model needs to know it."""

    @property
    def name(self) -> str: ...

    @property
    def label(self) -> str: ...

    @property
    def threshold(self) -> float | None: ...


def each_reply(result: Any) -> list[Any] | None:
    """None if it is no sequence of replies."""
    if hasattr(result, "columns"):
        result = {name: result[name].to_numpy() for name in result.columns}
    if isinstance(result, Mapping):  # a list for each output
        if not all(np.iterable(each) and not isinstance(each, str) for each in result.values()):
            return None
        return [dict(zip(result, row, strict=True)) for row in zip(*result.values(), strict=True)]
    return list(result) if np.iterable(result) and not isinstance(result, str) else None


def as_reply(given: Any) -> Reply:
    """Raises TypeError or ValueError for what is none. Whole numbers stay whole, since they may be labels."""
    if isinstance(given, str):
        return frozenset([given.strip()]) if given.strip() else None
    if isinstance(given, Mapping):
        scores = {given["label"]: given["score"]} if given.keys() == {"label", "score"} else given
    elif np.iterable(given) and not isinstance(given, bytes):
        items = list(given)
        if all(isinstance(item, str) for item in items):
            return frozenset(items)
        if all(isinstance(item, Mapping) for item in items):  # as a pipeline of transformers gives them
            scores = {item["label"]: item["score"] for item in items}
        else:
            scores = dict(enumerate(items)) if len(items) > 1 else {UNNAMED: items[0]}
    else:
        scores = {UNNAMED: given}
    numbers = {str(output): _number(score) for output, score in scores.items()}
    return None if all(map(math.isnan, numbers.values())) else numbers


def _number(value: Any) -> float:
    if isinstance(value, str | bytes):
        raise TypeError
    if isinstance(value, int | np.integer | np.bool_):
        return int(value)
    return (
        math.nan if value is None else as_typed(float(value if isinstance(value, float) else np.asarray(value).item()))
    )


@dataclass(frozen=True, kw_only=True)
class Hints:
    """What a user, or an estimator, has said of the replies."""

    positive: str | None = None  # what one unnamed number is of, where no table says
    scale: Scale | None = None
    threshold: float | None = None  # a user's, which implies a scale
    own_thresholds: Mapping[str, float] = field(default_factory=dict)  # by output, on its scale
    independent: bool | None = None
    follows_no_threshold: bool = False  # known of an estimator's `predict` from earlier answers

    @classmethod
    def given(
        cls, scale: object, thresholds: float | Mapping[str, float] | None, positive: str | None = None
    ) -> "Hints":
        highest = max(thresholds.values(), default=None) if isinstance(thresholds, Mapping) else thresholds
        return cls(positive=positive, scale=Scale.parse(scale), threshold=highest)


@dataclass
class Seen:
    """What the replies so far have in common."""

    outputs: dict[tuple[str, ...], None] = field(default_factory=dict)  # each set that was scored together
    labels: set[str] = field(default_factory=set)
    has_lists: bool = False
    lowest: float = math.inf
    highest: float = -math.inf
    whole: set[int] | None = field(default_factory=set)  # the numbers, for as long as all are whole
    add_up: bool | None = None  # None until a reply has all its scores

    def add(self, replies: Iterable[Reply]) -> None:
        for reply in map(without_decision, replies):
            if isinstance(reply, frozenset):
                self.labels |= reply
                self.has_lists |= len(reply) != 1
            elif reply:
                scores = [each for each in reply.values() if not math.isnan(each)]
                self.outputs[tuple(reply)] = None
                self.lowest, self.highest = min(self.lowest, *scores), max(self.highest, *scores)
                if len(scores) == len(reply) and self.add_up is not False:
                    self.add_up = len(scores) > 1 and abs(sum(scores) - 1) <= _ROUNDING * len(scores)
                if self.whole is not None and all(isinstance(each, int) for each in scores):
                    self.whole.update(map(int, scores))
                else:
                    self.whole = None

    @property
    def names(self) -> OutputNames:
        if list(self.outputs) == [(UNNAMED,)]:  # whole numbers may be labels
            return OutputNames(tuple(map(str, sorted(self.whole or ()))), is_complete=self.whole is None)
        scored = dict.fromkeys(name for each in self.outputs for name in each if name != UNNAMED)
        is_complete = len(self.outputs) == 1 and len(scored) > 1
        return OutputNames((*scored, *sorted(self.labels)), is_complete)

    def __bool__(self) -> bool:
        return bool(self.outputs or self.labels or self.has_lists)


@dataclass(frozen=True)
class Interpreter:
    seen: Seen
    hints: Hints
    wanted: Labelling | None = None  # without one, the model answers in its own labels
    label_map: Mapping[str, str] = field(default_factory=dict)

    @property
    def outputs(self) -> Outputs:
        if self._gives_labels:
            labelling = self._labelling(sorted(self._labels_seen))
            return Outputs(labels=labelling.labels, kind="hard-independent" if labelling.independent else "hard")
        names = next(iter(self.seen.outputs))
        found, scale = self._match(names), self._scale
        is_independent = found.is_independent(self._is_independent)
        if self.seen.whole is not None and self.seen.whole <= {0, 1} and not self.hints.scale:
            return Outputs(labels=found.labels, kind="hard-independent" if is_independent else "hard")
        own = {found.meanings[name]: bar for name, bar in self.hints.own_thresholds.items() if name in found.meanings}
        return Outputs(
            labels=found.labels,
            kind="independent" if is_independent else "exclusive",
            scale=scale,
            thresholds={label: float(scale.share(bar)) for label, bar in own.items()},
        )

    def shares(self, replies: Sequence[Reply]) -> np.ndarray:
        """[replies, labels], with NaN where there is no answer."""
        labels = self.outputs.labels
        shares = np.full((len(replies), len(labels)), np.nan)
        alike: dict[tuple[str, ...] | frozenset[str], list[int]] = {}
        gives_labels, scores = self._gives_labels, {}
        for at, reply in enumerate(map(without_decision, replies)):
            if isinstance(reply, dict) and not gives_labels:
                alike.setdefault(tuple(reply), []).append(at)
                scores[at] = list(reply.values())
            elif reply is not None:
                alike.setdefault(frozenset(map(str, reply.values()) if isinstance(reply, dict) else reply), []).append(
                    at
                )
        for shape, positions in alike.items():
            if isinstance(shape, frozenset):
                shares[positions] = self._of_labels(shape)
            else:
                shares[positions] = self._of_scores(shape, np.array([scores[at] for at in positions], dtype=float))
        return shares

    def reading(self, target: Question) -> OutputPlaces:
        outputs, meanings = self.outputs, dict[str, str]()
        for names in self.seen.outputs:
            meanings |= dict.fromkeys(names, "") | dict(self._match(names).meanings)
        label = outputs.labels[outputs.position(target.name, target.label)]
        signs: dict[str, Literal[1, -1]] = {name: 1 for name, meant in meanings.items() if meant == label}
        signs = signs or {name: -1 for name, meant in meanings.items() if meant}
        thresholds = dict(self.hints.own_thresholds)
        if target.threshold is not None and 1 in signs.values():
            thresholds = (thresholds if self._is_independent else {}) | dict.fromkeys(signs, target.threshold)
        return OutputPlaces(
            signs=signs,
            others=tuple(name for name in meanings if name not in signs),
            independent=self._is_independent,
            scale=self._scale,
            thresholds=thresholds,
            label_map=dict(self.label_map),
        )

    @property
    def _gives_labels(self) -> bool:
        seen = self.seen
        if seen.outputs and (seen.labels or seen.has_lists):
            raise FairexplainError("It gives labels for some texts, and scores for others. It must keep to one.")
        if not seen.outputs:
            return True
        if (
            seen.whole is None
            or list(seen.outputs) != [(UNNAMED,)]
            or self.hints.scale
            or self.hints.threshold is not None
        ):
            return False
        # Whole numbers name classes, except that 1 and 0 say yes and no to a question with two answers.
        named = {category_key(label) for label in self.wanted.labels} if self.wanted else set()
        is_yes_or_no = not self.wanted or (self.wanted.is_binary and not (named - {"0"}) >= {"1", "2"})
        return not (is_yes_or_no and seen.whole <= {0, 1})

    @property
    def _labels_seen(self) -> set[str]:
        return self.seen.labels or set(map(str, self.seen.whole or ()))

    @property
    def _is_independent(self) -> bool:
        if self.hints.independent is not None:
            return self.hints.independent
        names, wanted = next(iter(self.seen.outputs)), self.wanted
        if len(names) == 1 or (wanted and wanted.independent):
            return True
        if self._scale == Scale():
            return not self.seen.add_up
        return not (wanted and all(meaning(name, wanted, self.label_map) for name in names))

    @property
    def _scale(self) -> Scale:
        lowest, highest = self.seen.lowest, self.seen.highest
        scale = self.hints.scale or Scale.implied(lowest, highest, self.hints.threshold)
        if not scale.nearly_holds(lowest, highest):
            raise FairexplainError(
                f"Its scores run from {lowest:g} to {highest:g}, and not from {scale.low:g} to {scale.high:g}. State "
                "their scale, as in --score-scale 0,100 or --score-scale margin."
            )
        return scale

    def _labelling(self, own: Sequence[str]) -> Labelling:
        """The table's or, with none, one made of the labels that the model has given."""
        if self.wanted:
            return self.wanted
        positive = self.hints.positive
        own = [*own, *([positive] if positive and len(own) < 2 and not matching(positive, own) else [])]
        if self.seen.has_lists or len(own) > 1:
            return Labelling.of(own or ["positive"], independent=self.seen.has_lists)
        return Labelling.of((negated(own[0]), own[0]) if own else ("negative", "positive"))

    def _match(self, names: tuple[str, ...]) -> Match:
        is_yes_or_no = names in ((UNNAMED,), ("False", "True"))
        if not self.wanted and not is_yes_or_no and len(names) > 1:
            own = tuple(dict.fromkeys(name for each in self.seen.outputs for name in each))
            return Match(own if set(own) == set(names) else names, {name: name for name in names})
        labelling = self._labelling([] if is_yes_or_no else sorted({each[0] for each in self.seen.outputs}))
        if names == (UNNAMED,) and not labelling.is_binary:
            raise FairexplainError(
                f"It gives one number, and the table has {len(labelling.labels)} labels. Give a score for each label."
            )
        implied = {}
        if names == (UNNAMED,) and (one := self._mapped_one(labelling)):
            implied = {UNNAMED: one}
        elif is_yes_or_no and not meaning(names[-1], labelling, self.label_map):
            implied = {names[-1]: labelling.first_label if self.wanted else labelling.labels[-1]}
        elif labelling.independent and names == tuple(map(str, range(len(labelling.labels)))):
            implied = dict(zip(names, labelling.labels, strict=True))  # in the order of the label columns
        return match(names, self._is_independent, labelling, {**implied, **self.label_map})

    def _mapped_one(self, labelling: Labelling) -> str | None:
        """The label that the user has said an answer of 1 is, or that 0 is not."""
        if self.seen.whole is None or not self.seen.whole <= {0, 1}:
            return None
        one, zero = (matching(each, self.label_map) and meaning(each, labelling, self.label_map) for each in "10")
        return one or next((label for label in labelling.labels if zero and label != zero), None)

    def _of_scores(self, names: tuple[str, ...], scores: np.ndarray) -> np.ndarray:
        found, scale, independent, labels = self._match(names), self._scale, self._is_independent, self.outputs.labels
        if set(found.labels) != set(labels):
            raise FairexplainError("It scores different labels for different texts. It must score them all for each.")
        shares = softmax(scores, axis=1) if scale.margin and not independent else scale.share(scores)
        if not independent:  # classes share one answer, which needs them all
            shares[np.isnan(scores).any(axis=1)] = np.nan
        return Match(labels, found.meanings).apply(names, shares, independent=independent)

    def _of_labels(self, given: frozenset[str]) -> np.ndarray:
        """A label that is mapped to nothing is no answer. In a list, those not asked about are left out."""
        labelling = self._labelling(sorted(self._labels_seen))
        if any(self.label_map.get(matching(label, self.label_map) or "") == "" for label in given):
            return np.full(len(labelling.labels), np.nan)
        meanings = {label: meaning(label, labelling, self.label_map) for label in self._labels_seen}
        meant = {meanings[label] for label in given}
        if labelling.independent or (self.seen.has_lists and labelling.is_binary):
            fits = not meanings or any(meanings.values())
        else:
            fits = len(meant) == 1 and None not in meant
        if not fits:
            said = ", ".join(value_in_words(label) for label in sorted(given or meanings)[:8])
            raise FairexplainError(
                f"It answers {said}, and the table has {', '.join(labelling.labels)}. Map each answer to one of those, "
                "as in --map ANSWER=LABEL; or to nothing, as in --map ANSWER=, if it is no answer. A column of "
                "scores is a --score-column."
            )
        if labelling.is_binary and self.seen.has_lists:  # a list that lacks the label says no
            says_yes = labelling.first_label in meant
            meant = {label for label in labelling.labels if (label == labelling.first_label) == says_yes}
        return np.array([label in meant for label in labelling.labels], dtype=float)
