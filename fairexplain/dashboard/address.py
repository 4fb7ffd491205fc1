"""Controls whose choices live in the page's address, so that a link, a reload, Back and a return all keep them.

The address is the only record of a view, and each click changes it once. Streamlit's own binding replaces the address,
which leaves Back nothing to go to, and its own menu drops the address, so the sidebar's links carry it.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar
from urllib.parse import quote

import streamlit as st

from fairexplain.files import digest

Option = TypeVar("Option", bound=str)

_LONGEST_TEXT = 6000  # proxies often refuse a request line past 8 KB
_OF_EVERY_PAGE = ("study", "models", "target")


def enter(page: str, study: str) -> None:
    """Keeps what is chosen here, for the link that leads back."""
    if (page, study) != place():
        st.session_state.pop("awaiting-texts", None)  # or a job would start unasked, on a later return
    st.session_state["address-place"] = page, study
    _remember()


def place() -> tuple[str, str]:
    """The page that is shown, and its study."""
    here: tuple[str, str] = st.session_state.get("address-place", ("", ""))
    return here


def link_to(page: str, study: str) -> dict[str, list[str]]:
    """What was last chosen on that page of the study."""
    return _of_every_page(study) | _memory().get((page, study), {})


def go(page: str, study: str, **choices: str | None) -> None:
    """Opens another page with only these choices, in one step that Back undoes."""
    given = {name: [value] for name, value in choices.items() if value is not None}
    st.switch_page(f"pages/{page.lower().replace(' ', '_')}.py", query_params=_of_every_page(study) | given)


def turn_to(study: str | None) -> None:
    """The same page of another study, with nothing else chosen. None is the study that the dashboard opens on."""
    st.query_params.from_dict({"study": study} if study else {})


def read(name: str) -> str | None:
    return st.query_params.get(name)


def write(name: str, values: Sequence[str] | None) -> None:
    """None takes the choice out of the address."""
    if values is not None:
        st.query_params[name] = list(values) or [""]
    elif name in st.query_params:
        del st.query_params[name]
    _remember()


def replace(**choices: str | None) -> None:
    """Several at once, as one step for Back."""
    kept = {name: st.query_params.get_all(name) for name in st.query_params if name not in choices}
    st.query_params.from_dict(kept | {name: [value] for name, value in choices.items() if value is not None})
    _remember()


def choice(
    label: str,
    options: Sequence[Option],
    name: str,
    default: Option | None = None,
    names: Mapping[Option, str] | None = None,
    *,
    widget: Callable[..., Any] | None = None,
    **look: Any,
) -> Option:
    """The default is the first option, unless another is given."""
    usual = default if default in options else options[0]
    value = next((option for option in options if option == read(name)), usual)
    shown = names.__getitem__ if names else str
    chosen: Option = (widget or st.selectbox)(label, options, format_func=shown, **_bound(name, value, usual), **look)
    return chosen


def buttons(label: str, options: Sequence[Option], name: str, default: Option | None = None, **look: Any) -> Option:
    return choice(label, options, name, default, widget=st.segmented_control, required=True, **look)


def optional_choice(label: str, options: Sequence[str], name: str, placeholder: str, **look: Any) -> str | None:
    value = read(name) if read(name) in options else None
    return st.selectbox(label, options, None, placeholder=placeholder, **_bound(name, value, None), **look)


def choices(
    label: str,
    options: Sequence[str],
    name: str,
    default: Sequence[str] = (),
    *,
    widget: Callable[..., Any] | None = None,
    **look: Any,
) -> list[str]:
    given = st.query_params.get_all(name) if name in st.query_params else default
    value = [each for each in dict.fromkeys(given) if each in options]
    return list((widget or st.multiselect)(label, options, **_bound(name, value, list(default)), **look))


def typed(label: str, name: str, **look: Any) -> str:
    return str(st.text_input(label, **_bound(name, read(name) or "", ""), **look))


def text(label: str, default: str, **look: Any) -> str:
    """One that is too long for an address is kept for this visit only. After that it is empty, and `text_is_lost`."""
    kept = st.session_state.get("address-texts", {}).get(read("long"), "" if text_is_lost() else default)
    value, key = kept if (given := read("text")) is None else given, f"address-{place()}-text"
    if st.session_state.get(key) != value:  # setting it would also undo what has been typed since
        st.session_state[key] = value
    return str(st.text_area(label, key=key, on_change=lambda: write_text(st.session_state[key], default), **look))


def write_text(given: str, default: str | None = None) -> None:
    replace(**dict.fromkeys(["text", "long"]) | ({} if given == default else _for_text(given)))


def text_is_long() -> bool:
    return read("long") is not None and read("text") is None


def text_is_lost() -> bool:
    return text_is_long() and read("long") not in st.session_state.get("address-texts", {})


def go_with_text(page: str, study: str, given: str, **choices: str | None) -> None:
    go(page, study, **_for_text(given), **choices)


def section(label: str, name: str, *, is_open: bool = False) -> Any:
    """A fold whose content is worth making only if it is `open`."""
    # Once it is opened or closed the address says so, since `is_open` may rest on a choice that is made inside it.
    return st.expander(label, **_bound(name, (read(name) or str(is_open)) == "True", None))


def page_number(pages: int, name: str, listed: str) -> int:
    """From 1. `listed` tells this list from any other, which starts at its first page."""
    mark = digest(listed)[:6]
    number, _, of = (read(name) or "").partition("-")
    key = f"address-{place()}-{name}-{mark}"
    st.session_state[key] = int(number) if of == mark and number in map(str, range(1, pages + 1)) else 1

    def keep() -> None:
        write(name, [f"{st.session_state[key]}-{mark}"] if st.session_state[key] > 1 else None)

    return st.pagination(pages, max_visible_pages=5, key=key, on_change=keep)


def toggle(label: str, name: str, **look: Any) -> bool:
    return st.toggle(label, **_bound(name, read(name) == "True", False), **look)


def number(
    widget: Callable[..., Any], label: str, name: str, default: float, lowest: float, highest: float, **look: Any
) -> Any:
    """`widget` is a slider or a number input. The number is of the default's type."""
    try:
        value = type(default)(read(name) or default)
    except ValueError:
        value = default
    value = value if lowest <= value <= highest else default
    return widget(label, lowest, highest, **_bound(name, value, default), **look)


