"""What the product's terms mean, for hover help and the report."""

from fairexplain.mitigations.registry import MITIGATIONS

TERMS = {
    "Helper": "A second model, trained to guess the protected group from the same text.",
    "Accuracy": "The share of texts that the model labels correctly.",
    "Risk difference": "How much more often one group's texts get the positive label than the other's.",
    "TPR gap": "Among texts that truly have the positive label, how much more often one group's are given it.",
    "FPR gap": "Among texts that don't have the positive label, how much more often one group's are given it.",
    "AUSC": "Area under the similarity curve: how far the model's top words are the helper's. "
    "0.95 means identical rankings. Read it beside chance and the untrained backbone.",
    "AUSC by occlusion": "AUSC with words ranked by what removing them does, on a small sample of short texts.",
    "Chance": "The AUSC of two unrelated rankings of the same words. It is higher for short texts.",
    "Untrained backbone": "The AUSC of the backbone before any fine-tuning. It shares only pre-training "
    "with the helper, so a model near this figure is not shown to be biased by it.",
    "Swap flips": "The share of answers that change when the word that most reveals the group is replaced "
    "by one that reveals another group.",
    "Top words removed": "The share of answers that change when the helper's top two words are removed.",
    "Other words removed": "The same, for as many other content words, drawn at random.",
    "Excess": "Top words removed minus other words removed, on the same texts.",
    "Identity swapped": "The share of answers that change when identity terms are swapped: he for she, and so on.",
    "Reveals": "The mean fall in the helper's log-odds of that group when the word is removed. 0.7 halves the odds.",
    "Moves": "How far the model's probability of that label falls, on average, when the word is removed.",
    "Kind": "Direct: an identity term, such as she. Indirect: any other word that gives the group away.",
    "Relied on": "Yes if it moves the answer by more than 0.05, by an interval that is widened for the number of "
    "words tested. Likely if only the plain interval says so. Unproven is not cleared: the word may be too rare.",
    "Merit": "Comprehensiveness minus sufficiency, averaged over the three percentages. Higher is better.",
    "Comprehensiveness": "How far the predicted class's probability falls without the top words. Higher is better.",
    "Sufficiency": "How far it falls when only the top words are kept. Lower is better.",
    "λ": "The weight of the penalty on attention that resembles the helper's. 0 is plain further training.",
}
_MODELS = {
    "helper": TERMS["Helper"],
    "vanilla": "Trained in the ordinary way, with no mitigation.",
    "control": "Trained on as long as a mitigation, but with no penalty. It shows what more training alone does.",
}


def model_meaning(name: str) -> str:
    """For a model that is named after its method; empty for any other."""
    parts, known = name.split("+"), _MODELS | {key: each.description for key, each in MITIGATIONS.items()}
    return " ".join(known[part] for part in parts) if set(parts) <= known.keys() else ""
