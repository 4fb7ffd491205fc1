"""LoRA adapters, in PEFT's own format."""

import copy
from pathlib import Path

import torch
from peft import LoraConfig, PeftModel, get_peft_model, get_peft_model_state_dict
from safetensors.torch import save_file
from transformers.pytorch_utils import Conv1D

from fairexplain.models.classifier import Backbone
from fairexplain.studies.manifest import Source

TRAINEE = "default"
_ATTENTION_BLOCKS = {"attention", "attn", "self_attn"}


def add_new(backbone: Backbone) -> None:
    """A trainable rank-8 adapter on the attention projections, with the classifier head."""
    projections = {
        name: module
        for name, module in backbone.network.named_modules()
        if isinstance(module, torch.nn.Linear | Conv1D) and _ATTENTION_BLOCKS & set(name.split("."))
    }
    config = LoraConfig(
        task_type="SEQ_CLS",
        r=8,
        lora_alpha=16,
        target_modules=list(projections) or "all-linear",
        fan_in_fan_out=any(isinstance(module, Conv1D) for module in projections.values()),
    )
    backbone.network = get_peft_model(backbone.network, config)
    backbone.adapters.add(TRAINEE)


def attach(backbone: Backbone, folder: Path, adapter: str, *, trainable: bool = False) -> None:
    """`adapter` is an internal id, because PEFT refuses names such as 'ibm-0.5'."""
    with backbone.lock:
        if adapter in backbone.adapters:
            return
        if backbone.adapters:
            backbone.network.load_adapter(str(folder), adapter)
        else:
            backbone.network = PeftModel.from_pretrained(backbone.network, str(folder), adapter, is_trainable=trainable)
        backbone.network.eval()
        backbone.adapters.add(adapter)


def save(backbone: Backbone, folder: Path, base: Source) -> None:
    """In half precision, and naming the base by its hub name rather than a path on this machine."""
    config = copy.deepcopy(backbone.network.peft_config[TRAINEE])
    config.base_model_name_or_path, config.revision, config.inference_mode = base.name, base.revision, True
    config.save_pretrained(str(folder))
    weights = get_peft_model_state_dict(backbone.network, adapter_name=TRAINEE, save_embedding_layers=False)
    halved = {key: tensor.half().cpu().contiguous() for key, tensor in weights.items()}
    save_file(halved, folder / "adapter_model.safetensors", metadata={"format": "pt"})
