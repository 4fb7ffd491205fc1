"""What the product's terms mean, for hover help and the report."""

import regex

from fairexplain.fixes.mitigations.registry import MITIGATIONS

TERMS = {
    "Helper": "A second model, trained to guess the protected group from the same text.",
    "Accuracy": "The share of texts that the model labels correctly.",
    "Risk difference": "How much more often one group's texts get the positive label than the other's.",
    "TPR gap": "The gap in misses, with its sign turned: how much more often one group's texts rightly get the label.",
    "FPR gap": "The gap in false alarms: how much more often one group's texts wrongly get the label.",
    "AUSC": "Area under the similarity curve: how far the model's top words are the helper's. "
    "0.95 means identical rankings. Read it beside chance and the untrained backbone.",
    "AUSC by occlusion": "AUSC with words ranked by what removing them does, on a small sample of short texts.",
    "Chance": "The AUSC of two unrelated rankings of the same words. It is higher for short texts.",
    "Untrained backbone": "The AUSC of the backbone before any fine-tuning. It shares only pre-training "
    "with the helper, so a model near this figure is not shown to be biased by it.",
    "TPR": "Among texts that truly have the positive label, the share that are given it.",
    "FPR": "Among texts that don't have the positive label, the share that are given it.",
    "AUC": "How often one of the group's positive texts scores above one of its negative ones: the subgroup AUC.",
    "Precision": "Among a group's texts that are given the label, the share that truly have it.",
    "Impact ratio": "How often a group's texts are given the label, over how often the highest group's are. The "
    "four-fifths rule asks for 0.8 or more.",
    "Calibration": "The model's mean probability for a group, less the share of its texts that truly have the label. "
    "Above 0, it overrates the group.",
    "BPSN AUC": "Low if the group's texts without the label score as high as others' texts with it: false alarms.",
    "BNSP AUC": "Low if the group's texts with the label score as low as others' texts without it: misses.",
    "Cue": "A word or phrase that is more common in one group, among texts with the same label.",
    "Kind": "A cue may name a group outright, as she does, or only give it away. One that also predicts the label "
    "within each group is evidence, and accuses no model.",
    "Placebo": "A word as frequent as the cues, but tied to neither group nor label.",
    "Push": "How far putting the cue into a text moves the model's log-odds, beyond what placebos do. "
    "Near the boundary, 0.2 is five points of probability.",
    "Push of its cues": "The change in the mean push of the cues that the other model leans on.",
    "Deleting it": "The cue is deleted from real texts. It corrects one if the answer was wrong, and is then right.",
    "Adding it": "The cue is added to short texts. This is the mean change, beyond what ordinary words make.",
    "Leaned on": "Yes if the push is steady across texts, stands out from ordinary words, and is not tiny.",
    "Swap flips": "The share of answers that change when a cue is replaced by another group's. Its placebo is "
    "another cue of the same group. Flips alone do not show reliance.",
    "Top words removed": "The share of answers that change when the helper's top two words are removed.",
    "Identity swapped": "The share of answers that change when identity terms are swapped: he for she, and so on.",
    "Points": "A difference between two rates: 9% against 3% is a gap of 6 points.",
    "From being used more": "The part of a word's points that comes from one group writing it more often.",
    "From being judged harder": "The part that comes from the word causing an error more often in one group's texts.",
    "Because": "Log-odds measure how far an answer moves: where a model is unsure, 0.2 is five points of probability.",
    "False alarms": "The model gives the label to a text that should not have it. The rate is out of all such texts.",
    "Misses": "The model fails to give the label to a text that should have it. The rate is out of all such texts.",
    "Positive rate": "The share of a group's texts that are given the label, rightly or not.",
    "Merit": "How much more the answer rests on the top words than on all the others. It is comprehensiveness minus "
    "sufficiency, averaged over three sizes of the top. Higher is better.",
    "Comprehensiveness": "How far the predicted class's probability falls without the top words. Higher is better.",
    "Sufficiency": "How far the predicted class's probability falls with only the top words. Lower is better.",
    "λ": "The weight of the penalty on attention that resembles the helper's. 0 is plain further training.",
}
_JARGON = ("Helper", "AUSC", "Untrained backbone", "Cue", "Placebo", "Push", "Points", "Swap flips")
_MODELS = {
    "helper": TERMS["Helper"],
    "vanilla": "Trained in the ordinary way, with no mitigation.",
    "mend": "Mend: the last layer refitted, to narrow the gap and the push of cues.",
    "corrected": "Vanilla with a small table around it, which moves its answers to lower the worst-off group's error.",
    "ad-output": "AD with an adversary that reads the model's output, on the rows that the gap counts.",
    "control": "Trained on as long as a mitigation, but with no penalty. It shows what more training alone does.",
}


def terms_in(html: str) -> dict[str, str]:
    """Those that head a column of a page, or are jargon in its sentences."""
    visible = regex.sub(r"(?s)<script.*?</script>|<(?!/th>)[^>]*>", "\n", html)
    return {
        term: meaning
        for term, meaning in sorted(TERMS.items(), key=lambda each: each[0].casefold())
        if f"\n{term}</th>" in visible or (term in _JARGON and regex.search(rf"(?i)\b{term}s?\b", visible))
    }


def model_meaning(name: str) -> str:
    """For a model that is named after its method; empty for any other."""
    parts, known = name.split("+"), _MODELS | {key: each.description for key, each in MITIGATIONS.items()}
    return " ".join(known[part] for part in parts) if set(parts) <= known.keys() else ""
