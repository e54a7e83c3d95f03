"""A document's scorer as search calls it from the host, with a record of the best orders met."""

import jax
import numpy as np
from jaxtyping import Float

from cohjax.numerics.devices import jit_one
from cohjax.scoring.orders import BLOCK, batch_terms, pad_orders
from cohjax.scoring.scorer import Scorer
from cohjax.scoring.weighted import split_tables
from cohjax.search.layout import Orders
from cohjax.search.surrogate import Tables, Terms

# How many of the best orders are kept.
KEPT = 64


class Objective:
    """Scores orders of one document: its tables in NumPy, and any other parts compiled.

    Attributes:
        tables: The weighted sum of the scorer's tables, or zeros.
        has_tables: Whether it has any.
        is_tables: Whether they are the whole score.
        best_orders: The best distinct orders that `evaluate` has met, best first.
        best_scores: Their scores.
    """

    def __init__(self, scorer: Scorer) -> None:
        tables, self._rest = split_tables(scorer, np)
        count = int(jax.device_get(scorer.count))
        self.has_tables, self.is_tables = tables is not None, self._rest is None
        self.tables = Tables.zeros(count)
        if tables is not None:
            real = [*range(count), -1]
            self.tables.adjacent[:] = tables.adjacent[np.ix_(real, real)]
            self.tables.before[:] = tables.before[:count, :count]
            self.tables.near[:] = tables.near[:count, :count]
        self.best_orders, self.best_scores = np.zeros((0, count), int), np.zeros(0)

    def terms(self, orders: Orders) -> Terms:
        """Each sentence's term in each order, and then the term for ending."""
        if self._rest is None:
            return self.tables.terms(orders)
        rows, count = orders.shape
        blocks = pad_orders(orders, -(-rows // BLOCK) * BLOCK, self._rest.capacity)
        running = [
            jit_one(batch_terms)(self._rest, b) for b in np.split(blocks, len(blocks) // BLOCK)
        ]
        terms = self.tables.terms(orders) if self.has_tables else np.zeros((rows, count + 1))
        by_position = np.concatenate(jax.device_get(running))[:rows]
        terms[:, :-1] += np.take_along_axis(by_position, orders.argsort(axis=1), axis=1)
        terms[:, -1] += by_position[:, count]
        return terms

    def evaluate(self, orders: Orders) -> tuple[Float[np.ndarray, " orders"], Terms]:
        """The scores and terms of orders, which also become candidates for the best."""
        first, copies = distinct(orders)
        terms = self.terms(orders[first])[copies]
        scores = terms.sum(axis=1)
        self.best_orders, self.best_scores = best_distinct(
            np.vstack([self.best_orders, orders]), np.append(self.best_scores, scores)
        )
        return scores, terms


def distinct(orders: Orders) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each distinct order, and each row's index among those."""
    rows = np.ascontiguousarray(orders, np.uint8).view(f"V{orders.shape[1]}").ravel()
    return np.unique(rows, return_index=True, return_inverse=True)[1:]


def best_distinct(
    orders: Orders, scores: Float[np.ndarray, " orders"]
) -> tuple[Orders, Float[np.ndarray, " kept"]]:
    """Up to `KEPT` distinct orders with their scores, best first."""
    first, _ = distinct(orders)
    top = first[np.argsort(-scores[first], kind="stable")[:KEPT]]
    return orders[top], scores[top]
