"""The fixes that train no network: a correction around a model, and a refit of its last layer."""

import secrets
import warnings
from typing import Annotated, Any, Unpack

from fairexplain.api import options
from fairexplain.api.fixed_models import FixedModel, inputs_of, reference
from fairexplain.api.options import Option, check_threshold_is_used, label_names, optional_name, refuse_unused
from fairexplain.api.outputs import input_paths
from fairexplain.api.subjects import Subject, allowed_calls, check_scale_is_used
from fairexplain.api.tables import TableOptions, open_table
from fairexplain.api.training import run_job
from fairexplain.audit.calls import Forecast, affordable_rows, stop_if_dry
from fairexplain.audit.mapping import check_map, check_map_early
from fairexplain.audit.rates import ERROR_OF, parse_error
from fairexplain.audit.targets import checked_thresholds, targets_of
from fairexplain.data.splits import split_for_fixing
from fairexplain.errors import FairexplainError, FairexplainWarning
from fairexplain.fixes.correcting import CALLS_BESIDE_ROWS, Corrector
from fairexplain.fixes.fingerprints import FINGERPRINT_CALLS
from fairexplain.fixes.ladders import Limits
from fairexplain.models.code import forget_files_run
from fairexplain.models.functions import FunctionPredictor
from fairexplain.models.replies import Hints
from fairexplain.progress import SILENT, Progress
from fairexplain.report import notes
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.correcting import StudyCorrector
from fairexplain.workspace.jobs.records import Request
from fairexplain.workspace.jobs.requests import mend_request
from fairexplain.workspace.opening import lend, open_all
from fairexplain.workspace.texts import fixing_rows


def correct(
    model: options.Model = None,
    data: options.Data = None,
    *,
    study: options.OptionalStudy = None,
    target: options.Target = None,
    error: options.Error = None,
    budget: options.Budget = None,
    max_trade: options.MaxTrade = None,
    max_group_harm: options.MaxGroupHarm = None,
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
    check_threshold_is_used(decision_threshold, target)
    subject, rows, calls = Subject.of(study, model), open_table(data, **table), allowed_calls(max_calls, cache)
    if len(subject.models) > 1:
        raise FairexplainError("A fix is for one model. Give one.")
    label = optional_name(target)
    limits, asked = Limits.given(budget, max_trade, max_group_harm), parse_error(error)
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
        source = {"model": reference(given), "id": secrets.token_hex(8)}  # type: ignore[dict-item]
        lend(source["id"], asked_model.afresh())
    corrector, found, without_fix = corrector.trace_either(
        limits, guess_group=guess_group, progress=progress.part(0.5, 1)
    )
    made = corrector.correction(found, limits).changed(**source)
    made = made.changed(summary=(*made.summary, *without_fix))
    bill = corrector.bill(made, found.ladder)
    if doubts := [*made.doubts, *corrector.model.notes]:
        warnings.warn(notes.paragraph(doubts), FairexplainWarning, stacklevel=2)
    inputs = input_paths([study, data, *subject.models]) + inputs_of(model)
    own = None if study else reference(subject.models[0]) or subject.models[0]
    return FixedModel(made, own, corrector.model, bill, inputs)


def keep_correction(
    study: str,
    *,
    name: str | None = None,
    model: str | None = None,
    target: str | None = None,
    error: str | None = None,
    budget: float | None = None,
    max_trade: float | None = None,
    max_group_harm: float | None = None,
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
        max_group_harm=max_group_harm,
    )
    return _add_fix(request, False, progress)


def mend(
    study: options.Study,
    *,
    start: options.Start = None,
    error: options.Error = None,
    budget: options.Budget = None,
    max_trade: options.MaxTrade = None,
    max_group_harm: options.MaxGroupHarm = None,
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
    request = mend_request(
        opened,
        start=start,
        gap=gap,
        error=error,
        budget=budget,
        max_trade=max_trade,
        max_group_harm=max_group_harm,
        name=name,
    )
    return _add_fix(request, background, progress)


def _add_fix(request: Request, background: bool, progress: Progress) -> dict[str, Any]:
    forget_files_run()
    job = run_job(request, background, progress)
    made = open_study(request.study).models.get(str(request.model))
    if made and (mended := made.record.mended) and (not mended.is_better or made.record.guesses_group):
        warnings.warn(notes.paragraph(mended.summary), FairexplainWarning, stacklevel=3)
    return {"job": job, "model": request.model}


def _forecast(model: FunctionPredictor, splits: list[Any]) -> Forecast:
    texts = [text for rows in splits for text in rows["text"]]
    first = len(model.unasked(texts)) + FINGERPRINT_CALLS
    most = first + CALLS_BESIDE_ROWS
    return Forecast(first, min(most, model.max_calls or most))
