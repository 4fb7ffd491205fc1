"""Run under `accelerate launch`: each process writes what it measured, and the weights that it ended with."""

import sys
from pathlib import Path

import pandas as pd
from safetensors.torch import save_file

import conftest  # noqa: F401  for its sizes of samples
from fairexplain.fixes.training import Run, Trainer
from fairexplain.fixes.training_steps import Guide
from fairexplain.models.networks.sharding import processes
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.measuring import on_a_table
from fairexplain.workspace.networks import open_model, open_private
from fairexplain.workspace.results import load_suite
from fairexplain.workspace.texts import rows_with_texts


def measured(study):
    in_memory = on_a_table(study, ["vanilla"], None)
    (model,) = in_memory.models
    model.earlier = None  # so that the insertions are shared out too
    in_memory.measure()
    found = model.results
    return pd.concat([found.responses.rows.join(found.overlaps.rows), found.responses.edits], ignore_index=True)


if __name__ == "__main__":
    study, rank = open_study("small"), f"{processes().process_index}-of-{processes().num_processes}"
    measured(study).to_parquet(Path(sys.argv[1]) / f"{rank}.parquet")
    model, guide = (
        open_private(study, study.model("vanilla")),
        Guide(lambda: open_model(study, study.helper), lambda: load_suite(study)),
    )
    rows = [rows_with_texts(study, split) for split in ("train", "validation")]
    trainer = Trainer(model, Run("ad+ibm+pairing", study.manifest.recipe.settings, *rows, guide, True))
    trainer.fit()
    weights = model.backbone.network.state_dict() | trainer.penalties[0].state()
    save_file(
        {name: tensor.contiguous() for name, tensor in weights.items()}, Path(sys.argv[1]) / f"{rank}.safetensors"
    )
