"""A table for a model's owner to retrain on."""

from typing import Any, Unpack

import numpy as np
import pandas as pd
from scipy.special import expit

from fairexplain.api import options
from fairexplain.api.tables import TableOptions, open_table
from fairexplain.audit.comparison import Comparison
from fairexplain.audit.rates import ERRORS, GroupRates
from fairexplain.audit.responses import Answers
from fairexplain.audit.targets import FEW_ROWS, targets_of
from fairexplain.cues.search import make_suite
from fairexplain.cues.suite import Suite
from fairexplain.cues.terms import words_in
from fairexplain.data.groups import Attributes
from fairexplain.data.labelled import LabelledTable
from fairexplain.data.labelling import Labelling, has_labels
from fairexplain.data.splits import split_for_fixing
from fairexplain.errors import FairexplainError
from fairexplain.fixes.rebalancing import rebalanced
from fairexplain.fixes.thresholds import Bill
from fairexplain.models.outputs import Outputs
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.results import load_judgements, load_suite
from fairexplain.workspace.study import StoredStudy
from fairexplain.workspace.texts import rows_with_texts


def rebalance(
    data: options.Data = None, *, study: options.OptionalStudy = None, **table: Unpack[TableOptions]
) -> pd.DataFrame:
    """A table to retrain your own model on: each row with a `weight`, and copies with other groups' cues.

    It is made of `data`, or else of the study's training rows. A study lends its cues, as you have judged them.
    """
    rows, suite, labelling, _ = _material(open_study(study) if study else None, open_table(data, **table))
    return rebalanced(rows, suite, labelling).reset_index(drop=True)


def rehearse(study: StoredStudy | None, table: LabelledTable | None) -> Bill | None:
    """What retraining on that table does to a stand-in. None if the rows are too few to tell."""
    rows, suite, labelling, attributes = _material(study, table)
    (fitted,), tested = split_for_fixing(rows)
    known, target = (targets_of(each, labelling, attributes)[0] for each in (fitted, tested))
    is_true = known.rows["label"] == known.label
    if min(is_true.sum(), (~is_true).sum()) < FEW_ROWS or not all(
        map(GroupRates(target, target.label_codes).harms, ERRORS)
    ):
        return None
    usual = fitted.loc[is_true.index]
    retrained = rebalanced(usual, suite, labelling)
    odds = [
        _stand_in(own["text"], is_true[own.index], weights).decision_function(tested["text"][target.rows.index])
        for own, weights in ((usual, usual.get("weight")), (retrained, retrained["weight"]))
    ]
    # The stand-in knows only the target, so a row that it lets go is taken to get its own class.
    otherwise = np.where(target.flagged(target.label_codes), int(target.code == 0), target.label_codes)
    before, after = (np.where(each >= 0, target.code, otherwise) for each in odds)
    start = pd.DataFrame({"yes": expit(odds[0]), "label": before, "otherwise": otherwise}, target.rows.index)
    answers = Answers(Outputs(labels=tuple(target.labels)), start, start[:0])
    return Bill.of(Comparison(target, before, after), answers, GroupRates(target, before).worst_error)


def _stand_in(texts: pd.Series, is_true: pd.Series, weights: pd.Series | None) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer  # a second to import
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    words = TfidfVectorizer(analyzer=lambda text: [*words_in(text), ""])
    pipeline = make_pipeline(words, LogisticRegression(C=2, class_weight="balanced", max_iter=500))
    return pipeline.fit(texts, is_true, logisticregression__sample_weight=weights)


def _material(
    study: StoredStudy | None, table: LabelledTable | None
) -> tuple[pd.DataFrame, Suite, Labelling, Attributes]:
    if table and table.logged:
        raise FairexplainError("A column of past answers would do nothing: rebalancing reads labels and groups alone.")
    if not study:
        if not table:
            raise FairexplainError("Give a table (--data) or a study (--study).")
        suite = make_suite(table.rows, table.attributes, table.language, labelling=table.labelling)
        return table.rows, suite, table.labelling, table.attributes
    if not table and not has_labels(study.rows):
        raise FairexplainError(f"{study.name} has no labels, and rebalancing needs them.")
    facts, judgements = study.manifest, load_judgements(study)
    suite = load_suite(study) or make_suite(
        rows_with_texts(study), facts.all_attributes, study.language, labelling=study.labelling
    )
    rows = table.rows if table else rows_with_texts(study, "train" if facts.recipe.helper else None)
    return (
        rows,
        suite.judged(judgements),
        (table or study).labelling,
        table.attributes if table else facts.all_attributes,
    )
