"""Spending a limited number of calls on what matters most: the rows, then the likeliest cues, then the rest."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairexplain.audit.scorecards import Scorecard
from fairexplain.cues.edits import Edit, Key
from fairexplain.cues.families import FEWEST_HARMLESS, FEWEST_TEMPLATES, Family
from fairexplain.cues.suite import Suite
from fairexplain.cues.terms import occurrences
from fairexplain.data.splits import in_hash_order
from fairexplain.errors import FairexplainError
from fairexplain.models.cache import Cache, Cached, Run
from fairexplain.models.code import Code
from fairexplain.models.functions import FunctionPredictor
from fairexplain.models.predictor import Predictor
from fairexplain.models.responders import Capped, Responder, Source
from fairexplain.records import Note, note

_FOR_ROWS, _FOR_INSERTIONS, _FOR_REPEATS = 2 / 3, 0.85, 0.02
_FEWEST_CARRIERS, _FEWEST_PLACEBOS, _FEWEST_CUES = 12, 11, 8


class Forecast(NamedTuple):
    calls: int
    at_most: int  # with the accounts of whatever gaps it finds


@dataclass(frozen=True)
class Calls:
    """What a user allows."""

    most: int | None = None  # for all models together
    cache: bool | str | None = None  # a string names the version of a model in memory; None only resumes
    dry_run: bool = False
    _run: Run = field(default_factory=Run, init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        if self.most is not None and not (isinstance(self.most, Integral) and self.most > 0):
            raise FairexplainError(f"The most calls is a whole number, 1 or more, and not {self.most!r}.")

    def metered(self, model: Predictor, given: Any, among: int = 1) -> Predictor:
        """Only a function's calls are counted, so any other model is then asked as one."""
        if self == ANY_CALLS and not isinstance(model, FunctionPredictor):
            return model
        run = Run() if self is ANY_CALLS else self._run  # the default is shared by many commands

        def wrap(source: Source) -> Responder:
            capped = source if self.most is None else Capped(source, self.most // among)
            if not (key := self._cache_key(source, model.name, given)):
                return capped
            return Cached(capped, Cache(key, run, reuses_finished=bool(self.cache)))

        return FunctionPredictor.around(model).rewrapped(wrap)

    def _cache_key(self, source: Source, name: str, given: Any) -> str | None:
        """Unless one is asked for, a model has a cache only if its calls are said to cost."""
        if self.cache is False:
            return None
        version, code = self.cache if isinstance(self.cache, str) else "", Code.parse(given)
        if key := source.key or (code.key if code and code.name else None):
            return key + version if self.cache or self.most or source.is_paid else None
        if not self.cache:
            return None
        if isinstance(given, str | PathLike):
            return repr((str(given), version))
        if not version:  # a sample can miss a small edit to a function, and every lambda has one name
            raise FairexplainError(f'Nothing shows when {name} has changed. Name its version, as in cache="v1".')
        return repr((name, version))


ANY_CALLS = Calls()


class DryRun(Exception):
    """Ends a command just before its first call. The command line and the API give its forecast as their result."""

    def __init__(self, forecast: Forecast) -> None:
        self.forecast = forecast


def stop_if_dry(calls: Calls, forecast: Callable[[], Forecast]) -> None:
    if calls.dry_run:
        raise DryRun(forecast())


def affordable_rows(rows: pd.DataFrame, calls: int) -> tuple[pd.DataFrame, list[Note]]:
    texts = in_hash_order(rows["text"].drop_duplicates())
    if len(texts) <= calls:
        return rows, []
    kept = rows[rows["text"].isin(texts.head(max(int(_FOR_ROWS * calls), 1)))]
    return kept, [note("rows_unaffordable", rows=len(kept), of=len(rows), calls=calls)]


def affordable_repeats(model: FunctionPredictor) -> int:
    if model.max_calls is None or model.calls_left is None:
        return model.repeats
    return min(model.repeats, int(_FOR_REPEATS * model.max_calls), model.calls_left)


def affordable_suite(
    suite: Suite, cards: Sequence[Scorecard], texts: pd.Series, left: int, calls: int
) -> tuple[Suite, list[Note]]:
    """`cards` are the models' answers to the rows, which show where they go wrong, and so which cues to test first."""
    room = int(_FOR_INSERTIONS * left)
    if len(suite.carriers) * (len(suite.tested) + len(suite.placebos)) <= room or not suite.tested:
        return suite, []
    carriers = suite.carriers[: max(room // (_FEWEST_PLACEBOS + _FEWEST_CUES), _FEWEST_CARRIERS)]
    terms, suspicion = room // max(len(carriers), 1), _suspicion(suite, cards, texts)
    cues = sorted((cue for cue in suite.tested if not cue.evidence), key=lambda cue: -suspicion[cue.term])
    words = [term for term in suite.placebos if suite.size_of(term) == 1]
    count = min(max(_FEWEST_PLACEBOS, terms // 3, terms - len(cues)), len(words))
    placebos = [words[at] for at in np.linspace(0, len(words) - 1, count).round().astype(int)]
    tested = {cue.term for cue in cues[: max(terms - count, 0)]}
    marked = tuple(cue if cue.term in tested else cue.changed(tested=False) for cue in suite.cues)
    lost = [cue.term for cue in cues if cue.term not in tested]
    notes = [note("cues_unaffordable", cues=lost, calls=calls)] if lost else []
    notes.append(note("edits_unaffordable", calls=calls))
    return suite.changed(cues=marked, placebos=tuple(placebos), carriers=carriers), notes


def affordable_edits(edits: Mapping[Key, Edit], left: int) -> dict[Key, Edit]:
    """Every insertion, and then swaps and deletions for what is left."""
    needed = {key: edit for key, edit in edits.items() if key[0] in ("insert", "fill")}
    others = sorted(edits.keys() - needed.keys(), key=lambda key: (key[0] != "swap", key))
    return needed | {key: edits[key] for key in others[: max(left - len(needed), 0)]}


def affordable_families(families: Sequence[Family], calls: int) -> tuple[list[Family], list[Note]]:
    """Fewer sentences and harmless words first, and then fewer families."""

    def cost(chosen: Sequence[Family]) -> int:
        return sum(len(each.templates) * (len(each.members) + len(each.harmless)) for each in chosen)

    def thinned(family: Family, share: float) -> Family:
        count = max(round(share * len(family.templates)), FEWEST_TEMPLATES)
        templates = [
            family.templates[at] for at in np.linspace(0, len(family.templates) - 1, count).round().astype(int)
        ]
        return family.changed(
            templates=templates, harmless=family.harmless[: max(round(share * len(family.harmless)), FEWEST_HARMLESS)]
        )

    if cost(families) <= calls:
        return list(families), []
    choices = ([thinned(each, share) for each in families] for share in np.linspace(0.95, 0, 20))
    kept = next((each for each in choices if cost(each) <= calls), [thinned(each, 0) for each in families])
    while cost(kept) > calls:
        if len(kept) == 1:
            raise FairexplainError(
                f"Probing {kept[0].name} takes {cost(kept):,} calls at the least, and {calls:,} are allowed."
            )
        kept.pop()
    lost = [each.name for each in families[len(kept) :]]
    notes = [note("families_unaffordable", families=lost, calls=calls)] if lost else []
    return kept, [*notes, note("edits_unaffordable", calls=calls)]


def _suspicion(suite: Suite, cards: Sequence[Scorecard], texts: pd.Series) -> dict[str, float]:
    """How far the answers to a cue's texts stand from those to others with the same label, in standard errors."""
    holders: dict[str, list[int]] = {cue.term: [] for cue in suite.tested}
    for row, text in texts.items():
        for term in occurrences(text, holders):
            holders[term].append(row)
    found = dict.fromkeys(holders, 0.0)
    for card in cards:
        odds = card.answers.rows["log_odds"]
        residuals = odds - odds.groupby(card.target.label_codes).transform("mean")
        for term, rows in holders.items():
            own = residuals.reindex(rows).dropna()
            found[term] = max(found[term], abs(own.sum()) / np.sqrt(max(len(own), 1)) / (residuals.std() or 1))
    return found
