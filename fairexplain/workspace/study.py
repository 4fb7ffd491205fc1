"""A study on disk: its manifest, rows and models."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from fairexplain import files
from fairexplain.audit.targets import GapKind, Target, Thresholds, no_rows, targets_of
from fairexplain.audit.titles import Titles
from fairexplain.data.labelling import Labelling
from fairexplain.data.languages.language import Language
from fairexplain.data.splits import split_rows, with_hashes
from fairexplain.errors import FairexplainError
from fairexplain.fixes.corrections import Correction
from fairexplain.fixes.mitigations.registry import HELPER, method_title
from fairexplain.models.code import Code
from fairexplain.models.outputs import Outputs
from fairexplain.process import is_public
from fairexplain.workspace.loader import EARLIER_RESULTS, read_record
from fairexplain.workspace.manifest import UNTRAINED, Manifest, ModelRecord, Source

MANIFEST_FILE = "study.json"
MODEL_FILE = "model.json"
ROWS_FILE = "rows.parquet"
TEXTS_FILE = "texts.parquet"
JUDGEMENTS_FILE = "judgements.json"
CODE_FILE = "code.path"  # no archive may hold a file of this type, so an imported study names no code
CORRECTION_FILE = "correction.json"
OUTPUTS_FILE = "outputs.json"
RESULTS = "responses"
_DATA_OF = {"detoxify": "dialect"}


@dataclass(frozen=True)
class StoredModel:
    name: str
    folder: Path
    record: ModelRecord
    around: "StoredModel | None" = None  # of a correction: the model that it corrects

    @property
    def code(self) -> Code | None:
        """Where a function is defined, if the user named a file on this machine."""
        path = self.folder / CODE_FILE
        return Code.parse(path.read_text(encoding="utf-8")) if path.is_file() and not is_public() else None

    @property
    def correction(self) -> Correction:
        return read_record(self.folder / CORRECTION_FILE, Correction)


@dataclass(frozen=True)
class StoredStudy:
    """A view of a study as it was when first read; open it again to see what a job has added."""

    name: str
    manifest: Manifest
    folder: Path  # holds the manifest
    output: Path  # takes whatever is added; for a bundled study, a folder in the workspace
    focus: str | None = None  # the target that is trained, mended and explained; else the first

    @property
    def bundled(self) -> bool:
        return self.folder != self.output

    @property
    def origin(self) -> str:
        """Its name as it was made. A bundled study is listed under another if the user has taken that."""
        return self.folder.name

    @property
    def data_name(self) -> str:
        """That of the publisher's texts, which two bundled studies may share."""
        return _DATA_OF.get(self.origin, self.origin)

    @property
    def title(self) -> str:
        return self.manifest.title + (" (synthetic)" if self.manifest.synthetic else "")

    @cached_property
    def titles(self) -> Titles:
        """A model that is named after how it was made is called that in words. A name that a user chose stays."""
        models = {name: title for name, model in self._scan[0].items() if (title := self._title_of(model))}
        return self.manifest.titles.changed(models=models | self.manifest.titles.models)

    def _title_of(self, model: StoredModel) -> str | None:
        if model.record.kind == "correction":
            return "the corrected model" if model.name == "corrected" else None
        if model.record.mended:
            return "the mended model" if model.name in ("mend", "mended") else None
        if model.name != model.record.method:
            return None
        return "the original model" if model.name == self.original == "vanilla" else method_title(model.name)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """hash, label, group and split, by row number."""
        rows = files.read_frame(self.folder / ROWS_FILE)
        return rows.assign(split=split_rows(rows, self.manifest.shares, self.manifest.group_shares))

    @property
    def labelling(self) -> Labelling:
        return self.manifest.labelling

    @cached_property
    def language(self) -> Language:
        return Language(self.manifest.languages)

    @property
    def target_name(self) -> str:
        return self.labelling.named(self.focus)

    @property
    def several_targets(self) -> bool:
        return len(self.labelling.targets) > 1

    def about(self, target: str | None) -> "StoredStudy":
        return self if target is None else replace(self, focus=self.labelling.named(target))

    def targets(self, rows: pd.DataFrame, thresholds: Thresholds = None) -> list[Target]:
        found = targets_of(rows, self.labelling, self.manifest.all_attributes, self.threshold(thresholds))
        return [replace(each, titles=self.titles) for each in found]

    def target(self, rows: pd.DataFrame | None = None) -> Target:
        """The one in focus."""
        return next(each for each in self.targets(no_rows() if rows is None else rows) if each.name == self.target_name)

    def can_mend(self, model: StoredModel) -> bool:
        return self.manifest.recipe.helper and model.record.is_network

    def gap_of(self, model: StoredModel) -> GapKind:
        """The gap that the model was made to narrow."""
        return model.record.mended.goal.gap if model.record.mended else self.manifest.gap

    def threshold(self, given: Thresholds) -> Thresholds:
        """The decision threshold that was given, else the study's own."""
        return self.manifest.decision_threshold if given is None else given

    @property
    def models(self) -> dict[str, StoredModel]:
        """The models to compare: the recipe's in its order, then the others by age."""
        return {name: model for name, model in self._scan[0].items() if name != HELPER}

    @property
    def networks(self) -> list[StoredModel]:
        """The models whose weights it holds."""
        return [model for model in self.models.values() if model.record.is_network]

    @property
    def fixable(self) -> list[StoredModel]:
        """The models that a correction can go around."""
        return [model for model in self.models.values() if not self.why_not_fixable(model)]

    def why_not_fixable(self, model: StoredModel) -> str | None:
        if model.record.kind in ("scores", "correction"):
            what = "a column of scores" if model.record.kind == "scores" else "a correction already"
            return f"{model.name} is {what}. Correct the model that is behind it."
        described = self.find(f"results/{model.record.id}-*-{RESULTS}/{OUTPUTS_FILE}")
        if any(not read_record(path, Outputs).rules.graded for path in described):
            return f"{model.name} gives bare labels, and a correction adds to log-odds. Have it give its scores."
        return None

    @property
    def problems(self) -> list[str]:
        """Why each model that can't be listed can't."""
        return self._scan[1]

    @property
    def has_helper(self) -> bool:
        return HELPER in self._scan[0]

    @property
    def is_ready(self) -> bool:
        """Whether its first job has got as far as a measured model."""
        patterns = (
            f"results/{each.record.id}-*-{kind}" for each in self.models.values() for kind in (RESULTS, EARLIER_RESULTS)
        )
        return (self.has_helper or not self.manifest.recipe.helper) and any(map(self.find, patterns))

    @property
    def helper(self) -> StoredModel:
        if not self.has_helper:
            why = " ".join(self.problems) or (
                "Its first job has not finished."
                if self.manifest.recipe.helper
                else "It is an audit that trains nothing; make a study to retrain."
            )
            raise FairexplainError(f"{self.name} has no helper model. {why}")
        return self._scan[0][HELPER]

    def model(self, name: str) -> StoredModel:
        by_key = {known.casefold(): model for known, model in self._scan[0].items()}
        if name.strip().casefold() not in by_key:
            raise FairexplainError(f"{self.name} has no model {name!r}. It has: {', '.join(self.models) or 'none'}.")
        return by_key[name.strip().casefold()]

    def chosen(self, names: Sequence[str]) -> list[StoredModel]:
        """The named models, or all of them if none is named."""
        models = {model.name: model for model in map(self.model, names)} or self.models
        if HELPER in models:
            raise FairexplainError("The helper is what the models are compared with; choose among the others.")
        return list(models.values())

    def to_dict(self) -> dict[str, object]:
        facts = {"title": self.title, "bundled": self.bundled, "synthetic": self.manifest.synthetic}
        return {"name": self.name, "models": list(self.models), **facts}

    def name_of(self, model_id: str | None) -> str | None:
        return next((name for name, model in self._scan[0].items() if model.record.id == model_id), None)

    @property
    def original(self) -> str | None:
        """What would be shipped if nothing were done: the user's own model, else the first plain one."""
        order = {method: place for place, method in enumerate(("brought", "vanilla", "control"))}
        return min(self.models, key=lambda name: order.get(self.models[name].record.method, len(order)), default=None)

    def baseline_of(self, model: StoredModel) -> str | None:
        """By how the models were made, whatever they are named: a control, else its start, else a plain model.

        A control had as much further training, so it is no match for a model whose last layer was only refitted.
        """
        record, others = model.record, list(self.models.values())
        controls = [each for each in others if each.record.method == "control" and not record.mended]
        plain = (each.name for each in others if each.record.method == "vanilla")
        control = min(controls, key=lambda each: each.record.start_id != record.start_id, default=None)
        return control.name if control else self.name_of(record.start_id) or next(plain, None)

    def lineage(self, model: StoredModel) -> list[StoredModel]:
        """The model, the one that it started from, and so on, as far as they are still here."""
        line = [model]
        while (start := self.name_of(line[-1].record.start_id)) and self.model(start) not in line:
            line.append(self.model(start))
        return line

    def new_model_folder(self, name: str) -> Path:
        files.check_name(name, "model")
        if name.casefold() in self.taken_names():
            raise FairexplainError(f"{self.name} already uses the name {name!r}. Choose another.")
        return self.output / "models" / name

    def taken_names(self) -> set[str]:
        """In one case, since some file systems ignore it."""
        return {HELPER, UNTRAINED, *(folder.name.casefold() for folder in self.find("models/*"))}

    def find(self, pattern: str) -> list[Path]:
        """Matches in the bundled folder, then in the workspace."""
        folders = dict.fromkeys([self.folder, self.output])
        return [path for folder in folders for path in sorted(folder.glob(pattern)) if not path.name.startswith(".")]

    def location(self, source: Source) -> tuple[str, str | None]:
        """The name or folder, and the revision, to load pretrained weights from."""
        if not source.copy_id:
            return source.name, source.revision
        return str(self.output / "bases" / source.copy_id), None

    @cached_property
    def _scan(self) -> tuple[dict[str, StoredModel], list[str]]:
        found, problems = [], []
        for folder in filter(Path.is_dir, self.find("models/*")):
            try:
                found.append(StoredModel(folder.name, folder, read_record(folder / MODEL_FILE, ModelRecord)))
            except FairexplainError as error:
                problems.append(str(error))

        def place(model: StoredModel) -> tuple[int, float]:
            with suppress(ValueError):
                if model.folder.is_relative_to(self.folder) and self.bundled:
                    return self.manifest.recipe.models.index(model.name), 0
            return len(self.manifest.recipe.models), model.record.created

        models: dict[str, StoredModel] = {}
        for model in sorted(found, key=place):
            # A later release may bundle a model under a name that the user has already given to one.
            name = f"{model.name} yours" if model.name in models else model.name
            starts = (each for each in models.values() if each.record.id == model.record.start_id)
            around = next(starts, None) if model.record.kind == "correction" else None
            models[name] = StoredModel(name, model.folder, model.record, around)
        return models, problems


def write_rows(folder: Path, table: pd.DataFrame, manifest: Manifest) -> Manifest:
    """Store a table's facts, but not its texts, with the manifest that describes them."""
    rows = with_hashes(table).filter(["hash", "label", "group", "weight", "language", "time"])
    manifest = manifest.changed(data_id=files.digest(rows.to_csv(index=False, lineterminator="\n")))
    files.write_frame(folder / ROWS_FILE, rows.reset_index(drop=True))
    files.write_record(folder / MANIFEST_FILE, manifest)
    return manifest
