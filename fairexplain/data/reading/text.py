"""A file's text, a line at a time."""

import io
from collections.abc import Callable, Iterator
from typing import IO

from fairexplain import limits
from fairexplain.data.reading import sizes

_BLOCK_CHARACTERS = 2**20
_NAME_THE_ENCODING = "Save it as UTF-8, or name its encoding with --encoding"


class Text:
    """Each pass over it starts from the top."""

    def __init__(self, file: IO[bytes], encoding: str | None) -> None:
        self._encoding = encoding or "UTF-8"
        try:
            self._text = io.TextIOWrapper(file, self._encoding, newline="")
        except LookupError as error:
            raise ValueError(f"{encoding!r} is not an encoding; give one such as cp1252 or utf-16") from error

    def lines(self) -> Iterator[str]:
        blank = 0
        for line in self._pieces(self._text.readline, limits.LINE_CHARACTERS + 1):
            sizes.check(len(line), limits.LINE_CHARACTERS, "characters in one line")
            blank += line.isspace()
            sizes.check(blank, limits.BLANK_ROWS, "blank lines")
            yield line

    def first_character(self) -> str:
        return next((block.lstrip()[0] for block in self._blocks() if block.strip()), "")

    def whole(self) -> str:
        return "".join(self._blocks())

    def _blocks(self) -> Iterator[str]:
        characters = 0
        for block in self._pieces(self._text.read, _BLOCK_CHARACTERS):
            characters += len(block)
            sizes.check(characters, limits.JSON_CHARACTERS, "characters for a .json file (JSON Lines has more room)")
            yield block

    def _pieces(self, read: Callable[[int], str], longest: int) -> Iterator[str]:
        self._text.seek(0)
        line, characters = 1, 0
        try:
            while piece := read(longest):
                if "\0" in piece:
                    line += piece.count("\n", 0, piece.index("\0"))
                    raise ValueError(f"it is not {self._encoding} (line {line} holds a NUL). {_NAME_THE_ENCODING}")
                yield piece if characters else piece.removeprefix("\ufeff")
                line += piece.count("\n") or piece.count("\r")
                characters += len(piece)
                sizes.check(characters, limits.TABLE_CHARACTERS, "characters")
        except UnicodeDecodeError as error:
            line += error.object.count(b"\n", 0, error.start)
            raise ValueError(f"it is not {self._encoding} (see line {line}). {_NAME_THE_ENCODING}") from error
