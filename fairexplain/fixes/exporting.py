"""A correction as one Python file that can be served without this package."""

import ast
from collections.abc import Sequence
from contextlib import suppress
from importlib import resources
from pprint import pformat
from typing import Any

import numpy as np
from scipy.special import expit, logit

from fairexplain.data.words import is_unspaced
from fairexplain.errors import FairexplainError
from fairexplain.fixes.corrections import Correction

_EMPTY = "FIX: dict[str, Any] = {}"
_CONTEXTS = ("{}", "So, {}!", "“{}”…", "{}’s", "anti-{}", "#{}", "@{} http://a.example/{}", "{} 👍🏽 {}", "é{}")
_MOST_WORDS_TRIED = 200


def as_source(fix: Correction, texts: Sequence[str] = ()) -> str:
    """It is run, and checked against the fix on these texts and on sentences made of its own words."""
    words = [*fix.words, *(word for guess in fix.guesses.values() for word in guess.words)]
    table = fix.model_dump(include={"target", "offset", "bound", "words", "groups", "guesses"})
    written = pformat(table | {"by_icu": any(map(is_unspaced, words))}, width=100, sort_dicts=False)
    source = _template().replace(_EMPTY, _EMPTY.replace("{}", written))

    tried = [each for word in words[:_MOST_WORDS_TRIED] for each in (word, word.upper())]
    texts = [*texts, " ".join(tried), *(context.format(word, word) for word in tried for context in _CONTEXTS)]
    scores, module = np.linspace(0.01, 0.99, len(texts)), dict[str, Any]()
    exec(source, module)
    if differing := (~np.isclose(module["correct"](texts, scores), expit(logit(scores) + fix.shifts(texts)))).sum():
        raise FairexplainError(
            f"The export would answer {differing:,} of {len(texts):,} texts otherwise than the fix, since it can't "
            "find their words alike. Serve this fix with api.load_fix."
        )
    return source


def is_export(content: bytes) -> bool:
    """Whether it is one that nobody has added to."""
    start, _, end = (each.encode() for each in _template().partition(_EMPTY))
    with suppress(SyntaxError, ValueError):
        table = content.removeprefix(start + _EMPTY.removesuffix("{}").encode()).removesuffix(end)
        return content.startswith(start) and isinstance(ast.literal_eval(table.decode()), dict)
    return False


def _template() -> str:
    return resources.files("fairexplain.fixes").joinpath("served.py").read_text(encoding="utf-8")
