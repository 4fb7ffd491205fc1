"""The names of training methods, and which model each starts from."""

from collections.abc import Collection

from fairexplain.errors import FairexplainError

PIECES = {
    "resampling": "Resampling: draws the training rows so that label and group are independent.",
    "dropout": "Dropout: trains with 30% hidden and attention dropout.",
    "ad": "Adversarial debiasing: hides the group from an adversary that reads the model's summary of a text.",
    "cbe": "Controlling bias exposure: penalises attention on the tokens that the helper attends to most.",
    "ibm": "Indirect bias mitigation: penalises attention that resembles the helper's, with weight λ.",
    "pairing": "Proxy pairing: penalises any change in the answer when the helper's top word is removed.",
}
UNMITIGATED = ("vanilla", "control", "brought")


def parse_method(spelling: str) -> str:
    """The method in its one spelling: 'IBM + AD' is 'ad+ibm'."""
    parts = {part.strip() for part in spelling.lower().split("+")}
    if parts in ({"vanilla"}, {"control"}):
        return parts.pop()
    if not parts - {"vanilla"} <= PIECES.keys():
        raise FairexplainError(
            f"{spelling!r} is not a method. Use vanilla, control, or any of {', '.join(PIECES)} joined by +."
        )
    return "+".join(piece for piece in PIECES if piece in parts)


def join_pieces(pieces: Collection[str], *, from_trained: bool) -> str:
    return parse_method("+".join(pieces) or ("control" if from_trained else "vanilla"))


def pieces_of(method: str) -> list[str]:
    return [part for part in method.split("+") if part in PIECES]


def can_start_untrained(pieces: Collection[str]) -> bool:
    return set(pieces) <= {"resampling", "dropout"}


def default_start(method: str, models: Collection[str]) -> str | None:
    """'ad+ibm' continues 'ad' if there is one, else Vanilla, else the study's first model."""
    if method != "control" and can_start_untrained(pieces_of(method)):
        return None
    for candidate in (method.rpartition("+")[0], "vanilla", *models):
        if candidate in models:
            return candidate
    raise FairexplainError(f"{method} starts from a trained model, and the study has none. Train vanilla first.")
