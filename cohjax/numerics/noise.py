"""Uniform random numbers by hashing counters.

Inner loops draw a few numbers at each step. On a CPU, JAX's own generator takes longer than the
step to run, and as long as all the rest to compile.
"""

import math

import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Float, UInt

Seed = UInt[Array, ""]


def branch(seed: ArrayLike, counter: ArrayLike) -> UInt[Array, "..."]:
    """An unrelated seed for each counter."""
    step = (jnp.asarray(counter).astype(jnp.uint32) + 1) * jnp.uint32(0x9E3779B9)
    # The finaliser of MurmurHash3.
    bits = jnp.asarray(seed, jnp.uint32) + step
    bits = (bits ^ (bits >> 16)) * jnp.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * jnp.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)


def uniform(seed: Seed, counter: ArrayLike, *shape: int) -> Float[Array, "*shape"]:
    """Numbers strictly between 0 and 1, unrelated for each counter."""
    cells = jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape)
    return ((branch(branch(seed, counter), cells) >> 9).astype(jnp.float32) + 0.5) / 2**23
