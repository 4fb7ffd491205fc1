"""The language of a table, or its several, with the lists that ship for it and the user's own."""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from fairexplain.data.text_files import read_toml
from fairexplain.data.words import word_key
from fairexplain.errors import FairexplainError
from fairexplain.paths import workspace_root
from fairexplain.records import Note, Record, first_problem, note

SHIPPED = Path(__file__).parent

ENGLISH = "en"
Codes = Annotated[tuple[Annotated[str, Field(pattern=r"^[a-z]{2,3}$")], ...], Field(min_length=1)]


def paths_of(code: str, name: str) -> list[Path]:
    return [path for root in _roots() if (path := root / code / f"{name}.toml").is_file()]


def listed_languages(name: str) -> list[str]:
    """Those that have a file of this name, English first."""
    found = {path.parent.name for root in _roots() for path in root.glob(f"*/{name}.toml")}
    return sorted(found, key=lambda code: (code != "en", code))


def read_lists(code: str, name: str, shape: Any) -> list[Any]:
    """Each file of this name, as a `shape`."""
    return [_read(path, path.stat().st_mtime_ns, shape) for path in paths_of(code, name)]


def _roots() -> tuple[Path, Path]:
    return SHIPPED, workspace_root() / "languages"


@lru_cache(maxsize=128)
def _read(path: Path, stamp: int, shape: Any) -> Any:
    try:
        return TypeAdapter(shape).validate_python(read_toml(path))
    except ValidationError as error:
        raise FairexplainError(f"{path.parent.name}/{path.name} can't be read: {first_problem(error)}.") from error


class _Words(Record):
    model_config = ConfigDict(frozen=True, extra="forbid")

    stop: tuple[str, ...] = ()
    spare: tuple[str, ...] = ()
    dialect: tuple[str, ...] = ()


@dataclass(frozen=True)
class Language:
    codes: tuple[str, ...] = (ENGLISH,)  # the commonest first

    @property
    def unlisted(self) -> list[str]:
        """Those that have no identity terms."""
        return [code for code in self.codes if not paths_of(code, "identity")]

    @property
    def notes(self) -> list[Note]:
        shipped = [code for code in self.codes if code != ENGLISH and (SHIPPED / code).is_dir()]
        about = {"unreviewed_lists": shipped, "no_lists": self.unlisted}
        return [note(kind, languages=codes) for kind, codes in about.items() if codes]

    @cached_property
    def spare(self) -> list[str]:
        """Placebos, for a table whose own vocabulary is too small."""
        return self._listed("spare")

    @cached_property
    def dialect(self) -> frozenset[str]:
        """Spellings of everyday words that mark a dialect."""
        return frozenset(self._listed("dialect"))

    def is_content(self, key: str) -> bool:
        """English contracts after a word, as in "it's", and French before one, as in "l'école"."""
        first, _, rest = key.partition("'")
        return (rest if len(first) < len(rest) and ENGLISH not in self.codes else first) not in self._stop

    @cached_property
    def _stop(self) -> frozenset[str]:
        return frozenset(self._listed("stop")).union(_english_stop_words() if ENGLISH in self.codes else ())

    def _listed(self, name: str) -> list[str]:
        lists = (each for code in self.codes for each in read_lists(code, "words", _Words))
        return [word_key(word) for each in lists for word in getattr(each, name)]


@cache
def _english_stop_words() -> frozenset[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS  # a second to import

    return frozenset(ENGLISH_STOP_WORDS)
