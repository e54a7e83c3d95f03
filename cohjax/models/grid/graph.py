"""The entity graph of Guinaudeau and Strube (2013)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from cohjax.models.estimator import Estimator, Training
from cohjax.models.held_out import choose_grid_options
from cohjax.models.memo import grid_of
from cohjax.models.storage import stored
from cohjax.numerics.precision import EXACT
from cohjax.scoring.padding import Size, pad_to
from cohjax.scoring.scorer import Scorer, pytree
from cohjax.text.document import Document
from cohjax.text.grid import GridOptions

# The paper's weights for the roles X, O and S.
_ROLE_WEIGHTS = (1, 2, 3)


@pytree
class GraphScorer(Scorer):
    """Scores an order by the sum of edges[a, b] / distance(a, b) over the pairs of sentences.

    The state is how many places back each sentence stands, or 0 if it has not been placed.
    """

    edges: Float[Array, "capacity capacity"]

    @property
    def capacity(self) -> int:
        return self.edges.shape[-1]

    def start(self) -> Int[Array, " capacity"]:
        return jnp.zeros(self.capacity, jnp.int32)

    def step(
        self, state: Int[Array, " capacity"], sentence: Int[Array, ""]
    ) -> tuple[Int[Array, " capacity"], Float[Array, ""]]:
        placed = state > 0
        term = (self.edges[sentence] * placed / jnp.maximum(state, 1)).sum()
        return state + (placed | (jnp.arange(self.capacity) == sentence)), term

    def finish(self, state: Int[Array, " capacity"]) -> Float[Array, ""]:
        return jnp.float32(0)


@pytree
class GraphFeatures:
    """The roles of the entities that several sentences mention."""

    count: Int[np.ndarray, ""]
    roles: Int[np.ndarray, "capacity entities"]

    def scorer(self, parameters: Float[Array, " 3"]) -> GraphScorer:
        """Project the graph of sentences and entities onto the sentences, given roles' weights."""
        weights = jnp.pad(parameters, (1, 0))[self.roles]
        edges = jnp.dot(weights, weights.T, precision=EXACT)
        return GraphScorer(jnp.asarray(self.count), edges / self.count)


@stored("entity-graph")
@dataclass(frozen=True, eq=False)
class EntityGraph(Estimator):
    """The mean out-degree of the sentences' graph. The parameters are the weights of X, O and S."""

    @classmethod
    def fit(cls, documents: Sequence[Document], training: Training) -> Self:
        return cls.of(choose_grid_options(lambda _, options: cls.of(options), documents, training))

    @classmethod
    def of(cls, options: GridOptions) -> Self:
        """The paper's model, which learns nothing."""
        return cls(options, np.array(_ROLE_WEIGHTS, np.float32))

    def parameter_shapes(self) -> np.ndarray:
        return np.array(_ROLE_WEIGHTS)

    def features(self, document: Document, size: Size) -> GraphFeatures:
        grid = grid_of(document, self.grid_options)
        roles = pad_to(grid.roles[:, grid.salience > 1], size.sentences, size.entities)
        return GraphFeatures(np.asarray(len(document), np.int32), roles)
