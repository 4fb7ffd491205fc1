"""Tiny random models of each family, with tokenizers trained on the demo's texts."""

from collections import Counter
from functools import cache

import torch
import transformers as hf
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

from fairexplain.data import demo
from fairexplain.data.words import split_words

FAMILIES = ("bert", "distilbert", "roberta", "xlm-roberta", "gpt2")
_SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
_ENCODER = _SIZES | {"max_position_embeddings": 512}
_DECODER = _ENCODER | {"num_key_value_heads": 1, "bos_token_id": 0, "eos_token_id": 2}
_STACK = {"layers": 1, "attention_heads": 2, "ffn_dim": 64}
_STACKS = {f"{stack}_{name}": size for stack in ("encoder", "decoder") for name, size in _STACK.items()}
_CONFIGS = {
    "albert": _ENCODER | {"embedding_size": 16},
    "bart": _STACKS | {"d_model": 32, "init_std": 0.2, "max_position_embeddings": 512},
    "deberta-v2": _ENCODER | {"relative_attention": True, "pos_att_type": ["p2c", "c2p"], "pooler_hidden_size": 32},
    "distilbert": {"dim": 32, "n_layers": 2, "n_heads": 2, "hidden_dim": 64},
    "fnet": {"hidden_size": 32, "num_hidden_layers": 1, "intermediate_size": 64, "pad_token_id": 0},
    "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 2, "n_positions": 512, "bos_token_id": 0, "eos_token_id": 2},
    "llama": _DECODER,
    "longformer": _SIZES | {"attention_window": 8, "max_position_embeddings": 514},
    "modernbert": _ENCODER | {"pad_token_id": 0, "cls_token_id": 2, "sep_token_id": 3, "local_attention": 8},
    "qwen2": _DECODER,
    "roberta": _SIZES | {"max_position_embeddings": 514},
    "t5": {"d_model": 32, "d_kv": 16, "d_ff": 64, "num_layers": 1, "num_heads": 2}
    | {"pad_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 1},
    "xlm-roberta": _SIZES | {"max_position_embeddings": 514},
    "xlnet": {"d_model": 32, "n_layer": 2, "n_head": 2, "d_inner": 64, "pad_token_id": 0},
}
_TOKENIZES_LIKE = {"bart": "roberta", "longformer": "roberta", "t5": "roberta", "llama": "gpt2", "qwen2": "gpt2"}


@cache
def _texts():
    return demo.generate(400)["text"].tolist()


def _word_pieces():
    words = Counter(word.key for text in _texts() for word in split_words(text))
    letters = "abcdefghijklmnopqrstuvwxyz"
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *letters, *(f"##{letter}" for letter in letters), "[", "]", *words]
    vocabulary = {piece: number for number, piece in enumerate(dict.fromkeys(pieces))}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = (normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer())
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    return tokenizer, {"pad_token": "[PAD]", "unk_token": "[UNK]", "cls_token": "[CLS]", "sep_token": "[SEP]"}


def _subwords(family):
    specials = ["<s>", "<pad>", "</s>", "<unk>"]
    if family == "xlm-roberta":
        tokenizer = Tokenizer(models.Unigram())
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
        trainer = trainers.UnigramTrainer(vocab_size=300, special_tokens=specials, unk_token="<unk>")
    else:
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(vocab_size=600, special_tokens=specials, initial_alphabet=alphabet)
    trainer.show_progress = False
    tokenizer.train_from_iterator(_texts(), trainer)
    if family == "gpt2":  # no closing token, no pad token, and offsets that include the leading space
        return tokenizer, {"eos_token": "</s>"}
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), add_prefix_space=False)
    return tokenizer, {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}


@cache
def tokenizer_of(family):
    if family in _TOKENIZES_LIKE:
        return tokenizer_of(_TOKENIZES_LIKE[family])
    tokenizer, specials = _subwords(family) if family in FAMILIES[2:] else _word_pieces()
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, model_input_names=["input_ids", "attention_mask"], **specials
    )


def network_of(family, labels=("positive", "negative"), seed=0, **options):
    sizes = _CONFIGS.get(family, _ENCODER)
    names = {"id2label": dict(enumerate(labels)), "label2id": {label: i for i, label in enumerate(labels)}}
    # Wide initial weights, so that attention and predictions differ between words and texts.
    options = {"initializer_range": 0.2, "vocab_size": len(tokenizer_of(family))} | sizes | names | options
    torch.manual_seed(seed)
    return hf.AutoModelForSequenceClassification.from_config(hf.AutoConfig.for_model(family, **options)).eval()


def save(folder, family="bert", network=None, **options):
    (network or network_of(family, **options)).save_pretrained(folder)
    tokenizer_of(family).save_pretrained(folder)
    return str(folder)


def save_pretrained(folder):
    """An encoder that has learnt to read the demo's reviews. An adapter on a random one stays at chance."""
    rows, tokenizer = demo.generate(1600, seed=7), tokenizer_of("bert")
    classes, names = (rows["label"] + rows["group"]).factorize(sort=True)
    network = network_of("bert", names, initializer_range=0.05, hidden_dropout_prob=0, attention_probs_dropout_prob=0)
    encoded, classes = tokenizer(rows["text"].tolist(), padding=True, return_tensors="pt"), torch.tensor(classes)
    optimizer = torch.optim.Adam(network.parameters(), 3e-3)
    for batch in (batch for _ in range(5) for batch in torch.randperm(len(rows)).split(32)):
        optimizer.zero_grad()
        network(**{name: each[batch] for name, each in encoded.items()}, labels=classes[batch]).loss.backward()
        optimizer.step()
    return save(folder, network=network)
