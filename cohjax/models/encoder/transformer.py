"""The forward pass of BERT (Devlin et al., 2019) and of ALBERT (Lan et al., 2020).

ALBERT differs in two ways: it projects narrow embeddings up to its width, and repeats one layer.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from cohjax.models.dense import Dense
from cohjax.models.encoder.adapters import Adapted, Adapter
from cohjax.models.storage import stored

_MASKED = -1e9


class Tokens(NamedTuple):
    """Rows of tokens. Several sequences share a row, so that little of it is padding.

    Attributes:
        ids: Each token's index in the vocabulary.
        positions: Its position in its sequence.
        segments: 1 in the second sentence of a pair, and otherwise 0.
        sequences: The number of its sequence within the row, from 1, or 0 for padding.
    """

    ids: Int[Array, "rows length"]
    positions: Int[Array, "rows length"]
    segments: Int[Array, "rows length"]
    sequences: Int[Array, "rows length"]


def attention_bias(
    allowed: Bool[Array, "rows queries keys"],
) -> Float[Array, "rows 1 queries keys"]:
    """The term that keeps each query's attention on the keys that it is allowed."""
    return jnp.where(allowed, jnp.float32(0), _MASKED)[:, None]


@stored("layer-norm")
class LayerNorm(eqx.Module):
    """(x - mean) / sqrt(variance + epsilon) * scale + bias, over the last axis."""

    scale: Float[Array, "*layers width"]
    bias: Float[Array, "*layers width"]
    epsilon: float = eqx.field(static=True)

    def __call__(self, x: Float[Array, "*batch width"]) -> Float[Array, "*batch width"]:
        centred = x - x.mean(axis=-1, keepdims=True)
        variance = (centred**2).mean(axis=-1, keepdims=True)
        return centred * jax.lax.rsqrt(variance + self.epsilon) * self.scale + self.bias


@stored("transformer-layer")
class Layer(eqx.Module):
    """Multi-head attention and then a feed-forward network, each with a residual and a norm."""

    query: Dense
    key: Dense
    value: Dense
    attention_output: Dense
    attention_norm: LayerNorm
    intermediate: Dense
    output: Dense
    output_norm: LayerNorm
    heads: int = eqx.field(static=True)
    approximate_gelu: bool = eqx.field(static=True)

    def __call__(
        self,
        x: Float[Array, "rows queries width"],
        context: Float[Array, "rows keys width"],
        bias: Float[Array, "rows #heads queries keys"],
    ) -> tuple[Float[Array, "rows queries width"], Float[Array, "rows heads queries keys"]]:
        """The new states of the tokens `x`, and their attention to the tokens `context`."""

        def by_head(states: Float[Array, "rows length width"]) -> Array:
            return states.reshape(*states.shape[:2], self.heads, -1).swapaxes(1, 2)

        query, key = by_head(self.query(x)), by_head(self.key(context))
        attention = jax.nn.softmax(query @ key.mT * query.shape[-1] ** -0.5 + bias)
        attended = (attention @ by_head(self.value(context))).swapaxes(1, 2).reshape(x.shape)
        x = self.attention_norm(x + self.attention_output(attended))
        hidden = jax.nn.gelu(self.intermediate(x), approximate=self.approximate_gelu)
        return self.output_norm(x + self.output(hidden)), attention


@stored("transformer")
class Transformer(eqx.Module):
    """An encoder of the BERT family.

    Attributes:
        words: The embedding of each token.
        positions: The embedding of each position.
        segments: The embedding of each segment.
        embedding_norm: The norm of their sum.
        projection: ALBERT's map from the embeddings' width to the layers'.
        layers: The distinct layers, stacked along a first axis.
        depth: How many layers are applied. ALBERT's one layer is applied this many times.
        adapters: For each affine map of a layer, by name, its adapter at each of the top depths.
    """

    words: Float[Array, "vocabulary embedding"]
    positions: Float[Array, "positions embedding"]
    segments: Float[Array, "2 embedding"]
    embedding_norm: LayerNorm
    projection: Dense | None
    layers: Layer
    depth: int = eqx.field(static=True)
    adapters: dict[str, Adapter] | None = None

    @property
    def width(self) -> int:
        """The size of a token's state."""
        return self.layers.output.bias.shape[-1]

    @property
    def plain_depth(self) -> int:
        """How many layers are applied before the first that has adapters."""
        return self.depth - (len(self.adapters["query"].down) if self.adapters else 0)

    def with_adapters(self, layers: int, rank: int, rng: np.random.Generator) -> Self:
        """The same encoder, with untrained adapters on at most this many of its top layers."""
        adapters = {
            name: Adapter.random(part, min(layers, self.depth), rank, rng)
            for name, part in vars(self.layers).items()
            if isinstance(part, Dense)
        }
        return replace(self, adapters=adapters)

    def embed(self, tokens: Tokens) -> Float[Array, "rows length width"]:
        """The states that the first layer reads."""
        x = self.words[tokens.ids] + self.positions[tokens.positions]
        x = self.embedding_norm(x + self.segments[tokens.segments])
        return x if self.projection is None else self.projection(x)

    def layer(self, number: int | Int[Array, ""], is_adapted: bool = False) -> Layer:
        """The layer at this depth, from 0."""
        layer = jax.tree.map(lambda stack: stack[number % len(stack)], self.layers)
        if not is_adapted:
            return layer
        adapters = jax.tree.map(lambda stack: stack[number - self.plain_depth], self.adapters)
        return replace(layer, **{n: Adapted(getattr(layer, n), a) for n, a in adapters.items()})

    def __call__(
        self, tokens: Tokens, wanted: Int[Array, "rows wanted"] | None = None
    ) -> Float[Array, "rows _tokens width"]:
        """The last layer's states, with each sequence attending only to itself.

        Args:
            tokens: The sequences.
            wanted: The columns of each row whose states are needed, if not all. The last layer
                is then computed only for those.
        """
        if wanted is None:
            return self.states(tokens, self.depth)
        x = self.states(tokens, self.depth - 1)
        queries = jnp.take_along_axis(x, wanted[:, :, None], axis=1)
        bias = jnp.take_along_axis(_within_sequences(tokens), wanted[:, None, :, None], axis=2)
        return self.layer(self.depth - 1, bool(self.adapters))(queries, x, bias)[0]

    def states(self, tokens: Tokens, depth: int) -> Float[Array, "rows length width"]:
        """The states after this many layers."""
        x, bias = self.embed(tokens), _within_sequences(tokens)

        def apply(is_adapted: bool, x: Array, number: Array) -> tuple[Array, None]:
            return self.layer(number, is_adapted)(x, x, bias)[0], None

        # Two loops, so that the gradient of the adapters goes no deeper than they do.
        for is_adapted, numbers in enumerate(np.split(np.arange(depth), [self.plain_depth])):
            if len(numbers):
                x, _ = jax.lax.scan(partial(apply, bool(is_adapted)), x, numbers)
        return x


def _within_sequences(tokens: Tokens) -> Float[Array, "rows 1 length length"]:
    return attention_bias(tokens.sequences[:, :, None] == tokens.sequences[:, None])
