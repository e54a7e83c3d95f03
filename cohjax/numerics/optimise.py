"""Minimising the small convex losses of the discriminative grids."""

from collections.abc import Callable
from functools import partial

import jax
import numpy as np
import optax
from jaxtyping import Array, Float, PyTree

from cohjax.scoring.padding import pad_to

_STEPS = 400


@partial(jax.jit, static_argnames="loss")
def minimise(
    loss: Callable[[Array, PyTree], Array], start: Float[Array, "*shape"], data: PyTree, rate: float
) -> Float[Array, "*shape"]:
    """The parameters that minimise `loss(parameters, data)`, by Adam on all the data at once."""
    optimiser = optax.adam(optax.cosine_decay_schedule(rate, _STEPS), b2=0.99)

    def step(_: Array, carry: tuple[Array, optax.OptState]) -> tuple[Array, optax.OptState]:
        parameters, state = carry
        updates, state = optimiser.update(jax.grad(loss)(parameters, data), state)
        return parameters + updates, state

    return jax.lax.fori_loop(0, _STEPS, step, (start, optimiser.init(start)))[0]


def pad_rows(rows: np.ndarray) -> np.ndarray:
    """Add rows of zeros up to a power of two, so that folds share a compiled shape."""
    return pad_to(rows, max(1024, 1 << (len(rows) - 1).bit_length()))
