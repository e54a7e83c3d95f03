"""The pair network: from the cues of loose sentences to a score for each pair of them.

Each round looks at every pair, revises its predictions of which comes first and which are
neighbours, and passes what it found back to the sentences. Nothing sees the sentences' order.
"""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from cohjax.models.pairs.cues import SENTENCE_FAMILIES, TERM_CUES, Traits
from cohjax.models.pairs.features import UNKNOWN, Blocks, CueLists
from cohjax.models.storage import stored

SENTENCE_WIDTH, _PAIR_WIDTH, LINK_WIDTH = 64, 48, 32
_HEADS, _ROUNDS = 4, 2
# The numbers of features that are computed below, which are the input widths of their matrices.
_RARITIES, _COMPARISONS, _LENGTHS, _FEEDBACK, _PLACES = 8, 11, 3, 6, 4
# A pair's logits are for precedence, succession seen from each side, and nearness. A sentence's
# are for standing late, last and first.
_PAIR_LOGITS, _UNARY_LOGITS = 4, 3
# The most rows of pairs that are held at once.
_ROWS = 256
_IMPOSSIBLE = -1e4


class Predictions(NamedTuple):
    """What a round concludes.

    Attributes:
        before: The log odds that a (row) comes anywhere before b (column).
        near: How much closer together they stand than the mean pair, as a share of its distance.
        neighbours: The logits of each sentence's successor, then those of its predecessor. The
            diagonal stands for having none.
    """

    before: Float[Array, "blocks rows rows"]
    near: Float[Array, "blocks rows rows"]
    neighbours: Float[Array, "2 blocks rows rows"]


def _random(rng: np.random.Generator, inputs: int, outputs: int, gain: float = 1.0) -> Array:
    return rng.normal(0, gain / inputs**0.5, (inputs, outputs)).astype(np.float32)  # type: ignore[return-value]


@stored("pair-feed-forward")
class FeedForward(eqx.Module):
    """The residual update of a sentence: relu(x · hidden + bias) · output."""

    hidden: Float[Array, "inputs 2*width"]
    bias: Float[np.ndarray, " 2*width"]
    output: Float[Array, "2*width width"]

    def __init__(self, inputs: int, rng: np.random.Generator) -> None:
        self.hidden = _random(rng, inputs, 2 * SENTENCE_WIDTH)
        self.bias = np.zeros(2 * SENTENCE_WIDTH, np.float32)
        self.output = _random(rng, 2 * SENTENCE_WIDTH, SENTENCE_WIDTH, gain=0.3)

    def __call__(self, inputs: Float[Array, "*rest inputs"]) -> Float[Array, "*rest width"]:
        return jax.nn.relu(inputs @ self.hidden + self.bias) @ self.output


