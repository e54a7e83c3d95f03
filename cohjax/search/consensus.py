"""The marginals of a posterior over orders, and the score that a consensus order maximises."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from cohjax.search.layout import Orders
from cohjax.search.surrogate import Tables

# A right pair of neighbours is worth this many right pairs.
NEIGHBOUR_WEIGHT = 0.5


class Marginals(NamedTuple):
    """Posterior probabilities about the order of sentences.

    Attributes:
        before: That a (row) stands anywhere before b (column).
        adjacent: That it stands directly before.
        position: That a sentence (row) stands at a position (column).
    """

    before: Float[Any, "sentences sentences"]
    adjacent: Float[Any, "sentences sentences"]
    position: Float[Any, "sentences sentences"]


def tally(orders: Orders, weights: Float[np.ndarray, " orders"]) -> Marginals:
    """The marginals of weighted orders."""
    count, places = orders.shape[1], orders.argsort(axis=1).astype(np.int16)

    def pairs(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        cells, each = np.broadcast_arrays(rows * count + columns, weights[:, None])
        return np.bincount(cells.ravel(), each.ravel(), count**2).reshape(count, count)

    before = np.einsum("o,oab->ab", weights, places[:, :, None] < places[:, None])
    return Marginals(before, pairs(orders[:, :-1], orders[:, 1:]), pairs(orders, np.arange(count)))


def agreement(marginals: Marginals) -> Tables:
    """Tables that score an order by its expected right pairs + ½ its expected right neighbours."""
    adjacent = NEIGHBOUR_WEIGHT * np.pad(marginals.adjacent, (0, 1))
    return Tables(adjacent, marginals.before, np.zeros_like(marginals.before))
