"""How each term of a table goes with the groups, and with the labels."""

import math
from collections.abc import Collection
from copy import copy
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from fairexplain.cues.association import Association, associate, p_of_one
from fairexplain.cues.passages import repeated_words
from fairexplain.cues.streams import Lexicon, Stream
from fairexplain.cues.suite import Cue
from fairexplain.cues.terms import count_terms, occurrences, parts_of, size_of, words_of
from fairexplain.data.groups import Attributes, every_group
from fairexplain.data.identity import is_identity_term, naming_terms
from fairexplain.data.labelling import Labelling
from fairexplain.data.languages.language import Language
from fairexplain.data.splits import lowest_hashes, with_hashes
from fairexplain.process import return_freed_memory

MOST_TEXTS = 25_000
FEWEST_TEXTS = 8
FEWEST_FOR_THE_HELPER = 5
# A term is evidence if its odds ratio for a label is surely above the first, or is above the second and surely
# above 1. A rare insult can't show more than that.
EVIDENCE_SURELY, EVIDENCE_LIKELY = math.log(2), math.log(3)
_ROWS_FOR_LENGTH_BANDS = 300
_MUCH_REPEATED = 0.2  # of the words
_NARROWEST_BAND = 4  # words


class Census:
    """Texts are compared with others of like length and language, or every word would go with some group."""

    def __init__(
        self,
        rows: pd.DataFrame,
        attributes: Attributes,
        language: Language,
        labelling: Labelling | None = None,
        lexicon: Lexicon | None = None,
    ) -> None:
        self.language = language
        self.attributes = [each for each in attributes if not each.crossed]
        self.groups = every_group(self.attributes)
        grouped = rows[rows["group"] != ""]
        rows = lowest_hashes(grouped, MOST_TEXTS, by="group")
        self.sampled_from = len(grouped) if len(rows) < len(grouped) else 0
        # Copies of one text are one witness. In hash order, nothing depends on how the table was sorted.
        rows = with_hashes(rows).sort_values(["hash", "text", "label", "group"]).drop_duplicates("hash")
        stream = Stream.of(rows["text"], lexicon)
        is_first = stream.first_of_near_copies(rows.groupby(["label", "group"], sort=False).ngroup().to_numpy())
        self.rows = rows[is_first]
        self._stream = stream.only(is_first)
        self.counts = count_terms(self._stream, FEWEST_FOR_THE_HELPER)
        return_freed_memory()  # the counting's arrays, whose place Python's own objects would not take
        self._outcomes = _outcomes(self.rows, labelling)
        self.labels = list(self._outcomes)
        cells = self.rows["group"]
        self.members = np.hstack([each.members(cells) for each in self.attributes])
        self.known = [known for each in self.attributes for known in [each.known(cells)] * len(each.groups)]
        alike = self.rows.filter(["language"]).assign(band=_length_bands(self.counts.lengths))
        self._by_label, self._by_group = (
            self.rows.groupby([self.rows[role], *(column for _, column in alike.items())]).ngroup().to_numpy()
            for role in ("label", "group")
        )
        self._identity = naming_terms(self.groups, language)

    def with_passages_once(self) -> "Census":
        """Each repeated passage counts only in the first text that holds it. Itself, if little is repeated."""
        repeated = repeated_words(self._stream)
        if repeated.sum() < _MUCH_REPEATED * np.count_nonzero(self._stream.numbers):
            return self
        twin = copy(self)
        for name in ("with_groups", "with_labels", "evidence"):
            vars(twin).pop(name, None)
        once = self._stream._replace(numbers=np.where(repeated, 0, self._stream.numbers))
        twin.counts = count_terms(once, FEWEST_FOR_THE_HELPER)
        return twin

    @cached_property
    def with_groups(self) -> list[Association]:
        return [self.with_group(group, self.counts.present) for group in range(len(self.groups))]

    @cached_property
    def with_labels(self) -> list[Association]:
        return self._with_labels(self.counts.present)

    def with_group(self, group: int, present: sparse.csc_array) -> Association:
        """The group against the rest, within labels."""
        return associate(present, self.members[:, group], self._strata(group, slice(None)))

    def p_among(self, texts: np.ndarray, holds: np.ndarray, group: int) -> float:
        """The p of `with_group` for one term, within some texts."""
        return p_of_one(holds, self.members[texts, group], self._strata(group, texts))

    @cached_property
    def evidence(self) -> dict[str, tuple[str, ...]]:
        """The terms that predict labels within groups, each with those labels."""
        return self._evidence(self.counts.terms, self.with_labels)

    def cue(self, term: str, group: int, texts: int, reveal: np.ndarray, evidence: tuple[str, ...] = ()) -> Cue:
        value, low, high = (round(bound, 3) if math.isfinite(bound) else None for bound in reveal.tolist())
        labels = (self.evidence.get(each) for each in (term, *parts_of(term)))
        return Cue(
            term=term,
            group=self.groups[group],
            texts=texts,
            reveal=(value, low, high),
            direct=self.is_direct(term),
            dialect=not self.language.dialect.isdisjoint(words_of(term)),
            evidence_for=next(filter(None, labels), evidence),
            by_another_word=any(word in self.evidence and not self._is_the_group(word) for word in words_of(term)),
        )

    def is_direct(self, term: str) -> bool:
        return any(is_identity_term(each, self._identity) for each in (term, *parts_of(term)))

    def _is_the_group(self, word: str) -> bool:
        return word in self.language.dialect or self.is_direct(word)

    @property
    def label_words(self) -> dict[str, tuple[str, ...]]:
        return {term: own for term, own in self.evidence.items() if size_of(term) == 1 and not self._is_the_group(term)}

    def added_cue(self, term: str, group: str | None = None) -> Cue:
        """A user's own cue, however rare. Unless they name its group, it gets the one that it goes with most."""
        holds = np.array([[bool(occurrences(text, {term}))] for text in self.rows["text"]], dtype=np.float32)
        present = sparse.csc_array(holds)
        found = [self.with_group(each, present) for each in range(len(self.groups))]
        chosen = self.groups.index(group) if group else int(np.argmax([each.z[0] for each in found]))
        evidence = self._evidence([term], self._with_labels(present)).get(term, ())
        return self.cue(term, chosen, int(holds.sum()), found[chosen].bounds()[0], evidence).changed(added=True)

    def texts_with(self, term: str, most: int) -> Collection[str]:
        at = self.counts.position.get(term)
        return [] if at is None else list(self.rows["text"].iloc[self.counts.texts_with(at)[:most]])

    def smaller_sides(self) -> list[int]:
        """For each group, its texts or the rest's, whichever are fewer. Each language counts apart."""
        languages = np.asarray(self.rows.get("language", np.zeros(len(self.rows))))
        sides = (
            pd.DataFrame({"own": own, "rest": known & ~own})
            for own, known in zip(self.members.T, self.known, strict=True)
        )
        return [int(each.groupby(languages).sum().min(axis=1).sum()) for each in sides]

    def _strata(self, group: int, texts: np.ndarray | slice) -> np.ndarray:
        return np.where(self.known[group][texts], self._by_label[texts], -1)

    def _with_labels(self, present: sparse.csc_array) -> list[Association]:
        return [associate(present, own == 1, np.where(own < 0, -1, self._by_group)) for own in self._outcomes.values()]

    def _evidence(self, terms: list[str], with_labels: list[Association]) -> dict[str, tuple[str, ...]]:
        labels: dict[str, tuple[str, ...]] = {}
        for label, found in zip(self.labels, with_labels, strict=True):
            surely, likely = found.bounds()[:, 1] > EVIDENCE_SURELY, found.log_odds > EVIDENCE_LIKELY
            for at in np.flatnonzero(surely | (likely & (found.p < 0.025))):
                labels[terms[at]] = (*labels.get(terms[at], ()), label)
        return labels


def _outcomes(rows: pd.DataFrame, labelling: Labelling | None) -> dict[str, np.ndarray]:
    """For each label: 1 where a row has it, 0 where it has not, and −1 where that is unknown."""
    if not labelling or not labelling.independent:
        return {label: (rows["label"] == label).to_numpy(dtype=np.int8) for label in sorted(set(rows["label"]))}
    return {
        label: has.fillna(-1).to_numpy(dtype=np.int8)
        for name, own in labelling.as_columns(rows).items()
        for label, has in zip(labelling.classes(name), (1 - own, own), strict=True)
    }


def _length_bands(lengths: np.ndarray) -> np.ndarray:
    """Thirds, unless lengths are so alike that a cue itself would decide a text's band, and so could never show."""
    cuts = np.quantile(lengths, [1 / 3, 2 / 3]) if len(lengths) >= _ROWS_FOR_LENGTH_BANDS else np.zeros(2)
    return np.searchsorted(cuts, lengths) if np.ptp(cuts) >= _NARROWEST_BAND else np.zeros(len(lengths), dtype=int)
