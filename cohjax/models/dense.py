"""The affine layer that the encoders and the link network are built from."""

from typing import Any, Self

import equinox as eqx
import numpy as np
from jaxtyping import Array, Float

from cohjax.models.storage import stored


@stored("dense")
class Dense(eqx.Module):
    """x W + b, over the last axis."""

    weight: Float[Array, "*layers inputs outputs"]
    bias: Float[Array, "*layers outputs"]

    @classmethod
    def random(cls, rng: np.random.Generator, inputs: int, outputs: int, gain: float = 1) -> Self:
        """A layer whose outputs deviate `gain` times as much as its inputs."""
        weight: Any = rng.normal(0, gain / inputs**0.5, (inputs, outputs)).astype(np.float32)
        return cls(weight, np.zeros_like(weight[0]))

    def __call__(self, x: Float[Array, "*batch inputs"]) -> Float[Array, "*batch outputs"]:
        # A CPU multiplies one tall matrix faster than a batch of short ones.
        flat = x.reshape(-1, x.shape[-1]) @ self.weight + self.bias
        return flat.reshape(*x.shape[:-1], -1)
