"""Low-rank adapters (Hu et al., 2022), which fine-tune a layer and leave its weights alone."""

from typing import Any, Self

import equinox as eqx
import numpy as np
from jaxtyping import Array, Float

from cohjax.models.dense import Dense
from cohjax.models.storage import stored


@stored("adapter")
class Adapter(eqx.Module):
    """x A B + b, with few columns in A, for each of some layers."""

    down: Float[Array, "*layers inputs rank"]
    up: Dense

    @classmethod
    def random(cls, dense: Dense, layers: int, rank: int, rng: np.random.Generator) -> Self:
        """Adapters for an affine layer, which add nothing until they are trained."""
        inputs, outputs = dense.weight.shape[-2:]
        down: Any = rng.normal(0, inputs**-0.5, (layers, inputs, rank)).astype(np.float32)
        up: Any = np.zeros((layers, rank, outputs), np.float32)
        return cls(down, Dense(up, np.zeros_like(up[:, 0])))


class Adapted(eqx.Module):
    """An affine layer plus its adapter."""

    dense: Dense
    adapter: Adapter

    def __call__(self, x: Float[Array, "*batch inputs"]) -> Float[Array, "*batch outputs"]:
        return self.dense(x) + self.adapter.up(x @ self.adapter.down)
