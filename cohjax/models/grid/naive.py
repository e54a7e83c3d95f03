"""The naive entity grid of Lapata and Barzilay (2005)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cohjax.models.estimator import Estimator, Training
from cohjax.models.held_out import choose_grid_options
from cohjax.models.memo import grid_of
from cohjax.models.storage import stored
from cohjax.scoring.padding import Size
from cohjax.scoring.tables import CellFeatures
from cohjax.text.document import Document
from cohjax.text.grid import MAX_SALIENCE, GridOptions, build_grid
from cohjax.text.runs import CELL_VALUES, EDGE, count_runs

_RUNS = (MAX_SALIENCE, CELL_VALUES, CELL_VALUES, CELL_VALUES)


@stored("naive-grid")
@dataclass(frozen=True, eq=False)
class NaiveGrid(Estimator):
    """Independent columns. The parameters are log P(role | salience, two previous cells)."""

    @classmethod
    def fit(cls, documents: Sequence[Document], training: Training) -> Self:
        return cls.count(documents, choose_grid_options(cls.count, documents, training))

    @classmethod
    def count(cls, documents: Sequence[Document], options: GridOptions) -> Self:
        """Estimate the probabilities, with add-one smoothing."""
        counts = np.ones(_RUNS)
        for document in documents:
            counts += count_runs(build_grid(document, options))
        roles = counts[..., :EDGE]
        # The end of the text is not predicted.
        log_probabilities = np.zeros(_RUNS, np.float32)
        log_probabilities[..., :EDGE] = np.log(roles / roles.sum(axis=-1, keepdims=True))
        return cls(options, log_probabilities)

    def parameter_shapes(self) -> np.ndarray:
        return np.empty(_RUNS)

    def features(self, document: Document, size: Size) -> CellFeatures:
        return CellFeatures.of(grid_of(document, self.grid_options), size)
