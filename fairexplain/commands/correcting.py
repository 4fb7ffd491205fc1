"""Putting a correction around a model."""

import os
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairexplain import files
from fairexplain.audit.bills import Bill
from fairexplain.audit.blaming import most_calls
from fairexplain.audit.calls import ANY_CALLS, Calls, Forecast, affordable_rows, stop_if_dry
from fairexplain.audit.rates import parse_error
from fairexplain.audit.targets import checked_thresholds, targets_of
from fairexplain.commands.inspecting import Subject
from fairexplain.data.labelled import LabelledTable
from fairexplain.data.splits import split_for_fixing
from fairexplain.errors import FairexplainError
from fairexplain.fixes.correcting import CALLS_BESIDE_DELETIONS, ERRORS_EXAMINED, Corrector
from fairexplain.fixes.corrections import Correction, corrected
from fairexplain.fixes.ladders import Limits
from fairexplain.models.code import Code
from fairexplain.models.functions import FunctionPredictor
from fairexplain.models.replies import Hints
from fairexplain.progress import SILENT, Progress
from fairexplain.workspace.correcting import StudyCorrector
from fairexplain.workspace.jobs.requests import mend_request
from fairexplain.workspace.loader import read_record
from fairexplain.workspace.opening import lend, model_of, open_all, open_given
from fairexplain.workspace.texts import fixing_rows


@dataclass(frozen=True)
class Fixed:
    correction: Correction
    model: FunctionPredictor  # without the correction
    bill: Bill | None = None  # on rows that had no say in it
    given: Any = None  # the model as its user has it, whose answers' shape is kept

    @property
    def predictor(self) -> FunctionPredictor:
        return corrected(f"{self.model.name}-corrected", self.model, self.correction)


def save_fix(fix: Correction, path: Path) -> None:
    """A model in a file is named from where the fix is, so that the two can move together."""
    path = path.expanduser().resolve()
    if path.suffix.lower() != ".json":
        raise FairexplainError(f"A fix is JSON, so its name must end in .json, and {path.name} does not.")
    if fix.model and not fix.study and Path(fix.model).is_absolute() and Path(fix.model).drive == path.drive:
        fix = fix.changed(model=Path(os.path.relpath(fix.model, path.parent)).as_posix())
    try:
        files.write_record(path, fix)
    except OSError as error:
        raise FairexplainError(f"Could not write {path}: {files.cause(error)}.") from error


def correct(
    subject: Subject,
    rows: LabelledTable | None,
    *,
    target: str | None = None,
    error: str | None = None,
    budget: float | None = None,
    max_trade: float | None = None,
    guess_group: bool = False,
    label_map: Mapping[str, str] | None = None,
    threshold: Any = None,
    scale: object = None,
    calls: Calls = ANY_CALLS,
    progress: Progress = SILENT,
) -> Fixed:
    limits, asked = Limits.given("misses", budget, max_trade), parse_error(error)
    if study := subject.study and subject.study.about(target):
        if rows or label_map or scale or threshold is not None:
            raise FairexplainError("A study is corrected on its own rows, at its own threshold. Give it or a table.")
        request = mend_request(study, start=next(iter(subject.models), None), error=asked, fix="correct")
        assert request.goal
        assert request.goal.limits
        start, (parts, tested) = study.model(str(request.start)), fixing_rows(study)
        making = StudyCorrector(study, start, request.goal.limits, calls, progress)
        stop_if_dry(calls, lambda: _forecast(making.model, [*parts, tested]))
        corrector, source = making.corrector, {"model": start.name, "study": study.name}
    else:
        if not (rows and subject.models):
            raise FairexplainError("Give a model (--model) and a table (--data), or a study (--study).")
        thresholds, labelling, (given,) = checked_thresholds(threshold), rows.labelling, subject.models
        if len(labelling.targets) > 1 and target is None:
            raise FairexplainError(f"A fix is for one target. Name one (--target) of {', '.join(labelling.targets)}.")
        name, (opened,) = (
            labelling.named(target),
            open_all([given], Hints.given(scale, thresholds, labelling.first_label), calls),
        )
        model = FunctionPredictor.around(opened).aligned(labelling, label_map)
        kept = rows.rows if calls.most is None else affordable_rows(rows.rows, calls.most * 3 // 4)[0]
        parts, tested = split_for_fixing(kept)
        stop_if_dry(calls, lambda: _forecast(model, [*parts, tested]))
        corrector = Corrector.asking(
            model,
            [*parts, tested],
            lambda own: next(
                each for each in targets_of(own, labelling, rows.attributes, thresholds) if each.name == name
            ),
            rows.language,
            asked,
            progress.part(0, 0.5, "Reading the rows"),
        )
        source = {"model": _reference(given), "id": secrets.token_hex(8)}  # type: ignore[dict-item]
        lend(source["id"], model)
    found = corrector.trace(guess_group=guess_group, progress=progress.part(0.5, 1))
    made = corrector.correction(found, limits.changed(error=corrector.error)).changed(**source)
    bill = Bill(corrector.tested, corrector.responses.about(corrector.tested), corrector.after(made), corrector.error)
    return Fixed(made, corrector.model, bill, _loaded(next(iter(subject.models), None)))


def load_fix(path: Path, model: Any = None) -> Fixed:
    fix = read_record(path := path.expanduser().resolve(), Correction)
    named = path.parent / fix.model if fix.model and not fix.study else None
    opened = model_of(fix, path) if model is None else open_given(model)
    return Fixed(fix, FunctionPredictor.around(opened), given=_loaded(named if model is None else model))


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
