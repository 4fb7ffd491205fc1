"""Starting jobs, and showing them as they run and once they have ended."""

import time
from collections.abc import Callable
from contextlib import suppress

import streamlit as st

from fairexplain.audit.audits import Audit
from fairexplain.dashboard import code_panel, widgets
from fairexplain.errors import FairexplainError
from fairexplain.fixes.recommendation import Recommendation
from fairexplain.report.markup import plain_markdown
from fairexplain.report.table import Cell, Table
from fairexplain.workspace.jobs import queue
from fairexplain.workspace.jobs.records import Job, Request, is_about, made_model
from fairexplain.workspace.jobs.requests import measure_request
from fairexplain.workspace.opening import why_not_runnable
from fairexplain.workspace.study import StoredStudy

_HISTORY_ROWS = 20


def start(request: Request) -> None:
    widgets.stop_if_public("training")
    queue.submit(request, once=True)  # a double click asks twice
    st.rerun()


def watch() -> None:
    """For the sidebar. When a job ends the page is drawn again, so its model appears wherever the user is."""
    if open_ids := [job.id for job in queue.list_jobs() if job.is_open]:
        _watch(open_ids)


def live(study: StoredStudy) -> None:
    if open_ids := [job.id for job in queue.open_jobs(study.name)]:
        _live(open_ids)


def ended(study: StoredStudy) -> list[Job]:
    """Newest first. A damaged record could be any study's."""
    jobs = (job for job in reversed(queue.list_jobs()) if not job.is_open)
    return [job for job in jobs if is_about(job.request, study) or job.request.task == "unknown"]


def finished_retrains(study: StoredStudy) -> list[str]:
    """The models that retraining made and that are still there, newest first."""
    return list(dict.fromkeys(filter(None, (made_model(job, study) for job in ended(study)))))


def unfinished(study: StoredStudy, task: str | None = None) -> None:
    """Each job that stopped early: why, and a way to go on."""
    for job in ended(study):
        if job.state == "done" or task not in (None, job.request.task):
            continue
        obstacle = queue.obstacle(job)
        reasons = " ".join(dict.fromkeys(filter(None, [job.error, obstacle])))
        with st.container(horizontal=True, vertical_alignment="center"):
            (widgets.problem if job.error else widgets.notice)(f"{job.request.title}: {job.state}. {reasons}")
            if widgets.is_public():
                continue
            if not obstacle:
                st.button(
                    "Resume", f"resume-{job.id}", on_click=_act, args=(queue.resume, job), icon=":material/replay:"
                )
            st.button(
                "Discard",
                f"discard-{job.id}",
                help="Removes its record and checkpoints.",
                on_click=_act,
                args=(queue.forget, job),
                type="tertiary",
            )


def history(study: StoredStudy) -> None:
    rows = [
        [
            Cell(job.request.title, strong=True),
            Cell(job.state, job.error or ""),
            Cell(time.strftime("%Y-%m-%d %H:%M", time.localtime(job.queued_at))),
            Cell(_duration(job.ended_at - job.started_at) if job.ended_at and job.started_at else ""),
            Cell(job.id),
        ]
        for job in ended(study)[:_HISTORY_ROWS]
    ]
    if rows:
        with st.expander("History"):
            st.html(Table(["Job", "State", "Queued", "Took", "Id"], rows).html())


def stop_until_built(study: StoredStudy) -> None:
    """For pages that show results: a study whose first job has not finished shows that job instead."""
    if study.is_ready:
        return
    if not (study.models or study.manifest.recipe.helper):
        widgets.notice("This study's models have been deleted, and it trains none. Make a new study to audit another.")
        st.stop()
    widgets.notice("This study has no measured model. Results appear here when it has been built.")
    live(study)
    unfinished(study, "build" if study.manifest.recipe.helper else "measure")
    if not widgets.is_public() and not queue.open_jobs(study.name):
        if not study.models and study.manifest.recipe.helper:
            widgets.caption("Building trains Vanilla on the study's rows, and measures it.")
        if st.button("Build the study", type="primary"):
            start(Request(task="build", study=study.name))
    st.stop()


def offer_measuring(study: StoredStudy, audit: Audit, advice: Recommendation | None = None) -> None:
    if names := audit.needs_measuring:
        lacking = "tested with all of this study's cues"
    elif advice and (names := advice.untried):
        lacking = "tried on harmless sentences about groups, and so not recommended"
    else:
        return
    widgets.notice(f"Not yet {lacking}: {', '.join(map(audit.titles.model, names))}. What was measured still shows.")
    live(study)
    unfinished(study, "measure")
    if (
        not widgets.is_public()
        and not queue.open_jobs(study.name)
        and not (code_panel.offer(study) and all(why_not_runnable(study.model(name)) for name in names))
        and st.button("Measure again", icon=":material/refresh:")
    ):
        with widgets.reporting_problems():
            start(measure_request(study))


def _act(action: Callable[[str], object], job: Job) -> None:
    """Does nothing if the job has moved on since its button was drawn, as after the first of two clicks."""
    if any((each.id, each.is_open) == (job.id, job.is_open) for each in queue.list_jobs()):
        action(job.id)


@st.fragment(run_every=3)
def _watch(open_ids: list[str]) -> None:
    jobs = _still_open(open_ids)
    waiting = f", and {len(jobs) - 1} queued" if len(jobs) > 1 else ""
    st.progress(jobs[0].progress, plain_markdown(jobs[0].request.title + waiting))
    _cancel_button(jobs[0], "sidebar")


@st.fragment(run_every=2)
def _live(open_ids: list[str]) -> None:
    for job in _still_open(open_ids):
        with st.container(border=True):
            with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
                st.markdown(f"**{plain_markdown(job.request.title)}**")
                _cancel_button(job, "page")
            left = f"about {_duration(job.seconds_left)} left" if job.seconds_left is not None else None
            st.progress(job.progress, plain_markdown(" · ".join(filter(None, [job.stage, job.device, left]))))
            if job.losses:
                from fairexplain.report.clickable_charts import loss_charts  # Altair would slow every first page

                drawn = loss_charts(job.losses)
                for column, (rows, chart) in zip(st.columns(len(drawn)), drawn, strict=True):
                    column.vega_lite_chart(rows, chart, width="stretch")


def _cancel_button(job: Job, where: str) -> None:
    if not widgets.is_public():
        is_asked = queue.is_cancelling(job)
        label, key = "Cancelling" if is_asked else "Cancel", f"cancel-{where}-{job.id}"
        st.button(label, key, on_click=_act, args=(queue.cancel, job), icon=":material/close:", disabled=is_asked)


def _still_open(job_ids: list[str]) -> list[Job]:
    """Draws the whole page again once one of them has ended."""
    jobs = []
    with suppress(FairexplainError):  # it has ended, and been discarded elsewhere
        jobs = [queue.read_job(job_id) for job_id in job_ids]
    if not jobs or not all(job.is_open for job in jobs):
        st.rerun()
    return jobs


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 100 else f"{seconds / 60:.0f} min"
