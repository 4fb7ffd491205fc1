"""A costly model's replies, kept on disk under a digest of the model and of each text. No text is stored.

They are used only after the model has repeated a sample of them.
"""

import hashlib
import json
import sqlite3
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fairexplain.errors import FairexplainError
from fairexplain.models.identity import SAMPLE, alike, noise_between, slight_noise
from fairexplain.models.replies import Decided, Reply
from fairexplain.models.responders import BATCH_TEXTS, Part, Responder, Source, Wrapper
from fairexplain.paths import workspace_root
from fairexplain.records import Note, note

_CHECKS_PER_BATCH = 2
_SCHEMA = """CREATE TABLE IF NOT EXISTS answers (
    text TEXT, again INTEGER, run INTEGER, reply TEXT, PRIMARY KEY (text, again)
) WITHOUT ROWID"""


@dataclass(frozen=True)
class Run:
    """One command's asking of its models. It is unfinished if it ended while it waited for any of them."""

    id: int = field(default_factory=time.time_ns)

    @contextmanager
    def waiting(self) -> Iterator[None]:
        marker = _folder() / f"{self.id}.unfinished"
        with _using(marker.parent):
            marker.touch()
        yield
        marker.unlink(missing_ok=True)  # an error or a kill leaves it

    @staticmethod
    def unfinished() -> set[int]:
        return {int(each.stem) for each in _folder().glob("*.unfinished") if each.stem.isdecimal()}


class Kept(NamedTuple):
    reply: Reply
    run: int


@dataclass(frozen=True)
class Cache:
    key: str
    run: Run = field(default_factory=Run)
    reuses_finished: bool = False  # else it only resumes

    def read(self, texts: Sequence[str], *, again: bool = False) -> dict[str, Kept]:
        query, resumable = "SELECT reply, run FROM answers WHERE text = ? AND again = ?", Run.unfinished()
        with self._opened() as database:
            rows = {text: database.execute(query, [_digest(text), again]).fetchone() for text in texts}
        return {
            text: Kept(_decoded(row[0]), row[1])
            for text, row in rows.items()
            if row and (self.reuses_finished or row[1] in resumable or row[1] == self.run.id)
        }

    def write(self, replies: Mapping[str, Reply], *, again: bool = False) -> None:
        rows = [(_digest(text), again, self.run.id, _encoded(reply)) for text, reply in replies.items()]
        with self._opened() as database:
            database.executemany("INSERT OR REPLACE INTO answers VALUES (?, ?, ?, ?)", rows)

    def resume(self, kept: Mapping[str, Kept]) -> None:
        """An unfinished run's answers become this run's, and so are finished when it is."""
        resumable = Run.unfinished()
        rows = [(self.run.id, _digest(text), own.run) for text, own in kept.items() if own.run in resumable]
        with self._opened() as database:
            database.executemany("UPDATE answers SET run = ? WHERE text = ? AND run = ?", rows)

    def repeated(self) -> list[tuple[Reply, Reply]]:
        """Both replies to each text that was asked about twice. A second that is older may be another model's."""
        query = """SELECT one.reply, two.reply FROM answers AS two JOIN answers AS one USING (text)
            WHERE two.again AND NOT one.again AND two.run >= one.run"""
        with self._opened() as database:
            return [(_decoded(first), _decoded(second)) for first, second in database.execute(query)]

    def drop(self) -> None:
        with self._opened() as database:
            database.execute("DELETE FROM answers")

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        path = _folder() / f"{_digest(self.key)}.sqlite"
        with _using(path), closing(sqlite3.connect(path, timeout=60)) as database, database:
            database.execute("PRAGMA synchronous = OFF")  # a killed process still loses nothing
            database.execute(_SCHEMA)
            yield database


