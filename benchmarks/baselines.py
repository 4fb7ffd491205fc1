"""The plain way to do each thing that the speed benchmark times."""

from collections.abc import Callable
from typing import Any

import torch
from captum.attr import FeatureAblation
from peft import AutoPeftModelForSequenceClassification
from transformers import AutoTokenizer, logging

from fairexplain.models.networks.device import device
from fairexplain.workspace.study import StoredStudy

logging.set_verbosity_error()  # it would report each head that an adapter is about to replace
logging.disable_progress_bar()


class Plain:
    """One whole model in stock transformers, with its adapter merged in."""

    def __init__(self, study: StoredStudy, name: str) -> None:
        folder = study.model(name).folder
        adapted = AutoPeftModelForSequenceClassification.from_pretrained(folder, attn_implementation="eager")
        self.network = adapted.merge_and_unload().to(device()).eval()
        self._tokenizer = AutoTokenizer.from_pretrained(study.manifest.backbone.name)
        self._limit = study.manifest.recipe.settings.reading_limit

    def encode(self, texts: str | list[str], **options: Any) -> Any:
        options = {"max_length": self._limit} | options
        return self._tokenizer(texts, truncation=True, return_tensors="pt", **options).to(device())

    @torch.no_grad()
    def token_scores(self, text: str) -> torch.Tensor:
        layers = self.network(**self.encode(text), output_attentions=True).attentions
        return torch.stack(layers)[:, 0, :, 1:-1, 1:-1].sum((0, 1, 2)).cpu()

    def ablation(self, text: str) -> None:
        FeatureAblation(self._logits).attribute(self.encode(text)["input_ids"], target=0)

    def ibm_step(self, helper: "Plain", padding: str = "max_length") -> Callable[[list[str]], None]:
        """Full fine-tuning, padded to 128 tokens, with the helper run each step."""
        optimizer = torch.optim.AdamW(self.network.requires_grad_(True).parameters(), lr=1e-5)

        def step(texts: list[str]) -> None:
            inputs = self.encode(texts, padding=padding, max_length=128)
            output = self.network(**inputs, labels=torch.zeros(len(texts)).long().to(device()), output_attentions=True)
            with torch.no_grad():
                theirs = torch.stack(helper.network(**inputs, output_attentions=True).attentions).mean(0)
            similarity = torch.cosine_similarity(torch.stack(output.attentions).mean(0), theirs, dim=-1)
            (output.loss + 5 * similarity.square().mean()).backward()
            optimizer.step()
            optimizer.zero_grad()

        return step

    def _logits(self, ids: torch.Tensor) -> torch.Tensor:
        return torch.as_tensor(self.network(ids).logits)
