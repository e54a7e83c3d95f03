"""The set reader: an encoder that reads all of a text's sentences at once, but not their order.

Positions restart in each sentence. The lowest layers attend within sentences. The rest have
adapters, and attend across them. The pair head sees each sentence's vector, and the attention that
it pays to each other one.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from cohjax.models.dense import Dense
from cohjax.models.encoder.packing import lay_out, membership
from cohjax.models.encoder.tokenizer import Tokenizer, shortened
from cohjax.models.encoder.transformer import Tokens, Transformer, attention_bias
from cohjax.models.pairs.network import (
    LINK_WIDTH,
    SENTENCE_WIDTH,
    Predictions,
    Round,
    same_document,
)
from cohjax.models.storage import stored

# A row has room for this many tokens for each sentence that it has room for.
TOKENS_PER_SLOT = 24
_LAYERS_WITHIN, _RANK = 2, 16
_SAME_SENTENCE = 2.0


class Row(NamedTuple):
    """The sentences of one or more texts, each a sequence of its own.

    Attributes:
        tokens: Their tokens.
        documents: For each sentence, the number of its text from 1, or 0 for padding.
    """

    tokens: Tokens
    documents: Int[np.ndarray, "*rows slots"]


def fitted(sentences: Sequence[list[int]], slots: int) -> list[list[int]]:
    """A text's sentences, the longest cut short until all fit in a row with their two marks."""
    lengths = np.array([*map(len, sentences)])
    caps = np.arange(1, lengths.max(initial=1) + 1)
    fits = (np.minimum(lengths, caps[:, None]) + 2).sum(axis=1) <= slots * TOKENS_PER_SLOT
    return [shortened(ids, caps[fits].max()) for ids in sentences]


def make_row(texts: Sequence[Sequence[list[int]]], tokenizer: Tokenizer, slots: int) -> Row:
    """One row of `fitted` texts."""
    pieces = [tokenizer.piece(sentence) for text in texts for sentence in text]
    documents = np.zeros(slots, np.int32)
    documents[: len(pieces)] = np.repeat(np.arange(len(texts)) + 1, [*map(len, texts)])
    tokens = lay_out([pieces], 1, slots * TOKENS_PER_SLOT)
    return Row(Tokens(*(array[0] for array in tokens)), documents)


@stored("set-reader")
class SetReader(eqx.Module):
    """An encoder, and the layers that reduce what it finds for a pair head.

    Attributes:
        transformer: The encoder.
        same_sentence: For each adapted layer and head, the bias of attention within a sentence.
        sentence: Maps the mean state of a sentence's tokens to its vector.
        link: Maps the attention between two sentences, both ways, to their link.
        head: Scores each pair.
    """

    transformer: Transformer
    same_sentence: Float[Array, "adapted heads"]
    sentence: Dense
    link: Dense
    head: Round

    @classmethod
    def of(cls, transformer: Transformer, rng: np.random.Generator) -> Self:
        """A pretrained encoder with untrained adapters and a random head."""
        shape = max(transformer.depth - _LAYERS_WITHIN, 1), transformer.layers.heads
        return cls(
            transformer.with_adapters(shape[0], _RANK, rng),
            np.full(shape, _SAME_SENTENCE, np.float32),  # type: ignore[arg-type]
            Dense.random(rng, transformer.width, SENTENCE_WIDTH),
            Dense.random(rng, 2 * shape[0] * shape[1], LINK_WIDTH),
            Round(rng),
        )

    def check_arrays(self) -> None:
        """Raise `ValueError` unless the encoder has adapters."""
        if not self.transformer.adapters:
            raise ValueError("its set reader has no adapters")

    def read(
        self, rows: Row
    ) -> tuple[Float[Array, "rows slots width"], Float[Array, "rows slots slots link"]]:
        """The vector of each sentence, and the link of each pair."""
        sequences, documents = rows.tokens.sequences, jnp.asarray(rows.documents)
        members = membership(rows.tokens, documents.shape[1])
        means = members / jnp.maximum(members.sum(axis=-1, keepdims=True), 1)
        texts = jnp.take_along_axis(jnp.pad(documents, ((0, 0), (1, 0))), sequences, axis=1)
        same_text = texts[:, :, None] == texts[:, None]
        same_sentence = sequences[:, :, None] == sequences[:, None]

        lowest = self.transformer.plain_depth
        states, paid = self.transformer.states(rows.tokens, lowest), []
        # A compiled loop would copy every layer's attention in and out for the gradient.
        for number, within in enumerate(self.same_sentence, lowest):
            bias = attention_bias(same_text) + same_sentence[:, None] * within[:, None, None]
            states, attention = self.transformer.layer(number, True)(states, states, bias)
            paid.append(jnp.einsum("raq,rhqb->rabh", means, attention @ members.mT[:, None]))

        pairs, attention = same_document(documents)[..., None], jnp.concatenate(paid, axis=-1)
        # What matters is which sentence gets more attention than the others.
        logs = jnp.log(attention + 1e-3) * pairs
        logs -= logs.sum(axis=2, keepdims=True) / jnp.maximum(pairs.sum(axis=2, keepdims=True), 1)
        links = self.link(jnp.concatenate([logs, logs.swapaxes(1, 2)], axis=-1)) * pairs
        return self.sentence(means @ states), links

    def forward(self, rows: Row) -> list[Predictions]:
        """What it predicts of each pair of sentences of one text."""
        return [self.head.alone(*self.read(rows), same_document(jnp.asarray(rows.documents)))]
