"""One way to call every explainer."""

from collections.abc import Sequence

from fairexplain.explain.attention import read_attention
from fairexplain.explain.occlusion import read_occlusion
from fairexplain.metrics.readings import DEFAULT_AGGREGATION, Aggregation, Explainer, Reading
from fairexplain.models.classifier import Classifier


def read(
    model: Classifier,
    texts: Sequence[str],
    explainer: Explainer = "attention",
    aggregation: Aggregation = DEFAULT_AGGREGATION,
) -> list[Reading]:
    if explainer == "attention":
        return [readings[0] for readings in read_attention(model, texts, [aggregation])]
    if explainer == "occlusion":
        return [read_occlusion(model, text) for text in texts]
    from fairexplain.explain.gradients import read_gradients  # Captum is slow to import

    return [read_gradients(model, text) for text in texts]


def default_explainer(*models: Classifier) -> Explainer:
    """In a causal model early words collect attention by position alone."""
    usable = all(model.has_attention and not model.backbone.causal for model in models)
    return "attention" if usable else "occlusion"
