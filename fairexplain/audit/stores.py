"""A study's model, the parts of its results, and where they are kept."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import Flag, auto
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from fairexplain.audit.accounts import Blames
from fairexplain.audit.responses import Responses
from fairexplain.audit.scorecards import Measured
from fairexplain.errors import FairexplainError
from fairexplain.models.predictor import Predictor
from fairexplain.records import Note


class Part(Flag):
    """What a study can work out beyond the rows' answers. A part is the same whatever else is asked for."""

    NONE = 0
    CUE_TESTS = auto()  # insertions, deletions and swaps of cues, and a probe's sentences
    FLIPS = auto()  # by swapping identity terms, and by deleting the helper's top words
    SLOW_EXPLAINERS = auto()  # AUSC by each of them, on a sample
    ACCOUNTS = auto()  # the words behind gaps

    VERDICTS = CUE_TESTS | ACCOUNTS
    ALL = VERDICTS | FLIPS | SLOW_EXPLAINERS


@dataclass
class Store:
    """One model's results, in memory. The workspace's store also writes them to disk."""

    _measured: Measured | None = None
    parts: Part = Part.NONE  # that its results hold

    def load(self) -> Measured | None:
        return self._measured

    def save(self, measured: Measured) -> None:
        self._measured = measured

    def add_edits(self, edits: pd.DataFrame) -> None:
        if measured := self.load():
            self._measured = replace(measured, responses=measured.responses.with_edits(edits))

    def add_blames(self, blames: Blames) -> None:
        if measured := self.load():
            self._measured = replace(measured, blames=(*measured.blames, blames))

    def discard(self, why: Note) -> None:
        self._measured, self.parts = None, Part.NONE


class Earlier(NamedTuple):
    """What a model answered on another table."""

    texts: pd.Series | None  # by that table's row number; None if they are not at hand
    responses: Responses


@dataclass(eq=False, kw_only=True)
class StudyModel:
    """It is opened only when there is something to ask it."""

    name: str
    open: Callable[[], Predictor] | None = None  # a column of past answers has no model to open
    is_network: bool = False
    store: Store = field(default_factory=Store)
    may_have_changed: bool = False  # since its stored or earlier answers were given
    earlier: Earlier | None = None  # its insertions serve again, since a push is a fact about the model
    described: Callable[[Measured], Measured] = lambda measured: measured  # with how it was made

    @classmethod
    def of(cls, model: Predictor, version: str = "") -> "StudyModel":
        def described(measured: Measured) -> Measured:
            return replace(measured, guesses_group=model.guesses_group, version=version)

        return cls(name=model.name, open=lambda: model, is_network=model.is_network, described=described)

    @classmethod
    def of_past_answers(cls, measured: Measured) -> "StudyModel":
        return cls(name=measured.name, store=Store(measured))

    @cached_property
    def predictor(self) -> Predictor:
        if not self.open:
            raise FairexplainError(f"{self.name} is a column of scores, so there is no model to run.")
        return self.open()

    @property
    def notes(self) -> list[Note]:
        """On how its answers were got, if it was asked for any."""
        return self.predictor.notes if "predictor" in vars(self) else []

    @property
    def results(self) -> Measured:
        if not (measured := self.store.load()):
            raise FairexplainError(f"{self.name} has not been measured yet.")
        return replace(measured, name=self.name)
