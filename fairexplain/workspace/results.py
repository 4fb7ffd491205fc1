"""Stored results, keyed by model, helper and data. Each is written whole, so a killed job loses nothing."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock

from fairexplain import files
from fairexplain.audit.accounts import Blames
from fairexplain.audit.overlaps import Overlaps
from fairexplain.audit.responses import Responses
from fairexplain.audit.scorecards import Measured
from fairexplain.audit.stores import Part, Store
from fairexplain.cues.edits import KEY
from fairexplain.cues.suite import Judgements, Suite
from fairexplain.data.identity import IdentityTerms
from fairexplain.errors import FairexplainError
from fairexplain.models.outputs import Outputs
from fairexplain.process import is_first_process
from fairexplain.records import Note
from fairexplain.workspace.catalog import writing
from fairexplain.workspace.loader import EARLIER_RESULTS, earlier_responses, earlier_words, read_record
from fairexplain.workspace.manifest import UNTRAINED
from fairexplain.workspace.study import JUDGEMENTS_FILE, OUTPUTS_FILE, RESULTS, StoredModel, StoredStudy

_SHARE, _CUT = "p:", "cut"
_VALIDATION, _AGAIN = "validation.parquet", "again.parquet"
_WHY_DISCARDED = "discarded.json"
_OVERLAP = r"^[^:]+_\d+$"

_NAME, _KIND = "suite", "cues.json"


@dataclass(kw_only=True)
class StudyStore(Store):
    """Under `accelerate launch`, only the first process writes."""

    study: StoredStudy
    model_id: str
    labels: tuple[str, ...]

    @classmethod
    def of(cls, study: StoredStudy, model: StoredModel) -> "StudyStore":
        return cls(study=study, model_id=model.record.id, labels=model.record.labels)

    @classmethod
    def of_untrained(cls, study: StoredStudy) -> "StudyStore":
        return cls(study=study, model_id=UNTRAINED, labels=())

    def read(self, name: str = "") -> Measured | None:
        study, listed = self.study, None
        try:
            if folder := find(study, self.model_id, RESULTS):
                rows = files.read_frame(folder / "rows.parquet")
                parts = [folder / "edits.parquet", *study.find(key(study, self.model_id, "edits-*.parquet"))]
                edits = pd.concat(map(files.read_frame, parts)).drop_duplicates(KEY).set_index(KEY)
                again = self._shares(files.read_frame(folder / _AGAIN)) if (folder / _AGAIN).exists() else None
                responses = Responses(self._outputs, self._shares(rows), self._shares(edits), again)
            elif folder := find(study, self.model_id, EARLIER_RESULTS):
                rows, removals = (files.read_frame(folder / f"{each}.parquet") for each in ("rows", "removals"))
                responses = earlier_responses(rows, self.labels)
                listed = earlier_words(removals, IdentityTerms(study.target().groups, study.language).terms)
            else:
                return None
        except (KeyError, IndexError) as error:
            raise FairexplainError(f"The stored results lack a part: {error}.") from error
        cut = tuple(rows.index[rows[_CUT]].tolist()) if _CUT in rows else ()
        overlaps = Overlaps(rows.filter(regex=_OVERLAP))
        return Measured(name, responses, overlaps, listed=listed, blames=self._blames(), cut=cut)

    def load(self) -> Measured | None:
        with suppress(FairexplainError):  # damaged or outdated results are measured again
            if not super().load() and (measured := self.read()) and measured.listed is None:
                super().save(measured)
                self.parts = Part.FLIPS | Part.SLOW_EXPLAINERS  # cues and gaps may have been added since
        return super().load()

    def save(self, measured: Measured) -> None:
        super().save(measured)
        if not is_first_process():
            return
        responses, target = measured.responses, self._path(RESULTS)
        rows = responses.rows.add_prefix(_SHARE)
        if measured.cut:
            rows[_CUT] = rows.index.isin(measured.cut)
        if target.exists():  # it is damaged, or nothing would have been measured
            files.discard(target)
        with files.staged(target) as draft:
            files.write_frame(draft / "rows.parquet", rows.join(measured.overlaps.rows) if measured.overlaps else rows)
            files.write_frame(draft / "edits.parquet", _flat(responses.edits.reindex(columns=responses.rows.columns)))
            if responses.again is not None:
                files.write_frame(draft / _AGAIN, responses.again.add_prefix(_SHARE))
            if responses.outputs != Outputs(labels=responses.outputs.labels):
                files.write_record(draft / OUTPUTS_FILE, responses.outputs)

    def add_edits(self, edits: pd.DataFrame) -> None:
        super().add_edits(edits)
        if is_first_process():
            flat = _flat(edits)
            files.write_frame(self._path(f"edits-{files.digest(flat[KEY].to_csv())}.parquet"), flat)

    def add_blames(self, blames: Blames) -> None:
        super().add_blames(blames)
        if is_first_process():
            about = files.digest(repr((blames.target, blames.threshold, blames.error, blames.group, blames.against)))
            files.write_record(self._path(f"blames-{about}.json"), blames, indent=None)

    def discard(self, why: Note) -> None:
        """With all that was worked out from its answers, such as ladders, and the results of corrections around it."""
        super().discard(why)
        if not is_first_process():
            return
        around = [each for each in self.study.models.values() if each.around and each.around.record.id == self.model_id]
        for model_id in (*(each.record.id for each in around), self.model_id):
            # The responses go last. If this is stopped, they are found stale again.
            paths = self.study.output.glob(key(self.study, model_id, "*"))
            for path in sorted(paths, key=lambda path: path.name.endswith(RESULTS)):
                files.discard(path)
        files.write_record(self._path(_WHY_DISCARDED), why)

    def notes(self) -> list[Note]:
        """Why its earlier results were discarded, if any were."""
        with suppress(FairexplainError):
            if path := find(self.study, self.model_id, _WHY_DISCARDED):
                return [read_record(path, Note)]
        return []

    def _blames(self) -> tuple[Blames, ...]:
        found = []
        for path in self.study.find(key(self.study, self.model_id, "blames-*.json")):
            with suppress(FairexplainError):  # damaged ones are found again
                found.append(read_record(path, Blames))
        return tuple(found)

    def load_validation(self) -> Responses | None:
        """For the validation rows. Damaged ones count as missing."""
        with suppress(FairexplainError, KeyError):
            if path := find(self.study, self.model_id, _VALIDATION):
                return Responses(self._outputs, self._shares(files.read_frame(path)))
        return None

    def save_validation(self, shares: pd.DataFrame) -> None:
        if is_first_process():
            files.write_frame(self._path(_VALIDATION), shares.add_prefix(_SHARE))

    def load_sentences(self, sentences: Sequence[str]) -> np.ndarray | None:
        """Its probabilities for these sentences of our own."""
        with suppress(FairexplainError, KeyError):
            if path := find(self.study, self.model_id, _of_sentences(sentences)):
                return self._shares(files.read_frame(path)).to_numpy()
        return None

    def save_sentences(self, sentences: Sequence[str], shares: np.ndarray) -> None:
        if is_first_process():
            frame = pd.DataFrame(shares, columns=self.labels).add_prefix(_SHARE)
            files.write_frame(self._path(_of_sentences(sentences)), frame)

    @property
    def _outputs(self) -> Outputs:
        """Probabilities of classes, unless a file says otherwise."""
        folder = find(self.study, self.model_id, RESULTS)
        is_described = folder and (folder / OUTPUTS_FILE).exists()
        return read_record(folder / OUTPUTS_FILE, Outputs) if folder and is_described else Outputs(labels=self.labels)

    def _shares(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame[[_SHARE + label for label in self.labels]].set_axis(self.labels, axis=1)

    def _path(self, kind: str) -> Path:
        return self.study.output / key(self.study, self.model_id, kind)


def is_measured(study: StoredStudy, model_id: str) -> bool:
    return any(find(study, model_id, kind) for kind in (RESULTS, EARLIER_RESULTS))


def for_target(study: StoredStudy, kind: str) -> str:
    """The name of a result that is about the study's target in focus."""
    return kind if study.target_name == study.labelling.named(None) else f"{kind}-{files.digest(study.target_name)}"


