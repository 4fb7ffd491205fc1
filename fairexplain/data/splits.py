"""A text's hash and split, which are the same in every copy or subset of a corpus."""

import hashlib
import unicodedata
from collections.abc import Iterable

import regex

Shares = tuple[int, int, int]
PAPER_SHARES: Shares = (82, 8, 10)

# Copies of a corpus mask handles and links differently, some with the bare word URL.
_MASKED = regex.compile(r"(?i:https?://\S+|\bwww\.\S+|\burl\b)|@\w+")
_NOT_LETTER_OR_DIGIT = regex.compile(r"[^\p{L}\p{N}]+")


def text_hash(text: str) -> str:
    unmasked = _MASKED.sub("", unicodedata.normalize("NFKC", text))
    # A text of emoji alone has no letters, and must not collide with every other such text.
    normalised = _NOT_LETTER_OR_DIGIT.sub("", unmasked.lower()) or text.strip()
    return hashlib.blake2b(normalised.encode(), digest_size=8).hexdigest()


def assign_splits(hashes: Iterable[str], shares: Shares) -> list[str]:
    """Each hash's split, given the percentages for training, validation and test."""
    train, validation, test = shares
    by_percentile = ["train"] * train + ["validation"] * validation + ["test"] * test
    return [by_percentile[int(digest, 16) % 100] for digest in hashes]
