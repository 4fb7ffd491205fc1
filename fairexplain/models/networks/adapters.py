"""LoRA adapters, in PEFT's own format."""

import copy
from collections.abc import Iterable
from pathlib import Path

import torch
from peft import LoraConfig, PeftModel, get_peft_model, get_peft_model_state_dict
from safetensors import safe_open
from safetensors.torch import save_file
from transformers.pytorch_utils import Conv1D

from fairexplain.errors import FairexplainError
from fairexplain.models.networks.architectures import head_modules
from fairexplain.models.networks.backbone import Backbone
from fairexplain.models.networks.device import device_turn

TRAINEE = "default"
WEIGHTS = "adapter_model.safetensors"
_ATTENTION_BLOCKS = {"attention", "attn", "self_attn", "self_attention", "SelfAttention", "EncDecAttention"}


def add_new(backbone: Backbone) -> None:
    """A trainable rank-8 adapter on the attention projections, with the whole classifier head."""
    head = head_modules(backbone.network)
    layers = {
        name: module
        for name, module in backbone.network.named_modules()
        if isinstance(module, torch.nn.Linear | Conv1D) and name.partition(".")[0] not in head
    }
    # XLNet's projections are bare weights, so there the other layers are adapted.
    targets = [name for name in layers if _ATTENTION_BLOCKS & set(name.split("."))] or list(layers)
    if not targets:
        raise FairexplainError("This model has no layers that LoRA can adapt. Train it with full_fine_tuning=true.")
    config = LoraConfig(
        task_type="SEQ_CLS",
        r=8,
        lora_alpha=16,
        target_modules=targets,
        modules_to_save=head,  # PEFT knows only some heads by name
        fan_in_fan_out=any(isinstance(layers[name], Conv1D) for name in targets),
    )
    with device_turn():
        backbone.network = get_peft_model(backbone.network, config)
    backbone.adapters.add(TRAINEE)


def attach(backbone: Backbone, folder: Path, adapter: str, *, trainable: bool = False) -> None:
    """`adapter` is an internal id, because PEFT refuses names such as 'ibm-0.5'."""
    with device_turn(), backbone.lock:
        if adapter in backbone.adapters:
            return
        with safe_open(folder / WEIGHTS, "pt") as weights:
            check_supplies(folder.name, weights.keys(), backbone.drawn)
        # Left to itself, PEFT reads the file onto the first GPU, whichever device was chosen.
        if backbone.adapters:
            backbone.network.load_adapter(str(folder), adapter, torch_device="cpu")
        else:
            backbone.network = PeftModel.from_pretrained(
                backbone.network, str(folder), adapter, is_trainable=trainable, torch_device="cpu"
            )
        backbone.network.eval()
        backbone.adapters.add(adapter)


def check_supplies(name: str, saved: Iterable[str], drawn: Iterable[str]) -> None:
    """An adapter must hold every weight that its base lacks."""
    if lost := set(drawn) - {weight_name(key) for key in saved}:
        raise FairexplainError(
            f"Neither the adapter {name} nor its base holds {min(lost)}, so its answers would be noise. "
            "It has to be trained again, and saved with its whole head."
        )


def weight_name(key: str) -> str:
    """What the base calls a weight of an adapter's file."""
    return key.removeprefix("base_model.model.").replace(".base_layer.", ".")


def save(backbone: Backbone, folder: Path, base: str, revision: str | None) -> None:
    """In half precision, and naming the base by its hub name rather than a path on this machine."""
    config = copy.deepcopy(backbone.network.peft_config[TRAINEE])
    config.base_model_name_or_path, config.revision, config.inference_mode = base, revision, True
    config.save_pretrained(str(folder))
    with device_turn():
        weights = get_peft_model_state_dict(backbone.network, adapter_name=TRAINEE, save_embedding_layers=False)
        halved = {key: tensor.half().cpu().contiguous() for key, tensor in weights.items()}
    save_file(halved, folder / WEIGHTS, metadata={"format": "pt"})
