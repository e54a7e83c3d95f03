"""A surrogate of a scorer: tables over pairs, fitted to the orders scored so far.

Moves are proposed on the surrogate, which is far cheaper than the scorer. Each
item's term is regressed on the two items directly before it, and on which stand anywhere before it.
Every scored order gives one observation for every item, so a few hundred orders do.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from cohjax.scoring.scorer import BOUNDARY, positions_of
from cohjax.scoring.tables import PairScorer

_RIDGE = 0.02
_SOLVER_STEPS = 4


class Regression(NamedTuple):
    """A ridge regression for each item, and one for the end of the text."""

    gram: Float[Array, "capacity+1 features features"]
    moments: Float[Array, "capacity+1 features"]
    weights: Float[Array, "capacity+1 features"]

    @classmethod
    def empty(cls, capacity: int) -> "Regression":
        """The regression before any order is scored."""
        shape = (capacity + 1, 3 * capacity + 2)
        zeros = jnp.zeros(shape, jnp.float32)
        return cls(jnp.zeros(shape + shape[1:], jnp.float32), zeros, zeros)

    def observe(
        self,
        orders: Int[Array, "batch capacity"],
        terms: Float[Array, "batch capacity+1"],
        count: Int[Array, ""],
        memory: Float[Array, ""],
    ) -> "Regression":
        """Take in orders and each item's term, and fade what came earlier by `memory`."""
        capacity = orders.shape[1]
        positions = jax.vmap(positions_of, (0, None))(orders, capacity)
        place = jnp.pad(positions, ((0, 0), (0, 1)), constant_values=count).T[:, :, None]
        others = jnp.pad(positions, ((0, 0), (0, 1)), constant_values=BOUNDARY)
        # Centred, the features for "anywhere before" do not compete to explain the mean.
        earlier = jnp.where(positions < count, jnp.sign(place - positions) / 2, 0) * (place < count)
        features = jnp.concatenate(
            [others == place - 1, others == jnp.maximum(place - 2, BOUNDARY), earlier],
            axis=2,
            dtype=jnp.float32,
        )
        return Regression(
            memory * self.gram + jnp.einsum("sbf,sbg->sfg", features, features),
            memory * self.moments + (features * terms.T[:, :, None]).sum(axis=1),
            self.weights,
        )

    def improve(self) -> "Regression":
        """Move the weights towards the solution, by preconditioned conjugate gradients."""
        scale = 1 / (jnp.diagonal(self.gram, axis1=1, axis2=2) + _RIDGE)

        def times(vectors: Array) -> Array:
            return (self.gram * vectors[:, None]).sum(axis=2) + _RIDGE * vectors

        def dot(left: Array, right: Array) -> Array:
            return (left * right).sum(axis=1, keepdims=True) + 1e-20

        def step(_: Array, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            weights, residual, direction = state
            image, size = times(direction), dot(residual, scale * residual)
            length = size / dot(direction, image)
            residual -= length * image
            turn = dot(residual, scale * residual) / size
            return weights + length * direction, residual, scale * residual + turn * direction

        residual = self.moments - times(self.weights)
        start = (self.weights, residual, scale * residual)
        return self._replace(weights=jax.lax.fori_loop(0, _SOLVER_STEPS, step, start)[0])

    def surrogate(self, count: Int[Array, ""]) -> PairScorer:
        """The fitted tables."""
        rows = len(self.weights)
        adjacent, apart, before = jnp.split(self.weights.T, [rows, 2 * rows])
        return PairScorer(count, adjacent, before[:, :-1], apart=apart)
