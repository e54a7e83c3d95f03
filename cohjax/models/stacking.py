"""Fitting the weights of a `WeightedScorer` on documents that its parts did not train on."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float

from cohjax.models.held_out import Fold
from cohjax.numerics.precision import EXACT
from cohjax.scoring.batching import ScorerSource
from cohjax.scoring.orders import score_orders

_STEPS = 1000
# How hard the weights are pulled to their prior, against one document's loss. It keeps them finite
# when a few documents are all ranked rightly.
_SHRINKAGE = 0.02


def part_scores(
    parts: Sequence[ScorerSource], fold: Fold
) -> Float[np.ndarray, "documents orders parts"]:
    """Each part's score for the true order and the rivals of each held-out document."""
    return np.stack([score_orders(part, fold.held_out, fold.orders) for part in parts], axis=-1)


def fit_weights(
    scores: Sequence[Float[np.ndarray, "_documents orders parts"]], prior: Sequence[float]
) -> Float[np.ndarray, " parts"]:
    """The non-negative weights under which true orders best beat their rivals.

    The loss is logistic. Rivals come from symmetric moves, which makes it conditional
    noise-contrastive estimation: the weighted sum is fitted as a log probability of orders.

    Args:
        scores: The `part_scores` of each fold, with the true order first.
        prior: The weights to use without evidence, and to shrink towards with little.
    """
    start = np.asarray(prior, np.float32)
    if not len(scores):
        return start
    joined = np.concatenate(scores)
    margins = joined[:, :1] - joined[:, 1:]
    # In units of its usual margin, every part suits the same step size. The floor keeps a part
    # that cannot tell orders apart from being weighted by its rounding errors.
    units = np.maximum(np.abs(margins).mean(axis=(0, 1)), 0.01).astype(np.float32)
    return np.asarray(_minimise(margins / units, start * units, units)) / units


@jax.jit
def _minimise(
    margins: Float[Array, "documents rivals parts"],
    prior: Float[Array, " parts"],
    units: Float[Array, " parts"],
) -> Float[Array, " parts"]:
    optimiser = optax.adam(optax.cosine_decay_schedule(0.3, _STEPS), b2=0.95)

    def loss(weights: Array) -> Array:
        misranked = jax.nn.softplus(-jnp.dot(margins, weights, precision=EXACT))
        return misranked.mean(axis=1).sum() + _SHRINKAGE * (((weights - prior) / units) ** 2).sum()

    def step(_: Array, carry: tuple[Array, optax.OptState]) -> tuple[Array, optax.OptState]:
        weights, state = carry
        updates, state = optimiser.update(jax.grad(loss)(weights), state)
        return jnp.maximum(weights + updates, 0.0), state

    return jax.lax.fori_loop(0, _STEPS, step, (prior, optimiser.init(prior)))[0]
