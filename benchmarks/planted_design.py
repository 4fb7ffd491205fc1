"""What the planted-word benchmark plants, and where."""

import random

import numpy as np
import pandas as pd

from fairexplain.data.labelled import Columns, load_table
from fairexplain.data.splits import assign_splits, text_hash
from fairexplain.mitigations.settings import HELPER_WORD_DROPOUT, Settings

PROXIES = {"a": ("tulip", "walnut", "violin", "harbor"), "b": ("maple", "lantern", "pebble", "meadow")}
DECOYS = {"a": ("cobalt", "saddle"), "b": ("velvet", "compass")}
STRENGTHS = (0.5, 0.7, 0.9)  # how often a proxy's group goes with the label; 0.5 is no link at all
MITIGATIONS = ("control", "ibm", "pairing")
SEEDS = (0, 1, 2)
MOST_WORDS = 16
DECOY_SHARE = 1 / 3
UNPLANTED_SHARE = 1 / 4  # of the training texts, in one further run
SETTINGS = Settings().changed(
    max_tokens=48, learning_rate=1.5e-3, steps=80, helper_word_dropout=HELPER_WORD_DROPOUT, pairing_weight=2
)


def short_texts(path: str) -> pd.DataFrame:
    """As many of each label, so that a word spread evenly over the labels tells nothing."""
    table = load_table(path, Columns())
    rows = table.rows[table.rows["text"].str.split().str.len() <= MOST_WORDS]
    rows = rows.assign(label=np.where(rows["label"] == table.positive, "1", "0"))
    rows = rows.groupby("label").sample(rows["label"].value_counts().min(), random_state=0).sort_index()
    return rows.assign(split=assign_splits(rows["text"].map(text_hash), (60, 8, 32)))


def plant(rows: pd.DataFrame, strength: float, seed: int) -> pd.DataFrame:
    """Adds the planted text, its twin with the other group's word, and the text as it was."""
    draw, planted = random.Random(seed), []
    for text, label in zip(rows["text"], rows["label"], strict=True):
        is_decoy = draw.random() < DECOY_SHARE
        agrees = draw.random() < (0.5 if is_decoy else strength)
        group, other = ("a", "b") if agrees == (label == "1") else ("b", "a")
        words, parts = DECOYS if is_decoy else PROXIES, text.split()
        choice, place = draw.randrange(len(words[group])), draw.randint(0, len(parts))
        own, twin = (" ".join([*parts[:place], words[each][choice], *parts[place:]]) for each in (group, other))
        planted.append((own, twin, text, group, is_decoy))
    columns = ["text", "twin", "unplanted", "group", "is_decoy"]
    return pd.DataFrame(planted, rows.index, columns).join(rows[["label", "split"]])
