"""The study and the models that a job is about, known by identity because their names can change."""

from fairexplain.errors import FairexplainError
from fairexplain.jobs.records import Job, Request
from fairexplain.studies.study import StoredModel, Study
from fairexplain.studies.workspace import open_study


def pinned(request: Request) -> Request:
    """With the identities behind its names, and the names that those have now."""
    study, start = resolve(request)
    if start:
        request = request.changed(start=start.name, start_id=start.record.id)
    return request.changed(study=study.name, data_id=study.manifest.data_id)


def resolve(request: Request) -> tuple[Study, StoredModel | None]:
    """The study, and the model to start from."""
    study = open_study(request.study).about(request.target)
    if not is_about(request, study):
        raise FairexplainError(f"The study that was named {request.study} is gone, and another has its name.")
    name = study.name_of(request.start_id) if request.start_id else request.start
    if request.start and not name:
        raise FairexplainError(f"The model that it starts from, {request.start}, has been deleted.")
    return study, study.model(name) if name else None


def is_about(request: Request, study: Study) -> bool:
    same_name = request.study.strip().casefold() == study.name.casefold()
    return same_name and request.data_id in (None, study.manifest.data_id)


def made_model(job: Job, study: Study | None = None) -> str | None:
    """The present name of the model that the job made, if it is there."""
    if not job.model_id and (job.state != "done" or not job.request.model):
        return None
    study = study or open_study(job.request.study)
    if job.model_id:
        return study.name_of(job.model_id)
    return job.request.model if job.request.model in study.models else None  # its record has only the name
