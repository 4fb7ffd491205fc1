"""Fixes on real models: beside the plain threshold, the ceiling, OxonFair and Fairlearn's ThresholdOptimizer.

Usage: python -m benchmarks.fixes DATA_FOLDER [FIRST_SEED [CASE...]]. It needs `pip install oxonfair`, and skips what is
in results/fixes.json. Rules were settled on seeds from 100 up, which are printed and not recorded.
"""

import logging
import os
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from fairlearn.postprocessing import ThresholdOptimizer
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from benchmarks import records
from benchmarks.own_models import MEMBERS, tf_idf
from fairexplain import api
from fairexplain.api.tables import open_table
from fairexplain.audit.calls import Calls
from fairexplain.audit.comparison import Comparison
from fairexplain.audit.rates import GAP_OF, OPPOSITE, Error, GroupRates
from fairexplain.audit.targets import Target, targets_of
from fairexplain.cues.terms import words_in
from fairexplain.fixes.candidates import storable
from fairexplain.fixes.correcting import Corrector
from fairexplain.fixes.ladders import Limits, choose
from fairexplain.fixes.mending import Mending
from fairexplain.fixes.table_fit import fit_guesses
from fairexplain.fixes.thresholds import Bill
from fairexplain.models.functions import FunctionPredictor
from fairexplain.models.networks.features import read_features
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.mending import Mender
from fairexplain.workspace.networks import open_model
from fairexplain.workspace.opening import open_metered
from fairexplain.workspace.texts import rows_with_texts

SPLITS, SHARE_SPLITS, SIMULATED = 3, 5, 40
LIMITS = {"default": Limits(), "wide": Limits.given(0.02, 0.05, 0.15)}  # the second lets one group pay 15 points
ERRORS: dict[str, Error] = {"dialect": "false-alarms", "hate-race": "misses", "toxicity-overlap": "false-alarms"}
_MOST_FOR_OXONFAIR = 4
Figures = dict[str, float]


