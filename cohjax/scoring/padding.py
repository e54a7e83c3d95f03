"""The few array shapes that documents are padded to, since each new shape compiles again."""

from typing import NamedTuple

import numpy as np

from cohjax.text.grid import Grid
from cohjax.text.limits import ORDERING, SCORING

SENTENCE_CAPACITIES = (16, 32, 64, ORDERING.sentences, 512, SCORING.sentences)

# A grid has at most this many columns for each one that `Size.entities` counts.
COLUMNS_PER_ENTITY = 3


class Size(NamedTuple):
    """The room that a document's arrays have.

    Attributes:
        sentences: Room for sentences.
        entities: Room for the repeated entities, one pool of the others a sentence, and a blank.
        mentions: Room for those that one sentence mentions.
    """

    sentences: int
    entities: int
    mentions: int

    def union(self, *others: "Size") -> "Size":
        """The smallest size that holds this one and the others."""
        return Size(*(max(rooms) for rooms in zip(self, *others, strict=True)))

    @property
    def columns(self) -> int:
        """Room for all of a grid's columns."""
        return COLUMNS_PER_ENTITY * self.entities


def size_for_count(sentences: int) -> Size:
    """The usual size for this many sentences."""
    capacity = next(room for room in SENTENCE_CAPACITIES if sentences <= room)
    return Size(capacity, 3 * capacity, 16 if capacity <= 64 else 24)


def size_for_grid(grid: Grid) -> Size:
    """The usual size for a grid's length, doubled as needed if it is unusually dense."""
    sentences, columns = grid.roles.shape
    repeated = grid.roles[:, grid.salience > 1]
    entities = max(repeated.shape[1] + sentences + 1, -(-columns // COLUMNS_PER_ENTITY))
    mentions = np.count_nonzero(repeated, axis=1).max() + 1
    size = size_for_count(sentences)
    while size.entities < entities or size.mentions < mentions:
        more_entities = 2 if size.entities < entities or size.sentences <= 64 else 1
        size = Size(size.sentences, more_entities * size.entities, 2 * size.mentions)
    return size


def pad_to(array: np.ndarray, *shape: int) -> np.ndarray:
    """Pad an array's leading axes with zeros, to these lengths."""
    padded = np.zeros(shape + array.shape[len(shape) :], array.dtype)
    padded[tuple(slice(length) for length in array.shape)] = array
    return padded
