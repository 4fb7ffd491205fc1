"""A text's hash and split, which are the same in every copy or subset of a corpus."""

import hashlib
import unicodedata
from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np
import pandas as pd
import regex

Shares = tuple[int, int, int]
PAPER_SHARES: Shares = (82, 8, 10)
FIXING_SHARES: Shares = (70, 0, 30)  # of a table that trained nothing; a fix is chosen by cross-fitting
FITTED_ROWS = 20_000  # of each split; a fix has few weights, and gains nothing from more

# Copies of a corpus mask handles and links differently, some with the bare word URL.
_HANDLE_OR_LINK = regex.compile(r"(?i:https?://\S+|\bwww\.\S+|\burl\b)|@\w+")
_MASKED = ("@", "http", "www.", "url")  # one is in each, and they are found far sooner


class _LettersAndDigits(dict[int, int | None]):
    """A table for `str.translate`, which is several times quicker than a pattern."""

    def __missing__(self, code: int) -> int | None:
        return self.setdefault(code, code if regex.match(r"[\p{L}\p{N}]", chr(code)) else None)


_ASCII_MARKS = bytes(code for code in range(128) if not chr(code).isalnum())
_LETTERS_AND_DIGITS = _LettersAndDigits()


def replace_links(text: str, new: str | Callable[[regex.Match[str]], str] = "") -> str:
    """Its handles too."""
    return _HANDLE_OR_LINK.sub(new, text) if any(map(text.lower().__contains__, _MASKED)) else text


def masked(text: str) -> str:
    """Handles and links are never terms. Every character keeps its place."""
    return replace_links(text, lambda found: ".".ljust(len(found[0])))


@lru_cache(maxsize=2**15)  # each sample of a table sorts it by this
def text_hash(text: str) -> str:
    unmasked = replace_links(unicodedata.normalize("NFKC", text))
    if unmasked.isascii() and (letters := unmasked.lower().encode().translate(None, _ASCII_MARKS)):
        return hashlib.blake2b(letters, digest_size=8).hexdigest()
    # A text of emoji alone has no letters, and must not collide with every other such text.
    normalised = unmasked.lower().translate(_LETTERS_AND_DIGITS) or text.strip()
    return hashlib.blake2b(normalised.encode(), digest_size=8).hexdigest()


def with_hashes(rows: pd.DataFrame) -> pd.DataFrame:
    return rows if "hash" in rows else rows.assign(hash=rows["text"].map(text_hash))


def in_hash_order(texts: pd.Series) -> pd.Series:
    """An order that depends on nothing but the texts, to take samples from."""
    return texts.sort_values(kind="stable").sort_values(key=lambda each: each.map(text_hash), kind="stable")


def fair_shares(sizes: np.ndarray, total: int) -> np.ndarray:
    """How many to take of each: an equal share, with what the small ones can't fill going to the others."""
    taken, left = np.zeros(len(sizes), dtype=int), total
    for place, at in enumerate(np.argsort(sizes, kind="stable")):
        taken[at] = min(sizes[at], left // (len(sizes) - place))
        left -= taken[at]
    return taken


def lowest_hashes(rows: pd.DataFrame, most: int, by: str | None = None) -> pd.DataFrame:
    """A sample of the distinct texts that depends on nothing but them. Each value of `by` gets a fair share."""
    if len(rows) <= most:
        return rows
    rows = with_hashes(rows)
    kinds = rows[by] if by else pd.Series(0, rows.index)
    keys = pd.DataFrame({"hash": np.frombuffer(bytes.fromhex("".join(rows["hash"].tolist())), ">u8").astype(np.uint64)})
    keys["kind"] = pd.factorize(kinds, sort=True)[0]
    distinct = keys.drop_duplicates().sort_values("hash")
    shares = fair_shares(np.bincount(distinct["kind"]), most)
    chosen = distinct[distinct.groupby("kind").cumcount() < shares[distinct["kind"]]]
    return rows[keys["hash"].isin(chosen["hash"]).to_numpy()]


def assign_splits(hashes: Iterable[str], shares: Shares) -> list[str]:
    """Each hash's split, given the percentages for training, validation and test."""
    train, validation, test = shares
    by_percentile = ["train"] * train + ["validation"] * validation + ["test"] * test
    return [by_percentile[int(digest, 16) % 100] for digest in hashes]


def split_rows(rows: pd.DataFrame, shares: Shares, group_shares: Shares | None = None) -> pd.Series:
    """By each row's hash. The rows that have a group may have shares of their own."""
    splits = pd.Series(assign_splits(rows["hash"].tolist(), shares), rows.index, dtype=str)
    if group_shares:
        grouped = rows["group"] != ""
        splits[grouped] = assign_splits(rows["hash"][grouped].tolist(), group_shares)
    return splits


def split_for_fixing(rows: pd.DataFrame) -> tuple[list[pd.DataFrame], pd.DataFrame]:
    is_tested = split_rows(rows, FIXING_SHARES) == "test"
    return [rows[~is_tested].sort_values("hash", kind="stable").head(FITTED_ROWS)], rows[is_tested]
