"""A costly model's replies, kept on disk under a digest of the model and of each text. No text is stored."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass

from fairexplain.errors import FairexplainError
from fairexplain.models.replies import Reply
from fairexplain.paths import workspace_root


@dataclass(frozen=True)
class Cache:
    fingerprint: str  # changes whenever the model may have

    def read(self, texts: Sequence[str]) -> dict[str, Reply]:
        with self._opened() as database:
            rows = {
                text: database.execute("SELECT reply FROM replies WHERE text = ?", [_digest(text)]).fetchone()
                for text in texts
            }
        replies = {text: json.loads(row[0]) for text, row in rows.items() if row}
        return {text: frozenset(each) if isinstance(each, list) else each for text, each in replies.items()}

    def write(self, replies: Mapping[str, Reply]) -> None:
        rows = [(_digest(text), json.dumps(reply, default=sorted)) for text, reply in replies.items()]
        with self._opened() as database:
            database.executemany("INSERT OR REPLACE INTO replies VALUES (?, ?)", rows)

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        path = workspace_root() / "cache" / f"{_digest(self.fingerprint)}.sqlite"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(path, timeout=60)) as database, database:
                database.execute("PRAGMA synchronous = OFF")  # a killed process still loses nothing
                database.execute("CREATE TABLE IF NOT EXISTS replies (text TEXT PRIMARY KEY, reply TEXT) WITHOUT ROWID")
                yield database
        except (OSError, sqlite3.Error) as error:
            raise FairexplainError(
                f"The cache {path} can't be used: {error}. Delete it, or give --no-cache."
            ) from error


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()
