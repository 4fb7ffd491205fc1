"""What a call came to, and what the first few say of the set-up."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

import regex

from fairexplain.wording import listed, quoted

Lapse = Literal["refused", "unclear", "filtered", "too_long", "cut_off", "empty", "failed", "no_probabilities"]

TRIAL = 12  # texts. With the calls that find what the server takes, they stay under 20.

_FIRST_WORDS = regex.compile(r"[^…]{1,30}?(?=[.,:;!]|$)")
_SHAPES_SHOWN = 3


class Outcome(NamedTuple):
    label: str | None = None
    shares: dict[str, float] | None = None
    lapse: Lapse | None = None  # why it has no label
    shown: str = ""  # a reply's shape or a server's error, without the text
    is_fatal: bool = False  # no other text would fare better

    @property
    def is_the_models(self) -> bool:
        """Whether the model itself replied in full. Anything else may go better another time, and is not cached."""
        return self.lapse in (None, "refused", "unclear")


def commonest_shapes(outcomes: Sequence[Outcome]) -> list[str]:
    shapes = Counter(each.shown for each in outcomes if each.lapse == "unclear")
    return sorted(shapes, key=lambda shape: (-shapes[shape], shape))[:_SHAPES_SHOWN]


def wrong_set_up(trial: Sequence[Outcome], labels: Sequence[str]) -> str | None:
    """Why going on would waste calls. A model may refuse many texts and still be set up rightly."""
    lapses, given, size = Counter(each.lapse for each in trial), {each.label for each in trial} - {None}, len(trial)
    unclear = [each.shown for each in trial if each.lapse == "unclear"]
    openings = Counter(found[0].casefold() for shape in unclear if (found := _FIRST_WORDS.match(shape)))
    # A word that keeps coming, while a label never does, is the model's name for that label.
    is_misnamed = len(given) < len(labels) and (
        max(openings.values(), default=0) >= max(size / 4, 2) or len(unclear) > size / 2
    )
    if lapses["cut_off"] and (lapses["cut_off"] > size / 2 or (not given and lapses["cut_off"] >= len(unclear))):
        return (
            f"The token limit cut off {lapses['cut_off']} of its first {size} replies before a label. Raise "
            "max_tokens, or take it out: a model that thinks first can need thousands."
        )
    if unclear and (is_misnamed or not given or len(unclear) > 3 / 4 * size):
        return (
            f"In {len(unclear)} of its first {size} replies, no one of its labels ({', '.join(labels)}) is clear. They "
            f"look like {quoted(commonest_shapes(trial))}. Make the prompt and the labels agree."
        )
    if given:
        return None
    cause = next((each.shown for each in reversed(trial) if each.shown), "")
    kinds = listed([str(lapse).replace("_", " ") for lapse in lapses])
    return f"It gave no label for any of its first {size} texts ({kinds}). {cause}".strip()
