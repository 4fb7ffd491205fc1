"""Controls for a run's settings. Each applies to the run as chosen, or is disabled."""

from collections.abc import Collection
from typing import Any, get_args

import streamlit as st

from fairexplain import limits
from fairexplain.fixes.mitigations.registry import MITIGATIONS
from fairexplain.fixes.mitigations.settings import Settings

_EXEMPTING = {"ibm", "pairing"}


def more_settings(recipe: Settings, mitigations: Collection[str], key: str, *, from_backbone: bool) -> dict[str, Any]:
    """The values of those that apply."""
    changes: dict[str, Any] = {}
    exempting = bool(_EXEMPTING.intersection(mitigations))
    exempt = st.text_input(
        "Exempt words",
        ", ".join(recipe.exempt_words),
        key=f"exempt-{key}",
        persist_state="session",
        disabled=not exempting,
        help="Fair evidence for the label, such as a slur in hate speech. IBM and pairing leave these alone.",
    )
    if exempting:
        changes["exempt_words"] = [exempt]
    changes |= _length(recipe, key, from_backbone)
    changes["seed"] = st.number_input("Seed", 0, 2**32 - 1, recipe.seed, key=f"seed-{key}")
    for name, mitigation in MITIGATIONS.items():
        for option, field in mitigation.options.model_fields.items():
            if field.title:
                control = {"key": f"{option}-{key}", "disabled": name not in mitigations}
                value = _option(field.title, getattr(recipe, option), get_args(field.annotation), **control)
                changes |= {option: value} if name in mitigations else {}
    return changes


def _length(recipe: Settings, key: str, from_backbone: bool) -> dict[str, Any]:
    most_steps, most_epochs = limits.SETTINGS["steps"], float(limits.SETTINGS["epochs"])
    steps = st.number_input(
        "Steps",
        0,
        most_steps,
        min(recipe.steps, most_steps),
        key=f"steps-{key}",
        disabled=from_backbone,
        help="For a run from a trained model. With 0, it lasts the epochs below.",
    )
    by_epochs = from_backbone or not steps
    epochs = st.number_input(
        "Epochs",
        0.0,
        most_epochs,
        min(float(recipe.epochs), most_epochs),
        1.0,
        "%g",
        key=f"epochs-{key}",
        disabled=not by_epochs,
        help="For a run from the backbone, or one with 0 steps.",
    )
    return {"steps": None if from_backbone else steps, "epochs": epochs if by_epochs else None}


def _option(title: str, default: Any, choices: tuple[Any, ...], **control: Any) -> Any:
    if choices:
        return st.selectbox(title, choices, choices.index(default), **control)
    return st.number_input(title, 0.0, value=float(default), **control)
