"""Starting jobs, and showing them as they run and once they have ended."""

import time

import streamlit as st

from fairexplain.dashboard import widgets
from fairexplain.jobs import queue
from fairexplain.jobs.records import Job, Request
from fairexplain.studies.study import Study
from fairexplain.views.loss_charts import loss_charts
from fairexplain.views.markup import plain_markdown
from fairexplain.views.table import Cell, Table

_HISTORY_ROWS = 20


def start(request: Request) -> None:
    widgets.stop_if_public("training")
    queue.submit(request)
    st.rerun()


def watch() -> None:
    """For the sidebar. When a job ends the page is drawn again, so its model appears wherever the user is."""
    if open_ids := [job.id for job in queue.list_jobs() if job.is_open]:
        _watch(open_ids)


def live(study: Study) -> None:
    if open_ids := [job.id for job in queue.open_jobs(study.name)]:
        _live(open_ids)


def ended(study: Study) -> list[Job]:
    """Newest first."""
    return [job for job in reversed(queue.list_jobs()) if job.request.study == study.name and not job.is_open]


def finished_retrains(study: Study) -> list[str]:
    """The models that retraining made and that are still there, newest first."""
    made = (job.request.model for job in ended(study) if job.state == "done")
    return [name for name in dict.fromkeys(made) if name and name in study.models]


def last_failure(study: Study) -> None:
    """If the study's latest job did not finish: why, and a way to go on."""
    if (jobs := ended(study)) and jobs[0].error and not queue.open_jobs(study.name):
        widgets.problem(f"{jobs[0].request.title}: {jobs[0].state}. {jobs[0].error}")
        if not widgets.is_public() and st.button("Resume", icon=":material/replay:"):
            queue.resume(jobs[0].id)
            st.rerun()


def history(study: Study) -> None:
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
        st.header("History", anchor=False)
        st.html(Table(["Run", "State", "Queued", "Took", "Id"], rows).html())


def stop_until_built(study: Study) -> None:
    """For pages that show results: a study whose first job has not finished shows that job instead."""
    if study.is_ready:
        return
    widgets.notice("This study has no measured model yet. Results appear here when it has been built.")
    live(study)
    last_failure(study)
    if not widgets.is_public() and not queue.open_jobs(study.name) and st.button("Build the study", type="primary"):
        start(Request(task="build", study=study.name))
    st.stop()


@st.fragment(run_every=3)
def _watch(open_ids: list[str]) -> None:
    jobs = [queue.read_job(job_id) for job_id in open_ids]
    if not all(job.is_open for job in jobs):
        st.rerun()
    waiting = f", and {len(jobs) - 1} queued" * (len(jobs) > 1)
    st.progress(jobs[0].progress, plain_markdown(jobs[0].request.title + waiting))


@st.fragment(run_every=2)
def _live(open_ids: list[str]) -> None:
    for job in map(queue.read_job, open_ids):
        if not job.is_open:
            st.rerun()
        with st.container(border=True):
            with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
                st.markdown(f"**{plain_markdown(job.request.title)}**")
                if not widgets.is_public() and st.button("Cancel", key=f"cancel-{job.id}", icon=":material/close:"):
                    queue.cancel(job.id)
                    st.toast("Cancelling")
            left = f"about {_duration(job.seconds_left)} left" if job.seconds_left is not None else None
            st.progress(job.progress, plain_markdown(" · ".join(filter(None, [job.stage, job.device, left]))))
            if job.losses:
                drawn = loss_charts(job.losses)
                for column, (rows, chart) in zip(st.columns(len(drawn)), drawn, strict=True):
                    column.vega_lite_chart(rows, chart, width="stretch")


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 100 else f"{seconds / 60:.0f} min"
