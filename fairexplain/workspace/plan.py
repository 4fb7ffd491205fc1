"""The choices behind a new study, and what can be said of them before any training."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from fairexplain.audit.findings import FEWEST_ROWS
from fairexplain.audit.targets import DEFAULT_GAP, GapKind
from fairexplain.data.groups import Attribute
from fairexplain.data.labelled import LabelledTable
from fairexplain.data.languages.language import ENGLISH, Language
from fairexplain.data.splits import PAPER_SHARES, Shares
from fairexplain.data.words import word_list
from fairexplain.errors import FairexplainError
from fairexplain.fixes.mitigations.settings import HELPER_WORD_DROPOUT, READ_TOKENS, Settings
from fairexplain.workspace.manifest import DEFAULT_BACKBONE

QUICK_ROWS = 3000
MULTILINGUAL_BACKBONE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# At the usual rate it sometimes learns nothing. This one does as well on validation rows.
_MULTILINGUAL_LEARNING_RATE = 5e-4
_FEWEST_STEPS, _MOST_EPOCHS = 150, 8
# Rough speeds of MiniLM on two cores, by the second.
_TOKENS_TRAINED, _TOKENS_READ, _SECONDS_FOR_EDITS, _BYTES_IN_A_TOKEN = 1800, 9000, 45, 4.3
_FEWEST_GROUPED_TEST_ROWS, _GROUPED_TEST_ROWS = 130, 500
_MOST_TEST_PERCENT = 70
_MOSTLY = 0.9


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What a new study is made of, besides its table."""

    model: Any = None  # whatever `open_given` takes
    train: bool = True  # without it the study is an audit of every row, and has no helper
    decision_threshold: float | dict[str, float] | None = None
    scale: Any = None  # of the scores
    label_map: Mapping[str, str] | None = None
    backbone: str | None = None
    gap: GapKind = DEFAULT_GAP
    sample: int | None = None
    shares: Shares = PAPER_SHARES
    settings: Mapping[str, Any] = field(default_factory=dict)

    def backbone_in(self, language: Language) -> str:
        return self.backbone or backbone_for(language)

    def training_settings(self, rows: int, language: Language) -> Settings:
        """The defaults for such a table and backbone, under the user's own."""
        usual = Settings().changed(
            read_tokens=READ_TOKENS,
            epochs=epochs_for(rows),
            helper_word_dropout=HELPER_WORD_DROPOUT,
            adversary_goal="demographic_parity" if self.gap == "risk_difference" else "equal_opportunity",
        )
        if self.backbone_in(language) == MULTILINGUAL_BACKBONE:
            usual = usual.changed(learning_rate=_MULTILINGUAL_LEARNING_RATE)
        return usual.changed(**self.settings)


def backbone_for(language: Language) -> str:
    return DEFAULT_BACKBONE if language.codes == (ENGLISH,) else MULTILINGUAL_BACKBONE


def epochs_for(rows: int) -> float:
    steps_per_epoch = rows * PAPER_SHARES[0] / 100 / Settings().batch_size
    return round(min(max(2, _FEWEST_STEPS / steps_per_epoch), _MOST_EPOCHS), 1)


def forecast(table: LabelledTable, plan: Plan) -> str:
    """What will run, and about how long it takes."""
    rows = min(len(table.rows), plan.sample or len(table.rows))
    if plan.model is None and not plan.train:
        return f"Nothing is trained or run. The rates and the cues of {rows:,} rows take some seconds."
    tokens = table.rows["text"].head(2000).map(lambda text: len(text.encode())) / _BYTES_IN_A_TOKEN + 2
    seconds, steps = (
        _SECONDS_FOR_EDITS,
        f"Nothing is trained. Your model reads {rows:,} rows and some 10,000 edits of them.",
    )
    if plan.train:
        trained = "A helper is" if plan.model else "A helper and Vanilla are"
        steps = f"{trained} trained on most of the {rows:,} rows, and the cues are tested on a part that is held out."
        passes = (1 + (plan.model is None)) * epochs_for(rows) * PAPER_SHARES[0] / 100
        seconds += passes * rows * tokens.clip(upper=Settings().max_tokens).mean() / _TOKENS_TRAINED
    else:
        seconds += rows * tokens.clip(upper=READ_TOKENS).mean() / _TOKENS_READ
    seconds *= 1 + (plan.train and plan.backbone_in(table.language) == MULTILINGUAL_BACKBONE)
    return f"{steps} That takes about {math.ceil(seconds / 60)} min for a model of MiniLM's size on two CPU cores."


def check_varied(rows: pd.DataFrame, attribute: Attribute) -> None:
    groups = attribute.only_group(rows["group"])
    for role, values in (("label", rows["label"]), ("group", groups[groups != ""])):
        if values.nunique() < 2:
            raise FairexplainError(f"A study needs training rows with at least two different {role}s.")


def group_shares(rows: pd.DataFrame) -> Shares | None:
    """Where only some rows have a group, more of those are kept for the test, which needs them most."""
    grouped = int((rows["group"] != "").sum())
    test = min(round(100 * _GROUPED_TEST_ROWS / max(grouped, 1)), round(PAPER_SHARES[2] * len(rows) / max(grouped, 1)))
    test = min(max(test, math.ceil(100 * _FEWEST_GROUPED_TEST_ROWS / max(grouped, 1))), _MOST_TEST_PERCENT)
    is_short = grouped < _MOSTLY * len(rows) and test > PAPER_SHARES[2]
    return (100 - PAPER_SHARES[1] - test, PAPER_SHARES[1], test) if is_short else None


def doubts(rows: pd.DataFrame, sample: int | None = None) -> list[str]:
    """Why a study of these rows may not be worth the wait."""
    found, grouped = [], round((rows["group"] != "").mean() * min(len(rows), sample or len(rows)))
    if grouped < FEWEST_ROWS:
        found.append(f"Only {grouped} rows have a group, and a verdict needs {FEWEST_ROWS}. Figures need fewer.")
    elif (tested := grouped * (group_shares(rows) or PAPER_SHARES)[2] // 100) < FEWEST_ROWS:
        found.append(f"Only about {tested} rows with a group will be test rows, so the gaps will be unsure.")
    if rows["text"].head(200).map(lambda text: len(word_list([text]))).median() < 2:
        found.append("Most of these texts have fewer than two words. Is that the right column?")
    return found
