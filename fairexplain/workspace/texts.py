"""A study's texts. A bundled study ships only their hashes, so they are joined in from a file."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

import pandas as pd

from fairexplain import files
from fairexplain.data import demo
from fairexplain.data.columns import find_column, suggest_columns
from fairexplain.data.publishers import PUBLISHERS, HubFile, Publisher, publisher
from fairexplain.data.splits import FITTED_ROWS, in_hash_order, split_for_fixing, text_hash
from fairexplain.data.tables import read_table
from fairexplain.errors import FairexplainError
from fairexplain.paths import workspace_root
from fairexplain.workspace.catalog import writing
from fairexplain.workspace.study import TEXTS_FILE, StoredStudy

ENOUGH_SHARE = 0.8


def study_texts(study: StoredStudy) -> pd.Series | None:
    """Texts by row number, for the rows that have one; None if they are not at hand."""
    if (kept := texts_file(study)).exists():
        return files.read_frame(kept)["text"]
    if study.manifest.synthetic:
        return _join(study, [_demo_texts()])
    if (local := local_file(study.data_name)) and len(texts := _join(study, _texts_in(study, local))) >= _enough(study):
        with suppress(OSError):  # a read-only workspace joins them again next time
            files.write_frame(kept, texts.to_frame("text"))
        return texts
    return None


def rows_with_texts(study: StoredStudy, split: str | None = None) -> pd.DataFrame:
    texts = study_texts(study)
    if texts is None:
        raise FairexplainError(
            f"The texts of {study.name} are not at hand: they belong to their publisher. Run "
            f"`fairexplain texts {study.name}`, put {study.data_name}.csv in FAIREXPLAIN_DATA, or use the demo study."
        )
    rows = study.rows[study.rows["split"] == split] if split else study.rows
    return rows.join(texts.rename("text"), how="inner")


def training_rows(study: StoredStudy) -> int:
    return int((study.rows["split"] == "train").sum())


def join_texts(study: StoredStudy, path: Path, column: str | None = None, encoding: str | None = None) -> float:
    _check_textless(study)
    return keep_texts(study, _texts_in(study, path, column, encoding))


def keep_texts(study: StoredStudy, pieces: Iterable[pd.Series]) -> float:
    """The share of the study's rows that these texts hold. They are kept if that is enough to work with."""
    texts = _join(study, pieces)
    if len(texts) >= _enough(study):
        with writing():
            files.write_frame(texts_file(study), texts.to_frame("text"))
    return len(texts) / len(study.rows)


def column_texts(study: StoredStudy, cells: pd.DataFrame, column: str | None = None) -> pd.Series:
    """A publisher's file that was saved again in another form still needs its texts cleaned."""
    texts = find_column(cells, "text", column or suggest_columns(cells)["text"]).str.strip()
    source = PUBLISHERS.get(study.data_name)
    return texts.map(source.clean) if source else texts


def fetch_texts(study: StoredStudy) -> Path:
    """The publisher's file. It is kept, so that a full-size study can be made from it too."""
    _check_textless(study)
    source = publisher(study.data_name)
    kept = (
        workspace_root()
        / "downloads"
        / f"{study.data_name}.{'parquet' if isinstance(source.origin, HubFile) else 'csv'}"
    )
    if kept.exists():
        return kept
    if not source.origin:
        raise FairexplainError(f"{source.title} needs a login. Download it yourself, and give it with --data.")
    if isinstance(source.origin, HubFile):
        return _checked(source, source.origin.fetch())
    with writing(), files.staged(kept) as draft:
        source.origin.save(draft)
        _checked(source, draft)
    return kept


def require_enough(study: StoredStudy, share: float, path: Path) -> None:
    if share < ENOUGH_SHARE:
        source = PUBLISHERS.get(study.data_name)
        advice = (
            f"Make a new study from it instead: `fairexplain create NAME --data {path} --like {study.data_name}`."
            if source and source.label and source.wrote(path)
            else "If the wrong column was read, name the right one with --text-column."
        )
        raise FairexplainError(
            f"That file holds {share:.1%} of the texts of {study.name}, and retraining needs {ENOUGH_SHARE:.0%}. "
            + advice
        )


def local_file(study_name: str) -> Path | None:
    folder = os.environ.get("FAIREXPLAIN_DATA")
    return path if folder and (path := Path(folder).expanduser() / f"{study_name}.csv").is_file() else None


def _enough(study: StoredStudy) -> float:
    return ENOUGH_SHARE * len(study.rows)


def texts_file(study: StoredStudy) -> Path:
    own = study.folder.parent == workspace_root() / "studies"
    # Named by the data, so that texts joined to one release's rows are never read against another's.
    joined = workspace_root() / "bundled" / study.origin / f"texts-{study.manifest.data_id}.parquet"
    return study.folder / TEXTS_FILE if own else joined


def _check_textless(study: StoredStudy) -> None:
    if study.manifest.synthetic or (study.folder / TEXTS_FILE).exists():
        raise FairexplainError(f"{study.name} already has its texts.")


def _checked(source: Publisher, download: Path) -> Path:
    if not source.wrote(download):
        raise FairexplainError(f"What was downloaded is not {source.title}: it lacks the publisher's columns.")
    return download


def _texts_in(
    study: StoredStudy, path: Path, column: str | None = None, encoding: str | None = None
) -> Iterable[pd.Series]:
    if not column and not encoding and (source := PUBLISHERS.get(study.data_name)) and source.wrote(path):
        return source.texts(path)
    return [column_texts(study, read_table(path, [column] if column else [], encoding), column)]


def _join(study: StoredStudy, pieces: Iterable[pd.Series]) -> pd.Series:
    hashes = study.rows["hash"]
    found: dict[str, list[str]] = {digest: [] for digest in hashes}
    for piece in pieces:
        for text in piece.unique():
            if (variants := found.get(text_hash(text))) is not None:
                variants.append(text)
    # Rows that differ only in case or punctuation share a hash, and take its texts in order.
    turns = hashes.groupby(hashes).cumcount()
    texts = {
        row: found[h][turn % len(found[h])]
        for row, h, turn in zip(hashes.index, hashes, turns, strict=True)
        if found[h]
    }
    return pd.Series(texts, dtype=str)


@cache
def _demo_texts() -> pd.Series:
    return demo.generate()["text"]


def fixing_rows(study: StoredStudy) -> tuple[list[pd.DataFrame], pd.DataFrame]:
    """The parts that a fix is fitted and chosen on, and the rows that it is then tested on."""
    if not study.manifest.recipe.helper:
        return split_for_fixing(rows_with_texts(study))
    parts = (rows_with_texts(study, split) for split in ("train", "validation"))
    return [rows.loc[in_hash_order(rows["text"]).index[:FITTED_ROWS]] for rows in parts], rows_with_texts(study, "test")
