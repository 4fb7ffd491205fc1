"""Accounts of gaps whose causes were planted, and of real gaps, whose causes are then taken out of fresh rows.

Usage: python -m benchmarks.accounts DATA_FOLDER [FIRST_SEED [PART]...]. The rules were settled on seeds from 100 up,
which only print; those from 0 go to results/accounts.json, where parts that are there already are skipped.
"""

import logging
import os
import sys
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.pipeline import Pipeline

from benchmarks import own_models, records
from benchmarks.planted_models import tf_idf
from fairexplain import api
from fairexplain.audit.blaming import Editable
from fairexplain.audit.calls import ANY_CALLS
from fairexplain.audit.inquiries import clear_harms
from fairexplain.audit.proposing import Candidate
from fairexplain.audit.stores import Part, StudyModel
from fairexplain.audit.study import Study
from fairexplain.audit.why import Why
from fairexplain.cues.terms import distinct_words
from fairexplain.data.labelled import Columns, load_table
from fairexplain.models.replies import Hints
from fairexplain.report.why import why_summary
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.opening import open_all, open_stored
from fairexplain.workspace.texts import rows_with_texts

DETOXIFY = "unitary/toxic-bert"
RUNS, NULL_RUNS, PLANTED_ROWS = 20, 40, 1200
WORDS = ("tulip", "walnut", "lantern")
TABLES = {
    "hate-race": "hate",
    "dialect": "abusive",
    "toxicity-gender": "toxic",
    "reviews-gender": "positive",
    "toxicity-identities": "toxic",
    "offence-zh": "offensive",
}
LEAST_GAP = 0.1
_MOST_ROWS = 3000  # that an account is asked of
_DETOXIFY_ROWS = 300  # of each dialect and label

Function = Callable[[list[str]], np.ndarray]
Plant = tuple[Function, pd.DataFrame, str, set[str]]  # a model, a table, its error, and the true causes


def planted(rows: pd.DataFrame, seed: int, *, gap: bool = True) -> tuple[pd.DataFrame, dict[str, float]]:
    """Random groups, and one to three words that group a writes more; with no `gap`, that both write as often."""
    draw = np.random.default_rng(seed)
    rows = rows.assign(group=draw.choice(["a", "b"], len(rows)))
    weights = {word: draw.uniform(2, 4) for word in WORDS[: 1 + seed % len(WORDS)]}
    texts = rows["text"].str.split().tolist()
    for word in weights:
        often = draw.uniform(0.12, 0.25)
        for at in np.flatnonzero(draw.random(len(rows)) < np.where((rows["group"] == "a") | (not gap), often, 0.03)):
            texts[at].insert(draw.integers(len(texts[at]) + 1), word)
    return rows.assign(text=list(map(" ".join, texts))), weights


def with_weights(base: Pipeline, weights: Mapping[str, float]) -> Any:
    """A model of the real words, which does not see the planted ones, plus known weights for those."""

    def predict(texts: list[str]) -> np.ndarray:
        split = [text.split() for text in texts]
        plain = [" ".join(word for word in words if word not in WORDS) for words in split]
        added = [sum(weight for word, weight in weights.items() if word in words) for words in split]
        return np.asarray(expit(base.decision_function(plain) + added))

    return predict


def _words(base: Pipeline, rows: pd.DataFrame, seed: int) -> Plant:
    rows, weights = planted(rows, seed)
    return with_weights(base, weights), rows, "false-alarms", set(weights)


def _misses(base: Pipeline, rows: pd.DataFrame, seed: int) -> Plant:
    """The model catches hate by a word that b's hate often has, and a's seldom."""
    draw = np.random.default_rng(seed)
    rows = rows.assign(group=draw.choice(["a", "b"], len(rows)))
    has_it = (draw.random(len(rows)) < np.where(rows["group"] == "b", draw.uniform(0.4, 0.7), 0.05)) & (
        rows["label"] == 1
    )
    model = with_weights(base, {WORDS[0]: draw.uniform(2, 4)})
    return model, rows.assign(text=rows["text"].mask(has_it, rows["text"] + f" {WORDS[0]}")), "misses", {WORDS[0]}


def _style(name: str, write: Callable[[str], str], shows: Callable[[str], bool]) -> Callable[..., Plant]:
    def plant(base: Pipeline, rows: pd.DataFrame, seed: int) -> Plant:
        draw = np.random.default_rng(seed)
        rows, weight = rows.assign(group=draw.choice(["a", "b"], len(rows))), draw.uniform(2, 4)
        is_styled = draw.random(len(rows)) < np.where(rows["group"] == "a", draw.uniform(0.3, 0.5), 0.03)

        def predict(texts: list[str]) -> np.ndarray:
            return np.asarray(expit(base.decision_function(texts) + weight * np.array(list(map(shows, texts)))))

        return predict, rows.assign(text=rows["text"].mask(is_styled, rows["text"].map(write))), "false-alarms", {name}

    return plant


