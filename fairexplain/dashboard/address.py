"""Controls whose choices live in the page's address, so that a link, a reload, Back and a return all keep them.

Streamlit's own binding replaces the address, which leaves Back nothing to go to, and forgets a page that is left.
The study, its models and its target are bound that way all the same, since they go from page to page.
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
    """Brings back what was chosen here, unless the address says otherwise. Another study starts afresh."""
    state, own = st.session_state, _own_choices()
    here, last = (page, study), state.get("address-place")
    # Streamlit can file a page's choices under the address of the page before it, which Back then arrives at.
    if last and last != here and (not own or last[0] == page or own == _memory().get(last)):
        for name in own:
            del st.query_params[name]
        st.query_params.update(_memory().get(here, {}))
    state["address-place"] = here
    _remember()


def go(page: str, study: str, **choices: str | None) -> None:
    """Opens another page with these choices, in one step that Back undoes."""
    kept = _memory().get((page, study), {}) | {name: [value] for name, value in choices.items() if value is not None}
    st.switch_page(f"pages/{page.lower()}.py", query_params=kept)


def read(name: str) -> str | None:
    return st.query_params.get(name)


def write(name: str, values: Sequence[str] | None) -> None:
    """None takes the choice out of the address."""
    if values is not None:
        st.query_params[name] = list(values) or [""]
    elif name in st.query_params:
        del st.query_params[name]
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
    """One that is too long for an address is kept for this visit only."""
    kept = st.session_state.get("address-texts", {}).get(read("long"), default)
    value, key = kept if (given := read("text")) is None else given, f"address-{st.session_state['address-place']}-text"

    def keep() -> None:
        typed = st.session_state[key]
        kept = {} if typed == default else _for_text(typed)
        for name in ("text", "long"):
            write(name, [kept[name]] if name in kept else None)

    st.session_state[key] = value
    return str(st.text_area(label, key=key, on_change=keep, **look))


def go_with_text(page: str, study: str, given: str, **choices: str | None) -> None:
    _memory()[page, study] = {}
    go(page, study, **_for_text(given), **choices)


def section(label: str, name: str) -> Any:
    """A fold whose content is worth making only if it is `open`."""
    return st.expander(label, **_bound(name, read(name) == "True", False))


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
    key = f"address-{st.session_state.get('address-place')}-{name}"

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


def _own_choices() -> dict[str, list[str]]:
    return {name: st.query_params.get_all(name) for name in st.query_params if name not in _OF_EVERY_PAGE}


def _remember() -> None:
    _memory()[st.session_state["address-place"]] = _own_choices()
