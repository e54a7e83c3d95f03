"""Large matrices, rounded so that a model file compresses them to a few bits a number."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import jax
import numpy as np
from jaxtyping import Float, Int8, PyTree

from cohjax.models.storage import stored

# Smaller arrays are not worth rounding.
_LEAST_SIZE = 50_000


@stored("quantised")
@dataclass(frozen=True, eq=False)
class Quantised:
    """A matrix as whole multiples of a step for each column."""

    levels: Int8[np.ndarray, "*stack rows columns"]
    steps: Float[np.ndarray, "*stack 1 columns"]

    @classmethod
    def of(cls, matrix: np.ndarray, levels_per_deviation: float) -> Self:
        """Round a matrix. It then takes about log2(4 · levels_per_deviation) bits a number."""
        steps = np.maximum(
            matrix.std(axis=-2, keepdims=True) / levels_per_deviation,
            abs(matrix).max(axis=-2, keepdims=True) / 127 + 1e-12,
        )
        return cls(np.round(matrix / steps).astype(np.int8), steps.astype(np.float32))

    def restore(self) -> Float[np.ndarray, "*stack rows columns"]:
        """The rounded matrix."""
        return self.levels * self.steps

    values = cached_property(restore)


def quantise(network: PyTree, levels_per_deviation: float, least_size: int = _LEAST_SIZE) -> PyTree:
    """A network with its large matrices rounded."""

    def leaf(array: Any) -> Any:
        is_large = isinstance(array, np.ndarray) and array.size >= least_size
        return Quantised.of(array, levels_per_deviation) if is_large else array

    return jax.tree.map(leaf, network)


def restore(network: PyTree) -> PyTree:
    """A quantised network as float arrays."""
    return jax.tree.map(lambda x: x.restore() if isinstance(x, Quantised) else x, network)
