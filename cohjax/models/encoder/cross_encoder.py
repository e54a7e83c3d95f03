"""The cross-encoder: it reads two sentences together, and says how they stand in a text."""

from enum import IntEnum

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from cohjax.models.dense import Dense
from cohjax.models.encoder.packing import first_tokens
from cohjax.models.encoder.transformer import Tokens, Transformer
from cohjax.models.storage import stored


class Relation(IntEnum):
    """Where the second sentence of a pair stands, as seen from the first.

    The last three are for a sentence that is read alone.
    """

    NEXT = 0
    PREVIOUS = 1
    LATER = 2
    EARLIER = 3
    FOREIGN = 4
    OPENS_TEXT = 5
    OPENS_PARAGRAPH = 6
    INSIDE_PARAGRAPH = 7


PAIR_RELATIONS = slice(0, Relation.OPENS_TEXT)
LONE_RELATIONS = slice(Relation.OPENS_TEXT, len(Relation))
# How often each relation is drawn in training. A stored model's scores depend on these.
SHARES = np.array([0.24, 0.24, 0.14, 0.14, 0.11, 0.045, 0.035, 0.05])


@stored("cross-encoder")
class CrossEncoder(eqx.Module):
    """logits = head([h, tanh(pooler(h))]), one for each `Relation`, with h the state of `[CLS]`.

    The pooler is kept because ALBERT was pretrained through it to tell swapped passages.
    """

    transformer: Transformer
    pooler: Dense
    head: Dense

    def __call__(self, tokens: Tokens) -> Float[Array, "rows slots relations"]:
        states = self.transformer(tokens, first_tokens(tokens))
        return self.head(jnp.concatenate([states, jnp.tanh(self.pooler(states))], axis=-1))
