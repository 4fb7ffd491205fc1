"""A mapping of outputs to a table's labels must be of outputs that some model has."""

from collections.abc import Mapping, Sequence

from fairexplain.data.labelled import ANSWER, LabelledTable
from fairexplain.data.values import matching
from fairexplain.errors import FairexplainError
from fairexplain.models.functions import FunctionPredictor
from fairexplain.models.predictor import OutputNames, Predictor
from fairexplain.wording import listed, value_in_words

_NAMES_LISTED = 20


def check_map_early(label_map: Mapping[str, str], models: Sequence[Predictor], table: LabelledTable) -> None:
    """Before the wait, where that can be known. A function that gives scores names them all in its first reply."""
    for model in models if label_map else ():
        if isinstance(model, FunctionPredictor) and not model.output_names.is_complete and model.max_calls is None:
            model.hear(table.rows["text"].head(1).tolist())
    if all(model.output_names.is_complete for model in models):
        check_map(label_map, models, table)


def check_map(label_map: Mapping[str, str], models: Sequence[Predictor], table: LabelledTable) -> None:
    """Once the models have answered."""
    if unmatched := unmatched_in(label_map, models, table):
        given = (name for each in _outputs(models, table) for name in each.names)
        names = list(dict.fromkeys(value_in_words(name, str) for name in given))
        there = f"The outputs are {listed(names, _NAMES_LISTED)}." if names else "There is one score, with no name."
        raise FairexplainError(f"--map would do nothing for {listed(unmatched)}: no model has such an output. {there}")


def unmatched_in(label_map: Mapping[str, str], models: Sequence[Predictor], table: LabelledTable) -> list[str]:
    """A bare label that is mapped to no answer, such as a refusal, need not come in every run."""
    outputs = _outputs(models, table) if label_map else []
    names, is_open = [name for each in outputs for name in each.names], not all(each.is_complete for each in outputs)
    return [name for name, label in label_map.items() if not matching(name, names) and (label or not is_open)]


def _outputs(models: Sequence[Predictor], table: LabelledTable) -> list[OutputNames]:
    found = [model.output_names for model in models]
    for column in table.logged:
        answers = table.rows[ANSWER + column].dropna().unique()
        labels = sorted({label for each in answers if isinstance(each, frozenset) for label in each})
        heads = [] if table.labelling.is_binary else [column]
        found.append(OutputNames((*heads, *labels), is_complete=not labels))
    return found