def _for_text(given: str) -> dict[str, str]:
    if len(quote(given)) <= _LONGEST_TEXT:
        return {"text": given}
    st.session_state.setdefault("address-texts", {})[digest(given)] = given
    return {"long": digest(given)}


def _bound(name: str, value: object, default: object) -> dict[str, Any]:
    # The sidebar is drawn before a page is entered.
    key = f"address-{read('study') if name in _OF_EVERY_PAGE else place()}-{name}"

    def keep() -> None:
        chosen = st.session_state[key]
        is_usual = chosen == default or chosen is None
        spelt = f"{chosen:.10g}" if isinstance(chosen, float) else str(chosen)
        write(name, None if is_usual else chosen if isinstance(chosen, list) else [spelt])

    st.session_state[key] = value
    return {"key": key, "on_change": keep}


def _memory() -> dict[tuple[str, str], dict[str, list[str]]]:
    memory: dict[tuple[str, str], dict[str, list[str]]] = st.session_state.setdefault("address-memory", {})
    return memory


def _of_every_page(study: str) -> dict[str, list[str]]:
    """Another study has other models and targets."""
    is_shown = study == st.session_state["opened_study"].name
    names = [name for name in _OF_EVERY_PAGE if is_shown and name in st.query_params]
    return {name: st.query_params.get_all(name) for name in names} | {"study": [study]}


def _own_choices() -> dict[str, list[str]]:
    return {name: st.query_params.get_all(name) for name in st.query_params if name not in _OF_EVERY_PAGE}


def _remember() -> None:
    _memory()[place()] = _own_choices()
