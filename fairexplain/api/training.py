"""Making studies, and the jobs that add to them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Unpack

from fairexplain.api import options
from fairexplain.api.options import Option, label_names, listed, optional_name, pairs, refuse_unused
from fairexplain.api.tables import LogOptions, has_scores, open_log
from fairexplain.audit.targets import DEFAULT_GAP, checked_thresholds, parse_gap
from fairexplain.data.labelled import LabelledTable
from fairexplain.errors import FairexplainError
from fairexplain.fixes.mitigations.registry import HELPER, MITIGATIONS, mitigations_of
from fairexplain.fixes.mitigations.settings import preset_settings
from fairexplain.models.code import Code, forget_files_run
from fairexplain.progress import SILENT, Progress
from fairexplain.workspace import analyses
from fairexplain.workspace.catalog import new_study_folder, open_study
from fairexplain.workspace.creating import create_study
from fairexplain.workspace.jobs import queue, requests
from fairexplain.workspace.jobs.records import Request
from fairexplain.workspace.jobs.worker import run_here
from fairexplain.workspace.opening import is_in_memory_function
from fairexplain.workspace.plan import Plan

Seed = Annotated[int | None, Option("The random seed.")]
Preset = Annotated[str | None, Option("paper, or paper-reviews: the paper's training recipe.")]
Settings = Annotated[
    Mapping[str, Any] | None, Option("A training setting, as in steps=200. Repeat for more.", list[str], "--set", pairs)
]


def create(
    name: Annotated[str, Option("The new study's name.", positional=True)],
    data: options.Data,
    *,
    model: Annotated[Any, Option("Your classifier: a hub name, a folder or FILE.py:NAME.", str)] = None,
    backbone: Annotated[str | None, Option("The pretrained model that the helper and Vanilla start from.")] = None,
    train: Annotated[bool, Option("Without training, every row is audited and the result is kept.")] = True,
    label_map: options.LabelMap = None,
    decision_threshold: options.DecisionThreshold = None,
    score_scale: options.ScoreScale = None,
    gap: options.Gap = None,
    sample: Annotated[int | None, Option("Use this many rows, for a quick run.")] = None,
    preset: Preset = None,
    settings: Settings = None,
    background: options.Background = False,
    progress: Progress = SILENT,
    **table: Unpack[LogOptions],
) -> dict[str, Any]:
    """Make a study: train its helper, and Vanilla unless you bring a model. Returns `{"job", "study"}`.

    Without `train`, every row is audited and the result is kept. The table's options are those of `audit`.
    """
    if background and is_in_memory_function(model):
        raise FairexplainError("A job in the background can't reach a function in memory. Name it as FILE.py:NAME.")
    if sample is not None and sample < 1:
        raise FairexplainError(f"A sample is 1 row or more, and not {sample}.")
    plan = Plan(
        model=model,
        backbone=backbone,
        train=train,
        label_map=label_names(label_map),
        decision_threshold=checked_thresholds(decision_threshold),
        scale=score_scale,
        gap=parse_gap(gap) or DEFAULT_GAP,
        sample=sample,
        settings=_changes(preset, settings),
    )
    rows = open_log(data, **table)
    has_past_answers = bool(rows and rows.logged)
    if not train or has_past_answers:
        refuse_unused("this study trains nothing", backbone=backbone, preset=preset, set=settings)
    if model is None and not has_past_answers:
        refuse_unused("it is for a model or scores that you bring", map=label_map)
    if not ((rows and has_scores(rows)) or is_in_memory_function(model) or Code.parse(model)):
        refuse_unused("no model here gives scores on a scale of its own", score_scale=score_scale)
    return {"job": run_job(store_study(name, rows, plan), background, progress), "study": name}


def train(
    study: options.Study,
    method: Annotated[
        str, Option("vanilla, control, or resampling, dropout, ad, parity, cbe, ibm, pairing joined by +.")
    ],
    *,
    start: options.Start = None,
    ibm_lambda: Annotated[float | None, Option("The weight of IBM's penalty.", flag="--lambda")] = None,
    name: options.Name = None,
    seed: Seed = None,
    target: options.Target = None,
    exempt: Annotated[Sequence[str], Option("Words that IBM and pairing leave alone.", list[str])] = (),
    preset: Preset = None,
    settings: Settings = None,
    background: options.Background = False,
    progress: Progress = SILENT,
) -> dict[str, Any]:
    """Add a model to a study, and return `{"job", "model"}`. `settings` overrides the study's recipe."""
    opened = open_study(study).about(optional_name(target))
    changes = _changes(preset, settings, ibm_lambda=ibm_lambda, seed=seed, exempt_words=listed(exempt) or None)
    request = requests.retrain_request(opened, method, changes, start=start, name=name)
    _check_settings_are_used(request, [*(settings or ()), *changes.keys() & {"exempt_words"}])
    return {"job": run_job(request, background, progress), "model": request.model}


