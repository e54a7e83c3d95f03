"""A grid cut down to what order can change: entities mentioned once are pooled by sentence."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from cohjax.numerics.cells import Values
from cohjax.scoring.padding import Size, pad_to
from cohjax.text.document import Role
from cohjax.text.grid import Grid

# A history is an entity's roles in the two previous sentences. History 0 is the empty one.
HISTORIES = len(Role) ** 2


def history_of(two_back: Values, previous: Values) -> Values:
    """The index of a pair of roles."""
    return two_back * len(Role) + previous


@dataclass(frozen=True, eq=False)
class PooledGrid:
    """A padded grid whose columns are the repeated entities, then one pool a sentence.

    An entity that is mentioned once is new wherever its sentence stands, and afterwards only
    competes for slots. So a sentence's single mentions act as one entity, with role X, whose
    table is the sum of theirs.
    """

    grid: Grid
    size: Size

    @property
    def roles(self) -> Int[np.ndarray, "capacity+1 entities"]:
        """The role of each pooled entity in each sentence. The last row and column are blank."""
        pools = Role.OTHER * np.eye(len(self.grid.roles), dtype=np.int32)
        roles = np.hstack([self.grid.roles[:, self.grid.salience > 1], pools])
        return pad_to(roles, self.size.sentences + 1, self.size.entities)

    @property
    def mentions(self) -> Int[np.ndarray, "capacity+1 mentions"]:
        """The pooled entities that each sentence mentions, padded with the blank one."""
        present = self.roles > 0
        first = np.argsort(~present, axis=1, kind="stable")[:, : self.size.mentions]
        listed = np.take_along_axis(present, first, axis=1)
        return np.where(listed, first, self.size.entities - 1).astype(np.int32)

    def pool(
        self, values: Float[np.ndarray, "columns *rest"]
    ) -> Float[np.ndarray, "entities *rest"]:
        """Pool a value for each of the grid's columns."""
        single = self.grid.salience == 1
        pooled = pad_to(values[~single], self.size.entities)
        self._pools(pooled)[:] = self._sum_by_sentence(values[single])
        return pooled

    def pool_histories(
        self, table: Float[np.ndarray, "columns 16 *rest"]
    ) -> Float[np.ndarray, "entities 16 *rest"]:
        """Pool a table over each column's histories."""
        (single,) = np.nonzero(self.grid.salience == 1)
        pooled = pad_to(table[self.grid.salience > 1], self.size.entities)
        # The histories of a single mention, in units of its role: none, previous, two back.
        reachable = history_of(np.array([0, 0, 1]), np.array([0, 1, 0]))
        histories = self.grid.roles[:, single].max(axis=0, initial=0)[:, None] * reachable
        sums = self._sum_by_sentence(table[single[:, None], histories])
        self._pools(pooled)[:, Role.OTHER * reachable] = sums
        return pooled

    def _pools(self, pooled: np.ndarray) -> np.ndarray:
        first = np.count_nonzero(self.grid.salience > 1)
        return pooled[first : first + len(self.grid.roles)]

    def _sum_by_sentence(self, singles: np.ndarray) -> np.ndarray:
        mentioned = self.grid.roles[:, self.grid.salience == 1] > 0
        return np.stack([singles[row].sum(axis=0) for row in mentioned])
