"""The relaxed entity grid, fitted by conditional likelihood rather than by counting."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from cohjax.inference import SLOT_ROLES
from cohjax.models.estimator import Estimator, Training
from cohjax.models.grid.events import CONTEXTS, grid_events, slot_rates
from cohjax.models.grid.relaxed import RelaxedFeatures
from cohjax.models.held_out import choose_grid_options
from cohjax.models.memo import grid_of
from cohjax.models.storage import stored
from cohjax.numerics.optimise import minimise, pad_rows
from cohjax.numerics.precision import EXACT
from cohjax.scoring.padding import Size
from cohjax.scoring.pooling import HISTORIES
from cohjax.text.document import Document, Role
from cohjax.text.grid import MAX_SALIENCE, Grid, GridOptions, build_grid

PRIOR_VARIANCE = 0.25

# A cell is a salience and a history.
_CELLS = MAX_SALIENCE * HISTORIES


class SlotCounts(NamedTuple):
    """All that the likelihood needs, with a row for each sentence that has a slot.

    Attributes:
        known: How many known entities are in each cell.
        slots: How many slots of each kind they compete for.
        wins: How many slots of each kind each cell's entities filled, over all the sentences.
    """

    known: Float[np.ndarray, "sentences cells"]
    slots: Float[np.ndarray, "sentences 3"]
    wins: Float[np.ndarray, "cells 3"]

    @classmethod
    def of(cls, grid: Grid) -> "SlotCounts":
        """Count the slots of one grid."""
        events = grid_events(grid, relaxed=True)
        sentences, row = np.unique(events.sentence, return_inverse=True)
        # Every known entity has one event for each kind of slot that the sentence has.
        candidates = np.bincount(
            row * CONTEXTS + events.context, minlength=len(sentences) * CONTEXTS
        ).reshape(-1, _CELLS, len(Role))
        slots = np.zeros((len(sentences), len(Role)), np.float32)
        slots[row, events.context % len(Role)] = events.chances
        wins = np.bincount(events.context, events.hits, CONTEXTS).reshape(_CELLS, len(Role))
        return cls(candidates.max(axis=-1).astype(np.float32), slot_rates(slots), slot_rates(wins))


def _negative_log_posterior(log_weights: Float[Array, "cells 3"], counts: SlotCounts) -> Array:
    totals = jnp.dot(counts.known, jnp.exp(log_weights), precision=EXACT)
    normalisers = counts.slots * jnp.log(jnp.where(counts.slots > 0, totals, 1.0))
    penalty = (log_weights**2).sum() / (2 * PRIOR_VARIANCE)
    return normalisers.sum() - (counts.wins * log_weights).sum() + penalty


@stored("maxent-grid")
@dataclass(frozen=True, eq=False)
class MaxentGrid(Estimator):
    """Known entities compete for a sentence's slots. The parameters are their log weights."""

    @classmethod
    def fit(cls, documents: Sequence[Document], training: Training) -> Self:
        options = choose_grid_options(cls.estimate, documents, training)
        training.progress("Fitting the slots' weights", 0, 1, {})
        model = cls.estimate(documents, options)
        training.progress("Fitting the slots' weights", 1, 1, {})
        return model

    @classmethod
    def estimate(cls, documents: Sequence[Document], options: GridOptions) -> Self:
        """The weights that make the slots' fillers likeliest, under a Gaussian prior."""
        known, slots, wins = zip(
            *(SlotCounts.of(build_grid(document, options)) for document in documents), strict=True
        )
        all_wins = np.sum(wins, axis=0)
        counts = SlotCounts(pad_rows(np.vstack(known)), pad_rows(np.vstack(slots)), all_wins)
        start = np.zeros((_CELLS, SLOT_ROLES), np.float32)
        log_weights = minimise(_negative_log_posterior, start, counts, 0.2)
        return cls(options, np.asarray(log_weights).reshape(MAX_SALIENCE, HISTORIES, SLOT_ROLES))

    def parameter_shapes(self) -> np.ndarray:
        return np.empty((MAX_SALIENCE, HISTORIES, SLOT_ROLES))

    def features(self, document: Document, size: Size) -> RelaxedFeatures:
        return RelaxedFeatures.of(grid_of(document, self.grid_options), size)