def sweep(
    study: options.Study,
    *,
    method: Annotated[str, Option("ibm, alone or joined with others.")] = "ibm",
    start: options.Start = None,
    lambdas: Annotated[Sequence[float], Option("A value to try. Repeat for more.", list[float], "--lambda")] = (),
    seed: Seed = None,
    target: options.Target = None,
    settings: Settings = None,
    background: options.Background = False,
    progress: Progress = SILENT,
) -> dict[str, Any]:
    """Train IBM at several λ. Returns `{"job"}`."""
    opened, changes = open_study(study).about(optional_name(target)), _changes(None, settings, seed=seed)
    request = requests.sweep_request(opened, method, changes, start=start, lambdas=lambdas)
    if "ibm_lambda" in changes:
        raise FairexplainError("The setting ibm_lambda would do nothing: a sweep tries the values of --lambda.")
    _check_settings_are_used(request, settings or ())
    return {"job": run_job(request, background, progress)}


def faithfulness(
    study: options.Study,
    *,
    model: Annotated[str, Option("The helper, or any of the study's models.")] = HELPER,
    rows: Annotated[int | None, Option("Search anew, on this many validation rows.")] = None,
    progress: Progress = SILENT,
) -> analyses.Faithfulness | None:
    """The scores of all 64 attention aggregations: the stored ones, or those of a new search."""
    opened = open_study(study)
    model_id = opened.model(model).record.id
    stored = analyses.load_faithfulness(opened, model_id)
    if rows is None and stored and stored.is_search:
        return stored
    request = requests.faithfulness_request(opened, model, requests.FAITHFULNESS_ROWS if rows is None else rows)
    run_job(request, False, progress)
    return analyses.load_faithfulness(opened, model_id, latest=True)


def measure(
    study: options.Study, *, background: options.Background = False, progress: Progress = SILENT
) -> dict[str, Any]:
    """Measure whatever a study's results lack. Returns `{"job", "study"}`."""
    forget_files_run()
    opened = open_study(study)
    return {"job": run_job(requests.measure_request(opened), background, progress), "study": opened.name}


def store_study(name: str, rows: LabelledTable | None, plan: Plan) -> Request:
    """Store the study, and return the request for the job that trains and measures it."""
    new_study_folder(name)
    if not rows:
        raise FairexplainError("A study needs a table (--data).")
    forget_files_run()
    study = create_study(name, rows, plan)
    return Request(task="build" if study.manifest.recipe.helper else "measure", study=study.name)


def run_job(request: Request, background: bool = False, progress: Progress = SILENT) -> str | None:
    """The job's id. In the foreground it returns when the job is done."""
    job = queue.submit(request) if background else run_here(request, progress)
    return job.id if job else None


def _check_settings_are_used(request: Request, names: Iterable[str]) -> None:
    method, used = str(request.method), mitigations_of(str(request.method))
    unused = {"helper_word_dropout": "it is for the helper, which is trained when the study is made"}
    for mitigation in MITIGATIONS.keys() - used:
        reason = f"it is for {mitigation}, which {method} does not include"
        unused |= dict.fromkeys(MITIGATIONS[mitigation].options.names(), reason)
    if not {"ibm", "pairing"} & set(used):
        unused["exempt_words"] = f"it is for ibm and pairing, which {method} does not include"
    if not request.start:
        reason = "a run from the backbone takes epochs and learning_rate"
        unused |= dict.fromkeys(["steps", "retrain_learning_rate"], reason)
    else:
        unused["learning_rate"] = "a run from a trained model takes retrain_learning_rate"
        if request.settings.steps:
            unused["epochs"] = "a run from a trained model lasts its steps, unless those are 0"
    for name in names:
        if name in unused:
            raise FairexplainError(f"The setting {name} would do nothing: {unused[name]}.")


def _changes(preset: str | None, settings: Mapping[str, Any] | None, **own: Any) -> dict[str, Any]:
    """`own` are the settings that have an option of their own."""
    given = {name: value for name, value in own.items() if value is not None}
    if twice := given.keys() & (settings or {}).keys():
        raise FairexplainError(f"{min(twice)} is given twice: by its own option, and as a setting.")
    return preset_settings(preset) | dict(settings or {}) | given
