"""Reading a whole checkpoint with transformers, and accounting for every weight that it lacks."""

from typing import Any

import psutil
import torch
import transformers
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from fairexplain.errors import FairexplainError
from fairexplain.models.networks.architectures import head_modules
from fairexplain.models.networks.hub import Location

_TASKS_WITH_A_LIKE_HEAD = ("ForTokenClassification", "ForMultipleChoice")  # whose weights would load without a word

# The load report would warn of every new head that is about to be trained.
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def read_config(location: Location) -> Any:
    return AutoConfig.from_pretrained(location.name, **location.options)


def read_tokenizer(location: Location) -> Any:
    return AutoTokenizer.from_pretrained(location.name, **location.options)


def read_network(location: Location, config: Any) -> tuple[Any, set[str]]:
    """The network, and the names of the weights that were drawn at random."""
    network, report = AutoModelForSequenceClassification.from_pretrained(
        location.name,
        config=config,
        dtype=torch.float32,
        attn_implementation="eager",
        ignore_mismatched_sizes=True,
        output_loading_info=True,
        disable_mmap=psutil.WINDOWS or None,  # there, a file that is mapped can't be renamed or deleted
        adapter_kwargs={"local_files_only": location.cached_only},  # or it asks the hub whether this is an adapter
        **location.options,
    )
    return network, {*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])}


def read_trained(location: Location) -> Any:
    config = read_config(location)
    own_class = "AutoModelForSequenceClassification" in (getattr(config, "auto_map", None) or {})
    if own_class and not all(hasattr(transformers, name) for name in config.architectures or ()):
        # The stock class of its type might take the same weights, and answer otherwise.
        raise FairexplainError(f"{location.name} needs its own code to load, which is never run.")
    if other := [name for name in config.architectures or () if name.endswith(_TASKS_WITH_A_LIKE_HEAD)]:
        raise FairexplainError(f"{location.name} is a {other[0]}, which does not classify whole texts.")
    network, drawn = read_network(location, config)
    if drawn:
        raise FairexplainError(
            f"{location.name} has no trained classifier head (it lacks {min(drawn)}), so its "
            "answers would be noise. Use it as a study's backbone instead."
        )
    return network


def read_with_new_head(location: Location, outputs: int) -> tuple[Any, set[str]]:
    """The network, and the weights of its head that were drawn at random."""
    config = read_config(location)
    config.num_labels, config.problem_type = outputs, None
    network, drawn = read_network(location, config)
    # No adapter saves a pooler, so one that is missing has to come out the same on each load.
    pooler = {name for name in drawn if "pooler" in name.split(".")}
    for weight in map(network.get_parameter, pooler):
        (torch.nn.init.eye_ if weight.dim() == 2 else torch.nn.init.zeros_)(weight)
    head = head_modules(network)
    if lost := {name for name in drawn - pooler if name.partition(".")[0] not in head}:
        raise FairexplainError(f"{location.name} can't be a backbone: its weights lack {min(lost)}, or misshape it.")
    return network, drawn - pooler
