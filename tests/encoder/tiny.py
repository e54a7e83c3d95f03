"""Tiny encoders with seeded random weights, in Hugging Face's layout."""

import json
import re

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from tests.invented import reports

WIDTH, NARROW, HIDDEN, DEPTH = 16, 8, 32, 3
SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
WORDS = sorted(set(re.findall(r"\w+|\S", " ".join(sum(reports(40, seed=0), [])).lower())))  # noqa: RUF017
VOCABULARY = 400


def shapes(family):
    """The shape of each module's weight."""
    embedding = NARROW if family == "albert" else WIDTH
    found = {
        "embeddings.word_embeddings": (VOCABULARY, embedding),
        "embeddings.position_embeddings": (512, embedding),
        "embeddings.token_type_embeddings": (2, embedding),
        "embeddings.LayerNorm": (embedding,),
    }
    square, norm, up, down = (WIDTH, WIDTH), (WIDTH,), (HIDDEN, WIDTH), (WIDTH, HIDDEN)
    if family == "albert":
        layer = {f"attention.{name}": square for name in ("query", "key", "value", "dense")}
        layer |= {"attention.LayerNorm": norm, "ffn": up, "ffn_output": down}
        layer |= {"full_layer_layer_norm": norm}
        prefixes = ["encoder.albert_layer_groups.0.albert_layers.0"]
        found |= {"encoder.embedding_hidden_mapping_in": (WIDTH, NARROW), "pooler": square}
    else:
        layer = {f"attention.self.{name}": square for name in ("query", "key", "value")}
        layer |= {"attention.output.dense": square, "attention.output.LayerNorm": norm}
        layer |= {"intermediate.dense": up, "output.dense": down, "output.LayerNorm": norm}
        prefixes = [f"encoder.layer.{number}" for number in range(DEPTH)]
        found |= {"pooler.dense": square}
    return found | {f"{p}.{name}": shape for p in prefixes for name, shape in layer.items()}


def write_encoder(folder, family):
    folder.mkdir(parents=True, exist_ok=True)
    rng, weights = np.random.RandomState(0), {}
    for name, shape in shapes(family).items():
        weights[f"{name}.weight"] = rng.normal(len(shape) == 1, 0.3, shape).astype(np.float32)
        if not name.endswith("_embeddings"):
            weights[f"{name}.bias"] = rng.normal(0, 0.1, shape[0]).astype(np.float32)
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    config = {
        "model_type": family,
        "hidden_act": "gelu_new" if family == "albert" else "gelu",
        "vocab_size": VOCABULARY,
        "hidden_size": WIDTH,
        "embedding_size": NARROW,
        "intermediate_size": HIDDEN,
        "num_attention_heads": 2,
        "num_hidden_layers": DEPTH,
    }
    (folder / "config.json").write_text(json.dumps(config))

    vocabulary = {word: number for number, word in enumerate(SPECIAL + WORDS)}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, "[UNK]"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.add_special_tokens(SPECIAL)
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder
