"""The relaxed entity grid of Elsner, Austerweil and Charniak (2007)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from cohjax.inference import SLOT_ROLES
from cohjax.models.estimator import Estimator, Training
from cohjax.models.grid.events import context_rates, grid_events, slot_rates
from cohjax.models.held_out import choose_grid_options
from cohjax.models.memo import grid_of
from cohjax.models.storage import stored
from cohjax.numerics.precision import EXACT
from cohjax.scoring.grid_hmm import GridHmmFeatures, GridHmmScorer
from cohjax.scoring.padding import Size
from cohjax.scoring.pooling import HISTORIES, PooledGrid
from cohjax.scoring.scorer import pytree
from cohjax.text.document import Document
from cohjax.text.grid import MAX_SALIENCE, Grid, GridOptions, build_grid

_CELLS = MAX_SALIENCE * HISTORIES


@pytree
class RelaxedFeatures:
    """A pooled grid, for scoring as an HMM with one topic.

    Attributes:
        members: For each pooled entity and history, how many columns it stands for that have each
            salience and history.
    """

    count: Int[np.ndarray, ""]
    roles: Int[np.ndarray, "capacity+1 entities"]
    mentions: Int[np.ndarray, "capacity+1 mentions"]
    members: Float[np.ndarray, "entities 16 salience*16"]

    @classmethod
    def of(cls, grid: Grid, size: Size) -> "RelaxedFeatures":
        """Pool and pad a grid."""
        pooled = PooledGrid(grid, size)
        cells = np.eye(_CELLS, dtype=np.float32).reshape(MAX_SALIENCE, HISTORIES, _CELLS)
        members = pooled.pool_histories(cells[grid.salience - 1])
        return cls(np.asarray(len(grid.roles), np.int32), pooled.roles, pooled.mentions, members)

    def scorer(self, parameters: Float[Array, "salience 16 3"]) -> GridHmmScorer:
        """The scorer, given the log weight of each salience, history and kind of slot."""
        weights = jnp.dot(self.members, jnp.exp(parameters).reshape(_CELLS, -1), precision=EXACT)
        # The two states are the boundary and the one topic. Nothing but the slots is scored.
        states = 2
        rows, entities = self.roles.shape
        features = GridHmmFeatures(
            self.count,
            self.roles,
            self.mentions,
            words=np.zeros((rows - 1, states), np.float32),
            new=np.zeros((entities, states), np.float32),
            table=jnp.stack([weights] * states, axis=-1),  # type: ignore[arg-type]
        )
        return features.scorer(jnp.ones((1, states, states), jnp.float32))


@stored("relaxed-grid")
@dataclass(frozen=True, eq=False)
class RelaxedGrid(Estimator):
    """Known entities compete for a sentence's slots. The parameters are their log weights."""

    @classmethod
    def fit(cls, documents: Sequence[Document], training: Training) -> Self:
        return cls.count(documents, choose_grid_options(cls.count, documents, training))

    @classmethod
    def count(cls, documents: Sequence[Document], options: GridOptions) -> Self:
        """Estimate how often an entity in each context fills a slot rather than loses it."""
        events = (grid_events(build_grid(d, options), relaxed=True) for d in documents)
        rates = context_rates(((e.context, e.hits, e.chances) for e in events), relaxed=True)
        return cls(options, np.log(slot_rates(rates)))

    def parameter_shapes(self) -> np.ndarray:
        return np.empty((MAX_SALIENCE, HISTORIES, SLOT_ROLES))

    def features(self, document: Document, size: Size) -> RelaxedFeatures:
        return RelaxedFeatures.of(grid_of(document, self.grid_options), size)
