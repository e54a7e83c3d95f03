"""The entity grid of Barzilay and Lapata (2005): transition frequencies, ranked by a margin."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from cohjax.models.estimator import Estimator, Training
from cohjax.models.held_out import choose_grid_options
from cohjax.models.memo import grid_of
from cohjax.models.storage import stored
from cohjax.numerics.optimise import minimise, pad_rows
from cohjax.numerics.precision import EXACT
from cohjax.scoring.padding import Size
from cohjax.scoring.scorer import Scorer, pytree
from cohjax.scoring.tables import CellFeatures
from cohjax.text.document import Document
from cohjax.text.grid import MAX_SALIENCE, Grid, GridOptions, build_grid
from cohjax.text.runs import CELL_VALUES, run_frequencies

_LENGTH = 3
_SHUFFLES = 20
# There are few weights, and a sample of this many documents settles them.
_MOST_DOCUMENTS = 1600

# An entity is salient if it is mentioned in more than one sentence.
_CLASSES = 2
_CLASS_OF_SALIENCE = np.minimum(np.arange(MAX_SALIENCE), _CLASSES - 1).astype(np.int32)
_WEIGHTS = (_CLASSES, *[CELL_VALUES] * _LENGTH)


@pytree
class FrequencyFeatures:
    """A grid, for scoring by the frequencies of its runs rather than their counts.

    Attributes:
        totals: The number of runs in each class of salience, which no order changes.
    """

    cells: CellFeatures
    totals: Float[np.ndarray, " classes"]

    def scorer(self, parameters: Float[Array, "classes 5 5 5"]) -> Scorer:
        """The scorer, given the weight of each run's frequency."""
        per_run = jnp.asarray(parameters) / self.totals[:, None, None, None]
        return self.cells.scorer(jnp.take(per_run, _CLASS_OF_SALIENCE, axis=0))


def shuffle_gaps(grid: Grid, rng: np.random.Generator) -> Float[np.ndarray, "shuffles features"]:
    """The grid's frequencies, less those of each of some shuffles of its rows."""
    rows = [grid.roles, *(rng.permutation(grid.roles) for _ in range(_SHUFFLES))]
    frequencies = np.array(
        [
            run_frequencies(replace(grid, roles=roles), _LENGTH, _CLASSES, edges=True)
            for roles in rows
        ]
    )
    return (frequencies[0] - frequencies[1:]).reshape(_SHUFFLES, -1).astype(np.float32)


def widest_margin(gaps: Float[np.ndarray, "pairs features"]) -> Float[np.ndarray, " features"]:
    """The weights of a ranking SVM. Its C is one over the mean squared length of a gap."""
    start = np.zeros(gaps.shape[1], np.float32)
    # No weights can tell apart two orders with the same frequencies.
    gaps = gaps[gaps.any(axis=1)]
    if not len(gaps):
        return start
    unit = np.sqrt((gaps**2).sum(axis=1).mean())
    return np.asarray(minimise(_hinge_loss, start, pad_rows(gaps / unit), 0.3)) / unit


def _hinge_loss(weights: Float[Array, " features"], gaps: Float[Array, "pairs features"]) -> Array:
    return jax.nn.relu(1 - jnp.dot(gaps, weights, precision=EXACT)).sum() + (weights**2).sum() / 2


@stored("ranked-grid")
@dataclass(frozen=True, eq=False)
class RankedGrid(Estimator):
    """A linear ranker. The parameters weigh the frequency of each run of three cells."""

    @classmethod
    def fit(cls, documents: Sequence[Document], training: Training) -> Self:
        estimate = partial(cls.estimate, seed=training.seed)
        options = choose_grid_options(estimate, documents, training)
        training.progress("Fitting the ranker", 0, 1, {})
        model = estimate(documents, options)
        training.progress("Fitting the ranker", 1, 1, {})
        return model

    @classmethod
    def estimate(cls, documents: Sequence[Document], options: GridOptions, seed: int) -> Self:
        """The weights that rank each document above its shuffles by the widest margin."""
        rng = np.random.default_rng(seed)
        sample = rng.permutation(len(documents))[:_MOST_DOCUMENTS]
        gaps = np.vstack([shuffle_gaps(build_grid(documents[i], options), rng) for i in sample])
        return cls(options, widest_margin(gaps).reshape(_WEIGHTS))

    def parameter_shapes(self) -> np.ndarray:
        return np.empty(_WEIGHTS)

    def features(self, document: Document, size: Size) -> FrequencyFeatures:
        grid = grid_of(document, self.grid_options)
        columns = np.bincount(_CLASS_OF_SALIENCE[grid.salience - 1], minlength=_CLASSES)
        totals = np.maximum(columns * (len(document) + 1), 1).astype(np.float32)
        return FrequencyFeatures(CellFeatures.of(grid, size), totals)
