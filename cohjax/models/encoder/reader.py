"""The two encoders of `general`, as functions of sentences that never encode anything twice."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from threading import Lock
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from cohjax.models.encoder.cross_encoder import CrossEncoder
from cohjax.models.encoder.packing import compiled, encode, membership
from cohjax.models.encoder.pretrained import Pretrained
from cohjax.models.encoder.set_reader import SetReader
from cohjax.models.encoder.tokenizer import Tokenizer
from cohjax.models.encoder.transformer import Tokens, Transformer
from cohjax.models.quantised import restore
from cohjax.models.storage import stored

# How many results are remembered, which takes some tens of megabytes at most.
_REMEMBERED_PAIRS, _REMEMBERED_SENTENCES = 65_536, 16_384


class Memo:
    """The latest results of a function that computes many at once."""

    def __init__(self, compute: Callable[[list[Any]], np.ndarray], room: int) -> None:
        self.results: dict[Hashable, np.ndarray] = {}
        self._compute, self._room, self._lock = compute, room, Lock()

    def __call__(self, keys: Sequence[Hashable]) -> np.ndarray:
        """The result for each key."""
        with self._lock:
            found = {key: self.results.pop(key) for key in set(keys) & self.results.keys()}
            self.results |= found
        if missing := [key for key in dict.fromkeys(keys) if key not in found]:
            # Copies, or one remembered row would keep its whole batch in memory.
            found |= zip(missing, map(np.array, self._compute(missing)), strict=True)
        with self._lock:
            self.results |= found
            for key in list(self.results)[: -self._room] if len(self.results) > self._room else ():
                del self.results[key]
        return np.array([found[key] for key in keys])


@stored("encoder-reader")
@dataclass(frozen=True, eq=False)
class Reader:
    """A cross-encoder, which knows how sentences follow each other, and a sentence encoder.

    Attributes:
        cross_encoder: The quantised cross-encoder.
        tokenizer: Its tokenizer.
        origin: The pretrained encoder that it was fine-tuned from.
        embedder: The quantised sentence encoder, whose vectors are close if subjects are. It is
            kept as a set reader, whose adapters and head only `train` uses, as its start.
        embedder_tokenizer: Its tokenizer.
        embedder_origin: Its name.
    """

    cross_encoder: CrossEncoder
    tokenizer: Tokenizer
    origin: str
    embedder: SetReader
    embedder_tokenizer: Tokenizer
    embedder_origin: str

    def __getstate__(self) -> dict[str, Any]:
        # Compiled functions and locks cannot be pickled, and a copy makes its own.
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @property
    def sentence_encoder(self) -> Pretrained:
        """The sentence encoder, as the start of further fine-tuning."""
        set_reader = restore(self.embedder)
        plain = replace(set_reader.transformer, adapters=None)
        return Pretrained(plain, None, self.embedder_tokenizer, self.embedder_origin, set_reader)

    @cached_property
    def relations(self) -> Memo:
        """Gives the logit of each `Relation` for tuples of two sentences, or of one."""
        network = compiled(CrossEncoder.__call__, restore(self.cross_encoder))

        def compute(groups: list[tuple[str, ...]]) -> np.ndarray:
            texts = list({text for group in groups for text in group})
            ids = dict(zip(texts, self.tokenizer(texts), strict=True))
            return encode(network, [self.tokenizer.piece(*(ids[t] for t in g)) for g in groups])

        return Memo(compute, _REMEMBERED_PAIRS)

    @cached_property
    def vectors(self) -> Memo:
        """Gives the unit vector of each sentence."""
        network = compiled(embed, restore(replace(self.embedder.transformer, adapters=None)))
        tokenizer = self.embedder_tokenizer
        return Memo(
            lambda texts: encode(network, [*map(tokenizer.piece, tokenizer(texts))]),
            _REMEMBERED_SENTENCES,
        )


def embed(transformer: Transformer, tokens: Tokens) -> Float[Array, "rows slots width"]:
    """The mean of each sequence's last states, at unit length, as Sentence-BERT pools them."""
    sums = membership(tokens) @ transformer(tokens)
    return sums / (jnp.linalg.norm(sums, axis=-1, keepdims=True) + 1e-9)
