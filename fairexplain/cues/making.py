"""From a table to its suite."""

from collections.abc import Collection

import pandas as pd

from fairexplain.cues.census import Census
from fairexplain.cues.edits.insertion import choose_carriers
from fairexplain.cues.placebos import choose_placebos
from fairexplain.cues.search import find_cues, within_budget
from fairexplain.cues.suite import Judgements, Suite
from fairexplain.cues.terms import commonest_spelling
from fairexplain.data.groups import Attributes
from fairexplain.data.labelling import Labelling
from fairexplain.data.languages.language import Language

_TEXTS_FOR_SPELLING = 9


def make_suite(
    rows: pd.DataFrame,
    attributes: Attributes,
    language: Language,
    tested_rows: pd.DataFrame | None = None,
    helpers_words: Collection[str] = (),
    known: Suite | None = None,
    judgements: Judgements | None = None,
    labelling: Labelling | None = None,
) -> Suite:
    """Cues come from every one of `rows`, and carriers from `tested_rows`. A `known` suite's cues and placebos stay."""
    census = Census(rows, attributes, language, labelling)
    cues = within_budget(
        [cue for cue in find_cues(census, helpers_words) if not known or cue.term not in known.by_term]
    )
    placebos = known.placebos if known else tuple(choose_placebos(census, cues))
    inserted = [*(cue.term for cue in cues if cue.tested), *([] if known else placebos)]
    spellings = {term: commonest_spelling(term, census.texts_with(term, _TEXTS_FOR_SPELLING)) for term in inserted}
    suite = Suite(
        languages=language.codes,
        finely_split=bool(known and known.finely_split),
        searched=max(len(census.rows), known.searched if known else 0),
        second_largest=max(*census.smaller_sides(), known.second_largest if known else 0),
        cues=known.cues if known else (),
        placebos=placebos,
        label_words=census.label_words,
        spellings=(known.spellings if known else {}) | {term: each for term, each in spellings.items() if each != term},
    ).with_cues(cues)
    suite = suite.changed(carriers=choose_carriers(rows if tested_rows is None else tested_rows, suite))
    return suite.judged(judgements) if judgements else suite
