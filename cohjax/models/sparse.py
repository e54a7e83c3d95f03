"""Sparse matrices in the form that a model file can hold."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from jaxtyping import Int, Shaped

from cohjax.models.storage import check_shape, stored

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@stored("sparse-counts")
@dataclass(frozen=True, eq=False)
class SparseCounts:
    """A table in compressed sparse rows, or several tables that fill the same cells.

    Attributes:
        offsets: Where each row's cells start, then where the last one ends.
        columns: The column of each cell.
        values: Each table's value in each cell.
        width: The number of columns. Only `matrix` needs it.
    """

    offsets: Int[np.ndarray, " rows+1"]
    columns: Int[np.ndarray, " cells"]
    values: Shaped[np.ndarray, "*tables cells"]
    width: int = 0

    @classmethod
    def of(cls, matrix: "csr_array") -> "SparseCounts":
        """One table, from SciPy's form of it."""
        offsets, columns = matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32)
        return cls(offsets, columns, matrix.data.astype(np.float32), int(matrix.shape[1]))

    @cached_property
    def matrix(self) -> "csr_array":
        """A single table in SciPy's form, in float64."""
        from scipy.sparse import csr_array  # It is slow to import, and most kinds never need it.

        parts = self.values.astype(np.float64), self.columns, self.offsets
        return csr_array(parts, shape=(len(self.offsets) - 1, self.width))

    @classmethod
    def tally(
        cls, shape: tuple[int, int], rows: np.ndarray, columns: np.ndarray, *amounts: np.ndarray
    ) -> "SparseCounts":
        """Add up amounts by cell, one table for each series of amounts.

        Sums are rounded, and one that is not zero stays at least 1.
        """
        cells, cell_of = np.unique(rows.astype(np.int64) * shape[1] + columns, return_inverse=True)
        values = np.stack([np.bincount(cell_of, amount, len(cells)) for amount in amounts])
        offsets = np.searchsorted(cells, np.arange(shape[0] + 1, dtype=np.int64) * shape[1])
        return cls(
            offsets,
            _narrow(cells % shape[1]),
            _narrow(np.maximum(values.round(), values > 0).astype(np.int64)),
        )

    def check_layout(self, name: str, rows: int, *tables: int) -> None:
        """Raise `ValueError` unless the arrays make so many rows, of one or so many tables."""
        check_shape(f"{name}.offsets", self.offsets, rows + 1)
        check_shape(f"{name}.columns", self.columns, int(self.offsets[-1]))
        check_shape(f"{name}.values", self.values, *tables, len(self.columns))

    @property
    def rows(self) -> Int[np.ndarray, " cells"]:
        """The row of each cell."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    def cells(self, rows: Sequence[int] | np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The cells of these rows: for each, the index into `rows`, the column and the counts."""
        rows = np.asarray(rows, int)
        starts = self.offsets[rows]
        sizes = self.offsets[rows + 1] - starts
        cells = np.arange(sizes.sum()) + np.repeat(starts - sizes.cumsum() + sizes, sizes)
        which = np.repeat(np.arange(len(rows)), sizes)
        return which, self.columns[cells].astype(int), self.values[:, cells].astype(np.float32)


def _narrow(counts: np.ndarray) -> np.ndarray:
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))
