"""log Z and the marginals of a table scorer, exactly and differentiably."""

from dataclasses import replace

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from cohjax.errors import InputError
from cohjax.scoring.scorer import Scorer
from cohjax.scoring.tables import NearnessScorer
from cohjax.scoring.weighted import require_tables
from cohjax.search import subsets
from cohjax.search.consensus import Marginals
from cohjax.search.layout import Constraints

# The score of a step that may not be taken. Unlike -inf, it keeps the gradients finite.
_FORBIDDEN = -1e30


def log_partition(scorer: Scorer) -> Float[Array, ""]:
    """log Z, the log of the sum of exp(score) over all orders of the sentences.

    So `scorer.log_score(order) - log_partition(scorer)` is an order's exact log likelihood. It
    works under `jit`, `vmap` and `grad`. Its cost doubles with each unit of `scorer.capacity`.

    Args:
        scorer: A `PairScorer`, a `NearnessScorer` or a weighted sum of them, with room for at most
            16 sentences.

    Examples:
        >>> from cohjax.scoring.tables import PairScorer
        >>> flat = PairScorer(3, jnp.zeros((4, 4)), jnp.zeros((3, 3)))
        >>> round(float(jnp.exp(log_partition(flat))))
        6
    """
    return _log_partition(_checked(scorer), jnp.zeros((scorer.capacity,) * 2, jnp.float32))


def marginals(scorer: Scorer) -> Marginals:
    """The exact marginals of exp(score) / Z, which are the gradients of log Z.

    It takes what `log_partition` takes, and is differentiable too. Entries for padding are 0.
    """
    return _marginals(_checked(scorer))


def _checked(scorer: Scorer) -> NearnessScorer:
    if scorer.capacity > subsets.MAX_SENTENCES:
        raise InputError(
            f"The exact posterior takes a scorer with room for at most {subsets.MAX_SENTENCES} "
            f"sentences, and this one has room for {scorer.capacity}."
        )
    return require_tables(scorer)


@jax.jit
def _marginals(tables: NearnessScorer) -> Marginals:
    def log_z(before: Array, adjacent: Array, position: Array) -> Array:
        return _log_partition(replace(tables, before=before, adjacent=adjacent), position)

    point = tables.before, tables.adjacent, jnp.zeros_like(tables.before)
    before, adjacent, position = jax.grad(log_z, (0, 1, 2))(*point)
    return Marginals(before, adjacent[:-1, :-1], position)


@jax.jit
def _log_partition(tables: NearnessScorer, position: Float[Array, "capacity capacity"]) -> Array:
    """log Z, with a further score for each sentence (row) at each position (column)."""
    capacity, count = tables.capacity, tables.count
    index = jnp.arange(capacity + 1)
    real = index < count
    before, near, position = (
        jnp.where(real[:-1, None] & real[:-1], table, 0)
        for table in (tables.before, tables.near, position)
    )
    # The padding follows the text in a fixed order, so its first sentence stands for the end.
    steps = jnp.where(index == count, tables.adjacent[:, -1:], _FORBIDDEN)
    steps = jnp.where(real, tables.adjacent, steps)
    is_padding = (~real & (index < capacity))[:, None]
    adjacent = jnp.where(is_padding, jnp.where(index == index[:, None] + 1, 0, _FORBIDDEN), steps)

    def log_sum(table: Array, ahead: Array) -> Array:
        return jax.nn.logsumexp(table[:, :, None] + ahead, axis=1)

    layers = subsets.lattice(Constraints.none(capacity))
    with jax.default_matmul_precision("highest"):
        gains = [
            subsets.gain(layer, before, near, jnp) + position[:, number, None]
            for number, layer in enumerate(layers)
        ]
    return subsets.backward(layers, adjacent, gains, log_sum, jnp)[0]
