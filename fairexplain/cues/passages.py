"""Passages that many texts repeat, such as a quoted post or a notice. Each is one witness, like a copied text."""

import numpy as np

from fairexplain.cues.streams import Stream, came_earlier

_SHORTEST_PASSAGE = 6  # words
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def repeated_words(stream: Stream) -> np.ndarray:
    """Of the stream's numbers: whether each is in a run of words that came earlier too."""
    repeated = np.zeros(len(stream.numbers), dtype=bool)
    at = np.flatnonzero(stream.numbers)
    if (runs := len(at) - _SHORTEST_PASSAGE + 1) < 1:
        return repeated
    words, marks = stream.numbers[at].astype(np.uint32), np.zeros(runs, dtype=np.uint64)
    for step in range(_SHORTEST_PASSAGE):
        marks = (marks + words[step : step + runs]) * _MIXER
    text_of = np.repeat(np.arange(len(stream.lengths), dtype=np.int32), stream.lengths + 1)[at]
    starts = np.flatnonzero(text_of[:runs] == text_of[-runs:])
    starts = starts[came_earlier(marks[starts])]
    for step in range(_SHORTEST_PASSAGE):
        repeated[at[starts + step]] = True
    return repeated