def key(study: StoredStudy, model_id: str, kind: str) -> str:
    helper_id = study.helper.record.id if study.manifest.recipe.helper else ""
    return f"results/{model_id}-{files.digest(helper_id, study.manifest.data_id or '')}-{kind}"


def find(study: StoredStudy, model_id: str, kind: str) -> Path | None:
    """The workspace's result if there is one, else the bundled one."""
    paths = (folder / key(study, model_id, kind) for folder in (study.output, study.folder))
    return next(filter(Path.exists, paths), None)


def _flat(edits: pd.DataFrame) -> pd.DataFrame:
    return edits.add_prefix(_SHARE).reset_index()


def load_suite(study: StoredStudy) -> Suite | None:
    """As the data gave it. A study has none until it is measured."""
    path = find(study, _NAME, _KIND)
    return read_record(path, Suite) if path else None


def save_suite(study: StoredStudy, suite: Suite) -> None:
    files.write_record(study.output / key(study, _NAME, _KIND), suite, indent=None)


def load_judgements(study: StoredStudy) -> Judgements:
    paths = study.find(JUDGEMENTS_FILE)
    return read_record(paths[-1], Judgements) if paths else Judgements()


def change_judgements(study: StoredStudy, change: Callable[[Judgements], Judgements]) -> None:
    with writing():
        study.output.mkdir(parents=True, exist_ok=True)
        with FileLock(study.output / ".judgements.lock"):  # two people's changes at once are both kept
            files.write_record(study.output / JUDGEMENTS_FILE, change(load_judgements(study)))


def judged_suite(study: StoredStudy) -> Suite | None:
    """What every page, the report, the gate and training go by."""
    suite = load_suite(study)
    return suite.judged(load_judgements(study)) if suite else None


def _of_sentences(sentences: Sequence[str]) -> str:
    return f"sentences-{files.digest(*sentences)}.parquet"
