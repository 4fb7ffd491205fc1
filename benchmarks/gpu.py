"""`make gpu`: an audit, a heatmap and an IBM step on this machine's device, each beside plain batched transformers.

Usage: python -m benchmarks.gpu [TABLE]. Without a table it uses the demo's generator. It prints a Markdown table.
"""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch.autograd import DeviceType
from torch.profiler import ProfilerActivity, profile
from transformers import AutoTokenizer, BertConfig, BertForSequenceClassification

from benchmarks import records
from benchmarks.baselines import Plain
from benchmarks.timing import duration, seconds
from fairexplain import api
from fairexplain.audit.explanations import explain_text
from fairexplain.data import demo
from fairexplain.fixes.training import Run, Trainer
from fairexplain.models.networks.device import device, device_name
from fairexplain.process import set_up_process
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.networks import open_model, open_private
from fairexplain.workspace.study import StoredStudy
from fairexplain.workspace.texts import rows_with_texts
from fairexplain.workspace.training import Fitter

ROWS, ROWS_ON_A_CPU = 19_000, 1000
_PLAIN_BATCH = 128
Work = Callable[[], Any]


def lines(rows: pd.DataFrame, rows_with_real_models: int) -> Iterator[str]:
    study = open_study("demo")
    real = [Plain(study, name) for name in ("vanilla", "helper")]
    yield "| Work | fairexplain | Plain batches | Ratio | Device busy: ours; plain |\n| --- | --- | --- | --- | --- |"
    some = rows.head(rows_with_real_models)
    pairs = [
        _relabelled(each.network, study, some[column]) for each, column in zip(real, ("label", "group"), strict=True)
    ]
    yield _line(f"A whole audit of {len(some):,} rows", *_audits(some, pairs), repeats=1)
    pairs = [_relabelled(None, study, rows[column]) for column in ("label", "group")]
    yield _line(
        f"The same of {len(rows):,}, with models that cost nothing", *_audits(rows, pairs), repeats=1, busy=False
    )
    yield _line("A heatmap, of a model and the helper", *_heatmaps(study, real), repeats=15)
    yield _line("An IBM step of 16 texts", *_ibm_steps(study, real), repeats=9)


def _line(work: str, ours: Work, plain: Work, *, repeats: int, busy: bool = True) -> str:
    """The profiled pass comes first, so that it also warms the device up."""
    works = [_waiting_for_the_device(each) for each in (ours, plain)]
    on_device = [_device_seconds(each) for each in works] if busy and device().type != "mps" else []
    taken = seconds(*works, repeats=repeats)
    shares = "; ".join(f"{min(own / whole, 1):.0%}" for own, whole in zip(on_device, taken, strict=False))
    return f"| {work} | {duration(taken[0])} | {duration(taken[1])} | {taken[0] / taken[1]:.2f}× | {shares} |"


def _waiting_for_the_device(work: Work) -> Work:
    def whole() -> None:
        work()
        torch.get_device_module(device()).synchronize()

    return whole


def _device_seconds(work: Work) -> float:
    """In the GPU's kernels and copies or, on a CPU, in torch's operators."""
    is_gpu = device().type == "cuda"
    with profile(activities=[ProfilerActivity.CUDA if is_gpu else ProfilerActivity.CPU]) as profiled:
        work()
    events = profiled.key_averages()
    if is_gpu:
        return float(sum(each.self_device_time_total for each in events if each.device_type == DeviceType.CUDA) / 1e6)
    return float(sum(each.self_cpu_time_total for each in events) / 1e6)


def _relabelled(network: Any, study: StoredStudy, answers: pd.Series) -> tuple[Any, Any]:
    """The network with a new head for these answers, or else one of almost no size. Only its time is read."""
    tokenizer, names = AutoTokenizer.from_pretrained(study.manifest.backbone.name), sorted(set(answers))
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    config = BertConfig.from_dict(
        (network.config.to_dict() if network else sizes) | {"id2label": dict(enumerate(names))}
    )
    config._attn_implementation, tokenizer.model_max_length = "eager", study.manifest.recipe.settings.reading_limit
    torch.manual_seed(0)
    made: Any = BertForSequenceClassification(config)
    if network and len(names) == network.config.num_labels:
        made.load_state_dict(network.state_dict())
    return made.to(device()).eval(), tokenizer


def _audits(rows: pd.DataFrame, pairs: list[tuple[Any, Any]]) -> tuple[Work, Work]:
    texts = sorted(rows["text"], key=len)
    batch = _PLAIN_BATCH if device().type != "cpu" else 16

    @torch.no_grad()
    def plain() -> None:
        for network, tokenizer in pairs:
            for start in range(0, len(texts), batch):
                inputs = tokenizer(texts[start : start + batch], truncation=True, padding=True, return_tensors="pt")
                layers = network(**inputs.to(device()), output_attentions=True).attentions
                torch.stack([layer.sum((1, 2)) for layer in layers]).sum(0).cpu()

    return lambda: api.audit(models=[pairs[0]], helper=pairs[1], data=rows).to_dict(), plain


def _heatmaps(study: StoredStudy, plain: list[Plain]) -> tuple[Work, Work]:
    text, (model, helper) = (
        study.manifest.examples[0],
        (open_model(study, study.model(n)) for n in ("vanilla", "helper")),
    )
    return lambda: explain_text(text, helper, [model]), lambda: [each.token_scores(text) for each in plain]


def _ibm_steps(study: StoredStudy, plain: list[Plain]) -> tuple[Work, Work]:
    rows, settings = rows_with_texts(study, "train"), study.manifest.recipe.settings
    run = Run("ibm", settings, rows, rows, Fitter(study).guide, True)
    step = plain[0].ibm_step(plain[1], padding="longest")
    trainer = Trainer(open_private(study, study.model("vanilla")), run)
    return trainer.advance, lambda: step(rows["text"].head(settings.batch_size).tolist())


if __name__ == "__main__":
    set_up_process()  # as the command does; the baselines gain from it too
    table = pd.read_csv(Path(sys.argv[1]), keep_default_na=False).head(ROWS) if sys.argv[1:] else demo.generate(ROWS)
    with tempfile.TemporaryDirectory() as workspace:
        os.environ["FAIREXPLAIN_HOME"] = workspace
        for line in lines(table, ROWS_ON_A_CPU if device().type == "cpu" else ROWS):
            print(line, flush=True)
    print(f"\nOn {records.machine()}; the models ran on: {device_name()}.")
