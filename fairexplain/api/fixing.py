"""The fixes that train no network: a correction around a model, and a refit of its last layer."""

import os
import secrets
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Unpack

import pandas as pd

from fairexplain.api import options
from fairexplain.api.options import Location, Option, label_names, optional_name, refuse_unused
from fairexplain.api.outputs import check_outputs, input_paths, is_stream, write_output
from fairexplain.api.subjects import Subject, allowed_calls, check_scale_is_used
from fairexplain.api.tables import TableOptions, open_table
from fairexplain.api.training import run_job
from fairexplain.audit.calls import Forecast, affordable_rows, stop_if_dry
from fairexplain.audit.deleting import most_calls
from fairexplain.audit.mapping import check_map, check_map_early
from fairexplain.audit.rates import ERROR_OF, parse_error
from fairexplain.audit.targets import checked_thresholds, targets_of
from fairexplain.data.splits import split_for_fixing
from fairexplain.errors import FairexplainError, FairexplainWarning
from fairexplain.fixes.correcting import CALLS_BESIDE_DELETIONS, ERRORS_EXAMINED, Corrector
from fairexplain.fixes.corrections import Correction, corrected, in_its_shape
from fairexplain.fixes.ladders import Limits
from fairexplain.fixes.thresholds import Bill
from fairexplain.models.code import Code, forget_files_run
from fairexplain.models.functions import FunctionPredictor
from fairexplain.models.replies import Hints
from fairexplain.progress import SILENT, Progress
from fairexplain.report import documents, notes
from fairexplain.report.comparison import who_pays_table
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.correcting import StudyCorrector
from fairexplain.workspace.jobs.records import Request
from fairexplain.workspace.jobs.requests import mend_request
from fairexplain.workspace.loader import read_record
from fairexplain.workspace.opening import lend, model_of, open_all, open_given
from fairexplain.workspace.texts import fixing_rows


@dataclass(frozen=True)
class FixedModel:
    """A model with a correction around it. Call it with a list of texts, or give it wherever a model is taken."""

    correction: Correction
    model: FunctionPredictor  # without the correction
    bill: Bill | None = None  # on rows that had no say in it
    given: Any = None  # the model as its user has it, whose answers' shape is kept
    inputs: tuple[Path, ...] = ()  # what it was made from, which `save` never replaces

    def __call__(self, texts: Sequence[str]) -> Any:
        """As the model answers: an estimator by `predict_proba`, and a Hugging Face model in a frame of labels."""
        if isinstance(texts, str):
            raise FairexplainError("Give a list of texts.")
        return in_its_shape(self.given, self.model, self.correction)(texts)

    def save(self, path: Location) -> None:
        """As plain JSON, which `load_fix` and `--model` take."""
        check_outputs({"The fix": Path(path)}, self.inputs)
        save_fix(self.correction, Path(path))

    def to_dict(self) -> dict[str, Any]:
        """What `fairexplain correct --json` prints."""
        return documents.fix(self.correction, self.bill)

    def table(self) -> pd.DataFrame:
        """Who pays: each group's false alarms and misses on the test rows, before and after."""
        return who_pays_table(self.bill.comparison if self.bill else None).frame()

    @property
    def _predictor(self) -> FunctionPredictor:
        return corrected(f"{self.model.name}-corrected", self.model, self.correction)

    def __repr__(self) -> str:
        return f"FixedModel({notes.paragraph(self.correction.summary)!r})"


