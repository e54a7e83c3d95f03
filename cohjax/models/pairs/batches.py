"""Packing passages into training batches of one shape."""

from collections.abc import Iterator, Sequence

import numpy as np

from cohjax.models.folds import PASSAGE_SENTENCES
from cohjax.models.pairs.features import Blocks, Example, Lengths, pack

# Several short passages share a block. Pairs are formed only within blocks.
BLOCK_ROWS = PASSAGE_SENTENCES
_BLOCKS = 8
BATCH_ROWS = _BLOCKS * BLOCK_ROWS
_LIMITS = Lengths(cues=120 * BATCH_ROWS, terms=7 * BATCH_ROWS, links=20 * BATCH_ROWS)
# A batch is closed once this many passages have failed to fit.
_PATIENCE = 8


def plan_batches(
    examples: Sequence[Example], rng: np.random.Generator
) -> Iterator[list[tuple[int, int]]]:
    """Yield batches for ever. Each lists its examples' indices and the rows that they start at."""
    needs = [example.lists.lengths for example in examples]
    waiting: list[int] = []
    while True:
        batch: list[tuple[int, int]] = []
        refused: list[int] = []
        used, lengths = [0] * _BLOCKS, _LIMITS
        while len(refused) < _PATIENCE:
            waiting = waiting or rng.permutation(len(examples)).tolist()
            index = waiting.pop()
            count = len(examples[index].similarity)
            left = Lengths(*(have - need for have, need in zip(lengths, needs[index], strict=True)))
            block = next((b for b in range(_BLOCKS) if used[b] + count <= BLOCK_ROWS), None)
            if block is None or min(left) < 0:
                refused.append(index)
            else:
                batch.append((index, block * BLOCK_ROWS + used[block]))
                used[block] += count
                lengths = left
        waiting += reversed(refused)
        yield batch


def pack_batch(examples: Sequence[Example], batch: list[tuple[int, int]]) -> Blocks:
    """The arrays of a batch that `plan_batches` gave."""
    indices, starts = zip(*batch, strict=True)
    return pack([examples[index] for index in indices], starts, (_BLOCKS, BLOCK_ROWS), _LIMITS)
