"""The labels' probabilities, from the tokens at which a reply gives its label."""

import math
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import regex

from fairexplain.models.prompted.labels import Found, Spellings

Token = Mapping[str, Any]  # as the server lists it, with the likeliest in its place under "top_logprobs"

_SPACE = regex.compile(rb"\s|" + "▁|Ġ|Ċ".encode())  # some servers list tokens as their vocabulary spells them
_CONTROL_TOKENS = regex.compile(rb"(?:<[^<>]*>)*")
_MARKS = b"*_\"'`:=([{>#"


def read_shares(tokens: Sequence[Token], reply: str, found: Found) -> dict[str, float] | None:
    """None if the tokens are not the reply's, or don't tell the labels apart.

    Labels that begin alike are followed along the reply's tokens until they part.
    """
    try:
        return _shares(tokens, reply, found) if found.spellings else None
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError):  # they are not listed as the API has it
        return None


def _shares(tokens: Sequence[Token], reply: str, found: Found) -> dict[str, float] | None:
    pieces = list(map(_piece, tokens))
    if (start := _place(b"".join(pieces), reply, found.at)) is None:
        return None
    shares, reached, least, so_far = dict.fromkeys(found.spellings, 0.0), 1.0, 1.0, b""
    for token, piece, end in zip(tokens, pieces, accumulate(map(len, pieces)), strict=True):
        if end <= start:
            continue
        likeliest = [(_piece(each), math.exp(each["logprob"])) for each in token["top_logprobs"]]
        if len(likeliest) < 2:
            return None
        least = min(least, reached * min(share for _, share in likeliest))
        if piece not in dict(likeliest):  # it was sampled from beyond them
            likeliest.append((piece, math.exp(token["logprob"])))
        own = so_far + piece[max(start - end + len(piece), 0) :]
        is_open = len(_begun(own, found.spellings)) > 1
        for other, share in likeliest:
            if not (is_open and other == piece):
                word = own if other == piece else (so_far + (other or b".") if so_far else other.lstrip(_MARKS))
                labels = _begun(word, found.spellings)
                for label in labels:
                    shares[label] += reached * share / len(labels)
        if not is_open:
            break
        reached, so_far = reached * sum(share for other, share in likeliest if other == piece), own
    else:  # the reply ends where a longer label would have gone on
        if so_far.decode(errors="ignore") not in (_squeezed(each).decode() for each in found.spellings[found.label]):
            return None
        shares[found.label] += reached
    if not shares[found.label] > 0:
        return None
    # A label that is not among the likeliest is less likely than the last that is.
    shares = {label: share or least / 2 for label, share in shares.items()}
    total = sum(shares.values())
    return {label: share / total for label, share in shares.items()} if math.isfinite(total) else None


def _place(listed: bytes, reply: str, at: int) -> int | None:
    """Where the label starts among the tokens. Some servers list those of the thinking too, before the reply's."""
    whole, before = _squeezed(reply), _squeezed(reply[:at])
    if (start := listed.rfind(whole)) >= 0 and _CONTROL_TOKENS.fullmatch(listed, start + len(whole)):
        return start + len(before)
    start = listed.rfind(b"</think>") + len(b"</think>") if b"</think>" in listed else 0
    return start + len(before) if listed.startswith(whole[: len(before) + 1], start) else None


def _begun(word: bytes, spellings: Spellings) -> list[str]:
    """The labels that it is, or is the start of."""

    def fits(spelling: bytes) -> bool:
        return spelling.startswith(word) or (word.startswith(spelling) and not word[len(spelling) :][:1].isalnum())

    def cases(spelling: str) -> set[bytes]:
        return {_squeezed(each) for each in (spelling, spelling.lower(), spelling.capitalize(), spelling.upper())}

    return [label for label, own in spellings.items() if word and any(fits(c) for each in own for c in cases(each))]


def _piece(token: Token) -> bytes:
    """In bytes, since a token may hold part of a character."""
    return _SPACE.sub(b"", bytes(token["bytes"])).lower() if token.get("bytes") else _squeezed(token["token"])


def _squeezed(text: str) -> bytes:
    return _SPACE.sub(b"", text.encode(errors="replace")).lower()
