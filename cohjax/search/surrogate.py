"""A surrogate of a scorer: tables over pairs, which are far cheaper to search.

It starts from the scorer's own tables, if it has any. The rest of each item's term is regressed on
the item directly before it, and on which items stand anywhere before it. Every scored order gives
one observation for every item, so a few hundred orders are enough.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from cohjax.search.layout import Constraints, Orders

Terms = Float[np.ndarray, "orders items+1"]

_SOLVER_STEPS = 4
# Up to this many features, an exact solution is as quick as conjugate gradients.
_MOST_SOLVED = 40


class Tables(NamedTuple):
    """The tables of a `NearnessScorer` in NumPy, unpadded. The last index is the boundary."""

    adjacent: Float[np.ndarray, "items+1 items+1"]
    before: Float[np.ndarray, "items items"]
    near: Float[np.ndarray, "items items"]

    @classmethod
    def zeros(cls, items: int) -> "Tables":
        """Tables under which every order scores 0."""
        return cls(np.zeros((items + 1, items + 1)), *np.zeros((2, items, items)))

    def scaled(self, factor: float) -> "Tables":
        """The tables of the score times a factor."""
        return Tables(*(factor * table for table in self))

    def by_item(self, limits: Constraints) -> "Tables":
        """Tables over items. They are exact if each item is one sentence and nothing is pinned."""
        first, last = ([*(run[end] for run in limits.items), -1] for end in (0, -1))
        members = limits.members.astype(float)
        before, near = (members.T @ table @ members for table in self[1:])
        near *= members.sum(axis=0).mean() * (1 - np.eye(len(near)))
        return Tables(self.adjacent[np.ix_(last, first)], before, near)

    def terms(self, orders: Orders) -> Terms:
        """Each item's term in each order, and then the term for ending."""
        places = orders.argsort(axis=1).astype(np.int16)
        terms = self.adjacent[_preceding(orders, 1), np.arange(len(self.adjacent))]
        distance = np.maximum(places[:, None] - places[:, :, None], 0)
        terms[:, :-1] += np.einsum("oab,ab->ob", distance > 0, self.before)
        if self.near.any():
            terms[:, :-1] -= np.einsum("oab,ab->ob", distance, self.near)
        return terms


class Surrogate:
    """Known tables, plus a ridge regression of what they miss for each item and for the end.

    Args:
        known: The scorer's own tables.
        ridge: The penalty on the squared weights.
        reach: How many of the items directly before have a table: 1 or 2.
        centred: Whether to leave each item's mean term out. Otherwise a pair that was never seen
            counts as better than the others, which makes a search try it.

    Attributes:
        tables: The known tables plus the fitted ones.
        apart: With a reach of 2, the score for a (row) two places before b (column).
    """

    def __init__(self, known: Tables, ridge: float, reach: int = 1, centred: bool = True) -> None:
        rows = len(known.adjacent)
        self.tables = known
        self.apart: np.ndarray = np.zeros((rows, rows))
        self._known, self._ridge, self._reach = known, ridge, reach
        self._mean = None if centred else np.zeros(rows)
        self._weights = np.zeros((rows, (reach + 1) * rows - 1, 1), np.float32)
        self._gram: np.ndarray = np.zeros((), np.float32)
        self._moments = self._gram

    def fit(self, orders: Orders, terms: Terms, memory: float) -> None:
        """Learn from more orders and their terms, with earlier evidence weighted by `memory`."""
        if any(table.any() for table in self._known):
            terms = terms - self._known.terms(orders)
        if self._mean is None:
            self._mean = terms.mean(axis=0)
        features, targets = self._features(orders), (terms - self._mean).T[:, :, None]
        gram = features.mT @ features.copy()  # NumPy's product of an array with itself is slower.
        gram += memory * self._gram
        self._gram = gram
        self._moments = memory * self._moments + features.mT @ targets.astype(np.float32)
        self._weights = self._solve()

        rows, weights = len(self.apart), self._weights[..., 0].T
        adjacent, before, near = self._known
        self.tables = Tables(adjacent + weights[:rows], before + weights[1 - rows :, :-1], near)
        if self._reach > 1:
            self.apart = weights[rows : 2 * rows]

    def _features(self, orders: Orders) -> Float[np.ndarray, "items+1 orders features"]:
        rows, batch = len(self.apart), np.arange(len(orders))[:, None]
        features = np.zeros((rows, len(orders), self._weights.shape[1]), np.float32)
        for step in range(self._reach):
            features[np.arange(rows), batch, step * rows + _preceding(orders, step + 1) % rows] = 1
        places = orders.argsort(axis=1).astype(np.int16)
        # Centred, the features for "anywhere before" do not compete to explain the mean.
        features[:-1, :, 1 - rows :] = np.sign(places.T[:, :, None] - places) * np.float32(0.5)
        return features

    def _solve(self) -> Float[np.ndarray, "items+1 features 1"]:
        """Solve (XᵀX + ridge I) w = Xᵀy, if large by a few steps of conjugate gradients."""
        gram, ridge, weights = self._gram, self._ridge, self._weights
        if self._reach == 1 and gram.shape[1] <= _MOST_SOLVED:
            penalty = ridge * np.eye(gram.shape[1], dtype=np.float32)
            return np.linalg.solve(gram + penalty, self._moments)
        scale = 1 / (gram.diagonal(axis1=1, axis2=2)[..., None] + ridge)
        residual = self._moments - gram @ weights - ridge * weights
        direction, last_size = np.zeros_like(weights), np.float32(1)
        for _ in range(_SOLVER_STEPS):
            size = residual.mT @ (scale * residual) + 1e-20
            direction, last_size = scale * residual + size / last_size * direction, size
            image = gram @ direction + ridge * direction
            length = size / (direction.mT @ image + 1e-20)
            weights, residual = weights + length * direction, residual - length * image
        return weights


def _preceding(orders: Orders, steps: int) -> Orders:
    """The item that stands this many places before each item and before the end, or -1."""
    count, length = orders.shape
    padded = np.column_stack([np.full((count, steps), -1), orders])
    places = np.column_stack([orders.argsort(axis=1), np.full(count, length)])
    return np.take_along_axis(padded, places, axis=1)
