"""A table to retrain on, for a model that can't be changed here: a weight for each row, and counterfactual copies."""

import random

import pandas as pd

from fairexplain.cues.edits import similar_cue
from fairexplain.cues.suite import Cue, Suite
from fairexplain.cues.terms import occurrences
from fairexplain.data.groups import in_words
from fairexplain.data.labelling import Labelling
from fairexplain.data.words import Word, match_case, replace_words


def row_weights(rows: pd.DataFrame) -> pd.Series:
    """Kamiran and Calders' (2012), under which label and group are independent. Each mix of groups counts as one.

    They multiply the table's own weights, by which the rows are also counted.
    """
    own = rows["weight"] if "weight" in rows else pd.Series(1.0, rows.index)
    known = rows.assign(weight=own)[(rows["group"] != "") & (own > 0)]
    group, label, both = (known.groupby(by)["weight"].transform("sum") for by in ("group", "label", ["group", "label"]))
    return own * (group * label / (both * known["weight"].sum())).reindex(rows.index, fill_value=1.0)


def counterfactual(text: str, suite: Suite) -> str:
    """With each cue replaced by another group's, direct for direct. Evidence stays, since the label rests on it."""
    draw, changes = random.Random(text), dict[Word, str]()
    held = [(suite.by_term[term], spans) for term, spans in occurrences(text, suite.by_term).items()]
    taken = [span for cue, spans in held if cue.evidence for span in spans]
    for cue, spans in (each for each in held if each[0].tested and not each[0].evidence):
        if other := _another(cue, suite, draw):
            for span in (
                each for each in spans if all(each.end <= old.start or old.end <= each.start for old in taken)
            ):
                changes[span] = match_case(suite.spelled(other.term), span.text)
                taken.append(span)
    return replace_words(text, changes)


def rebalanced(rows: pd.DataFrame, suite: Suite, labelling: Labelling) -> pd.DataFrame:
    """Each row, then its copy if it has one. The two share the row's number and weight."""
    rows = rows[["text", "label", "group"]].assign(weight=row_weights(rows), counterfactual=0)
    copies = rows.assign(text=rows["text"].map(lambda text: counterfactual(text, suite)), counterfactual=1)
    table = pd.concat([rows, copies[copies["text"] != rows["text"]]]).sort_index(kind="stable")
    shares = table.groupby(level=0)["label"].transform("size").to_numpy()
    if labelling.independent:
        columns = labelling.as_columns(rows).astype("Int8")
        table = table.drop(columns="label").join(columns)
    return table.assign(
        group=table["group"].map(in_words), row_weight=table["weight"], weight=table["weight"].to_numpy() / shares
    )


def _another(cue: Cue, suite: Suite, draw: random.Random) -> Cue | None:
    return similar_cue(cue, [each for each in suite.tested if each.group != cue.group and not each.evidence], draw)
