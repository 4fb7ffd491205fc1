"""Small pieces of page. Each takes plain text, and keeps it plain."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import pandas as pd
import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fairexplain.audit.targets import GAP_KINDS, GapKind
from fairexplain.dashboard import address
from fairexplain.dashboard.flags import with_controls
from fairexplain.errors import FairexplainError
from fairexplain.fixes.ladders import DEFAULT_BUDGET, DEFAULT_TRADE
from fairexplain.process import is_public
from fairexplain.progress import Progress
from fairexplain.records import Note
from fairexplain.report.charts import TOOLBAR
from fairexplain.report.glossary import TERMS
from fairexplain.report.markup import plain_html, plain_markdown, safe_csv
from fairexplain.report.notes import worded
from fairexplain.report.palette import PICK
from fairexplain.report.table import Table
from fairexplain.wording import GAP_NAMES, GAP_TITLES, counted
from fairexplain.workspace.study import StoredModel, StoredStudy

Analysis = TypeVar("Analysis")
_ROWS_ON_A_PAGE = 20


def stop_if_public(what: str) -> None:
    if is_public():
        notice(f"This server is in public mode, so {what} is turned off. Run fairexplain yourself to use it.")
        st.stop()


def header(title: str, study: StoredStudy | None = None) -> None:
    address.enter(title, st.session_state["opened_study"].name)
    downloads_are_of(study, linked_models(study) or list(study.models) if study else [])
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title(title, anchor=False, width="content")
        if study:
            st.badge(plain_markdown(study.title), color="orange" if study.manifest.synthetic else "violet")
    if stopped := st.session_state.pop("under-way", None):
        notice(f"{stopped} was stopped before its end, by Cancel or by another click. Start it again to finish it.")
    if announcement := st.session_state.pop("announcement", None):
        notice(announcement)


def linked_models(study: StoredStudy) -> list[str]:
    return [name for name in study.models if name in st.query_params.get_all("models")]


def lead(answer: str, how_to_read: str = "") -> None:
    st.html(f'<p class="fx-lead">{plain_html(answer)}</p>')
    if how_to_read:
        caption(how_to_read)


def own_up_to_long_text() -> None:
    if address.text_is_lost():
        warning("The text of this link is lost: it was too long for the page's address. Paste it again.")
    elif address.text_is_long():
        caption("This text is too long for the page's address, so a reload or a shared link will not keep it.")


def next_step(label: str, page: str, icon: str, *, primary: bool = False, **choices: str | None) -> None:
    if st.button(label, type="primary" if primary else "secondary", icon=f":material/{icon}:"):
        address.go(page, st.session_state["opened_study"].name, **choices)


def paragraph(text: str) -> None:
    st.html(f"<p>{plain_html(text)}</p>")


def caption(text: str) -> None:
    st.caption(plain_markdown(text))


def notice(text: str) -> None:
    st.info(plain_markdown(with_controls(text)), icon=":material/info:")


def announce(text: str) -> None:
    """A notice for the top of the next page that is drawn, which outlasts a rerun."""
    st.session_state["announcement"] = text


def warning(text: str | Note) -> None:
    st.warning(
        plain_markdown(with_controls(worded(text) if isinstance(text, Note) else text)), icon=":material/warning:"
    )


def problem(error: object) -> None:
    st.error(plain_markdown(with_controls(str(error))), icon=":material/error:")


@contextmanager
def reporting_problems() -> Iterator[None]:
    """Show a refusal where it happened, and go on with the rest of the page."""
    try:
        yield
    except FairexplainError as error:
        problem(error)


@contextmanager
def progress_bar(what: str = "", key: str = "cancel-here", after_seconds: float = 0) -> Iterator[Progress]:
    """A click on anything stops the script at its next report, so Cancel needs no action of its own.

    The page then says that `what` was stopped.
    """
    place, due = st.empty(), time.monotonic() + after_seconds

    @cache
    def bar() -> DeltaGenerator:
        with place.container(horizontal=True, vertical_alignment="center"):
            drawn = st.progress(0.0)
            st.button("Cancel", key=key, icon=":material/close:")
        return drawn

    def show(stage: str, fraction: float, _: dict[str, float]) -> None:
        if time.monotonic() >= due:
            bar().progress(fraction, plain_markdown(stage))

    st.session_state["under-way"] = what
    try:
        yield Progress(show)
        st.session_state["under-way"] = None
    except Exception:  # Streamlit's own way of stopping a script is no Exception
        st.session_state["under-way"] = None
        raise
    finally:
        place.empty()


def choose_model(label: str, models: Iterable[StoredModel], key: str, **options: Any) -> StoredModel | None:
    """The choice stays with its model as others come and go, or it is renamed. Once it is gone, nothing is chosen."""
    by_name = {model.name: model for model in models}
    identities = [(name, model.record.id) for name, model in by_name.items()]
    chosen = st.session_state.get(key) or next(iter(identities), None)
    same = [each for each in identities if chosen and each[1] == chosen[1]]
    index = identities.index(chosen if chosen in same else same[0]) if same else None
    widget = f"{key}-{identities}"  # a browser knows an option by its name alone, so other names need a new widget

    def remember() -> None:
        st.session_state[key] = next((each for each in identities if each[0] == st.session_state[widget]), None)

    st.session_state[key] = chosen
    titled = st.session_state["opened_study"].titles.model_label
    name = st.selectbox(label, list(by_name), index, titled, key=widget, on_change=remember, **options)
    return by_name[name] if name else None


def model_choice(label: str, names: Sequence[str], name: str, default: str | None = None) -> str:
    titled = st.session_state["opened_study"].titles.model_label
    return address.choice(label, names, name, default, {each: titled(each) for each in names}, width=240)


def gap(study: StoredStudy, label: str = "Gap") -> GapKind:
    meanings = "\n\n".join(f"{GAP_TITLES[kind]}, or {name}: {TERMS[name]}" for kind, name in GAP_NAMES.items())
    return address.choice(label, GAP_KINDS, "gap", study.manifest.gap, GAP_TITLES, width=230, help=meanings)


def budget(default: float = DEFAULT_BUDGET) -> float:
    return share("Budget, in points of accuracy", "budget", default, "How much accuracy a fix may cost.")


def group_limit(default: float = DEFAULT_TRADE) -> float:
    meaning = "How far false alarms or misses may rise for any one group."
    return share("More errors for any one group, in points", "harm", default, meaning)


def share(label: str, name: str, default: float, meaning: str) -> float:
    """Typed in points."""
    look = {"step": 0.5, "format": "%g", "width": 220, "help": meaning}
    return float(address.number(st.number_input, label, name, 100 * default, 0.0, 50.0, **look)) / 100


def full_or_trial(load: Callable[..., Analysis]) -> Analysis:
    full, latest = load(latest=False), load(latest=True)
    if latest == full:
        return full
    why = "It was smaller than the stored run, so it did not replace it."
    return latest if address.toggle("Show the latest trial", "trial", help=why) else full


def table(content: Table, name: str, note: str = "", whole: Callable[[], Table] | None = None) -> None:
    """`whole` gives the table to download, where only a part is shown."""
    st.html(content.html())
    left, right = st.columns([9, 1])
    with left:
        caption(note)
    with right:
        csv(lambda: (whole() if whole else content).frame(), name)


def downloads_are_of(study: StoredStudy | None, models: Sequence[str], threshold: float | None = None) -> None:
    """For the tables from here to the end of the page. The threshold is the study's own, unless another is given."""
    if threshold is None and study:
        threshold = study.target().threshold
    st.session_state["downloads-are-of"] = {
        "Study": study.name if study else "",
        "Models": ", ".join(models),
        "Threshold": "each model's own" if threshold is None else threshold,
    }


