"""Making a study from a user's table and, if they have one, their classifier."""

from dataclasses import replace

import pandas as pd

from fairexplain.building.plan import Plan, check_varied
from fairexplain.building.sources import add_brought, source_of
from fairexplain.data.labelled import LabelledTable
from fairexplain.data.splits import PAPER_SHARES, assign_splits, text_hash
from fairexplain.errors import FairexplainError
from fairexplain.mitigations.settings import HELPER_WORD_DROPOUT, Settings
from fairexplain.models.classifier import Backbone, Classifier
from fairexplain.models.heads import Head
from fairexplain.models.loading import as_classifier, load_backbone
from fairexplain.studies import files
from fairexplain.studies.manifest import DEFAULT_BACKBONE, Manifest, Recipe
from fairexplain.studies.study import TEXTS_FILE, Study, write_rows
from fairexplain.studies.workspace import new_study_folder, open_study, writing

_FEWEST_STEPS = 150
_MOST_EPOCHS = 8


def create_study(name: str, table: LabelledTable, plan: Plan) -> Study:
    """The study appears whole, ready for its build job, or not at all."""
    target = new_study_folder(name)
    rows = _rows(table, plan)
    table = replace(table, rows=rows, labels=tuple(sorted(set(rows["label"]))), chosen_positive=table.positive)
    if table.positive not in table.labels:
        raise FairexplainError(f"No row of the study has the positive label, {table.positive!r}.")
    brought = as_classifier(plan.model).aligned(table.labels, plan.label_map) if plan.model is not None else None
    backbone_name = plan.backbone or DEFAULT_BACKBONE
    backbone = load_backbone(backbone_name, new_head=len(table.groups))

    with writing(), files.staged(target) as draft:
        manifest = Manifest(
            title=name,
            labels=table.labels,
            positive=table.positive,
            groups=table.groups,
            gap=plan.gap,
            backbone=source_of(backbone_name, backbone, draft),
            recipe=Recipe(settings=_settings(plan, len(rows)), models=() if brought else ("vanilla",)),
        )
        study = Study(name, manifest, draft, draft)
        write_rows(draft, rows, manifest.changed(cut_share=cut_share(study, rows["text"], backbone)))
        files.write_frame(draft / TEXTS_FILE, rows[["text"]])
        if brought:
            add_brought(study, brought, plan.model)
    return open_study(name)


def cut_share(study: Study, texts: pd.Series, backbone: Backbone | None = None) -> float:
    """The share of texts past the recipe's token limit, from up to 5,000 of them."""
    backbone = backbone or load_backbone(*study.location(study.manifest.backbone), new_head=2)
    reader = Classifier(study.name, backbone, Head((), ()), max_tokens=study.manifest.recipe.settings.max_tokens)
    encoded = reader.encode(texts.sample(min(len(texts), 5000), random_state=0).tolist())
    return round(sum(tokens.truncated for tokens in encoded) / len(encoded), 3)


def _rows(table: LabelledTable, plan: Plan) -> pd.DataFrame:
    rows = table.rows
    if plan.sample is not None and plan.sample < len(rows):
        rows = rows.sample(max(plan.sample, 0), random_state=0).sort_index()
    rows = rows.reset_index(drop=True)
    splits = pd.Series(assign_splits(rows["text"].map(text_hash), PAPER_SHARES))
    check_varied(rows[splits == "train"])
    if splits.nunique() < 3:
        raise FairexplainError(
            f"{len(rows)} rows are too few to split into training, validation and test. A study needs some "
            "hundreds; a smaller table can still be audited with an existing study or helper."
        )
    return rows


def _settings(plan: Plan, rows: int) -> Settings:
    steps_per_epoch = rows * PAPER_SHARES[0] / 100 / Settings().batch_size
    return (
        Settings()
        .changed(
            epochs=round(min(max(2, _FEWEST_STEPS / steps_per_epoch), _MOST_EPOCHS), 1),
            helper_word_dropout=HELPER_WORD_DROPOUT,
            adversary_goal="demographic_parity" if plan.gap == "risk_difference" else "equal_opportunity",
        )
        .changed(**plan.settings)
    )
