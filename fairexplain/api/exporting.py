"""A study's model as a plain Hugging Face folder."""

from pathlib import Path

from fairexplain.report.model_card import model_card
from fairexplain.workspace.networks import open_private
from fairexplain.workspace.study import StoredModel, StoredStudy


def export_model(study: StoredStudy, stored: StoredModel, folder: Path) -> None:
    model = open_private(study, stored)
    backbone = model.backbone
    backbone.merge_adapter()
    if not stored.record.label_map:
        backbone.config.id2label = dict(enumerate(model.labels))
        backbone.config.label2id = {label: index for index, label in enumerate(model.labels)}
        backbone.config.problem_type = "multi_label_classification" if model.head.sigmoid else None
    backbone.tokenizer.model_max_length = model.token_limit
    backbone.save(folder)
    (folder / "README.md").write_text(model_card(study, stored, model.token_limit), encoding="utf-8")
