"""Exact inference for tables, by one pass over the subsets of the sentences.

What the rest of an order can score depends only on the set S placed and its last sentence a:

    V(S, a) = ⊕ over b not in S of  adjacent[a, b] + gain(S, b) + V(S + b, b)
    gain(S, b) = Σ over a in S of before[a, b] - Σ over a in S, c not in S of near[a, c]

With log-sum-exp for ⊕, V(∅, start) is log Z. With max it is the best score. The pass runs in NumPy
for search, where it takes less time than compiling would, and in JAX for gradients.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from cohjax.search.consensus import Marginals
from cohjax.search.layout import Constraints, Orders
from cohjax.search.surrogate import Tables

# Time and memory double with each sentence that is free to go anywhere.
MAX_SENTENCES = 16
# A transition this far below the best counts as no worse, so that no sum underflows to 0.
_LOG_FLOOR = -300.0


class Layer(NamedTuple):
    """The sets of equally many sentences that an allowed order can start with.

    Attributes:
        placed: Whether each sentence is in each set.
        allowed: Whether it may come next.
        successor: The state that this leads to, as a flat index into the next layer's values.
    """

    placed: Bool[np.ndarray, "sentences sets"]
    allowed: Bool[np.ndarray, "sentences sets"]
    successor: Int[np.ndarray, "sentences sets"]


def is_feasible(limits: Constraints) -> bool:
    """Whether the pass takes at most about as long as for `MAX_SENTENCES` free sentences."""
    return limits.count_subsets() * len(limits.members) <= 2**MAX_SENTENCES * (MAX_SENTENCES + 4)


def lattice(limits: Constraints) -> list[Layer]:
    """A layer for each position."""
    count = len(limits.members)
    is_free = len(limits.items) == count and len(limits.groups) == 1
    return _free_lattice(count) if is_free else _build_lattice(limits)


@lru_cache(MAX_SENTENCES)
def _free_lattice(count: int) -> list[Layer]:
    return _build_lattice(Constraints.none(count))


def _build_lattice(limits: Constraints) -> list[Layer]:
    count = len(limits.members)
    # A set's key is the sum of its sentences' random codes, since it may not fit in 64 bits.
    codes = np.random.default_rng(0).integers(2**64, size=count, dtype=np.uint64)
    layers, placed, keys = [], np.zeros((count, 1), bool), np.zeros(1, np.uint64)
    for position in range(count):
        allowed = limits.may_follow(placed, position)
        sentence, parent = np.nonzero(allowed)
        keys, first, child = np.unique(
            keys[parent] + codes[sentence], return_index=True, return_inverse=True
        )
        successor = np.zeros(placed.shape, int)
        successor[allowed] = sentence * len(keys) + child
        layers.append(Layer(placed, allowed, successor))
        placed = placed.take(parent[first], axis=1)
        placed[sentence[first], np.arange(len(first))] = True
    return layers


def gain(layer: Layer, before: Any, near: Any, xp: ModuleType = np) -> Any:
    """gain(S, b) for each sentence b (row) and set S (column) of a layer. `near` may be None."""
    placed = xp.asarray(layer.placed, before.dtype)
    gains = before.T @ placed
    return gains if near is None else gains - xp.einsum("as,as->s", near @ placed, 1 - placed)


def backward(
    layers: Sequence[Layer],
    adjacent: Any,
    gains: Sequence[Any],
    combine: Callable[[Any, Any], Any],
    xp: ModuleType = np,
) -> tuple[Any, list[Any]]:
    """V(∅, start), and gain(S, b) + V(S + b, b) for each layer.

    `combine(table, ahead)` is the matrix product with ⊕ for its sum and + for its product.
    """
    values, aheads = adjacent[:, -1:], []
    for layer, gains_here in zip(layers[::-1], gains[::-1], strict=True):
        aheads.append(
            xp.where(layer.allowed, gains_here + values.ravel()[layer.successor], -np.inf)
        )
        values = combine(adjacent[:, :-1], aheads[-1])
    return values[-1, 0], aheads[::-1]


class Posterior:
    """The distribution over allowed orders that is proportional to exp(score)."""

    def __init__(self, layers: Sequence[Layer], tables: Tables) -> None:
        self._layers = layers
        steps = tables.adjacent[:, :-1]
        peaks = steps.max(axis=1, keepdims=True)
        self._odds = np.exp(np.maximum(steps - peaks, _LOG_FLOOR))
        # For each layer, the odds of each next sentence and their sum after each last one.
        self._choices: list[tuple[np.ndarray, np.ndarray]] = []

        def log_sum(_: np.ndarray, ahead: np.ndarray) -> np.ndarray:
            peak = ahead.max(axis=0)
            # The floor spares `exp` its slow path for infinities.
            odds = np.exp(np.maximum(ahead - peak, 2 * _LOG_FLOOR)) * (ahead > -np.inf)
            self._choices.insert(0, (odds, self._odds @ odds))
            return np.log(self._choices[0][1]) + peaks + peak

        self.log_partition = backward(layers, tables.adjacent, _gains(layers, tables), log_sum)[0]

    def sample(self, count: int, rng: np.random.Generator) -> Orders:
        """Independent draws."""
        orders = np.full((count, len(self._layers) + 1), -1)
        sets = np.zeros(count, int)
        for position, (odds, _) in enumerate(self._choices):
            cumulative = (self._odds[orders[:, position]] * odds[:, sets].T).cumsum(axis=1)
            drawn = (cumulative <= rng.random((count, 1)) * cumulative[:, -1:]).sum(axis=1)
            orders[:, position + 1] = drawn
            sets = _successors(self._layers, position, drawn, sets)
        return orders[:, 1:]

    def marginals(self) -> Marginals:
        """The exact marginals, by passing each state's probability on to its successors."""
        count = len(self._layers)
        before, position = np.zeros((2, count, count))
        adjacent = np.zeros((count + 1, count))
        mass: np.ndarray = np.eye(count + 1)[:, -1:]
        for number, (layer, (odds, sums)) in enumerate(
            zip(self._layers, self._choices, strict=True)
        ):
            share = mass.reshape(sums.shape) / sums
            flow = (self._odds.T @ share) * odds
            adjacent += self._odds * (share @ odds.T)
            before += layer.placed.astype(float) @ flow.T
            position[:, number] = flow.sum(axis=1)
            states = (count + 1) * _width(self._layers, number + 1)
            mass = np.bincount(layer.successor.ravel(), flow.ravel(), states)
        return Marginals(before, adjacent[:-1], position)


