"""Integrated gradients (Sundararajan et al. 2017) of the predicted class's log-odds."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fairexplain.data.words import split_words
from fairexplain.explain.attention import word_means
from fairexplain.explain.explainer import Explainer, text_by_text
from fairexplain.metrics.readings import Reading

if TYPE_CHECKING:
    from torch import Tensor

    from fairexplain.models.classifier import Classifier


def read_gradients(model: Classifier, text: str, steps: int = 20) -> Reading:
    """The path starts from zero embeddings, which every model has, with special tokens left in place."""
    from captum.attr import IntegratedGradients

    (tokens,) = model.encode([text])
    batch = model.pad([tokens])
    probabilities = model.finite(model.run(batch))[0]
    explained = int(probabilities.argmax())
    with model.active() as network:

        def predict(embeddings: Tensor) -> Tensor:
            # A probability is flat wherever the model is sure, and so has no gradient to follow.
            return model.head.log_odds(model.head.logits(network(inputs_embeds=embeddings).logits), explained)

        embedded = network.get_input_embeddings()(batch.ids).detach()
        attribution = IntegratedGradients(predict).attribute(
            embedded,
            baselines=embedded * ~batch.is_text[:, :, None],
            n_steps=steps,
            internal_batch_size=model.copies_at_once(tokens),
        )
    token_scores = model.finite(attribution.sum(-1)[batch.is_text])
    words = split_words(text)
    scores = word_means(words, tokens, token_scores)
    return Reading(text, words, scores, probabilities, tokens.spans, token_scores, tokens.truncated, signed=True)


EXPLAINER = Explainer(
    name="gradients",
    description="Gradients fade each word in to see what moves the answer, which is slowest.",
    read=text_by_text(read_gradients),
    needs="gradients",
    sample=15,
)
