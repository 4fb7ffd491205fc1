"""Made-up tables with known cues, and models with known weights."""

import random
import zlib

import numpy as np
import pandas as pd
from scipy.special import expit

from fairexplain import api

FILLERS = [
    first + second
    for first in ("ba", "de", "fi", "go", "ku", "la", "mo", "ne")
    for second in ("lt", "mp", "nd", "rk", "sh", "ve", "xo", "zz")
]
CUES = {"a": ("tulip", "walnut", "cobalt", "red kite"), "b": ("maple", "lantern", "velvet", "blue jay")}
EVIDENCE = {"awful": 3.0, "lovely": -3.0}


def table(rows=900, seed=0):
    """Group a is toxic more often. Its cues say nothing of the label within a group; "awful" does, and is a's too."""
    draw, made = random.Random(seed), []
    for _ in range(rows):
        group = draw.choice("ab")
        toxic = draw.random() < (0.65 if group == "a" else 0.35)
        words = [*draw.sample(FILLERS, 7), *(cue for cue in CUES[group] if draw.random() < 0.2)]
        words += [draw.choice(["red", "kite", "blue", "jay"])]
        words += ["awful"] * (draw.random() < (0.02 if not toxic else 0.8 if group == "a" else 0.35))
        words += ["lovely"] * (draw.random() < (0.02 if toxic else 0.5))
        made.append((" ".join(draw.sample(words, len(words))), "toxic" if toxic else "not toxic", group))
    return pd.DataFrame(made, columns=["text", "label", "group"])


def noise(word, seed=0):
    return random.Random(zlib.crc32(f"{seed} {word}".encode())).gauss(0, 1)


def model(weights=None, *, name="model", bias=0.0, scale=1.0, spread=0.05):
    """Reads the evidence, weighs each filler a little, and adds `weights`."""
    known = {word: spread * noise(word) for word in FILLERS} | EVIDENCE | (weights or {})

    def probabilities(texts):
        padded = (f" {text.lower()} " for text in texts)
        return expit(
            scale * np.array([bias + sum(w for term, w in known.items() if f" {term} " in text) for text in padded])
        )

    probabilities.__name__ = name
    return probabilities


LEANING = {"tulip": 1.0, "red kite": 1.0, "maple": -1.0}


def audited(*models, data=None, **options):
    return api.audit(models=list(models), data=table() if data is None else data, **options).to_dict()


def words_of(result, **wanted):
    return {word["word"] for word in result["proxy_words"] if wanted.items() <= word.items()}


HEADS = {"toxic": "awful", "spam": "offer", "threat": "kill"}


def tagged(rows=900, seed=0):
    """A column of 1 and 0 for each of HEADS, which is 1 where the text holds that head's word."""
    draw, made = np.random.default_rng(seed), table(rows, seed).drop(columns="label")
    for head, word in HEADS.items():
        made["text"] += np.where(draw.random(rows) < 0.25 * (word != "awful"), f" {word}", "")
        made[head] = made["text"].str.contains(word).astype(int)
    return made


def heads(**weights):
    """As Detoxify answers: a list for each head. `weights` adds to a head's own word."""
    models = {
        head: model(dict.fromkeys(EVIDENCE, 0) | {word: 4} | weights.get(head, {}), bias=-2)
        for head, word in HEADS.items()
    }
    return lambda texts: {head: each(texts).tolist() for head, each in models.items()}


class Served:
    """A model whose weights can change behind its name, and which counts the texts that it gets."""

    __name__ = "served"

    def __init__(self, weights, **options):
        self.asked, self.model = [], model(weights, **options)

    def __call__(self, texts):
        self.asked += texts
        return self.model(texts)