def best_orders(layers: Sequence[Layer], tables: Tables, count: int) -> Orders:
    """The best allowed orders, best first. A beam finds them exactly, as V ranks its prefixes."""

    def maximum(table: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        values = table[:, :1] + ahead[0]
        for column, row in zip(table.T[1:], ahead[1:], strict=True):
            np.maximum(values, column[:, None] + row, out=values)
        return values

    tables = Tables(*(table.astype(np.float32) for table in tables))
    _, aheads = backward(layers, tables.adjacent, _gains(layers, tables), maximum)
    orders, sets, regrets = np.full((1, 1), -1), np.zeros(1, int), np.zeros((1, 1))
    for position, ahead in enumerate(aheads):
        values = tables.adjacent[orders[:, -1], :-1] + ahead[:, sets].T
        totals = (regrets + (values.max(axis=1, keepdims=True) - values)).ravel()
        kept = np.argsort(totals, kind="stable")[: min(count, np.isfinite(totals).sum())]
        prefix, sentence = np.divmod(kept, len(layers))
        orders, regrets = np.column_stack([orders[prefix], sentence]), totals[kept, None]
        sets = _successors(layers, position, sentence, sets[prefix])
    return orders[:, 1:]


def _gains(layers: Sequence[Layer], tables: Tables) -> list[np.ndarray]:
    near = tables.near if tables.near.any() else None
    return [gain(layer, tables.before, near) for layer in layers]


def _width(layers: Sequence[Layer], position: int) -> int:
    return layers[position].placed.shape[1] if position < len(layers) else 1


def _successors(
    layers: Sequence[Layer], position: int, sentences: np.ndarray, sets: np.ndarray
) -> np.ndarray:
    return layers[position].successor[sentences, sets] % _width(layers, position + 1)