def correct(
    model: options.Model = None,
    data: options.Data = None,
    *,
    study: options.OptionalStudy = None,
    target: options.Target = None,
    error: options.Error = None,
    budget: options.Budget = None,
    max_trade: options.MaxTrade = None,
    guess_group: Annotated[bool, Option("Also treat a text by its guessed group. That may be unlawful.")] = False,
    label_map: options.LabelMap = None,
    decision_threshold: options.DecisionThreshold = None,
    score_scale: options.ScoreScale = None,
    max_calls: options.MaxCalls = None,
    cache: options.Cache = None,
    progress: Progress = SILENT,
    **table: Unpack[TableOptions],
) -> FixedModel:
    """Put a table of words around any model that gives scores, to lower the worst-off group's error.

    If no fix keeps the limits, the table is empty, with a warning. A guessed group, or a way round, gets one too.
    """
    subject, rows, calls = Subject.of(study, model), open_table(data, **table), allowed_calls(max_calls, cache)
    if len(subject.models) > 1:
        raise FairexplainError("A fix is for one model. Give one.")
    label = optional_name(target)
    limits, asked = Limits.given(budget, max_trade), parse_error(error)
    if opened := subject.study and subject.study.about(label):
        if rows or label_map or score_scale or decision_threshold is not None:
            raise FairexplainError("A study is corrected on its own rows, at its own threshold. Give it or a table.")
        request = mend_request(opened, start=next(iter(subject.models), None), error=asked, fix="correct")
        assert request.goal
        start, (parts, tested) = opened.model(str(request.start)), fixing_rows(opened)
        making = StudyCorrector(opened, start, ERROR_OF[request.goal.gap], calls, progress)
        stop_if_dry(calls, lambda: _forecast(making.model, [*parts, tested]))
        corrector, source = making.corrector, {"model": start.name, "study": opened.name}
    else:
        if not (rows and subject.models):
            raise FairexplainError("Give a model (--model) and a table (--data), or a study (--study).")
        if rows.logged:
            raise FairexplainError("A column of past answers would do nothing: a fix asks the model itself.")
        thresholds, labelling, (given,) = checked_thresholds(decision_threshold), rows.labelling, subject.models
        if len(labelling.targets) > 1 and target is None:
            raise FairexplainError(f"A fix is for one target. Name one (--target) of {', '.join(labelling.targets)}.")
        name = labelling.named(label)
        (predictor,) = open_all([given], Hints.given(score_scale, thresholds, labelling.first_label), calls)
        check_scale_is_used(score_scale, [predictor])
        asked_model = FunctionPredictor.around(predictor).aligned(labelling, label_names(label_map))
        kept = rows.rows if calls.most is None else affordable_rows(rows.rows, calls.most * 3 // 4)[0]
        parts, tested = split_for_fixing(kept)
        stop_if_dry(calls, lambda: _forecast(asked_model, [*parts, tested]))
        check_map_early(label_names(label_map), [asked_model], rows)
        corrector = Corrector.asking(
            asked_model,
            [*parts, tested],
            lambda own: next(
                each for each in targets_of(own, labelling, rows.attributes, thresholds) if each.name == name
            ),
            rows.language,
            asked,
            progress.part(0, 0.5, "Reading the rows"),
        )
        check_map(label_names(label_map), [asked_model], rows)
        source = {"model": _reference(given), "id": secrets.token_hex(8)}  # type: ignore[dict-item]
        lend(source["id"], asked_model)
    found = corrector.trace(guess_group=guess_group, progress=progress.part(0.5, 1))
    made = corrector.correction(found, limits).changed(**source)
    bill = corrector.bill(made, found.ladder)
    if doubts := [*made.doubts, *corrector.model.notes]:
        warnings.warn(notes.paragraph(doubts), FairexplainWarning, stacklevel=2)
    inputs = input_paths([study, data, *subject.models]) + _inputs_of(model)
    return FixedModel(made, corrector.model, bill, _loaded(next(iter(subject.models), None)), inputs)


def keep_correction(
    study: str,
    *,
    name: str | None = None,
    model: str | None = None,
    target: str | None = None,
    error: str | None = None,
    budget: float | None = None,
    max_trade: float | None = None,
    guess_group: bool = False,
    progress: Progress = SILENT,
    **others: object,
) -> dict[str, Any]:
    """As `correct`, but the study keeps the fix as one of its models. Returns `{"job", "model"}`."""
    reason = "a fix that a study keeps is made from its own rows and settings. For a file, give --out"
    refuse_unused(reason, map=others.pop("label_map", None), **others)
    request = mend_request(
        open_study(study).about(target),
        start=model,
        fix="guess" if guess_group else "correct",
        name=name,
        error=error,
        budget=budget,
        max_trade=max_trade,
    )
    return _add_fix(request, False, progress)


def mend(
    study: options.Study,
    *,
    start: options.Start = None,
    error: options.Error = None,
    budget: options.Budget = None,
    max_trade: options.MaxTrade = None,
    gap: Annotated[str | None, Option("Narrow this gap instead: risk_difference, tpr_gap or fpr_gap.")] = None,
    name: options.Name = None,
    target: options.Target = None,
    background: options.Background = False,
    progress: Progress = SILENT,
) -> dict[str, Any]:
    """Refit a model's last layer to lower the worst-off group's `error`. Returns `{"job", "model"}`.

    With a `gap` instead, it narrows that gap. If no refit is clearly better within the limits, it warns.
    """
    opened = open_study(study).about(optional_name(target))
    request = mend_request(opened, start=start, gap=gap, error=error, budget=budget, max_trade=max_trade, name=name)
    return _add_fix(request, background, progress)


def load_fix(path: Location, model: Any = None) -> FixedModel:
    """A saved correction, around the model that it names or the one that is given."""
    forget_files_run()
    fix = read_record(path := Path(path).expanduser().resolve(), Correction)
    named = path.parent / fix.model if fix.model and not fix.study else None
    opened = model_of(fix, path) if model is None else open_given(model)
    given = _loaded(named if model is None else model)
    return FixedModel(
        fix, FunctionPredictor.around(opened), given=given, inputs=input_paths([path, model]) + _inputs_of(model)
    )


def save_fix(fix: Correction, path: Path) -> None:
    """A model in a file is named from where the fix is, so that the two can move together."""
    check_fix_name(path)
    place, model = path.expanduser().resolve(), Path(fix.model or "")
    if not fix.study and model.is_absolute() and model.drive == place.drive and not is_stream(path):
        fix = fix.changed(model=Path(os.path.relpath(model, place.parent)).as_posix())
    write_output(path, f"{fix.model_dump_json(indent=1)}\n".encode())


def check_fix_name(path: Path) -> None:
    if path.suffix.lower() != ".json" and not is_stream(path):
        raise FairexplainError(f"A fix is JSON, so its name must end in .json, and {path.name} does not.")


def _inputs_of(model: Any) -> tuple[Path, ...]:
    return model.inputs if isinstance(model, FixedModel) else ()


def _add_fix(request: Request, background: bool, progress: Progress) -> dict[str, Any]:
    forget_files_run()
    job = run_job(request, background, progress)
    made = open_study(request.study).models.get(str(request.model))
    if made and (mended := made.record.mended) and (not mended.is_better or made.record.guesses_group):
        warnings.warn(notes.paragraph(mended.summary), FairexplainWarning, stacklevel=3)
    return {"job": job, "model": request.model}


def _loaded(given: Any) -> Any:
    code = Code.parse(given)
    return code.load() if code and code.name else given


def _reference(given: Any) -> str | None:
    if code := Code.parse(given):
        return str(code)
    if not isinstance(given, str | Path):
        return None
    return str(Path(given).expanduser().resolve() if Path(given).expanduser().exists() else given)


def _forecast(model: FunctionPredictor, splits: list[Any]) -> Forecast:
    texts = [text for rows in splits for text in rows["text"]]
    first, deletions = len(model.unasked(texts)), most_calls(texts, ERRORS_EXAMINED)
    most = first + deletions + CALLS_BESIDE_DELETIONS
    return Forecast(first, min(most, model.max_calls or most))
