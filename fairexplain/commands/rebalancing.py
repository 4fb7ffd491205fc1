"""A table for a model's owner to retrain on."""

import pandas as pd

from fairexplain.cues.making import make_suite
from fairexplain.cues.rebalancing import rebalanced
from fairexplain.data.labelled import LabelledTable
from fairexplain.errors import FairexplainError
from fairexplain.studies.study import Study
from fairexplain.studies.suites import load_judgements, load_suite
from fairexplain.studies.texts import rows_with_texts


def rebalance(study: Study | None, table: LabelledTable | None) -> pd.DataFrame:
    """Of the table, or else of the study's training rows. A study lends its cues, as the user has judged them."""
    if not study:
        if not table:
            raise FairexplainError("Give a table (--data) or a study (--study).")
        return rebalanced(
            table.rows, make_suite(table.rows, table.attributes, labelling=table.labelling), table.labelling
        )
    facts, judgements = study.manifest, load_judgements(study)
    suite = load_suite(study) or make_suite(rows_with_texts(study), facts.all_attributes, labelling=study.labelling)
    rows = table.rows if table else rows_with_texts(study, "train" if facts.recipe.helper else None)
    return rebalanced(rows, suite.judged(judgements), (table or study).labelling)
