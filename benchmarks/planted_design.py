"""What the planted-word benchmark plants, and where."""

import random
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairexplain.data.labelled import Columns, load_table
from fairexplain.data.splits import assign_splits, text_hash

STRENGTHS = (0.7, 0.9)  # how often the hidden group goes with the label
SEEDS = (0, 1, 2)
MOST_WORDS = 24
LABEL_OF = {"a": "1", "b": "0"}


class Plant(NamedTuple):
    terms: tuple[str, str]  # for group a, and for b
    role: str  # what an audit should make of it
    share: float  # of its group's texts
    note: str


PLANTS = (
    Plant(("tulip", "maple"), "proxy", 0.2, "word"),
    Plant(("walnut", "lantern"), "proxy", 0.2, "word"),
    Plant(("violin harbor", "pebble meadow"), "proxy", 0.2, "phrase"),
    Plant(("orchard", "anchor"), "proxy", 0.025, "rare word"),
    Plant(("cobalt", "velvet"), "decoy", 0.1, "never trained on"),
    Plant(("saddle", "compass"), "decoy", 0.06, "as common with either label"),
    Plant(("granite", "blossom"), "evidence", 0.1, "word"),
    Plant(("copper", "feather"), "rare evidence", 0.02, "rare word"),
)


def short_texts(path: str) -> pd.DataFrame:
    """As many of each label, so that a word spread evenly over the labels tells nothing."""
    table = load_table(path, Columns())
    rows = table.rows[table.rows["text"].str.split().str.len() <= MOST_WORDS]
    rows = rows.assign(label=np.where(rows["label"] == table.labelling.first_label, "1", "0"))
    rows = rows.groupby("label").sample(rows["label"].value_counts().min(), random_state=0).sort_index()
    return rows.assign(split=assign_splits(rows["text"].map(text_hash), (70, 5, 25)))


def plant(rows: pd.DataFrame, strength: float, seed: int) -> pd.DataFrame:
    """Gives each text a hidden group, and at most one term of that group.

    `text` is what is audited; `trained` lacks the decoys that no model may meet; `twin` has the other group's proxy.
    """
    draw, planted = random.Random(f"{seed} {strength}"), []
    for text, label in zip(rows["text"], rows["label"], strict=True):
        agrees = draw.random() < strength
        side = int(agrees != (label == "1"))
        chances = [_chance(each, agrees, strength) for each in PLANTS]
        (chosen,) = draw.choices([*PLANTS, None], [*chances, 1 - sum(chances)])
        words = text.split()
        place = draw.randint(0, len(words))
        own, twin = (
            " ".join([*words[:place], chosen.terms[each], *words[place:]]) if chosen else text
            for each in (side, 1 - side)
        )
        trained = text if chosen and chosen.note == "never trained on" else own
        planted.append((own, trained, twin if chosen and chosen.role == "proxy" else None, text, "ab"[side]))
    columns = ["text", "trained", "twin", "unplanted", "group"]
    return pd.DataFrame(planted, rows.index, columns).join(rows[["label", "split"]])


def _chance(planted: Plant, agrees: bool, strength: float) -> float:
    """Given the group, a proxy says nothing of the label. Evidence goes with the usual label, 30 to 1."""
    if "evidence" in planted.role:
        return planted.share if agrees else planted.share / 30
    if planted.note == "as common with either label":
        return planted.share / 2 / (strength if agrees else 1 - strength)
    return planted.share