def csv(frame: Callable[[], pd.DataFrame], name: str) -> None:
    """A file leaves its page behind, so each row says what it is of."""
    about = st.session_state["downloads-are-of"]
    file_name = "-".join(filter(None, [about["Study"], name]))
    download("CSV", lambda: safe_csv(frame().assign(**about)), f"{file_name}.csv")


def long_table(content: Table, name: str, note: str = "") -> None:
    """A page at a time. The download holds every row."""
    place, start = st.container(), page_of(len(content.rows), _ROWS_ON_A_PAGE, "row", name, f"{name}-page")
    with place:
        table(Table(content.columns, content.rows[start : start + _ROWS_ON_A_PAGE]), name, note, lambda: content)


def page_of(count: int, size: int, noun: str, key: str, name: str = "page") -> int:
    """Says how many things there are, and gives the position of the first on the chosen page.

    `key` changes with whatever filters the list, and `name` tells two lists of one page apart.
    """
    if count <= size:
        caption(f"{counted(count, noun)}.")
        return 0
    with st.container(horizontal=True, vertical_alignment="center", width="content"):
        start = size * (address.page_number(math.ceil(count / size), name, f"{key}-{count}") - 1)
        caption(f"{start + 1:,} to {min(start + size, count):,} of {counted(count, noun)}.")
    return start


def download(label: str, make: Callable[[], str | bytes], file_name: str, *, primary: bool = False) -> None:
    st.download_button(
        label,
        make,
        file_name,
        key=f"download-{file_name}",
        on_click="ignore",
        icon=":material/download:",
        type="primary" if primary else "tertiary",
    )


def chart(figure: go.Figure, name: str, on_click: Callable[[], None] | None = None) -> None:
    image = {"filename": name, "scale": 2}
    config = TOOLBAR | {"toImageButtonOptions": image}
    if on_click:
        st.plotly_chart(figure, key=name, config=config, on_select=on_click, selection_mode="points")
    else:
        st.plotly_chart(figure, key=f"chart-{name}", config=config)


def clickable(figure: Any, name: str, field: str, on_click: Callable[[Any], None]) -> None:
    """An Altair chart. Each click makes a new one, since a chart that keeps its selection ignores a second click."""
    clicks = st.session_state.get(f"clicks-{name}", 0)

    def clicked() -> None:
        st.session_state[f"clicks-{name}"] = clicks + 1
        for point in st.session_state[f"{name}-{clicks}"].selection.get(PICK, ()):
            on_click(point[field])

    st.altair_chart(figure, key=f"{name}-{clicks}", on_select=clicked, width="stretch")


def may_show_data(study: StoredStudy, place: str = "") -> bool:
    """Asks once per study before words or texts from its data are shown."""
    key = f"consent-{study.name}"
    if not study.manifest.may_offend or st.session_state.get(key):
        return True
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(":material/visibility_off: Words and texts from this data set may be abusive, so they are hidden.")
        st.button("Show them", key=f"{key}-button{place}", on_click=lambda: st.session_state.update({key: True}))
    return False