@dataclass(frozen=True)
class Case:
    name: str
    corrector: Corrector
    mending: Mending | None = None
    tested: Any = None  # the test rows' features

    def figures(self) -> dict[str, Figures]:
        corrector, found = self.corrector, {"start": self._scored(self._before)}
        ladders = {fix: corrector.trace(guess_group=fix == "guess") for fix in ("correct", "guess")}
        mend = self.mending and self.mending.trace(corrector.error, len(corrector.tested.rows))
        for within, limits in LIMITS.items():
            for fix, ladder in ladders.items():
                made = corrector.correction(ladder, limits)
                tried = next((each.facts for each in made.summary if each.kind.endswith("way_round")), None)
                escapes = {"escapes": (tried["escaped"] - tried["anyway"]) / tried["texts"]} if tried else {}
                found[f"{fix}; {within}"] = self._scored(corrector.after(made)) | escapes
            if mend:
                found[f"mend; {within}"] = self._scored(self._mended(mend[1][choose([mend[0]], limits).at]))
        target, guess = corrector.tested, ladders["guess"]
        path = [corrector.after(table, guess.guesses) for table in guess.tables]
        accuracies = [target.accuracy(each).value for each in path]
        for peer, answers in self._peers():
            found[peer] = own = self._scored(answers)
            least = min(own["accuracy"], max(accuracies))
            as_accurate = [each for each, accuracy in zip(path, accuracies, strict=True) if accuracy >= least]
            best = min(
                as_accurate, key=lambda each: max(GroupRates(target, each).error_rates(corrector.error).values())
            )
            found[f"ours beside {peer}"] = self._scored(best)
        return found

    def _mended(self, change: np.ndarray) -> np.ndarray:
        assert self.mending
        return self.corrector.tested.decide(self.mending.refit.shares(self.tested, torch.tensor(change)))

    @property
    def _before(self) -> np.ndarray:
        return np.asarray(self.corrector.responses.about(self.corrector.tested).rows["label"])

    def _scored(self, after: np.ndarray) -> Figures:
        target, error = self.corrector.tested, self.corrector.error
        both = Comparison(target, self._before, after)
        bill = Bill.of(both, self.corrector.responses.about(target), error)
        others = {"threshold": bill.plain and bill.plain.comparison, "ceiling": bill.ceiling}
        return {
            "worst": max(both.new.error_rates(error).values()),
            "harm": max(each.change.value for each in both.changes if each.group in target.groups),
            "accuracy": target.accuracy(after).value,
            "opposite": both.new.error_rate(OPPOSITE[error]).value,
            **{name: (each or both).new.error_rate(OPPOSITE[error]).value for name, each in others.items()},
        }

    def _peers(self) -> Iterator[tuple[str, np.ndarray]]:
        """Each gets the rows that ours is fitted to, and the same guess of the group. A row is in its likeliest."""
        from oxonfair import DataDict, FairPredictor, group_metrics

        corrector, target = self.corrector, self.corrector.tested
        fitted = replace(target, rows=pd.concat([each.rows for each in corrector.parts]))
        held = [[words_in(text) for text in corrector.texts[each.rows.index]] for each in (fitted, target)]
        guesses, chances = fit_guesses(*storable(held[0], fitted.texts), fitted, np.arange(len(held[0])) % 4)
        guessed = [chances, np.array([[guess.of(own) for guess in guesses.values()] for own in held[1]])]
        odds = [corrector.responses.about(each).rows["log_odds"].to_numpy() for each in (fitted, target)]
        is_true = fitted.flagged(fitted.label_codes).astype(int)
        is_alarm = corrector.error == "false-alarms"

        optimizer = ThresholdOptimizer(
            estimator=LogisticRegression(),
            constraints="false_positive_rate_parity" if is_alarm else "true_positive_rate_parity",
        ).fit(odds[0][:, None], is_true, sensitive_features=guessed[0].argmax(1))
        flagged = optimizer.predict(odds[1][:, None], sensitive_features=guessed[1].argmax(1), random_state=0)
        yield "ThresholdOptimizer", _answers(target, flagged == 1)

        members = np.column_stack([fitted.members[group] for group in guesses])
        rates = GroupRates(fitted, _answers(fitted, odds[0] >= 0)).error_rates(corrector.error)
        # Its search did not end in ten minutes with five groups, so the best-off ones are pooled.
        places = np.argsort(np.argsort([-rates[group] for group in guesses])).clip(max=_MOST_FOR_OXONFAIR - 1)
        pool = np.eye(places.max() + 1)[places]
        members, guessed = members @ pool, [each @ pool for each in guessed]
        known = members.any(axis=1)
        data = [
            np.column_stack([expit(own), share / share.sum(1, keepdims=True)])
            for own, share in zip(odds, guessed, strict=True)
        ]
        rarest = (members[known] / members.sum(0)).argmax(1)
        fair = FairPredictor(
            lambda x: np.column_stack([1 - x[:, 0], x[:, 0]]),
            DataDict(is_true[known], data[0][known], rarest),
            inferred_groups=lambda x: x[:, 1:],
            threshold=0,  # or unsure rows are one more group
        )
        start = max(rates.values())
        rate = group_metrics.false_pos_rate if is_alarm else group_metrics.false_neg_rate
        fair.fit(
            group_metrics.accuracy,
            rate.max,
            start * 2 / 3,
            greater_is_better_const=False,
        )
        yield "OxonFair", _answers(target, fair.predict({"data": data[1]}) == 1)


def _answers(target: Target, flagged: np.ndarray) -> np.ndarray:
    return np.where(flagged, target.code, 1 - target.code)


def _halves(rows: pd.DataFrame, seed: int, share: float) -> tuple[pd.DataFrame, pd.DataFrame]:
    first = rows.sample(frac=share, random_state=seed).sort_index()
    return first, rows.drop(first.index)


def of_study(name: str, seeds: range) -> Iterator[Case]:
    """Vanilla is trained, so only the rows that it never saw are split anew: 40% to choose on, 60% to test."""
    study, error = open_study(name), ERRORS[name]
    vanilla, train = study.model("vanilla"), rows_with_texts(study, "train")
    unseen = pd.concat([rows_with_texts(study, split) for split in ("validation", "test")])
    model, network = (
        FunctionPredictor.around(open_metered(study, vanilla, Calls(cache=True))),
        open_model(study, vanilla),
    )
    mending, features = (
        Mender(study, vanilla).mending(GAP_OF[error], cues=False),
        read_features(network, unseen["text"].tolist()),
    )
    for seed in seeds:
        validation, test = _halves(unseen, seed, 0.4)
        own, tested = (features[unseen.index.get_indexer(each.index)] for each in (validation, test))
        corrector = Corrector.asking(model, [train, validation, test], study.target, study.language, error)
        yield Case(
            name, corrector, replace(mending, validation=own, validation_target=study.target(validation)), tested
        )