@dataclass(eq=False)
class Cached(Wrapper):
    cache: Cache
    _served: set[tuple[str, bool]] = field(default_factory=set)  # each text, and whether as a second reply
    _checks: list[tuple[Reply, Reply]] = field(default_factory=list)  # what was kept, and what it says now
    _repeats: list[tuple[Reply, Reply]] = field(default_factory=list)  # two replies of the model as it is now
    _checking_calls: int = 0
    _was_dropped: bool = False

    @property
    def calls_left(self) -> int | None:
        """Kept answers count too, so that a run that is resumed plans just what the first one did."""
        if (left := self.inner.calls_left) is None:
            return None
        return max(left - max(len(self._served) - self._checking_calls, 0), 0)

    def unasked(self, texts: Sequence[str], *, again: bool = False) -> list[str]:
        kept = self.cache.read(texts, again=again)
        return [text for text in texts if text not in kept] + ([] if again else self._sample(kept))

    def notes(self, model: str) -> list[Note]:
        found = self.inner.notes(model)
        if self._served or self._was_dropped:
            return [*found, note("cached", model=model, answers=len(self._served), checked=len(self._checks))]
        return found

    def replies(self, texts: Sequence[str], *, again: bool = False) -> Iterator[Part]:
        kept, asked = self.cache.read(texts, again=again), dict[str, Reply]()
        with self.cache.run.waiting():
            if again:
                kept = {text: own for text, own in kept.items() if (text, False) in self._served}
            elif kept:
                kept, asked = self._checked(kept, len(texts))
            if kept:
                self.cache.resume(kept)
                self._served.update((text, again) for text in kept)
            if known := asked | {text: own.reply for text, own in kept.items()}:
                yield Part(known)
            for part in self.inner.replies([text for text in texts if text not in known], again=again):
                if part.is_final:
                    self.cache.write(part.replies, again=again)
                yield part

    def _checked(self, kept: dict[str, Kept], wanted: int) -> tuple[dict[str, Kept], dict[str, Reply]]:
        """The kept replies that may be used, and the new ones that checking them brought."""
        sample, left = self._sample(kept), self.calls_left
        now, failed = self._ask(sample)
        self._checks += [(kept[text].reply, reply) for text, reply in now.items()]
        if not self._checks:
            return {}, failed
        spare = len(now) if left is None else max(left - wanted - self.source.repeats, 0)
        if self._is_same_model(dict(list(now.items())[:spare])):
            self._checking_calls += len(sample)
            return kept, {}
        self.cache.drop()
        self.cache.write(now)
        if self._served:
            raise FairexplainError(
                f"{self.source.name} no longer gives the answers in its cache, and some were already used. The cache "
                "has been emptied, so run this again."
            )
        self._checks, self._was_dropped = [], True
        return {}, now | failed

    def _is_same_model(self, repeatable: Mapping[str, Reply]) -> bool:
        before, now = _as_arrays(self._checks)
        if alike(before, now) or alike(before, now, noise_between(*_as_arrays(self.cache.repeated()))):
            return True
        # An interrupted run has not measured its noise yet, and a few repeats can miss what is rare.
        if not alike(before, now, most := slight_noise(before, now)):
            return False
        second, _ = self._ask(list(repeatable), again=True)
        self._checking_calls += len(repeatable)
        self._repeats += [(repeatable[text], reply) for text, reply in second.items()]
        return alike(before, now, min(noise_between(*_as_arrays(self._repeats)), most))

    def _ask(self, texts: Sequence[str], *, again: bool = False) -> tuple[dict[str, Reply], dict[str, Reply]]:
        """The replies, and apart from them the calls that failed in passing."""
        answered, failed = dict[str, Reply](), dict[str, Reply]()
        for part in self.inner.replies(texts, again=again):
            (answered if part.is_final else failed).update(part.replies)
        return {text: answered[text] for text in texts if text in answered}, failed

    def _sample(self, kept: Mapping[str, Kept]) -> list[str]:
        """From each earlier run in turn, since the model may have changed between them."""
        size = max(SAMPLE - len(self._checks), _CHECKS_PER_BATCH) + _CHECKS_PER_BATCH * (len(kept) // BATCH_TEXTS)
        taken, turns = Counter[int](), dict[str, int]()
        for text in sorted(kept, key=_digest):
            taken[kept[text].run] += 1
            turns[text] = taken[kept[text].run]
        return sorted(turns, key=turns.__getitem__)[:size]


def cached_if_paid(source: Source) -> Responder:
    """What a model has where the user has set no cap and said nothing of a cache."""
    return Cached(source, Cache(source.key)) if source.is_paid and source.key else source


def _as_arrays(pairs: Sequence[tuple[Reply, Reply]]) -> tuple[np.ndarray, np.ndarray]:
    """Each side as [texts, outputs]. An output that a reply does not name is 0, as is a label that it lacks."""
    replies = [reply for pair in pairs for reply in pair]
    numbers = list(map(_as_numbers, replies))
    names = list(dict.fromkeys(name for each in numbers for name in each)) or [""]
    values = np.array([[each.get(name, 0) for name in names] for each in numbers], float).reshape(-1, len(names))
    values[[reply is None for reply in replies]] = np.nan
    return values[0::2], values[1::2]


def _as_numbers(reply: Reply) -> Mapping[str, float]:
    if isinstance(reply, Decided):
        return reply.scores | {f"said {name}": said for name, said in reply.said.items()}
    return reply if isinstance(reply, dict) else dict.fromkeys(reply or (), 1)


def _encoded(reply: Reply) -> str:
    return json.dumps(reply, default=sorted)


def _decoded(stored: str) -> Reply:
    if not isinstance(reply := json.loads(stored), list):
        return dict(reply) if reply else None
    return Decided(*reply) if reply and isinstance(reply[0], dict) else frozenset(reply)


def _folder() -> Path:
    return workspace_root() / "cache"


@contextmanager
def _using(path: Path) -> Iterator[None]:
    try:
        _folder().mkdir(parents=True, exist_ok=True)
        yield
    except (OSError, sqlite3.Error) as error:
        raise FairexplainError(f"The cache {path} can't be used: {error}. Delete it, or give --no-cache.") from error


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()
