"""The words that a correction may weigh. They are proposed from the rows' scores, with no call to the model."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import expit

from fairexplain.audit.rates import GAP_OF, OPPOSITE, Error, rated_groups
from fairexplain.audit.targets import Target
from fairexplain.data.identity import is_identity_term
from fairexplain.data.words import is_term

MOST_PROPOSED, MOST_NAMING = 40, 30
_FEWEST_HOLDERS, _LONGEST = 10, 30
_SURENESS = 2.0  # standard errors
_SHARPNESS = 2.5
_AIMED_AT = 0.6  # of the worst group's rate
_EVIDENCE = 3.0  # an odds ratio


def storable(held: Sequence[set[str]], texts: np.ndarray) -> tuple[list[str], sparse.csr_array]:
    """The words that a fix's file may hold, and [rows, words]. A number, or a word of few texts, could be someone's."""
    from sklearn.feature_extraction.text import CountVectorizer  # a second to import

    counter = CountVectorizer(analyzer=lambda own: [*own, ""], dtype=np.float64)
    present, words = sparse.csr_array(counter.fit_transform(held)), counter.get_feature_names_out()
    holders = present[np.unique(texts, return_index=True)[1]].sum(axis=0)
    kept = [
        at
        for at in np.flatnonzero(holders >= _FEWEST_HOLDERS)
        if is_term(words[at]) and len(words[at]) <= _LONGEST and not any(map(str.isdigit, words[at]))
    ]
    return words[kept].tolist(), present[:, kept]


@dataclass(frozen=True)
class Candidates:
    words: Sequence[str]
    present: sparse.csr_array  # [rows, words]
    margins: np.ndarray
    target: Target
    error: Error
    names: Collection[str]  # the words for groups

    def among(self, rows: np.ndarray) -> list[int]:
        """Those whose texts hold more of the errors to be mended than of the answers that would be spoilt.

        For false alarms, so are the commonest names of groups. For misses, a word counts against its texts, so it
        must be evidence of the label, and no such name.
        """
        gains = self._gains(rows)
        sureness = (gains @ self.present) / np.sqrt(gains**2 @ self.present).clip(1e-12)
        is_allowed = ~self._is_name & (self._is_evidence(rows) if self.error == "misses" else True)
        proposed = [at for at in np.argsort(-sureness, kind="stable") if is_allowed[at] and sureness[at] > _SURENESS]
        commonest = np.argsort(-(rows @ self.present), kind="stable")
        names = commonest[self._is_name[commonest]] if self.error == "false-alarms" else ()
        return [*proposed[:MOST_PROPOSED], *names[:MOST_NAMING]]

    @cached_property
    def _is_name(self) -> np.ndarray:
        return np.array([is_identity_term(word, self.names) for word in self.words], dtype=bool)

    @cached_property
    def _groups(self) -> dict[str, np.ndarray]:
        return rated_groups(self.target, self.error)

    def _gains(self, rows: np.ndarray) -> np.ndarray:
        """For each row: what a slight move from the error is worth, where that of all rows alike is worth nothing."""
        target, unit = self.target, np.sqrt(np.mean(self.margins**2)) or 1
        soft = expit(_SHARPNESS * self.margins / unit)
        sides = np.array([*self._groups.values(), target.counted(GAP_OF[OPPOSITE[self.error]])]) * rows * target.weights
        sides /= sides.sum(axis=1, keepdims=True).clip(1e-12)
        rates = sides[:-1] @ ((self.margins >= 0) == (self.error == "false-alarms"))
        mended, spoilt = (
            each * soft * (1 - soft) for each in ((rates - _AIMED_AT * rates.max()).clip(0) @ sides[:-1], sides[-1])
        )
        return np.asarray(mended / (mended.sum() or 1) - spoilt / (spoilt.sum() or 1))

    def _is_evidence(self, rows: np.ndarray) -> np.ndarray:
        """Within groups, by Mantel and Haenszel's odds ratio."""
        is_true, agreeing, opposed = self.target.flagged(self.target.label_codes), 0.5, 0.5
        for own in (self.target.sides[group].rows & rows for group in self._groups):
            yes, no = own & is_true, own & ~is_true
            with_yes, with_no = yes @ self.present, no @ self.present
            agreeing += with_yes * (no.sum() - with_no) / max(own.sum(), 1)
            opposed += with_no * (yes.sum() - with_yes) / max(own.sum(), 1)
        return np.asarray(agreeing >= _EVIDENCE * opposed)
