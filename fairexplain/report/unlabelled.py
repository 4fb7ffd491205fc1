"""What can be said of a log with no labels, and the sample to label next."""

import json
import shlex
from itertools import compress

import pandas as pd

from fairexplain.audit.audits import Audit
from fairexplain.audit.labelling_sample import DEFAULT_ROWS, sample_to_label
from fairexplain.audit.scorecards import Scorecard
from fairexplain.audit.targets import FEW_ROWS, Target
from fairexplain.data.groups import Attribute, holding
from fairexplain.data.label_columns import FLAGGED
from fairexplain.errors import FairexplainError
from fairexplain.report.table import Cell, Table, estimate_cell, group_cell

CANNOT_SHOW = (
    "Flag rates can't show who is wronged. A group may be flagged more because more of its texts deserve it, and "
    "equal rates can hide unequal errors. False alarms, misses and the words behind them need labels."
)
FLAGS_NOTE = (
    "The impact ratio is a group's flag rate over the highest group's. The range under a figure is its 95% interval. "
    f"A rate is unsure if it rests on fewer than {FEW_ROWS} texts."
)
SAMPLE_OFFER = (
    f"Label a sample next: --to-label FILE.csv --with-texts draws {DEFAULT_ROWS:,} rows by group and score, with the "
    "weights that make their rates those of the whole log."
)
SAMPLE_NOTE = (
    "It is drawn by group and score, and its weights make its rates those of the whole log. Write 1 or 0 in every "
    "row's label, with the score and the prediction hidden from whoever does so. Then audit it:"
)


def flags_headline(model: Scorecard, subject: str | None = None) -> str:
    gap, target = model.gaps["risk_difference"], model.target
    if not subject:
        is_a_column = model.measured.scores_only
        subject = f"The model behind “{model.name}”" if is_a_column else target.titles.model_subject(model.name)
    if not gap.known or not gap.higher_and_lower:
        return (
            f"{subject} {_flags(target, model.rates.rate('risk_difference', None).value)}. No groups can be compared."
        )
    (higher, lower), name = gap.higher_and_lower, target.titles.group
    most, least = (model.rates.rate("risk_difference", group).value for group in (higher, lower))
    said = f"{subject} {_flags(target, most)} for {name(higher)}, against {_percent(least)} for {name(lower)}"
    if not gap.excludes_zero:
        return f"{said}. That could be chance."
    return f"{said}: an impact ratio of {least / most:.2f}."


def flags_title(model: Scorecard) -> str:
    gap = model.gaps["risk_difference"]
    if not gap.excludes_zero or not gap.higher_and_lower:
        return "No clear gap in flags; errors unknown"
    return f"More flags for {model.target.titles.group(gap.higher_and_lower[0])}; errors unknown"


def flags_table(model: Scorecard, most: int | None = None) -> Table:
    """The most flagged first. Overlaps come after the groups."""
    sides = model.target.sides
    groups = (each for each in model.by_group if each.rates["positive_rate"].known)
    ranked = sorted(groups, key=lambda each: (sides[each.group].kind == "overlap", -each.rates["positive_rate"].value))
    rows = [
        [
            group_cell(each.group, model.target.titles),
            Cell(f"{each.rows:,}"),
            estimate_cell(each.rates["positive_rate"], ".1%", detail="" if each.is_sure("positive_rate") else "unsure"),
            estimate_cell(each.rates["impact_ratio"], ".2f"),
        ]
        for each in ranked[:most]
    ]
    return Table(["Group", "Texts", "Flagged", "Impact ratio"], rows)


def rows_to_label(audit: Audit, size: int = DEFAULT_ROWS) -> pd.DataFrame:
    """For the first model. Once its labels are filled in, it is a table that `audit` reads."""
    model, target = audit.models[0], audit.models[0].target
    if target.has_labels:
        raise FairexplainError("These rows have labels already, so there is no sample to label.")
    if audit.texts is None:
        raise FairexplainError("A sample to label needs the texts, and they are not at hand.")
    weights = sample_to_label(model, size)
    rows, answers = target.rows.loc[weights.index], model.answers.rows.loc[weights.index]
    columns = {
        "text": audit.texts[rows.index],
        "label": "",
        **{name: _listed_groups(rows["group"], each) for name, each in _group_columns(target).items()},
        **({"date": rows["time"].dt.strftime("%Y-%m-%d")} if target.has_dates else {}),
        "weight": weights.round(6),
        "prediction": target.flagged(answers["label"].to_numpy()).astype(int),
        **({"score": answers["yes"]} if model.answers.outputs.rules.graded else {}),
    }
    return pd.DataFrame(columns).reset_index(drop=True)


def next_command(audit: Audit, file: str) -> str:
    """That audits the sample."""
    groups = [word for name in _group_columns(audit.target) if name != "group" for word in ("--group-column", name)]
    answers = ["--prediction-column", "prediction", "--weight-column", "weight"]
    return shlex.join(["fairexplain", "audit", "--data", file, *answers, *groups])


def _group_columns(target: Target) -> dict[str, Attribute]:
    attributes = [each for each in target.attributes if not each.crossed]
    return {f"group {place}" if attributes[1:] else "group": each for place, each in enumerate(attributes, 1)}


def _listed_groups(cells: pd.Series, attribute: Attribute) -> list[str]:
    """Empty brackets are a row in none of the groups, and an empty cell one whose groups are unknown."""
    held = (list(compress(attribute.groups, own)) for own in holding(cells, attribute.groups))
    return [
        "" if not is_known else own[0] if len(own) == 1 and own[0].isalnum() else json.dumps(own, ensure_ascii=False)
        for own, is_known in zip(held, attribute.known(cells), strict=True)
    ]


def _flags(target: Target, share: float) -> str:
    called = "" if target.name == FLAGGED else f" as “{target.name}”"
    return f"flags {_percent(share)} of texts{called}"


def _percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}"