PLANTS: dict[str, Callable[..., Plant]] = {
    "words": _words,
    "misses": _misses,
    "capitals": _style("capitals", str.upper, str.isupper),
    "punctuation": _style("punctuation", lambda text: f"{text}!!!", lambda text: "!!" in text),
    "length": _style("length", lambda text: " ".join([text] * (2 + 400 // len(text))), lambda text: len(text) > 400),
}


def _halves(folder: Path, seed: int) -> tuple[Pipeline, pd.DataFrame, pd.DataFrame]:
    rows = pd.read_csv(folder / "hate-race.csv", keep_default_na=False).sample(frac=1, random_state=seed)
    rows["label"] = (rows["label"] == "hate").astype(int)
    return tf_idf(rows["text"][::2], rows["label"][::2]), rows[::2], rows[1::2].head(PLANTED_ROWS)


def _named(why: Why) -> list[str]:
    named = sorted(why.account.named if why.account else [], key=lambda each: -each.points.value)
    return [each.cause.style or each.word for each in named]


def known_causes(folder: Path, first: int) -> dict[str, Any]:
    (base, _, test), found = _halves(folder, first), {}
    for kind, plant in PLANTS.items():
        tally = Counter(runs=RUNS, clear=0, leading=0, only=0)
        for seed in range(first, first + RUNS):
            model, rows, error, causes = plant(base, test, seed)
            why = api.why(model, rows, group="a", error=error, language="en").why
            named = _named(why)
            tally.update(clear=why.harm.clear, leading=bool(named) and named[0] in causes, only=set(named) == causes)
        found[kind] = dict(tally)
    return found


def no_cause(folder: Path, first: int) -> dict[str, Any]:
    """With no gap, where `why` takes the worst that it sees; and with a gap that comes from nothing in the texts."""
    (base, _, test), tally = _halves(folder, first), Counter(runs=NULL_RUNS)
    for seed in range(first, first + NULL_RUNS):
        rows, weights = planted(test, seed, gap=False)
        model = with_weights(base, weights)
        why = api.why(model, rows, language="en").why
        tally.update(clear=why.harm.clear, named=bool(_named(why)))

        def unfair(texts: list[str], model: Function = model, seed: int = seed) -> np.ndarray:
            return np.where([_is_marked(text, seed) for text in texts], model(texts) ** 0.5, model(texts))

        rows = rows.assign(group=["a" if _is_marked(text, seed) else "b" for text in rows["text"]])
        why = api.why(unfair, rows, error="false-alarms", language="en").why
        tally.update(clear_of_wordless=why.harm.clear, named_of_wordless=bool(_named(why)))
    return dict(tally)


def _is_marked(text: str, seed: int) -> bool:
    return zlib.crc32(f"{seed} {text}".encode()) % 1009 < 504


def wrong_labels(folder: Path, first: int) -> list[int]:
    """Of the first 50 rows listed for review, those among 200 harmless ones that were given a word and the label."""
    found = []
    for seed in range(first, first + 3):
        (_, training, test), draw = _halves(folder, seed), np.random.default_rng(seed)
        training, word = training.reset_index(drop=True), f" {WORDS[0]}"
        flipped = training.index.isin(training[training["label"] == 0].sample(200, random_state=seed).index)
        has_it = flipped | (draw.random(len(training)) < 0.1)
        training = training.assign(
            text=training["text"].mask(has_it, training["text"] + word), label=training["label"] | flipped
        )
        test = test.assign(group=draw.choice(["a", "b"], len(test)))
        test["text"] += np.where(draw.random(len(test)) < np.where(test["group"] == "a", 0.5, 0.03), word, "")
        model = tf_idf(training["text"], training["label"])
        review = api.why(model, test, training=training.drop(columns="group"), error="false-alarms").review()
        found.append(int(flipped[review["row"].head(50)].sum()))
    return found


def _on_fresh_rows(name: str, why: Why, fresh: pd.DataFrame, is_flagged: Function, positive: str) -> dict[str, Any]:
    """Only the spellings that the account names are taken out."""
    harm, account = why.harm, why.account
    assert account
    causes = [each.cause for each in account.causes]
    edits = [Candidate(each.name, frozenset({each.name, *each.forms}), style=each.style) for each in causes]
    fresh = fresh[(fresh["label"] == positive) == (harm.error == "misses")]
    rates = []
    for group in (harm.group, harm.against):
        texts = fresh.loc[fresh["group"] == group, "text"].tolist()
        both = texts, [Editable(text).without(edits) for text in texts]
        distinct = list(dict.fromkeys([*both[0], *both[1]]))
        is_wrong = pd.Series(is_flagged(distinct) == (harm.error == "false-alarms"), distinct)
        rates.append([is_wrong[own].mean() for own in both])
    before, after = np.subtract(rates[0], rates[1]).round(4).tolist()
    return {
        "model": name,
        "error": harm.error,
        "group": harm.group,
        "gap": round(harm.gap.value, 4),
        "causes": len(causes),
        "fresh": before,
        "left": after,
        "calls": account.blames.calls,
        "words_in_wrong_texts": sum(len(distinct_words(text)) for text in why.errors["text"]),
    }


def _wide_gaps(ask: Callable[..., Any]) -> Iterator[Why]:
    for error in ("false-alarms", "misses"):
        if (why := ask(error=error).why).harm.clear and why.harm.gap.value >= LEAST_GAP:
            yield why


def of_tf_idf(folder: Path, first: int) -> list[dict[str, Any]]:
    """A third of each table trains the model, a third gives the account, and a third is fresh."""
    found = []
    for name, positive in TABLES.items():
        rows = pd.read_csv(folder / f"{name}.csv", keep_default_na=False).sample(frac=1, random_state=first)
        training, asked, fresh = rows[::3], rows[1::3].head(_MOST_ROWS), rows[2::3]
        spaced = (lambda text: " ".join(distinct_words(text))) if name.endswith("zh") else str
        estimator = own_models.tf_idf(training.assign(text=training["text"].map(spaced)))

        def predict(
            texts: list[str], estimator: Pipeline = estimator, spaced: Any = spaced, positive: str = positive
        ) -> np.ndarray:
            return np.asarray(
                estimator.predict_proba(list(map(spaced, texts)))[:, list(estimator.classes_).index(positive)]
            )

        for why in _wide_gaps(partial(api.why, predict, asked, positive=positive)):
            found.append(_on_fresh_rows(f"TF-IDF, {name}", why, fresh, partial(_reaches_a_half, predict), positive))
    return found


def _reaches_a_half(predict: Function, texts: list[str]) -> np.ndarray:
    return predict(texts) >= 0.5


def of_vanillas(folder: Path, first: int) -> list[dict[str, Any]]:
    """The stored accounts are of the test rows, and the validation rows are fresh."""
    os.environ["FAIREXPLAIN_DATA"], found = str(folder), []
    for name, positive in list(TABLES.items())[:4]:
        study = open_study(name)
        model, fresh = open_stored(study, study.model("vanilla")), rows_with_texts(study, "validation")

        def predict(texts: list[str], model: Any = model, positive: str = positive) -> np.ndarray:
            return np.asarray(model.in_bulk(texts)[:, model.labels.index(positive)])

        for why in _wide_gaps(partial(api.why, study=name)):
            found.append(_on_fresh_rows(f"Vanilla, {name}", why, fresh, partial(_reaches_a_half, predict), positive))
    return found


def of_detoxify(folder: Path, first: int) -> dict[str, Any]:
    """The public model's "toxic" head. As many tweets again are fresh."""
    rows = pd.read_csv(folder / "dialect.csv", keep_default_na=False).sample(frac=1, random_state=first)
    place = rows.groupby(["label", "group"]).cumcount()
    asked, fresh = rows[place < _DETOXIFY_ROWS], rows[place.between(_DETOXIFY_ROWS, 2 * _DETOXIFY_ROWS - 1)]
    (model,) = open_all([DETOXIFY], Hints(), ANY_CALLS)

    def predict(texts: list[str]) -> np.ndarray:
        return np.asarray(model.in_bulk(texts)[:, model.labels.index("toxic")])

    table = load_table(asked, Columns())
    study = Study.of_table(table, models=[StudyModel.of(model.aligned(table.labelling, {"toxic": "abusive"}))])
    study.measure(Part.ACCOUNTS, gaps=clear_harms)  # two calls of `why` would each score every row
    audit = study.audit()
    whys = [Why(audit, card, harm) for card, harm in clear_harms(audit.models)]
    is_flagged = partial(_reaches_a_half, predict)
    return {
        "rows": len(asked),
        "texts": [" ".join(why_summary(why)[:3]).replace(DETOXIFY, "it") for why in whys],
        "gaps": [
            _on_fresh_rows("Detoxify, dialect", why, fresh, is_flagged, "abusive")
            for why in whys
            if why.harm.gap.value >= LEAST_GAP
        ],
    }


PARTS = (known_causes, no_cause, wrong_labels, of_tf_idf, of_vanillas, of_detoxify)

if __name__ == "__main__":
    logging.getLogger("fairexplain").setLevel(logging.ERROR)
    first_seed = int(sys.argv[2]) if sys.argv[2:] else 0
    for part in (each for each in PARTS if each.__name__ in sys.argv[3:] or not sys.argv[3:]):
        if first_seed:
            print(part.__name__, part(Path(sys.argv[1]), first_seed), flush=True)
        elif part.__name__ not in records.load("accounts"):
            records.add("accounts", part.__name__, part(Path(sys.argv[1]), first_seed))
