"""A PEFT adapter that a user brings, folded into its base to make a plain network."""

from typing import Any

from peft import PeftConfig, PeftModel, get_peft_model, load_peft_weights
from peft.tuners.tuners_utils import BaseTunerLayer
from peft.utils import AuxiliaryTrainingWrapper
from torch import Tensor

from fairexplain.errors import FairexplainError
from fairexplain.models.networks import adapters, checkpoints
from fairexplain.models.networks.hub import ADAPTER_CONFIG, CONFIG, Location, locate

_WHOLE_WEIGHTS = [name + index for name in ("model.safetensors", "pytorch_model.bin") for index in ("", ".index.json")]
_LAST_LAYERS = ("classifier.weight", "classifier.out_proj.weight", "head.out_proj.weight", "score.weight")


def is_adapter(location: Location) -> bool:
    """Where a folder holds a whole model too, transformers puts the adapter on that."""
    return bool(location.file(ADAPTER_CONFIG)) and not (location.revision is None and location.file(*_WHOLE_WEIGHTS))


def read_adapted(location: Location) -> tuple[Any, Any]:
    """The network and its tokenizer. A tokenizer or a config that is saved with the adapter overrides the base's."""
    file = location.file(adapters.WEIGHTS, "adapter_model.bin")
    if not file:
        raise FairexplainError(f"The adapter {location.name} has no weights ({adapters.WEIGHTS}).")
    adapter = PeftConfig.from_pretrained(str(file.parent))
    _check_mergeable(adapter)
    if not adapter.base_model_name_or_path:
        raise FairexplainError(f"The adapter {location.name} does not name its base in {ADAPTER_CONFIG}.")
    base = locate(adapter.base_model_name_or_path, adapter.revision)
    saved = {adapters.weight_name(key): each for key, each in load_peft_weights(str(file.parent), "cpu").items()}

    network, drawn = checkpoints.read_network(base, _config(location, base, saved))
    adapters.check_supplies(location.name, saved, drawn)
    has_tokenizer = location.file("tokenizer_config.json", "tokenizer.json")
    tokenizer = checkpoints.read_tokenizer(location if has_tokenizer else base)
    _fit_embeddings(network, saved, adapter, len(tokenizer) if has_tokenizer else None)
    network = get_peft_model(network, adapter)
    report = network.load_adapter(str(file.parent), "default", torch_device="cpu", strict_adapter_check="ignore")
    # With bias="all", PEFT saves the head's biases twice and reads one copy.
    if misfits := report.missing_keys + [key for key in report.unexpected_keys if ".modules_to_save." not in key]:
        raise FairexplainError(f"The adapter {location.name} does not fit its base, {base.name}, at {min(misfits)}.")
    return merged(network), tokenizer


def merged(network: Any) -> Any:
    """Any network as a plain one, whether PEFT wraps it or transformers has loaded an adapter into it."""
    for adapter in getattr(network, "peft_config", {}).values():
        _check_mergeable(adapter)
    if isinstance(network, PeftModel):
        network = network.get_base_model()
    _fold(network)
    vars(network).pop("peft_config", None)
    network._hf_peft_config_loaded = False  # or saving would write the adapter alone
    return network


def _fold(parent: Any) -> None:
    for name, layer in parent.named_children():
        if isinstance(layer, AuxiliaryTrainingWrapper):
            layer = layer.unload_and_optionally_merge_module(not layer.disable_adapters, False, None)
        if isinstance(layer, BaseTunerLayer):
            if not layer.disable_adapters and not layer.merged:
                layer.merge()
            layer = layer.get_base_layer()
        setattr(parent, name, layer)
        _fold(layer)


def _check_mergeable(adapter: Any) -> None:
    if adapter.is_prompt_learning:
        raise FairexplainError(
            f"This adapter ({adapter.peft_type.value}) adds tokens of its own to each text, which is not supported. "
            "Adapters that merge into the weights, such as LoRA, are."
        )


def _config(location: Location, base: Location, saved: dict[str, Tensor]) -> Any:
    """The base's labels and kind of head hold, unless the adapter's head is of another size."""
    config = checkpoints.read_config(base)
    if location.file(CONFIG):
        own = checkpoints.read_config(location)
        config.update({name: getattr(own, name) for name in ("id2label", "label2id", "problem_type", "pad_token_id")})
    sizes = [len(weight) for name, weight in saved.items() if name.endswith((*_LAST_LAYERS, "logits_proj.weight"))]
    if sizes and min(sizes) != config.num_labels:
        config.num_labels, config.problem_type = min(sizes), None
    return config


def _fit_embeddings(network: Any, saved: dict[str, Tensor], adapter: Any, own_tokens: int | None) -> None:
    """An owner who adds tokens resizes the embeddings, and has to save both."""
    table = network.get_input_embeddings()
    rows = len(table.weight)
    names = {name for name, weight in network.named_parameters(remove_duplicate=False) if weight is table.weight}
    saved_rows = next((len(saved[name]) for name in names & saved.keys()), None)
    if saved_rows and saved_rows > rows and not own_tokens:
        raise FairexplainError("The adapter has added tokens, but no tokenizer. Save its tokenizer in its folder.")
    needed = saved_rows or max(own_tokens or 0, rows)
    trained = getattr(adapter, "trainable_token_indices", None) or []
    trained = [row for each in trained.values() for row in each] if isinstance(trained, dict) else trained
    if not saved_rows and not set(range(rows, needed)) <= set(trained):
        raise FairexplainError(
            "The adapter's tokenizer has added tokens, but their embeddings were not saved. Save the adapter with "
            "save_embedding_layers=True."
        )
    if needed != rows:
        network.resize_token_embeddings(needed, mean_resizing=False)
