"""The publishers' full data sets behind the bundled studies, read in pieces because they are large."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pandas as pd
import pyarrow.parquet
import requests
from huggingface_hub import hf_hub_url

from fairexplain.data.columns import header_key
from fairexplain.errors import FairexplainError
from fairexplain.progress import SILENT, Progress

_PIECE_ROWS = 50_000
_NAME_CERTAINTY = 0.95


@dataclass(frozen=True)
class Publisher:
    title: str
    columns: tuple[str, ...]  # the text's first
    label: Callable[[Iterator[pd.DataFrame]], pd.DataFrame]
    hub_file: tuple[str, str, str | None] | None = None  # data set, file and revision; None if it needs a login

    @property
    def url(self) -> str | None:
        if not self.hub_file:
            return None
        name, file, revision = self.hub_file
        return hf_hub_url(name, file, repo_type="dataset", revision=revision)

    def wrote(self, path: Path) -> bool:
        """Whether the file has this publisher's columns."""
        try:
            return set(self.columns) <= set(_column_names(path).values())
        except (OSError, ValueError):
            return False

    def texts(self, path: Path) -> Iterator[pd.Series]:
        return (piece[self.columns[0]] for piece in self._pieces(path))

    def table(self, path: Path) -> pd.DataFrame:
        """text, label and group, for each text of the file that has all three."""
        if not self.wrote(path):
            raise FairexplainError(f"{path} is not {self.title}: it is missing, or lacks a column of {self.columns}.")
        return self.label(self._pieces(path)).dropna().drop_duplicates("text", ignore_index=True)

    def download(self, target: Path, progress: Progress = SILENT) -> None:
        if not self.url:
            raise FairexplainError(f"{self.title} needs a login. Download it yourself, and upload it.")
        try:
            with requests.get(self.url, stream=True, timeout=30) as response, target.open("wb") as file:
                response.raise_for_status()
                size = int(response.headers.get("content-length", 0))
                for block in response.iter_content(2**20):
                    file.write(block)
                    progress(min(file.tell() / size, 1) if size else 0)
        except requests.RequestException as error:
            raise FairexplainError(f"Could not download {self.title}: {_why(error)}.") from error

    def _pieces(self, path: Path) -> Iterator[pd.DataFrame]:
        try:
            names = {name: key for name, key in _column_names(path).items() if key in self.columns}
            if path.suffix.lower() == ".parquet":
                batches = pyarrow.parquet.ParquetFile(path).iter_batches(_PIECE_ROWS, columns=list(names))
                pieces = (batch.to_pandas() for batch in batches)
            else:
                pieces = pd.read_csv(path, usecols=list(names), dtype=str, na_filter=False, chunksize=_PIECE_ROWS)
            for piece in pieces:
                yield piece.rename(columns=names).dropna(subset=self.columns[0])
        except (OSError, ValueError) as error:
            raise FairexplainError(f"Could not read {path.name}: {str(error).strip()}") from error


def publisher(study_name: str) -> Publisher:
    if study_name.lower() not in PUBLISHERS:
        raise FairexplainError(f"{study_name} has no publisher's file. These have: {', '.join(PUBLISHERS)}.")
    return PUBLISHERS[study_name.lower()]


def _column_names(path: Path) -> dict[str, str]:
    is_parquet = path.suffix.lower() == ".parquet"
    names = pyarrow.parquet.read_schema(path).names if is_parquet else pd.read_csv(path, nrows=0).columns
    keys = {name: header_key(name) for name in names}
    if "toxicity" not in keys.values():  # Kaggle's train.csv calls it target
        keys = {name: "toxicity" if key == "target" else key for name, key in keys.items()}
    return keys


def _why(error: requests.RequestException) -> str:
    if error.response is not None:
        return f"the server answered {error.response.status_code} {error.response.reason}"
    if isinstance(error, requests.Timeout):
        return "the server did not answer in time"
    if isinstance(error, requests.exceptions.SSLError):
        return "the server's certificate was not accepted"
    if isinstance(error, requests.ConnectionError):
        return "the server could not be reached; check the network and any proxy"
    return "the connection broke before the file was whole"


def _numbers(cells: pd.Series) -> pd.Series:
    return pd.to_numeric(cells.replace({"True": 1, "False": 0}), errors="coerce").astype(float)


def _either(**sides: pd.Series) -> pd.Series:
    """The name of the one side that holds for each row; missing where both or neither does."""
    (first, is_first), (second, is_second) = sides.items()
    return is_first.map({True: first, False: second}).where(is_first != is_second)


def _label_hate(pieces: Iterator[pd.DataFrame]) -> pd.DataFrame:
    votes = pd.concat(pieces)  # one row per annotation
    shares = ["hatespeech", "target race black", "target race white"]
    means = votes[shares].apply(_numbers).groupby(votes["comment id"].to_numpy()).mean()
    vote, black, white = (means[column] for column in shares)
    return pd.DataFrame(
        {
            "text": votes.groupby("comment id")["text"].first(),
            "label": _either(**{"hate": vote > 1, "not hate": vote < 1}),
            "group": _either(black=black >= 0.5, white=white >= 0.5),
        }
    )


def _label_toxicity(pieces: Iterator[pd.DataFrame]) -> pd.DataFrame:
    def labelled(piece: pd.DataFrame) -> pd.DataFrame:
        toxicity, male, female = (_numbers(piece[column]) for column in ("toxicity", "male", "female"))
        label = _either(**{"toxic": toxicity >= 0.5, "not toxic": toxicity < 0.5})
        group = _either(female=female >= 0.5, male=male >= 0.5)
        return pd.DataFrame({"text": piece["comment text"], "label": label, "group": group}).dropna()

    return pd.concat(map(labelled, pieces))


def _label_reviews(pieces: Iterator[pd.DataFrame]) -> pd.DataFrame:
    import nomquamgender  # loads 22 MB of names

    names = nomquamgender.NBGC(threshold=1 - _NAME_CERTAINTY)

    @cache
    def gender(first_name: str) -> str | None:
        return {"gf": "female", "gm": "male"}.get(names.classify(first_name)[0])

    def author(profile: str) -> str | None:
        first = re.match(r"\s*([^\W\d_]{3,})\b", profile)
        return gender(first[1].lower()) if first else None

    def labelled(piece: pd.DataFrame) -> pd.DataFrame:
        stars = _numbers(piece["review/score"])
        label = _either(positive=stars >= 4, negative=stars <= 2)
        group = piece["profilename"].fillna("").map(author)
        return pd.DataFrame({"text": piece["review/text"], "label": label, "group": group}).dropna()

    return pd.concat(map(labelled, pieces))


PUBLISHERS = {
    "hate-race": Publisher(
        "Measuring Hate Speech",
        ("text", "comment id", "hatespeech", "target race black", "target race white"),
        _label_hate,
        ("ucberkeley-dlab/measuring-hate-speech", "measuring-hate-speech.parquet", None),
    ),
    "toxicity-gender": Publisher(
        "Civil Comments",
        ("comment text", "toxicity", "male", "female"),
        _label_toxicity,
        (
            "pietrolesci/civilcomments-wilds",
            "raw/train-00000-of-00001.parquet",
            "c227534cc0a34cf21db6a0bf0edd0f9050c8b305",
        ),
    ),
    "reviews-gender": Publisher(
        "Books_rating.csv of Kaggle's Amazon Books Reviews",
        ("review/text", "profilename", "review/score"),
        _label_reviews,
    ),
}