@stored("pair-round")
class Round(eqx.Module):
    """One look at every pair of sentences."""

    sides: Float[Array, "width 4*pair"]  # A sentence as a row, a column, a query and a key.
    bias: Float[np.ndarray, " pair"]
    pair: Float[Array, "link+evidence pair"]
    heads: Float[Array, "pair logits+heads"]
    direct: Float[Array, "evidence logits+heads"]  # A skip connection to the heads.
    unary: Float[Array, "width 3"]

    def __init__(self, rng: np.random.Generator) -> None:
        evidence, outputs = _FEEDBACK + len(SENTENCE_FAMILIES), _PAIR_LOGITS + _HEADS
        self.sides = _random(rng, SENTENCE_WIDTH, 4 * _PAIR_WIDTH, gain=0.7)
        self.bias = np.zeros(_PAIR_WIDTH, np.float32)
        self.pair = _random(rng, LINK_WIDTH + evidence, _PAIR_WIDTH, gain=0.8)
        self.heads = _random(rng, _PAIR_WIDTH, outputs, gain=0.3)
        self.direct = _random(rng, evidence, outputs, gain=0.0)
        self.unary = _random(rng, SENTENCE_WIDTH, _UNARY_LOGITS, gain=0.1)

    def __call__(
        self,
        sentences: Float[Array, "blocks rows width"],
        links: Float[Array, "blocks rows rows link"],
        feedback: Float[Array, "blocks rows rows feedback"],
        similarity: Float[Array, "blocks rows rows families"],
        pairs: Bool[Array, "blocks rows rows"],
    ) -> tuple[Predictions, Float[Array, "blocks rows heads*pair"]]:
        """The round's predictions, and what each sentence gathers by attending to its pairs."""
        as_row, as_column, query, key = jnp.split(sentences @ self.sides, 4, axis=-1)

        def some_rows(*rows: Array) -> tuple[Array, Array]:
            as_row, query, links, feedback, similarity, pairs = rows
            links *= jax.lax.rsqrt(1 + (links**2).mean(axis=-1, keepdims=True) / 4)
            evidence = jnp.concatenate([feedback, 8 * similarity], axis=-1)
            hidden = jax.nn.relu(
                (as_row + self.bias)[:, :, None]
                + as_column[:, None]
                + query[:, :, None] * key[:, None]
                + jnp.concatenate([links, evidence], axis=-1) @ self.pair
            )
            heads = hidden @ self.heads + evidence @ self.direct
            attention = jnp.where(pairs[..., None], heads[..., _PAIR_LOGITS:], _IMPOSSIBLE)
            attention = jax.nn.softmax(attention, axis=2) * pairs[..., None]
            messages = jnp.einsum("zabh,zabp->zahp", attention, hidden)
            return heads[..., :_PAIR_LOGITS], messages.reshape(*as_row.shape[:2], -1)

        def one_row(row: Int[Array, ""]) -> tuple[Array, Array]:
            return some_rows(*(jax.lax.dynamic_slice_in_dim(a, row, 1, axis=1) for a in arrays))

        arrays = (as_row, query, links, feedback, similarity, pairs)
        if pairs.shape[1] <= _ROWS:
            logits, messages = some_rows(*arrays)
        else:
            # Mapping over the arrays themselves would transpose, and so copy, the largest of them.
            by_row = jax.lax.map(one_row, jnp.arange(pairs.shape[1]))
            logits, messages = (array[:, :, 0].swapaxes(0, 1) for array in by_row)

        precedes, leads, follows, near = jnp.unstack(logits, axis=-1)
        late, last, first = jnp.split(sentences @ self.unary, _UNARY_LOGITS, axis=-1)
        earlier, adjacent = precedes - late, jnp.where(pairs, leads + follows.mT, _IMPOSSIBLE)
        diagonal = jnp.eye(pairs.shape[1], dtype=bool)
        neighbours = [jnp.where(diagonal, last, adjacent), jnp.where(diagonal, first, adjacent.mT)]
        return Predictions(earlier - earlier.mT, near + near.mT, jnp.stack(neighbours)), messages

    def alone(
        self,
        sentences: Float[Array, "blocks rows width"],
        links: Float[Array, "blocks rows rows link"],
        pairs: Bool[Array, "blocks rows rows"],
    ) -> Predictions:
        """The round's predictions as the head of another network, with no other evidence."""
        feedback = jnp.zeros((*pairs.shape, _FEEDBACK), jnp.float32)
        similarity = jnp.zeros((*pairs.shape, len(SENTENCE_FAMILIES)), jnp.float32)
        return self(_rms_norm(sentences), links, feedback, similarity, pairs)[0]


