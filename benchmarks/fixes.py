"""Levelling up on real models, beside the plain threshold, OxonFair and Fairlearn's ThresholdOptimizer.

Usage: python -m benchmarks.fixes DATA_FOLDER [FIRST_SEED]. It needs `pip install oxonfair`, and skips what is in
results/fixes.json. Rules were settled on seeds from 100 up, which are printed and not recorded.
"""

import logging
import os
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from fairlearn.postprocessing import ThresholdOptimizer
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from benchmarks import accounts, records
from benchmarks.own_models import MEMBERS, tf_idf
from fairexplain import api
from fairexplain.api.tables import open_table
from fairexplain.audit.calls import Calls
from fairexplain.audit.comparison import Comparison
from fairexplain.audit.rates import GAP_OF, OPPOSITE, Error, GroupRates
from fairexplain.audit.targets import Target, targets_of
from fairexplain.cues.terms import words_in
from fairexplain.fixes.correcting import Corrector
from fairexplain.fixes.ladders import Limits, choose
from fairexplain.fixes.mending import Mending
from fairexplain.fixes.table_fit import fit_guesses
from fairexplain.fixes.thresholds import Bill, answered
from fairexplain.models.functions import FunctionPredictor
from fairexplain.models.networks.features import read_features
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.mending import Mender
from fairexplain.workspace.networks import open_model
from fairexplain.workspace.opening import open_metered
from fairexplain.workspace.texts import rows_with_texts

SPLITS, SIMULATED = 3, 100
# The limits of each case: the budget and the most trade. A target that needs more than the default has both runs.
LIMITS = {
    "dialect": [(0.02, 0.05)],
    "hate-race": [(0.02, 0.05), (0.05, 0.15)],
    "toxicity-overlap": [(0.02, 0.05), (0.02, 0.15)],
}
ERRORS: dict[str, Error] = {"dialect": "false-alarms", "hate-race": "misses", "toxicity-overlap": "false-alarms"}
_MOST_FOR_OXONFAIR = 4
Figures = dict[str, float]


@dataclass(frozen=True)
class Case:
    name: str
    corrector: Corrector
    tracer: Mending | None = None
    tested: Any = None  # the test rows' features

    def figures(self) -> dict[str, Figures]:
        corrector, found = self.corrector, {"start": self._scored(self._before)}
        ladders = {fix: corrector.trace(guess_group=fix == "guess") for fix in ("correct", "guess")}
        mend = self.tracer and self.tracer.trace(corrector.error, len(corrector.tested.rows))
        for budget, trade in LIMITS[self.name]:
            limits, within = Limits.given(budget, trade), f"{100 * budget:g}, {100 * trade:g}"
            for fix, ladder in ladders.items():
                made = corrector.correction(ladder, limits)
                tried = next((each.facts for each in made.summary if each.kind.endswith("way_round")), None)
                escapes = {"escapes": (tried["escaped"] - tried["anyway"]) / tried["texts"]} if tried else {}
                found[f"{fix}; {within}"] = self._scored(corrector.after(made)) | escapes
            if mend:
                found[f"mend; {within}"] = self._scored(self._mended(mend[1][choose([mend[0]], limits).at]))
        steps = {
            fix: [corrector.after(corrector.correction(own, limits, at, tried=False)) for at in range(len(own.tables))]
            for fix, own in ladders.items()
        }
        frontier = [self._scored(each) for each in steps["guess"]]
        for peer, answers in self._peers():
            found[peer] = own = self._scored(answers)
            as_accurate = [each for each in frontier if each["accuracy"] >= own["accuracy"]] or [
                max(frontier, key=lambda each: each["accuracy"])
            ]
            found[f"ours beside {peer}"] = min(as_accurate, key=lambda each: each["worst"])
        return found

    def _mended(self, change: np.ndarray) -> np.ndarray:
        assert self.tracer
        return self.corrector.tested.decide(self.tracer.refit.shares(self.tested, torch.tensor(change)))

    @property
    def _before(self) -> np.ndarray:
        return np.asarray(self.corrector.responses.about(self.corrector.tested).rows["label"])

    def _scored(self, after: np.ndarray) -> Figures:
        target, error = self.corrector.tested, self.corrector.error
        both = Comparison(target, self._before, after)
        plain = Bill.of(both, self.corrector.responses.about(target), error).plain
        before, rates = both.old.error_rates(error), both.new.error_rates(error)
        worst = max(before, key=before.__getitem__)
        return {
            "worst": max(rates.values()),
            "others_rise": max(rates[group] - before[group] for group in rates if group != worst),
            "opposite": both.new.error_rate(OPPOSITE[error]).value,
            "opposite_with_threshold": (plain.comparison.new if plain else both.old).error_rate(OPPOSITE[error]).value,
            "accuracy": target.accuracy(after).value,
        }

    def _peers(self) -> Iterator[tuple[str, np.ndarray]]:
        """Each gets the rows that ours is fitted to, and the same guess of the group. A row is in its likeliest."""
        from oxonfair import DataDict, FairPredictor, group_metrics

        corrector, target = self.corrector, self.corrector.tested
        fitted = replace(target, rows=pd.concat([each.rows for each in corrector.parts]))
        held = [[words_in(text) for text in corrector.texts[each.rows.index]] for each in (fitted, target)]
        guesses, chances = fit_guesses(held[0], fitted, np.arange(len(held[0])) % 4)
        guessed = [chances, np.array([[guess.of(own) for guess in guesses.values()] for own in held[1]])]
        odds = [corrector.responses.about(each).rows["log_odds"].to_numpy() for each in (fitted, target)]
        is_true, before = fitted.flagged(fitted.label_codes).astype(int), self._before
        is_alarm = corrector.error == "false-alarms"

        optimizer = ThresholdOptimizer(
            estimator=LogisticRegression(),
            constraints="false_positive_rate_parity" if is_alarm else "true_positive_rate_parity",
        ).fit(odds[0][:, None], is_true, sensitive_features=guessed[0].argmax(1))
        flagged = optimizer.predict(odds[1][:, None], sensitive_features=guessed[1].argmax(1), random_state=0)
        yield "ThresholdOptimizer", answered(target, before, flagged == 1)

        members = np.column_stack([fitted.members[group] for group in guesses])
        rates = GroupRates(fitted, answered(fitted, fitted.label_codes, odds[0] >= 0)).error_rates(corrector.error)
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
        yield "OxonFair", answered(target, before, fair.predict({"data": data[1]}) == 1)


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
    tracer, features = (
        Mender(study, vanilla).mending(GAP_OF[error], cues=False),
        read_features(network, unseen["text"].tolist()),
    )
    for seed in seeds:
        validation, test = _halves(unseen, seed, 0.4)
        own, tested = (features[unseen.index.get_indexer(each.index)] for each in (validation, test))
        corrector = Corrector.asking(model, [train, validation, test], study.target, study.language, error)
        yield Case(name, corrector, replace(tracer, validation=own, validation_target=study.target(validation)), tested)


