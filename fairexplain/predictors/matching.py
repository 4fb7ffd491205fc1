"""Which of a model's outputs mean which of a table's labels. They match by name or as the user says."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fairexplain.data.labelling import Labelling
from fairexplain.data.values import category_key, matching
from fairexplain.errors import FairexplainError


@dataclass(frozen=True)
class Match:
    labels: tuple[str, ...]  # that the model is to answer in
    meanings: Mapping[str, str]  # of each output that counts

    def is_independent(self, outputs_are: bool) -> bool:
        """One head, set against its own absence, makes two classes."""
        return outputs_are and set(self.labels) <= set(self.meanings.values())

    def apply(self, outputs: Sequence[str], values: np.ndarray, *, independent: bool) -> np.ndarray:
        """[texts, outputs] to [texts, labels]. Classes that share a label add up; of heads, the surest speaks."""
        picks = [[at for at, each in enumerate(outputs) if self.meanings.get(each) == label] for label in self.labels]
        combine = np.max if independent else np.sum
        if all(picks):
            return np.stack([combine(values[:, own], axis=1) for own in picks], axis=1)
        share = combine(values[:, max(picks)], axis=1)
        return np.stack([share if own else 1 - share for own in picks], axis=1)


def meaning(output: str, labelling: Labelling, label_map: Mapping[str, str]) -> str | None:
    mapped = matching(output, label_map)
    name = label_map[mapped] if mapped else output
    by_column = matching(name, labelling.targets) if len(labelling.targets) == 1 else None
    return matching(name, labelling.labels) or labelling.targets.get(by_column or "")


def match(outputs: Sequence[str], independent: bool, labelling: Labelling, label_map: Mapping[str, str]) -> Match:
    labels = labelling.labels
    found = {output: label for output in outputs if (label := meaning(output, labelling, label_map))}
    covered = set(found.values())
    if labelling.independent:
        if independent and covered == set(labels):
            return Match(labels, found)
        need = "Each label column needs an output that answers for itself, as a sigmoid does. Map one to each"
    elif independent:
        if labelling.is_binary and len(covered) == 1:
            return Match(labels, found)
        if labelling.is_binary and not covered and len(outputs) > 1 and all(a == b for a, b in label_map.items()):
            return Match(tuple(outputs), {output: output for output in outputs})
        need = "Its outputs are independent: they don't add up to 1. Map one or more of them to one of two labels"
    else:
        if covered == set(labels) and len(found) == len(outputs):
            return Match(labels, found)
        # Classes 1 and 2 share a name with the labels 0 and 1, and no meaning.
        by_number = any(
            category_key(output).lstrip("-").isdigit() and not matching(output, label_map) for output in found
        )
        if labelling.is_binary and len(covered) == 1 and len(found) < len(outputs) and not by_number:
            return Match(labels, dict.fromkeys(outputs, labels[labels[0] in covered]) | found)
        need = "Map each of its outputs to one of those, so that all are covered"
    raise FairexplainError(
        f"The model answers {', '.join(outputs)}, and the table has {', '.join(labels)}. "
        f"{need}, in the form {outputs[-1]}=VALUE (--map on the command line)."
    )