@stored("pair-layers")
class Network(eqx.Module):
    """One pair network. It starts from given embeddings and random layers."""

    embeddings: Float[np.ndarray, "cues width"]
    rarity: Float[Array, "rarities width"]
    terms: Float[Array, "width 2*link+width"]
    comparisons: Float[Array, "comparisons link"]
    length: Float[Array, "lengths width"]
    encoder: FeedForward
    rounds: tuple[Round, ...]
    updates: tuple[FeedForward, ...]  # One between each two rounds.

    def __init__(
        self, embeddings: Float[np.ndarray, "cues width"], rng: np.random.Generator
    ) -> None:
        self.embeddings = embeddings
        self.rarity = _random(rng, _RARITIES, SENTENCE_WIDTH, gain=0.3)
        self.terms = _random(rng, SENTENCE_WIDTH, 2 * LINK_WIDTH + SENTENCE_WIDTH)
        self.comparisons = _random(rng, _COMPARISONS, LINK_WIDTH)
        self.length = _random(rng, _LENGTHS, SENTENCE_WIDTH, gain=0.15)
        self.encoder = FeedForward(SENTENCE_WIDTH, rng)
        self.rounds = tuple(Round(rng) for _ in range(_ROUNDS))
        # An update reads a sentence, its likely neighbours, the mean, its messages and its place.
        inputs = 4 * SENTENCE_WIDTH + _HEADS * _PAIR_WIDTH + _PLACES
        self.updates = tuple(FeedForward(inputs, rng) for _ in range(_ROUNDS - 1))

    def forward(self, blocks: Blocks) -> list[Predictions]:
        """The predictions after each round. Each adds to the last one's log odds of precedence."""
        lists, shape = blocks.lists, blocks.documents.shape
        pairs = same_document(jnp.asarray(blocks.documents))
        counts = pairs.sum(axis=2, dtype=jnp.float32) + 1

        terms = self._embed_terms(lists, counts.ravel())
        links = self._embed_links(lists, terms, shape)
        cues = self.embeddings[lists.cues] * lists.weights[:, None]
        shared = jax.nn.relu(terms[:, 2 * LINK_WIDTH :]) * (lists.spread > 0)[:, None]
        sentences = 0.3 * jax.ops.segment_sum(cues, lists.cue_sentence, counts.size)
        sentences += 0.1 * jax.ops.segment_sum(shared, lists.term_sentence, counts.size)
        # Longer texts than any in training all look alike.
        length = jnp.minimum(counts, 24)
        lengths = jnp.stack([jnp.ones_like(length), jnp.log(length / 8), 4 / length], axis=-1)
        sentences = sentences.reshape(*shape, -1) + lengths @ self.length
        sentences += self.encoder(_rms_norm(sentences))

        history: list[Predictions] = []
        feedback = jnp.zeros((*pairs.shape, _FEEDBACK), jnp.float32)
        for compare, update in zip(self.rounds, (*self.updates, None), strict=True):
            normal = _rms_norm(sentences)
            found, messages = compare(
                normal, links, feedback, jnp.asarray(blocks.similarity), pairs
            )
            if history:
                found = found._replace(before=history[-1].before + found.before)
            history.append(found)
            if update is not None:
                feedback, context = _feedback(found, normal, pairs)
                sentences += update(jnp.concatenate([normal, messages, context], axis=-1))
        return history

    def _embed_terms(
        self, lists: CueLists, counts: Float[Array, " rows"]
    ) -> Float[Array, "terms 2*link+width"]:
        """Embed each shared term as a link's source, as its target, and as part of a sentence."""
        spread, common = jnp.maximum(lists.spread, 1.0), lists.commonness
        in_document = [2 / spread, spread == 2, spread == 3, spread / counts[lists.term_sentence]]
        in_corpus = [2 * common - 1, (2 * common - 1) ** 2, common == 0]
        vectors = jnp.stack([jnp.ones_like(spread), *in_document, *in_corpus], -1) @ self.rarity
        for slot in range(TERM_CUES):
            cues = lists.term_cues[:, slot]
            vectors += self.embeddings[cues] * (0.35 * (cues != UNKNOWN))[:, None]
        return _rms_norm(vectors) @ self.terms

    def _embed_links(
        self, lists: CueLists, terms: Float[Array, "terms 2*link+width"], shape: tuple[int, ...]
    ) -> Float[Array, "blocks rows rows link"]:
        """Sum a vector for each term that a pair of sentences shares."""
        source, target = lists.links.T
        a, b = Traits(*lists.traits[source].T), Traits(*lists.traits[target].T)
        comparisons = [
            *(a.form == b.form, a.lemma == b.lemma),
            *(a.previous == b.previous, a.following == b.following, a.governor == b.governor),
            *(a.modifiers & ~b.modifiers > 0, b.modifiers & ~a.modifiers > 0),
            a.modifiers & b.modifiers > 0,
            *(a.number < b.number, a.number > b.number),
            jnp.ones_like(source, bool),
        ]
        vectors = jax.nn.relu(
            terms[source, :LINK_WIDTH]
            + terms[target, LINK_WIDTH : 2 * LINK_WIDTH]
            + jnp.stack(comparisons, axis=-1).astype(jnp.float32) @ self.comparisons
        )
        vectors *= ((source != target) * 2 / jnp.maximum(lists.spread[source], 1))[:, None]
        blocks, rows = shape
        pair = lists.term_sentence[source] * rows + lists.term_sentence[target] % rows
        return jax.ops.segment_sum(vectors, pair, blocks * rows**2).reshape(blocks, rows, rows, -1)


def same_document(documents: Int[Array, "blocks rows"]) -> Bool[Array, "blocks rows rows"]:
    """Which pairs of different rows hold sentences of one document."""
    rows, columns = documents[:, :, None], documents[:, None]
    return (rows > 0) & (rows == columns) & ~jnp.eye(documents.shape[1], dtype=bool)


def _rms_norm(vectors: Float[Array, "*rest width"]) -> Float[Array, "*rest width"]:
    return vectors * jax.lax.rsqrt((vectors**2).mean(axis=-1, keepdims=True) + 1e-3)


def _feedback(
    predictions: Predictions,
    sentences: Float[Array, "blocks rows width"],
    pairs: Bool[Array, "blocks rows rows"],
) -> tuple[Float[Array, "blocks rows rows feedback"], Float[Array, "blocks rows context"]]:
    """What the next round is told about each pair, and about each sentence's likely place."""
    others = jnp.maximum(pairs.sum(axis=2, keepdims=True, dtype=jnp.float32), 1)
    precedes = jnp.tanh(predictions.before / 2) * pairs
    position = -precedes.sum(axis=2, keepdims=True) / others
    distance = position.mT - position
    chances = jax.nn.softmax(predictions.neighbours)
    follows, leads = chances * pairs
    last, first = 1 - (chances * pairs).sum(axis=-1, keepdims=True)
    mutual = jnp.sqrt(follows * leads.mT + 1e-4)
    feedback = [precedes, distance, abs(distance), 2 * follows, 2 * leads, 2 * mutual]
    around = [share @ sentences for share in (follows, leads, pairs / others)]
    place = [2 * value for value in (position, abs(position), first, last)]
    return jnp.stack(feedback, axis=-1), jnp.concatenate(around + place, axis=-1)
