"""Scores of given orders, for many documents at once."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int
from numpy.typing import ArrayLike

from cohjax.scoring.batching import ScorerSource, map_scorers
from cohjax.scoring.padding import Size
from cohjax.scoring.scorer import BOUNDARY, Scorer
from cohjax.text.document import Document
from cohjax.text.limits import ORDERING

# Orders are scored this many at a time.
BLOCK = 64


def tolerance(score: ArrayLike) -> np.ndarray:
    """How far apart two float32 scores of this size can be and still be equal."""
    return 1e-5 + 2e-6 * np.abs(score)


def batch_terms(
    scorer: Scorer, orders: Int[Array, "batch length"]
) -> Float[Array, "batch length+1"]:
    """The terms of a batch of orders, by the quickest path."""
    return jax.vmap(lambda order: scorer.terms(order, skip_padding=True))(orders)


def pad_orders(
    orders: Int[np.ndarray, "orders sentences"], rows: int, capacity: int
) -> Int[np.ndarray, "rows capacity"]:
    """Orders in an array of a fixed shape, padded with `BOUNDARY`."""
    padded = np.full((rows, capacity), BOUNDARY, np.int32)
    padded[: len(orders), : np.shape(orders)[1]] = orders
    return padded


def score_orders(
    source: ScorerSource,
    documents: Sequence[Document],
    orders: Sequence[Int[np.ndarray, "_orders _sentences"]],
) -> list[Float[np.ndarray, " _orders"]]:
    """Score each document's own orders, which the caller knows to be permutations."""
    # One of few shapes, of which only the blocks in use are computed.
    room = 16 * BLOCK
    while room < max(map(len, orders), default=0):
        room *= 8

    def arguments(index: int, size: Size) -> tuple[np.ndarray, np.ndarray]:
        rows, padded = len(orders[index]), pad_orders(orders[index], room, size.sentences)
        # One order of a very long text is work enough.
        block = BLOCK if size.sentences <= ORDERING.sentences else 1
        return padded.reshape(-1, block, size.sentences), np.asarray(-(-rows // block), np.int32)

    results = map_scorers(_score_blocks, source, documents, arguments)
    return [scores[: len(rows)] for scores, rows in zip(results, orders, strict=True)]


def _score_blocks(
    scorer: Scorer, orders: Int[Array, "blocks block capacity"], used: Int[Array, ""]
) -> Float[Array, " blocks*block"]:
    def score(block: Int[Array, ""], scores: Array) -> Array:
        return scores.at[block].set(batch_terms(scorer, orders[block]).sum(axis=1))

    return jax.lax.fori_loop(0, used, score, jnp.zeros(orders.shape[:2], jnp.float32)).ravel()
