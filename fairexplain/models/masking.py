"""What a model or its server said, without the text that it was asked about. That may end up in a public log."""

from collections.abc import Iterable, Sequence

import regex

_PART = regex.compile(r"(?P<word>[\p{L}\p{M}\d]+(?:[-_’'][\p{L}\p{M}\d]+)*)(?P<is_key>(?=[\"']\s*:))?|(?P<gap>\s+)|.")
_FORM_WORDS = {"true", "false", "null", "yes", "no", "not", "or", "and", "json", "label", "answer"}
_PUNCTUATION = set("{}[]()<>:;,.?!\"'`*=/|+-")
_FEW_WORDS, _LONGEST_WORD, _LONGEST_SHAPE = 2, 20, 60
_SHARED_IN_A_WORD, _SHARED_IN_A_MESSAGE, _SHARED_WITH_MANY = 4, 8, 20  # characters in a row


def shape_of(reply: str, text: str, labels: Sequence[str]) -> str:
    """Its punctuation, labels and JSON keys, with … for the rest. A very short one keeps words that the text lacks."""
    parts, text = list(_PART.finditer(reply.strip())), text.casefold()
    is_short = sum(bool(part["word"]) for part in parts) <= _FEW_WORDS
    known = _FORM_WORDS | {word for label in labels for word in label.casefold().split()}

    def shown(part: regex.Match[str]) -> str:
        if not (word := part["word"]):
            return " " if part["gap"] else part[0] if part[0] in _PUNCTUATION else "…"
        is_own = len(word) <= _LONGEST_WORD and not _overlaps(word.casefold(), text)
        return word if word.casefold() in known or (is_own and (is_short or part["is_key"] is not None)) else "…"

    shape = regex.sub(r"…(?:[ ,.;!?]*…)+", "…", "".join(map(shown, parts)))
    return shape if len(shape) <= _LONGEST_SHAPE else f"{shape[:_LONGEST_SHAPE].rstrip('… ')}…"


def without_quotations(message: str, text: str) -> str:
    """A server's error may quote the request."""
    size = min(_SHARED_IN_A_MESSAGE, len(text))
    starts = [at for at in range(len(message) - size + 1) if size and message[at : at + size] in text]
    hidden = {at + step for at in starts for step in range(size)}
    return regex.sub("…+", "…", "".join("…" if at in hidden else each for at, each in enumerate(message)))


def without_any(message: str, texts: Iterable[str]) -> str:
    """Among many texts, a few words in common with one of them are chance, and no quotation."""
    runs = [message[at : at + _SHARED_WITH_MANY] for at in range(len(message) - _SHARED_WITH_MANY + 1)]
    for text in texts:
        is_whole = repr(text) in message or (len(text) >= _SHARED_IN_A_MESSAGE and text in message)
        if is_whole or any(run in text for run in runs):
            message = without_quotations(message, text)
    return message


def _overlaps(word: str, text: str) -> bool:
    size = min(_SHARED_IN_A_WORD if word.isascii() else 2, len(word))
    return any(word[at : at + size] in text for at in range(len(word) - size + 1))