def of_tf_idf(name: str, folder: Path, seeds: range) -> Iterator[Case]:
    """8,000 rows train it, 6,000 fit the fix, and the rest test it."""
    table = open_table(folder / f"{name}.csv", member_columns=MEMBERS if name == "toxicity-overlap" else None)
    assert table

    def target_of(rows: pd.DataFrame) -> Target:
        return targets_of(rows, table.labelling, table.attributes)[0]

    for seed in seeds:
        training, rest = _halves(table.rows, seed, 8000 / len(table.rows))
        model = FunctionPredictor.of(tf_idf(training)).aligned(table.labelling)
        yield Case(
            name,
            Corrector.asking(model, _halves(rest, seed, 6000 / len(rest)), target_of, table.language, "false-alarms"),
        )


def shares(folder: Path, first: int) -> dict[str, list[float | None]]:
    """How far a correction gets from the threshold to the ceiling, in each split. None where no fix is offered."""
    found: dict[str, list[float | None]] = {within: [] for within in LIMITS}
    for case in of_tf_idf("toxicity-identities", folder, range(first, first + SHARE_SPLITS)):
        corrector, traced = case.corrector, case.corrector.trace(guess_group=False)
        answers = corrector.responses.about(corrector.tested)
        for within, limits in LIMITS.items():
            after = corrector.after(traced.tables[choose([traced.ladder], limits).at])
            both = Comparison(corrector.tested, answers.rows["label"].to_numpy(), after)
            share = Bill.of(both, answers, corrector.error).share
            found[within].append(share and round(share, 3))
    return found


def fresh_rows(folder: Path, first: int) -> dict[str, int]:
    """Default fixes of TF-IDF models, each on a new split of a real table. Counts those that keep each limit on rows
    that they never saw, and pass the gate there."""
    kept = Counter[str]()
    for seed in range(first, first + SIMULATED):
        name = ("toxicity-overlap", "dialect", "toxicity-identities", "hate-race")[seed % 4]
        rows = pd.read_csv(folder / f"{name}.csv", keep_default_na=False).sample(frac=1, random_state=seed).head(15_000)
        training, fitted, fresh = (rows[at::3] for at in range(3))
        options: dict[str, Any] = {"member_columns": MEMBERS if name == "toxicity-overlap" else None, "language": "en"}
        model = tf_idf(training)
        with warnings.catch_warnings(action="ignore"):
            fixed = api.correct(model, fitted, **options)
        kept.update(runs=1, fixes=not fixed.correction.is_empty)
        if not fixed.correction.is_empty:
            at = list(map(str, model.classes_)).index(fixed.correction.target)
            scores = {"old": model.predict_proba(fresh["text"])[:, at], "new": fixed(fresh["text"])[:, at]}
            both = api.audit(data=fresh.assign(**scores), score_columns=list(scores), **options)
            kept.update(gate=not both.failures(max_group_harm=0.05), budget=not both.failures(max_accuracy_drop=0.02))
    return {name: int(count) for name, count in kept.items()}


def means(name: str, folder: Path, first: int) -> dict[str, Figures]:
    seeds = range(first, first + SPLITS)
    cases = of_tf_idf(name, folder, seeds) if name == "toxicity-overlap" else of_study(name, seeds)
    runs = pd.concat([pd.DataFrame(case.figures()).T for case in cases]).groupby(level=0, sort=False).mean().round(4)
    return {fix: row.dropna().to_dict() for fix, row in runs.iterrows()}


if __name__ == "__main__":
    data, first = Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0
    os.environ["FAIREXPLAIN_DATA"] = str(data)
    logging.getLogger("fairexplain").setLevel(logging.ERROR)
    runs: dict[str, Callable[[Path, int], Any]] = {name: partial(means, name) for name in ERRORS}
    runs |= {"shares": shares, "fresh rows": fresh_rows}
    for key in sys.argv[3:] or runs:
        if first or key not in records.load("fixes"):
            print(key, figures := runs[key](data, first), flush=True)
            if not first:
                records.add("fixes", key, figures)
