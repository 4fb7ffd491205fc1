"""A table to retrain on, for a model that can't be changed here: a weight for each row, and counterfactual copies."""

import math
import random
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property

import pandas as pd

from fairexplain.cues.suite import Cue, Suite
from fairexplain.cues.terms import occurrences, words_of
from fairexplain.data.groups import in_words
from fairexplain.data.identity import IdentityTerms
from fairexplain.data.labelling import Labelling
from fairexplain.data.words import Word, match_case, replace_words, word_keys

_ALIKE = 0.5  # Bhattacharyya's coefficient of two cues' neighbours

Neighbour = tuple[str, str]  # a side, and the word there


def row_weights(rows: pd.DataFrame) -> pd.Series:
    """Kamiran and Calders' (2012), under which label and group are independent. Each mix of groups counts as one.

    They multiply the table's own weights, by which the rows are also counted.
    """
    own = rows["weight"] if "weight" in rows else pd.Series(1.0, rows.index)
    known = rows.assign(weight=own)[(rows["group"] != "") & (own > 0)]
    group, label, both = (known.groupby(by)["weight"].transform("sum") for by in ("group", "label", ["group", "label"]))
    return own * (group * label / (both * known["weight"].sum())).reindex(rows.index, fill_value=1.0)


class Counterfactuals:
    """Copies of texts with another group's words, where the table shows that someone could have written them."""

    def __init__(self, texts: pd.Series, suite: Suite) -> None:
        self._suite, self._identity = suite, IdentityTerms({cue.group for cue in suite.cues}, suite.language)
        self._cues = [
            cue
            for cue in suite.tested
            if not (cue.evidence or cue.direct) and all(map(suite.language.is_content, words_of(cue.term)))
        ]
        self._around: dict[str, Counter[Neighbour]] = {cue.term: Counter() for cue in self._cues}
        for text in texts.drop_duplicates():
            for term, _, neighbours in self._places(text):
                self._around[term].update(neighbours)
        self._alike = {cue.term: [other for other in self._cues if self._are_alike(cue, other)] for cue in self._cues}

    def of(self, text: str) -> str:
        """Names of groups are swapped with their grammar. Evidence stays, since the label rests on it."""
        evidence = [cue.term for cue in self._suite.cues if cue.evidence]
        taken = [span for spans in occurrences(text, evidence).values() for span in spans]
        draw, changes = random.Random(text), self._identity.changes(text) if self._swaps_names else {}
        changes = changes if all(_is_clear_of(span, taken) for span in changes) else {}
        for term, span, neighbours in self._places(text):
            fitting = [
                other for other in self._alike[term] if all(self._around[other.term][each] for each in neighbours)
            ]
            if fitting and _is_clear_of(span, [*taken, *changes]):
                changes[span] = match_case(self._suite.spelled(draw.choice(fitting).term), span.text)
        return replace_words(text, changes)

    @cached_property
    def _swaps_names(self) -> bool:
        return any(cue.direct for cue in self._suite.cues)

    def _places(self, text: str) -> Iterator[tuple[str, Word, list[Neighbour]]]:
        for term, spans in occurrences(text, self._around).items():
            for span in spans:
                before, after = word_keys(text[: span.start])[-1:], word_keys(text[span.end :])[:1]
                yield term, span, [("before", "".join(before)), ("after", "".join(after))]

    def _are_alike(self, cue: Cue, other: Cue) -> bool:
        """Whether they are two groups', and keep the same company, as words of one part of speech do."""
        own, theirs = self._around[cue.term], self._around[other.term]
        shared = sum(math.sqrt(count * theirs[each]) for each, count in own.items())
        return cue.group != other.group and shared > _ALIKE * math.sqrt(own.total() * theirs.total())


def _is_clear_of(span: Word, others: Iterable[Word]) -> bool:
    """Neither over nor beside any, whose change would leave it with a neighbour that was not checked."""
    return all(span.end + 1 < other.start or other.end + 1 < span.start for other in others)


def rebalanced(rows: pd.DataFrame, suite: Suite, labelling: Labelling) -> pd.DataFrame:
    """Each row, then its copy if it has one. The two share the row's number and weight."""
    rows = rows[["text", "label", "group"]].assign(weight=row_weights(rows), counterfactual=0)
    copies = rows.assign(text=rows["text"].map(Counterfactuals(rows["text"], suite).of), counterfactual=1)
    table = pd.concat([rows, copies[copies["text"] != rows["text"]]]).sort_index(kind="stable")
    shares = table.groupby(level=0)["label"].transform("size").to_numpy()
    if labelling.independent:
        columns = labelling.as_columns(rows).astype("Int8")
        table = table.drop(columns="label").join(columns)
    return table.assign(
        group=table["group"].map(in_words), row_weight=table["weight"], weight=table["weight"].to_numpy() / shares
    )
