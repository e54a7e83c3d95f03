"""What a set of sampled orders agrees on."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from cohjax.numerics import noise
from cohjax.numerics.precision import EXACT
from cohjax.scoring.scorer import positions_of
from cohjax.scoring.tables import PairScorer
from cohjax.search.layout import Layout
from cohjax.search.moves import random_walk

# A right pair of neighbours is worth this many right pairs.
NEIGHBOUR_WEIGHT = 0.5
_CHAINS = 16
_STAGES = 4


class Marginals(NamedTuple):
    """Posterior probabilities about the order of sentences.

    Attributes:
        before: That a (row) stands anywhere before b (column).
        adjacent: That it stands directly before.
        position: That a sentence (row) stands at a position (column).
    """

    before: Float[Array, "sentences sentences"]
    adjacent: Float[Array, "sentences sentences"]
    position: Float[Array, "sentences sentences"]


def tally(orders: Int[Array, "samples capacity"], weights: Float[Array, " samples"]) -> Marginals:
    """The marginals of weighted orders."""
    capacity = orders.shape[1]
    positions = jax.vmap(positions_of, (0, None))(orders, capacity)

    def share(events: Array) -> Array:
        return jnp.tensordot(weights, events.astype(jnp.float32), 1, precision=EXACT)

    place, other = positions[:, :, None], positions[:, None, :]
    return Marginals(
        share(place < other), share(place + 1 == other), share(place == jnp.arange(capacity))
    )


def agree(
    seed: noise.Seed, marginals: Marginals, layout: Layout, starts: Int[Array, "_starts capacity"]
) -> Int[Array, " capacity"]:
    """The order of items with the most expected right pairs and neighbours."""
    first, last = layout.ends
    before = marginals.before[first][:, first] * layout.sizes * layout.sizes[:, None]
    adjacent = NEIGHBOUR_WEIGHT * marginals.adjacent[last][:, first]
    surrogate = PairScorer(layout.items, jnp.pad(adjacent, (0, 1)), before)
    moves = jnp.full(_CHAINS, 3 * layout.items)

    def cool(stage: Int[Array, ""], orders: Array) -> Array:
        # The first chain is always cold, so the result is no worse than the first start.
        temperatures = jnp.linspace(0, 0.3, _CHAINS) * (_STAGES - 1 - stage) / _STAGES + 1e-4
        key = noise.branch(seed, stage)
        return random_walk(key, surrogate, layout.ranks, orders, temperatures, moves)[0]

    orders = jax.lax.fori_loop(0, _STAGES, cool, starts[:_CHAINS])
    worth = jax.vmap(lambda order: surrogate.terms(order).sum())(orders)
    return orders[worth.argmax()]
