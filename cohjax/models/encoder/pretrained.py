"""Pretrained weights in Hugging Face's layout, from the hub or from a folder."""

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from cohjax.errors import ModelFileError
from cohjax.models.dense import Dense
from cohjax.models.encoder.set_reader import SetReader
from cohjax.models.encoder.tokenizer import Tokenizer
from cohjax.models.encoder.transformer import Layer, LayerNorm, Transformer

FILES = ("config.json", "model.safetensors", "tokenizer.json")

# Where each family keeps a layer's weights, in the order of `Layer`'s fields.
_LAYER_NAMES = {
    "bert": "attention.self.query attention.self.key attention.self.value attention.output.dense "
    "attention.output.LayerNorm intermediate.dense output.dense output.LayerNorm",
    "albert": "attention.query attention.key attention.value attention.dense attention.LayerNorm "
    "ffn ffn_output full_layer_layer_norm",
}
_IS_APPROXIMATE = {"gelu": False, "gelu_new": True, "gelu_pytorch_tanh": True}


class Pretrained(NamedTuple):
    """An encoder to start from.

    Attributes:
        transformer: Its weights.
        pooler: The layer over `[CLS]` that its sentence-level pretraining used, if it has one.
        tokenizer: Its tokenizer.
        origin: `name@revision` for one from the hub, and otherwise the folder's name.
        set_reader: The same encoder with adapters and a head that have learned to order prose, if
            it has those.
    """

    transformer: Transformer
    pooler: Dense | None
    tokenizer: Tokenizer
    origin: str
    set_reader: SetReader | None = None


def load_pretrained(source: str | os.PathLike[str]) -> Pretrained:
    """Open a BERT or ALBERT from a folder, or from the hub by `name` or `name@revision`.

    Raises:
        ModelFileError: It cannot be fetched or read, or is of another family.
    """
    # Imported here, since a bundled model has no need of it.
    from safetensors.numpy import load_file

    folder, origin = (Path(source), Path(source).name) if Path(source).is_dir() else _fetch(source)
    if missing := [name for name in FILES if not (folder / name).is_file()]:
        raise ModelFileError(f"{source}: an encoder needs {', '.join(missing)}, which it lacks.")
    try:
        config = json.loads((folder / "config.json").read_bytes())
        _check_family(config, source)
        transformer, pooler = _assemble(config, load_file(folder / "model.safetensors"))
        tokenizer = Tokenizer((folder / "tokenizer.json").read_text("utf-8"))
        tokenizer.piece(*tokenizer(["A trial."]))
    except ModelFileError:
        raise
    except KeyError as error:
        raise ModelFileError(f"{source}: the encoder's files have no {error}.") from error
    except Exception as error:  # `tokenizers` raises a bare Exception.
        raise ModelFileError(f"{source}: the encoder's files cannot be read ({error}).") from error
    return Pretrained(transformer, pooler, tokenizer, origin)


def _fetch(source: str | os.PathLike[str]) -> tuple[Path, str]:
    from huggingface_hub import snapshot_download

    name, _, revision = os.fspath(source).partition("@")
    try:
        folder = snapshot_download(name, revision=revision or None, allow_patterns=list(FILES))
    except Exception as error:  # The hub's errors and its HTTP client's share no other base.
        raise ModelFileError(
            f"{source}: there is no such folder, and it could not be fetched from the Hugging Face "
            f"hub ({type(error).__name__}). Without a network, put that model's "
            f"{', '.join(FILES)} in a folder, and name the folder as the encoder."
        ) from error
    return Path(folder), f"{name}@{Path(folder).name}"


def _check_family(config: dict[str, Any], source: str | os.PathLike[str]) -> None:
    supported = {
        "model_type": tuple(_LAYER_NAMES),
        "hidden_act": tuple(_IS_APPROXIMATE),
        "position_embedding_type": ("absolute",),
        "num_hidden_groups": (1,),
        "inner_group_num": (1,),
    }
    for setting, values in supported.items():
        if config.get(setting, values[0]) not in values:
            raise ModelFileError(
                f"{source}: its {setting} is {config[setting]!r}, and cohjax runs only BERT and "
                f"ALBERT encoders with {' or '.join(map(repr, values))}."
            )


def _assemble(
    config: dict[str, Any], tensors: dict[str, np.ndarray]
) -> tuple[Transformer, Dense | None]:
    family, depth = config["model_type"], config["num_hidden_layers"]
    # The first BERTs call a norm's weight and bias gamma and beta.
    weights = {
        name.removeprefix(f"{family}.").replace(".gamma", ".weight").replace(".beta", ".bias"): (
            tensor.astype(np.float32)
        )
        for name, tensor in tensors.items()
    }

    def module(name: str) -> Any:
        weight, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
        if weight.ndim == 1:
            return LayerNorm(weight, bias, config.get("layer_norm_eps", 1e-12))  # type: ignore[arg-type]
        return Dense(np.ascontiguousarray(weight.T), bias)  # type: ignore[arg-type]

    def layer(prefix: str) -> Layer:
        fields = [module(f"encoder.{prefix}.{name}") for name in _LAYER_NAMES[family].split()]
        fields += [config["num_attention_heads"], _IS_APPROXIMATE[config["hidden_act"]]]
        return Layer(*fields)

    is_albert = family == "albert"
    shared = ["albert_layer_groups.0.albert_layers.0"]
    layers = map(layer, shared if is_albert else [f"layer.{number}" for number in range(depth)])
    tables: list[Any] = [
        weights[f"embeddings.{name}_embeddings.weight"]
        for name in ("word", "position", "token_type")
    ]
    transformer = Transformer(
        words=tables[0],
        positions=tables[1],
        segments=tables[2],
        embedding_norm=module("embeddings.LayerNorm"),
        projection=module("encoder.embedding_hidden_mapping_in") if is_albert else None,
        layers=jax.tree.map(lambda *leaves: np.stack(leaves), *layers),
        depth=depth,
    )
    pooler = "pooler" if is_albert else "pooler.dense"
    return transformer, module(pooler) if f"{pooler}.weight" in weights else None
