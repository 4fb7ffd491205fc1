"""The method, written plainly and slowly: one text at a time, stock eager attention, exact fractions."""

import math
from fractions import Fraction

import numpy as np
import torch

from fairexplain.data.words import split_words


def word_scores(network, tokenizer, text, aggregation=("sum", "sum", "sum"), limit=512):
    """`network` must use eager attention. Products are returned as logarithms."""
    encoded = tokenizer(
        text,
        truncation=True,
        max_length=limit,
        split_special_tokens=True,
        return_offsets_mapping=True,
        return_special_tokens_mask=True,
    )
    with torch.no_grad():
        layers = network(input_ids=torch.tensor([encoded["input_ids"]]), output_attentions=True).attentions
    kept = [at for at, special in enumerate(encoded["special_tokens_mask"]) if not special]
    attention = np.array([layer[0].numpy() for layer in layers], dtype=np.longdouble)[:, :, kept][:, :, :, kept]
    operations = {"sum": np.sum, "mul": np.prod, "mean": np.mean, "max": np.max}
    heads, over_layers, queries = (operations[name] for name in aggregation)
    tokens = queries(over_layers(heads(attention, axis=1), axis=0), axis=0)
    tokens = np.log(tokens) if "mul" in aggregation else tokens
    spans = [encoded["offset_mapping"][at] for at in kept]
    scores = []
    for word in split_words(text):
        own = [
            score for score, (start, end) in zip(tokens, spans, strict=True) if start < word.end and end > word.start
        ]
        scores.append(float(np.mean(own)) if own else math.nan)
    return scores


def curve(words, first, second):
    ranked = [
        at
        for at, word in enumerate(words)
        if any(character.isalpha() for character in word.text) and not math.isnan(first[at] + second[at])
    ]
    if len({first[at] for at in ranked}) < 2 or len({second[at] for at in ranked}) < 2:
        return None
    points = [0.0]
    for tenths in range(1, 11):
        count = math.ceil(Fraction(tenths, 10) * len(ranked))
        a, b = (set(sorted(ranked, key=lambda at, s=scores: (-s[at], at))[:count]) for scores in (first, second))
        points.append(len(a & b) / len(a | b))
    return points


def ausc(points):
    return sum((points[i] + points[i + 1]) / 2 * 0.1 for i in range(10))
