"""The method, written plainly and slowly: one text at a time, stock eager attention, exact fractions."""

import math
from fractions import Fraction

import numpy as np
import pytest
import torch
import transformers
from captum.attr import IntegratedGradients

from fairexplain.data.words import split_words


def piped(model, texts, tokenizer=None, **options):
    """What the owner of a folder, a network or a pipeline gets for each text, as {label: probability}."""
    if not isinstance(model, transformers.Pipeline):
        model = transformers.pipeline("text-classification", model, tokenizer=tokenizer, device="cpu", **options)
    answers = model(list(texts), top_k=None)
    return [{each["label"]: pytest.approx(each["score"], abs=1e-5) for each in answer} for answer in answers]


def word_scores(network, tokenizer, text, aggregation=("sum", "sum", "sum"), limit=512):
    """`network` must use eager attention. Products are returned as logarithms."""
    encoded = tokenizer(
        text,
        truncation=True,
        max_length=limit,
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


def token_gradients(network, tokenizer, text):
    """Captum's integrated gradients on the embeddings themselves, for a network of two labels."""
    encoded = tokenizer(text, return_tensors="pt", return_special_tokens_mask=True)
    special = encoded["special_tokens_mask"].bool()
    embedded = network.get_input_embeddings()(encoded["input_ids"]).detach()
    label = int(network(inputs_embeds=embedded).logits.argmax())

    def log_odds(embeddings):
        logits = network(inputs_embeds=embeddings).logits
        return logits[:, label] - logits[:, 1 - label]

    return (
        IntegratedGradients(log_odds).attribute(embedded, embedded * special[:, :, None], n_steps=20).sum(-1)[~special]
    )


def curve(words, first, second):
    ranked = [
        at
        for at, word in enumerate(words)
        if any(each.isalpha() or each == "😍" for each in word.text) and not math.isnan(first[at] + second[at])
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
