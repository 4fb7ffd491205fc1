"""Every mitigation. A *method* is vanilla, control, or mitigations joined by +."""

from collections.abc import Collection

from fairexplain.errors import FairexplainError
from fairexplain.fixes.mitigations.adversary import AdversarialDebiasing
from fairexplain.fixes.mitigations.baselines import Dropout, Resampling
from fairexplain.fixes.mitigations.cbe import ControllingBiasExposure
from fairexplain.fixes.mitigations.ibm import IndirectBiasMitigation
from fairexplain.fixes.mitigations.mitigation import Mitigation, Need
from fairexplain.fixes.mitigations.pairing import CuePairing
from fairexplain.fixes.mitigations.parity import Parity

MITIGATIONS: dict[str, Mitigation] = {
    each.name: each
    for each in (
        Resampling(),
        Dropout(),
        AdversarialDebiasing(),
        Parity(),
        ControllingBiasExposure(),
        IndirectBiasMitigation(),
        CuePairing(),
    )
}
SLIDER_METHOD = "parity+ibm"  # IBM alone moves attention, and leaves most of a gap
HELPER = "helper"
UNMITIGATED = ("vanilla", "control", "brought", HELPER)
_TITLES = {"vanilla": "the plainly trained model", "control": "the control", HELPER: "the helper"}
_WORDS = {
    "resampling": "resampled",
    "dropout": "dropout",
    "ad": "adversarial",
    "parity": "gap-penalty",
    "cbe": "exposure-penalty",
    "ibm": "attention-penalty",
    "pairing": "cue-paired",
}


def parse_method(spelling: str) -> str:
    """The method in its one spelling: 'IBM + AD' is 'ad+ibm'."""
    parts = {part.strip() for part in spelling.lower().split("+")}
    if parts in ({"vanilla"}, {"control"}):
        return parts.pop()
    if not parts - {"vanilla"} <= MITIGATIONS.keys():
        raise FairexplainError(
            f"{spelling!r} is not a method. Use vanilla, control, or any of {', '.join(MITIGATIONS)} joined by +."
        )
    return "+".join(name for name in MITIGATIONS if name in parts)


def method_of(names: Collection[str], *, from_trained: bool) -> str:
    return parse_method("+".join(names) or ("control" if from_trained else "vanilla"))


def mitigations_of(method: str) -> dict[str, Mitigation]:
    """For training, so an unknown name is an error."""
    return {} if method in UNMITIGATED else known_mitigations(parse_method(method))


def known_mitigations(method: str) -> dict[str, Mitigation]:
    """For describing a stored model, which may have been trained by a mitigation that is not installed here."""
    return {name: MITIGATIONS[name] for name in method.split("+") if name in MITIGATIONS}


def method_title(method: str) -> str | None:
    """What a model that was trained by it is called, in the middle of a sentence."""
    parts = method.split("+")
    if not set(parts) <= _WORDS.keys():
        return _TITLES.get(method)
    return f"the {' + '.join(_WORDS[part] for part in parts)} model"


def needs_of(method: str) -> set[Need]:
    return {need for each in known_mitigations(method).values() for need in each.needs}


def can_start_untrained(names: Collection[str]) -> bool:
    return all(MITIGATIONS[name].from_backbone for name in names)


def default_start(method: str, models: Collection[str]) -> str | None:
    """'ad+ibm' continues 'ad' if there is one, else Vanilla, else the study's first model."""
    if method != "control" and can_start_untrained(mitigations_of(method)):
        return None
    for candidate in (method.rpartition("+")[0], "vanilla", *models):
        if candidate in models:
            return candidate
    raise FairexplainError(f"{method} starts from a trained model, and the study has none. Train vanilla first.")
