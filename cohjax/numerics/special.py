"""Special functions and random draws that JAX lacks, or gets wrong in float32."""

import math
from functools import reduce

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array, Float, Int

from cohjax.numerics import cells, noise

# Stirling's series is accurate to float32 from here on.
_SHIFT = 4
_ROOT_HALF_BITS = 0x3F3504F3
# log(1 + f) / f over that range, as a polynomial in f.
_LOG1P_SERIES = (
    np.polynomial.Chebyshev.interpolate(lambda f: np.log1p(f) / f, 5, (2**-0.5 - 1, 2**0.5 - 1))
    .convert(kind=np.polynomial.Polynomial)
    .coef.tolist()
)


def quick_log(x: Float[Array, "*batch"]) -> Float[Array, "*batch"]:
    """The logarithm of positive, finite, normal numbers, in a quarter of the instructions."""
    # x = (1 + f) 2^e, with 1 + f within a factor of √2 of 1.
    bits = jax.lax.bitcast_convert_type(x, jnp.int32) - _ROOT_HALF_BITS
    f = jax.lax.bitcast_convert_type((bits & 0x7FFFFF) + _ROOT_HALF_BITS, jnp.float32) - 1
    series = reduce(lambda higher, term: higher * f + term, _LOG1P_SERIES[::-1])
    return (bits >> 23) * jnp.float32(math.log(2)) + f * series


def log_rising(x: ArrayLike, n: ArrayLike) -> Float[Array, "..."]:
    """log of x (x+1) ... (x+n-1). A difference of `gammaln` loses every digit for large x."""
    x, n = jnp.asarray(x, jnp.float32), jnp.asarray(n, jnp.float32)
    low, high = x + _SHIFT, x + n + _SHIFT

    def series(y: Array) -> Array:
        return (1 / 12 - (1 / 360 - 1 / (1260 * y * y)) / (y * y)) / y

    shifted = (low - 0.5) * jnp.log1p(n / low) + n * (jnp.log(high) - 1)
    shifted += series(high) - series(low)
    return shifted - sum(
        jnp.log((1 + n / (x + i)) * (1 + n / (x + i + 1))) for i in range(0, _SHIFT, 2)
    )


def draw_categorical(seed: noise.Seed, logits: Float[Array, "rows classes"]) -> Int[Array, " rows"]:
    """Draw a class for each row by Gumbel-max. Padding the classes does not change the noise."""
    rows, classes = logits.shape
    uniform = jax.vmap(lambda row: noise.uniform(seed, row, classes))(jnp.arange(rows))
    noisy = cells.unfused(logits - quick_log(-quick_log(uniform)))
    # On a CPU, two maxima are far quicker than `argmax`.
    is_best = noisy == cells.unfused(noisy.max(axis=1, keepdims=True))
    return (is_best * jnp.arange(classes, dtype=jnp.float32)).max(axis=1).astype(jnp.int32)


def draw_gamma(seed: noise.Seed, shape: Float[Array, "*batch"]) -> Float[Array, "*batch"]:
    """Gamma variates, or 0 where the shape is not positive.

    This is Marsaglia and Tsang's method on the whole array at once. `jax.random.gamma` draws one
    variate at a time on a CPU, which would take longer than the rest of a sweep.
    """
    positive = jnp.where(shape > 0, shape, 1.0)
    centre = positive + 2 / 3

    def attempt(state: tuple[Array, Array]) -> tuple[Array, Array]:
        number, drawn = state
        for_normal, for_accept = (noise.uniform(seed, 2 * number + i, *shape.shape) for i in (0, 1))
        normal = 2**0.5 * jax.lax.erf_inv(2 * for_normal - 1)
        step = normal / jnp.sqrt(9 * centre)
        growth = step * (3 + step * (3 + step))
        accepted = jnp.log(for_accept) < normal**2 / 2 + centre * (3 * jnp.log1p(step) - growth)
        return number + 1, jnp.where((drawn == 0) & accepted, centre * (1 + growth), drawn)

    start = (jnp.int32(1), jnp.zeros_like(positive))
    _, drawn = jax.lax.while_loop(lambda state: (state[1] == 0).any(), attempt, start)
    # The loop drew with shape + 1, which is valid for small shapes too.
    drawn *= noise.uniform(seed, 0, *shape.shape) ** (1 / positive)
    return jnp.where(shape > 0, jnp.maximum(drawn, 1e-20), 0.0)
