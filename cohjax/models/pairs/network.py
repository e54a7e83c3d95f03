"""The pair network: from the cues of loose sentences to a score for each pair of them.

Each round looks at every pair, revises its beliefs about which comes first and which are
neighbours, and passes what it found back to the sentences. Nothing sees the sentences' order.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from cohjax.models.pairs.cues import SENTENCE_FAMILIES, TERM_CUES
from cohjax.models.pairs.features import UNKNOWN, Blocks, Sheet

SENTENCE_WIDTH = 64
_PAIR_WIDTH = 48
_LINK_WIDTH = 32
_LOGITS = 4
_HEADS = 4
_ROUNDS = 2
# The most rows of pairs that are held at once.
_ROWS = 256
_IMPOSSIBLE = -1e4

Weights = dict[str, Any]


class Beliefs(NamedTuple):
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


def initial_weights(
    embeddings: Float[np.ndarray, "cues width"], rng: np.random.Generator
) -> Weights:
    """Random weights around these embeddings."""
    width, pair, link = SENTENCE_WIDTH, _PAIR_WIDTH, _LINK_WIDTH
    evidence = 6 + len(SENTENCE_FAMILIES)

    def matrix(inputs: int, outputs: int, gain: float = 1.0) -> np.ndarray:
        return rng.normal(0, gain / inputs**0.5, (inputs, outputs)).astype(np.float32)

    def one_round() -> Weights:
        return {
            "sides": matrix(width, 4 * pair, 0.7),
            "bias": np.zeros(pair, np.float32),
            "pair": matrix(link + evidence, pair, 0.8),
            "heads": matrix(pair, _LOGITS + _HEADS, 0.3),
            "direct": matrix(evidence, _LOGITS + _HEADS, 0.0),
            "alone": matrix(width, 3, 0.1),
        }

    def update(inputs: int) -> Weights:
        return {
            "hidden": matrix(inputs, 2 * width),
            "bias": np.zeros(2 * width, np.float32),
            "output": matrix(2 * width, width, 0.3),
        }

    return {
        "embeddings": embeddings,
        "rarity": matrix(8, width, 0.3),
        "terms": matrix(width, 2 * link + width),
        "comparisons": matrix(11, link),
        "length": matrix(3, width, 0.15),
        "sentences": update(width),
        "rounds": tuple(one_round() for _ in range(_ROUNDS)),
        "updates": tuple(update(4 * width + _HEADS * pair + 4) for _ in range(_ROUNDS - 1)),
    }


def same_document(documents: Int[Array, "blocks rows"]) -> Bool[Array, "blocks rows rows"]:
    """Which pairs of different rows hold sentences of one document."""
    rows, columns = documents[:, :, None], documents[:, None]
    return (rows > 0) & (rows == columns) & ~jnp.eye(documents.shape[1], dtype=bool)


def read(weights: Weights, blocks: Blocks) -> list[Beliefs]:
    """The beliefs after each round."""
    sheet, shape = blocks.sheet, blocks.documents.shape
    pairs = same_document(jnp.asarray(blocks.documents))
    counts = pairs.sum(axis=2, dtype=jnp.float32) + 1

    terms = _terms(weights, sheet, counts.ravel())
    links = _links(weights, sheet, terms, shape)
    cues = weights["embeddings"][sheet.cues] * sheet.weights[:, None]
    shared = jax.nn.relu(terms[:, 2 * _LINK_WIDTH :]) * (sheet.spread > 0)[:, None]
    sentences = 0.3 * jax.ops.segment_sum(cues, sheet.cue_sentence, counts.size)
    sentences += 0.1 * jax.ops.segment_sum(shared, sheet.term_sentence, counts.size)
    # Longer texts than any in training all look alike.
    length = jnp.minimum(counts, 24)
    lengths = jnp.stack([jnp.ones_like(length), jnp.log(length / 8), 4 / length], axis=-1)
    sentences = sentences.reshape(*shape, -1) + lengths @ weights["length"]
    sentences += _update(weights["sentences"], _normalised(sentences))

    history, likeness = [], jnp.asarray(blocks.likeness)
    before = jnp.zeros(pairs.shape, jnp.float32)
    feedback = jnp.zeros((*pairs.shape, 6), jnp.float32)
    for own, update in zip(weights["rounds"], (*weights["updates"], None), strict=True):
        normal = _normalised(sentences)
        logits, messages = _compare(own, normal, links, feedback, likeness, pairs)
        beliefs = _beliefs(before, logits, normal @ own["alone"], pairs)
        history.append(beliefs)
        if update is not None:
            before = beliefs.before
            feedback, surroundings = _digest(beliefs, normal, pairs)
            sentences += _update(update, jnp.concatenate([normal, messages, surroundings], axis=-1))
    return history


def _normalised(vectors: Float[Array, "*rest width"]) -> Float[Array, "*rest width"]:
    return vectors * jax.lax.rsqrt((vectors**2).mean(axis=-1, keepdims=True) + 1e-3)


def _update(weights: Weights, inputs: Float[Array, "*rest inputs"]) -> Float[Array, "*rest width"]:
    return jax.nn.relu(inputs @ weights["hidden"] + weights["bias"]) @ weights["output"]


def _terms(
    weights: Weights, sheet: Sheet, counts: Float[Array, " rows"]
) -> Float[Array, "terms width"]:
    """Each shared term as the source of a link, as its target, and as a part of its sentence."""
    spread, common = jnp.maximum(sheet.spread, 1.0), sheet.commonness
    in_document = [2 / spread, spread == 2, spread == 3, spread / counts[sheet.term_sentence]]
    in_corpus = [2 * common - 1, (2 * common - 1) ** 2, common == 0]
    vectors = jnp.stack([jnp.ones_like(spread), *in_document, *in_corpus], -1) @ weights["rarity"]
    for slot in range(TERM_CUES):
        cues = sheet.term_cues[:, slot]
        vectors += weights["embeddings"][cues] * (0.35 * (cues != UNKNOWN))[:, None]
    return _normalised(vectors) @ weights["terms"]


def _links(
    weights: Weights, sheet: Sheet, terms: Float[Array, "terms width"], shape: tuple[int, ...]
) -> Float[Array, "blocks rows rows link"]:
    """What the terms that each pair of sentences shares say about it."""
    source, target = sheet.links.T
    ours, theirs = sheet.traits[source].T, sheet.traits[target].T
    modifiers = [ours[5] & ~theirs[5] > 0, theirs[5] & ~ours[5] > 0, ours[5] & theirs[5] > 0]
    values = [ours[6] < theirs[6], ours[6] > theirs[6]]
    comparisons = jnp.stack([*(ours[:5] == theirs[:5]), *modifiers, *values, source >= 0], axis=-1)
    vectors = jax.nn.relu(
        terms[source, :_LINK_WIDTH]
        + terms[target, _LINK_WIDTH : 2 * _LINK_WIDTH]
        + comparisons.astype(jnp.float32) @ weights["comparisons"]
    )
    vectors *= ((source != target) * 2 / jnp.maximum(sheet.spread[source], 1))[:, None]
    blocks, rows = shape
    pair = sheet.term_sentence[source] * rows + sheet.term_sentence[target] % rows
    return jax.ops.segment_sum(vectors, pair, blocks * rows * rows).reshape(blocks, rows, rows, -1)


def _compare(
    weights: Weights,
    sentences: Float[Array, "blocks rows width"],
    links: Float[Array, "blocks rows rows link"],
    feedback: Float[Array, "blocks rows rows 6"],
    likeness: Float[Array, "blocks rows rows families"],
    pairs: Bool[Array, "blocks rows rows"],
) -> tuple[Float[Array, "blocks rows rows 4"], Float[Array, "blocks rows message"]]:
    """Four logits for each pair, and what each sentence gathers by attending to its pairs."""
    own, other, query, key = jnp.split(sentences @ weights["sides"], 4, axis=-1)

    def some_rows(*rows: Array) -> tuple[Array, Array]:
        own, query, links, feedback, likeness, pairs = rows
        links *= jax.lax.rsqrt(1 + (links**2).mean(axis=-1, keepdims=True) / 4)
        evidence = jnp.concatenate([feedback, 8 * likeness], axis=-1)
        hidden = jax.nn.relu(
            (own + weights["bias"])[:, :, None]
            + other[:, None]
            + query[:, :, None] * key[:, None]
            + jnp.concatenate([links, evidence], axis=-1) @ weights["pair"]
        )
        heads = hidden @ weights["heads"] + evidence @ weights["direct"]
        attention = jnp.where(pairs[..., None], heads[..., _LOGITS:], _IMPOSSIBLE)
        attention = jax.nn.softmax(attention, axis=2) * pairs[..., None]
        messages = jnp.einsum("zabh,zabp->zahp", attention, hidden)
        return heads[..., :_LOGITS], messages.reshape(*own.shape[:2], -1)

    arrays = (own, query, links, feedback, likeness, pairs)
    if pairs.shape[1] <= _ROWS:
        return some_rows(*arrays)

    def one_row(row: Int[Array, ""]) -> tuple[Array, Array]:
        return some_rows(*(jax.lax.dynamic_slice_in_dim(array, row, 1, axis=1) for array in arrays))

    # Mapping over the arrays themselves would transpose, and so copy, the largest of them.
    logits, messages = jax.lax.map(one_row, jnp.arange(pairs.shape[1]))
    return logits[:, :, 0].swapaxes(0, 1), messages[:, :, 0].swapaxes(0, 1)


def _beliefs(
    before: Float[Array, "blocks rows rows"],
    logits: Float[Array, "blocks rows rows 4"],
    alone: Float[Array, "blocks rows 3"],
    pairs: Bool[Array, "blocks rows rows"],
) -> Beliefs:
    earlier = logits[..., 0] - alone[:, :, None, 0]
    adjacent = jnp.where(pairs, logits[..., 1] + logits[..., 2].mT, _IMPOSSIBLE)
    diagonal = jnp.eye(pairs.shape[1], dtype=bool)
    successor = jnp.where(diagonal, alone[:, :, None, 1], adjacent)
    predecessor = jnp.where(diagonal, alone[:, :, None, 2], adjacent.mT)
    near = logits[..., 3] + logits[..., 3].mT
    return Beliefs(before + earlier - earlier.mT, near, jnp.stack([successor, predecessor]))


def _digest(
    beliefs: Beliefs,
    sentences: Float[Array, "blocks rows width"],
    pairs: Bool[Array, "blocks rows rows"],
) -> tuple[Float[Array, "blocks rows rows 6"], Float[Array, "blocks rows surroundings"]]:
    """What the next round is told about each pair, and about each sentence's likely place."""
    others = jnp.maximum(pairs.sum(axis=2, keepdims=True, dtype=jnp.float32), 1)
    precedes = jnp.tanh(beliefs.before / 2) * pairs
    position = -precedes.sum(axis=2, keepdims=True) / others
    distance = position.mT - position
    chances = jax.nn.softmax(beliefs.neighbours)
    follows, leads = chances * pairs
    last, first = 1 - (chances * pairs).sum(axis=-1, keepdims=True)
    mutual = jnp.sqrt(follows * leads.mT + 1e-4)
    feedback = [precedes, distance, abs(distance), 2 * follows, 2 * leads, 2 * mutual]
    around = [share @ sentences for share in (follows, leads, pairs / others)]
    place = [2 * value for value in (position, abs(position), first, last)]
    return jnp.stack(feedback, axis=-1), jnp.concatenate(around + place, axis=-1)
