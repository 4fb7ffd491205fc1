"""The publishers' full data sets behind the bundled studies: fetching them, and reading them in pieces."""

import html
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pandas as pd
import pyarrow.parquet
import requests
from huggingface_hub import hf_hub_download

from fairexplain.data.columns import header_key
from fairexplain.data.tables import reading
from fairexplain.errors import FairexplainError
from fairexplain.install import require

_CERTAINTY = 0.95
_FEWEST_BEARERS = 1000  # the list has eight people named Amazon, all women
_FIRST_WORD = re.compile(r"\s*([^\W\d_]{3,})\b(?!['’]s\b)")
_NICKNAME = re.compile(r'".*')
# "Virginia Reader" is a description, and "John and Mary" are two people.
_NOT_ONE_NAME = re.compile(
    r"&|\b(and|(customer|reader|reviewer|shopper|buyer|user|fan|lover|buff|book|bookworm|family)s?)\b"
)

_PIECE_ROWS = 50_000


@dataclass(frozen=True)
class HubFile:
    """Fetched by the hub's own client, which retries, caches and sends the user's token."""

    dataset: str
    file: str
    revision: str | None = None

    def fetch(self) -> Path:
        try:
            return Path(hf_hub_download(self.dataset, self.file, repo_type="dataset", revision=self.revision))
        except Exception as error:  # the client's errors, its transport's and its storage's share no base
            raise FairexplainError(f"Could not download {self.dataset}: {_why(error)}.") from error


@dataclass(frozen=True)
class WebFile:
    url: str

    def save(self, target: Path) -> None:
        try:
            with requests.get(self.url, stream=True, timeout=30) as response, target.open("wb") as file:
                response.raise_for_status()
                file.writelines(response.iter_content(2**20))
        except requests.RequestException as error:
            raise FairexplainError(f"Could not download {self.url}: {_why(error)}.") from error


def _why(error: Exception) -> str:
    for each in (error, error.__cause__):
        if (response := getattr(each, "response", None)) is not None:
            return f"the server answered {response.status_code}"
    if isinstance(error, requests.exceptions.SSLError):
        return "the server's certificate was not accepted"
    if isinstance(error, requests.ConnectionError | requests.Timeout):
        return "the server could not be reached; check the network and any proxy"
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__


def gender_of(profile: str) -> str | None:
    name = _NICKNAME.sub("", profile).lower()
    first = _FIRST_WORD.match(name)
    return _gender_of_first_name(first[1]) if first and not _NOT_ONE_NAME.search(name) else None


@cache
def _gender_of_first_name(name: str) -> str | None:
    require("Inferring gender from names", ("nomquamgender",))
    import nomquamgender  # loads 22 MB of names

    *_, bearers, female_share = nomquamgender.NBGC().annotate(name)[0]
    if bearers < _FEWEST_BEARERS or 1 - _CERTAINTY < female_share < _CERTAINTY:
        return None
    return "female" if female_share > 0.5 else "male"


@dataclass(frozen=True)
class Publisher:
    title: str
    columns: tuple[str, ...]  # the text's first
    label: Callable[[Iterator[pd.DataFrame]], pd.DataFrame] | None  # None if the file tells no group
    origin: HubFile | WebFile | None = None  # None if it needs a login
    clean: Callable[[str], str] = str  # what was done to the bundled study's texts

    def wrote(self, path: Path) -> bool:
        """Whether the file has this publisher's columns."""
        try:
            with reading(path.name):
                return set(self.columns) <= set(_column_names(path).values())
        except FairexplainError:
            return False

    def texts(self, path: Path) -> Iterator[pd.Series]:
        return (piece[self.columns[0]].map(self.clean) for piece in self._pieces(path))

    def table(self, path: Path) -> pd.DataFrame:
        """text, label and group, for each text of the file that has all three."""
        if not self.label:
            raise FairexplainError(f"{self.title} has no groups. Add a column of them, and give it without --like.")
        if not self.wrote(path):
            raise FairexplainError(f"{path} is not {self.title}: it is missing, or lacks a column of {self.columns}.")
        return self.label(self._pieces(path)).dropna().drop_duplicates("text", ignore_index=True)

    def _pieces(self, path: Path) -> Iterator[pd.DataFrame]:
        with reading(path.name):
            names = {name: key for name, key in _column_names(path).items() if key in self.columns}
            if path.suffix.lower() == ".parquet":
                batches = pyarrow.parquet.ParquetFile(path).iter_batches(_PIECE_ROWS, columns=list(names))
                pieces = (batch.to_pandas() for batch in batches)
            else:
                pieces = pd.read_csv(path, usecols=list(names), dtype=str, na_filter=False, chunksize=_PIECE_ROWS)
            for piece in pieces:
                yield piece.rename(columns=names).dropna(subset=self.columns[0])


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
    def labelled(piece: pd.DataFrame) -> pd.DataFrame:
        stars = _numbers(piece["review/score"])
        label = _either(positive=stars >= 4, negative=stars <= 2)
        group = piece["profilename"].fillna("").map(gender_of)
        return pd.DataFrame({"text": piece["review/text"], "label": label, "group": group}).dropna()

    return pd.concat(map(labelled, pieces))


def _clean_tweet(tweet: str) -> str:
    unlinked = re.sub(r"https?://\S+|\bRT\b", " ", html.unescape(tweet))
    return " ".join(re.sub(r"@\w+:?", "@user", unlinked).split())


PUBLISHERS = {
    "hate-race": Publisher(
        "Measuring Hate Speech",
        ("text", "comment id", "hatespeech", "target race black", "target race white"),
        _label_hate,
        HubFile("ucberkeley-dlab/measuring-hate-speech", "measuring-hate-speech.parquet", None),
    ),
    "toxicity-gender": Publisher(
        "Civil Comments",
        ("comment text", "toxicity", "male", "female"),
        _label_toxicity,
        HubFile(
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
    "dialect": Publisher(
        "labeled_data.csv of Davidson et al. (2017)",
        ("tweet", "class"),
        None,
        WebFile(
            "https://raw.githubusercontent.com/t-davidson/hate-speech-and-offensive-language/cb50f7e/"
            "data/labeled_data.csv"
        ),
        _clean_tweet,
    ),
}
