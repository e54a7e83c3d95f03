"""Fine-tuning a cross-encoder to tell how two sentences stand in a text."""

from collections.abc import Sequence
from typing import TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from cohjax.errors import ModelFileError
from cohjax.models.dense import Dense
from cohjax.models.encoder.cross_encoder import SHARES, CrossEncoder, Relation
from cohjax.models.encoder.fine_tuning import Schedule, fine_tune
from cohjax.models.encoder.packing import ROW_SEQUENCES, ROW_TOKENS, lay_out, pack
from cohjax.models.encoder.pretrained import Pretrained
from cohjax.models.encoder.tokenizer import Piece
from cohjax.models.encoder.transformer import Tokens
from cohjax.models.estimator import Training
from cohjax.text.document import Document

_BATCH_ROWS = 8
# Adapters on the top layers take under half the work of tuning every weight, and learn as fast.
_ADAPTED_LAYERS, _RANK = 6, 16
_LEARNING_RATE, _HEAD_LEARNING_RATE = 5e-4, 2e-4
_FARTHEST = 7
# Users' texts are short, so their openings matter more than those of these long documents would.
_AT_OPENING = 0.12
# A foreign sentence from the same source is harder to tell, and so teaches more.
_FROM_SAME_SOURCE = 0.6


_Item = TypeVar("_Item")


def pick(items: Sequence[_Item], rng: np.random.Generator) -> _Item:
    """One of the items, at random."""
    return items[int(rng.integers(len(items)))]


class Sources:
    """Collections of documents, each of which gets its own share of the draws."""

    def __init__(self, documents: Sequence[Sequence[Document]], weights: Sequence[float]) -> None:
        self.documents = [[d for d in source if len(d) > 3] for source in documents]
        self.shares = np.divide(weights, sum(weights))

    def split(self, every: int) -> tuple["Sources", "Sources"]:
        """Most of each collection, and the rest: one document in `every`."""
        kept = [[d for i, d in enumerate(source) if i % every] for source in self.documents]
        held_out = [source[::every] for source in self.documents]
        return Sources(kept, [*self.shares]), Sources(held_out, [*self.shares])

    def source(self, rng: np.random.Generator) -> Sequence[Document]:
        """One of the collections."""
        return self.documents[rng.choice(len(self.shares), p=self.shares)]


def fine_tune_cross_encoder(
    base: Pretrained, sources: Sources, steps: int, training: Training
) -> CrossEncoder:
    """Train adapters and a head on fresh examples for this many steps, each of about 20 pairs."""
    if base.pooler is None:
        raise ModelFileError(f"{base.origin}: a cross-encoder needs a pooler, which it lacks.")
    rng = np.random.default_rng(training.seed)
    examples, tokens = [], 0
    while tokens < steps * _BATCH_ROWS * ROW_TOKENS:
        texts, relation = _draw(sources, rng)
        piece = base.tokenizer.piece(*base.tokenizer(texts))
        examples.append((piece, int(relation)))
        tokens += len(piece.ids)
    rows = [[examples[i] for i in row] for row in pack([len(piece.ids) for piece, _ in examples])]
    head = Dense.random(rng, 2 * base.transformer.width, len(Relation), gain=0)
    transformer = base.transformer.with_adapters(_ADAPTED_LAYERS, _RANK, rng)
    return fine_tune(
        CrossEncoder(transformer, base.pooler, head),
        _loss,
        rows,
        _make_row,
        Schedule(steps, _BATCH_ROWS, _LEARNING_RATE, _HEAD_LEARNING_RATE),
        training,
        "Tuning the cross-encoder",
    )


def _draw(sources: Sources, rng: np.random.Generator) -> tuple[list[str], Relation]:
    """Two sentences or one, and their relation."""
    source, relation = sources.source(rng), Relation(rng.choice(len(SHARES), p=SHARES))
    document = pick(source, rng)
    sentences = document.sentences
    if relation == Relation.OPENS_TEXT:
        return [sentences[0].parse.text], relation
    if relation > Relation.OPENS_TEXT:
        index = int(rng.integers(1, len(sentences)))
        inside = sentences[index].paragraph == sentences[index - 1].paragraph
        return [sentences[index].parse.text], Relation(Relation.OPENS_PARAGRAPH + inside)

    is_adjacent = relation in (Relation.NEXT, Relation.PREVIOUS)
    gap = 1 if is_adjacent else int(rng.integers(2, min(len(sentences), _FARTHEST + 1)))
    index = 0 if rng.random() < _AT_OPENING else int(rng.integers(len(sentences) - gap))
    pair = [sentences[index].parse.text, sentences[index + gap].parse.text]
    if relation == Relation.FOREIGN:
        source = source if rng.random() < _FROM_SAME_SOURCE else sources.source(rng)
        if (donor := pick(source, rng)) is document:
            return _draw(sources, rng)
        pair[1] = pick(donor.sentences, rng).parse.text
    return pair[::-1] if relation in (Relation.PREVIOUS, Relation.EARLIER) else pair, relation


def _make_row(examples: Sequence[tuple[Piece, int]]) -> tuple[Tokens, Int[np.ndarray, " slots"]]:
    relations = np.full(ROW_SEQUENCES, -1, np.int32)
    relations[: len(examples)] = [relation for _, relation in examples]
    tokens = lay_out([[piece for piece, _ in examples]], 1)
    return Tokens(*(array[0] for array in tokens)), relations


def _loss(
    network: CrossEncoder, batch: tuple[Tokens, Int[Array, "rows slots"]]
) -> Float[Array, ""]:
    """The cross-entropy among the relations of a pair, or among those of a lone sentence."""
    tokens, relations = batch
    is_lone = np.arange(len(Relation)) >= Relation.OPENS_TEXT
    allowed = is_lone == (relations >= Relation.OPENS_TEXT)[..., None]
    log_probabilities = jax.nn.log_softmax(jnp.where(allowed, network(tokens), -1e9))
    targets = jax.nn.one_hot(relations, len(Relation))
    return -(targets * log_probabilities).sum() / targets.sum()
