"""The two optimiser loops: on all the data at once, and on mini-batches with checkpoints.

optax is imported only when a loop runs, since a model that only scores should not wait for it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PyTree

from cohjax.numerics.checkpoint import Checkpoint
from cohjax.numerics.devices import from_first_process

if TYPE_CHECKING:
    import optax

Loss = Callable[[PyTree, PyTree], Float[Array, ""]]
# Muon is for matrices whose sides are both at least this long.
_LEAST_SIDE = 16


def _update(
    loss: Loss, optimiser: optax.GradientTransformation, state: tuple[PyTree, PyTree], data: PyTree
) -> tuple[tuple[PyTree, PyTree], Float[Array, ""]]:
    import optax

    parameters, moments = state
    value, gradients = jax.value_and_grad(loss)(parameters, data)
    updates, moments = optimiser.update(gradients, moments, parameters)
    return (optax.apply_updates(parameters, updates), moments), value


@partial(jax.jit, static_argnames=("loss", "steps", "b2", "non_negative"))
def minimise(
    loss: Loss,
    start: PyTree,
    data: PyTree,
    learning_rate: float,
    steps: int = 400,
    b2: float = 0.99,
    non_negative: bool = False,
) -> PyTree:
    """Minimise `loss(parameters, data)` by Adam with cosine decay, on all the data at once."""
    import optax

    optimiser = optax.adam(optax.cosine_decay_schedule(learning_rate, steps), b2=b2)
    if non_negative:
        optimiser = optax.chain(optimiser, optax.keep_params_nonnegative())
    state = (start, optimiser.init(start))
    return jax.lax.fori_loop(0, steps, lambda _, s: _update(loss, optimiser, s, data)[0], state)[0]


def train_on_batches(
    loss: Loss,
    parameters: PyTree,
    batches: Callable[[int], Iterable[PyTree]],
    steps: int,
    *,
    optimiser: Callable[[PyTree], optax.GradientTransformation],
    settings: PyTree,
    checkpoint: Checkpoint,
    report: Callable[[int, float], None],
    report_every: int = 20,
    compiler_options: tuple[tuple[str, Any], ...] = (),
) -> PyTree:
    """Minimise `loss(parameters, batch)` on mini-batches, and return NumPy parameters.

    Args:
        loss: A module's function. The step is compiled once for it and for `optimiser`.
        parameters: The arrays to start from. JAX arrays among them are used up.
        batches: Gives the batches from this step on, the same ones in every run.
        steps: The number of batches to train on.
        optimiser: A module's function that builds the optimiser from `settings`.
        settings: Numbers and arrays. They are traced, so other values do not compile again.
        checkpoint: Where the state is kept, and resumed from.
        report: Called with the steps done and the last loss.
        report_every: The number of steps between reports, and between chances to save.
        compiler_options: XLA's options for the step, as pairs of name and value.
    """
    start, step = _compile(loss, optimiser, compiler_options)
    fresh = (0, (parameters, jax.device_get(start(settings, parameters))))
    done, state = from_first_process(lambda: checkpoint.load(fresh), like=fresh)
    for number, batch in zip(range(int(done), steps), batches(int(done)), strict=False):
        state, value = step(settings, state, batch)
        finished = number + 1 == steps
        if number % report_every == 0 or finished:
            checkpoint.save((number + 1, state), force=finished)
            report(number + 1, float(value))
    return jax.device_get(state[0])


@cache
def _compile(
    loss: Loss,
    optimiser: Callable[[PyTree], optax.GradientTransformation],
    options: tuple[tuple[str, Any], ...],
) -> tuple[Callable, Callable]:
    def start(settings: PyTree, parameters: PyTree) -> PyTree:
        return optimiser(settings).init(parameters)

    def step(settings: PyTree, state: PyTree, batch: PyTree) -> PyTree:
        return _update(loss, optimiser(settings), state, batch)

    return jax.jit(start), jax.jit(step, donate_argnums=1, compiler_options=dict(options))


def muon(rate: optax.Schedule, b2: float, weight_decay: Any = 0.0) -> optax.GradientTransformation:
    """Muon for large matrices, which may be stacked, and Adam with this `b2` for the rest."""
    import optax

    def axes(path: tuple, weight: Array) -> optax.contrib.MuonDimensionNumbers | None:
        is_matrix = weight.ndim > 1 and min(weight.shape[-2:]) >= _LEAST_SIDE
        # A stack of biases has two axes too.
        is_matrix &= getattr(path[-1], "name", None) != "bias"
        return optax.contrib.MuonDimensionNumbers(-2, -1) if is_matrix else None

    return optax.contrib.muon(
        rate,
        ns_steps=4,
        beta=0.9,
        adam_b2=b2,
        weight_decay=weight_decay,
        adam_weight_decay=weight_decay,
        consistent_rms=0.3,
        muon_weight_dimension_numbers=partial(jax.tree.map_with_path, axes),
    )


def triangular_schedule(peak: Any, steps: Any, warm_up: float = 0.05) -> optax.Schedule:
    """A rate that rises linearly over a share of the steps, then falls linearly towards 0."""

    def rate(step: Any) -> Array:
        share = jnp.minimum((step + 1) / warm_up, (steps - step) / (1 - warm_up)) / steps
        return peak * jnp.minimum(share, 1).astype(jnp.float32)

    return rate


def pad_rows(rows: np.ndarray, least: int = 1024) -> np.ndarray:
    """Add rows of zeros up to a power of two, so that folds share a compiled shape."""
    missing = max(least, 1 << (len(rows) - 1).bit_length()) - len(rows)
    return np.pad(rows, [(0, missing)] + [(0, 0)] * (rows.ndim - 1))