def of_tf_idf(folder: Path, seeds: range) -> Iterator[Case]:
    """8,000 rows train it, 6,000 fit the fix, and the rest test it."""
    table = open_table(folder / "toxicity-overlap.csv", member_columns=MEMBERS)
    assert table

    def target_of(rows: pd.DataFrame) -> Target:
        return targets_of(rows, table.labelling, table.attributes)[0]

    for seed in seeds:
        training, rest = _halves(table.rows, seed, 8000 / len(table.rows))
        model = FunctionPredictor.of(tf_idf(training)).aligned(table.labelling)
        yield Case(
            "toxicity-overlap",
            Corrector.asking(model, _halves(rest, seed, 6000 / len(rest)), target_of, table.language, "false-alarms"),
        )


def budgets(folder: Path, first: int) -> dict[str, int]:
    """A TF-IDF model with planted words, under limits that bind. Counts the fixes whose test rows keep each limit."""
    rows = pd.read_csv(folder / "hate-race.csv", keep_default_na=False)
    rows["label"] = (rows["label"] == "hate").astype(int)
    base, kept = accounts.tf_idf(rows["text"][::3], rows["label"][::3]), Counter[str]()
    for seed in range(first, first + SIMULATED):
        table, weights = accounts.planted(rows.drop(rows.index[::3]), seed)
        budget, trade = ((0.005, 0.05), (0.01, 0.1), (0.02, 0.05), (0.02, 0.15))[seed % 4]
        with warnings.catch_warnings(action="ignore"):
            model, error = accounts.with_weights(base, weights), ERRORS["hate-race" if seed // 4 % 2 else "dialect"]
            made = api.correct(model, table, error=error, budget=budget, max_trade=trade).to_dict()
        opposite = made["bill"]["opposite_error"]
        kept.update(
            runs=1,
            fixes=made["found"],
            budget=made["found"] and -made["bill"]["accuracy_change"]["value"] <= budget,
            trade=made["found"] and opposite["after"]["value"] - opposite["before"]["value"] <= trade,
        )
    return {name: int(count) for name, count in kept.items()}


if __name__ == "__main__":
    data, first = Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0
    os.environ["FAIREXPLAIN_DATA"] = str(data)
    logging.getLogger("fairexplain").setLevel(logging.ERROR)
    for key in sys.argv[3:] or [*LIMITS, "budgets"]:
        if key == "budgets" and (first or key not in records.load("fixes")):
            print(key, counts := budgets(data, first))
            if not first:
                records.add("fixes", key, counts)
        elif first or key not in records.load("fixes"):
            seeds = range(first, first + SPLITS)
            cases = of_tf_idf(data, seeds) if key == "toxicity-overlap" else of_study(key, seeds)
            runs = (
                pd.concat([pd.DataFrame(case.figures()).T for case in cases])
                .groupby(level=0, sort=False)
                .mean()
                .round(4)
            )
            print(key, runs.to_string(), sep="\n")
            if not first:
                records.add("fixes", key, {name: row.dropna().to_dict() for name, row in runs.iterrows()})
