"""Laying ragged rows out in rectangular blocks of even size."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int, Shaped


class Places(NamedTuple):
    """Where each sentence is resampled.

    Attributes:
        block: Each sentence's block.
        lane: Its lane there.
        numbers: The sentence in each place, counting from 1, or 0 for none.
    """

    block: Int[np.ndarray, " sentences"]
    lane: Int[np.ndarray, " sentences"]
    numbers: Int[np.ndarray, "blocks lanes"]

    @classmethod
    def assign(
        cls,
        lengths: Int[np.ndarray, " documents"],
        work: Float[np.ndarray, "sentences kinds"],
        lanes: int,
    ) -> "Places":
        """Give the blocks equal shares of each kind of work, and no two neighbouring sentences."""
        position = np.arange(len(work)) - np.repeat(lengths.cumsum() - lengths, lengths)
        work = work / np.maximum(work.mean(axis=0), 1)
        block, lane, used = np.zeros(len(work), int), np.zeros(len(work), int), 0
        for parity in (0, 1):
            (members,) = np.nonzero(position % 2 == parity)
            members = members[np.argsort(-work[members].sum(axis=1), kind="stable")]
            loads = np.zeros((-(-len(members) // lanes), work.shape[1]))
            for turn in range(lanes):
                dealt = members[turn * len(loads) : (turn + 1) * len(loads)]
                # Blocks are padded to the fullest, so even out each kind of work by turns.
                kind = turn % work.shape[1]
                lightest = np.argsort(loads[:, kind], kind="stable")[: len(dealt)]
                dealt = dealt[np.argsort(-work[dealt, kind], kind="stable")]
                block[dealt], lane[dealt] = used + lightest, turn
                loads[lightest] += work[dealt]
            used += len(loads)
        numbers = _spread(np.arange(len(work)) + 1, (block, lane), (round_up(used), lanes))
        return cls(block, lane, numbers)

    def by_lane(
        self, values: Shaped[np.ndarray, "sentences *rest"]
    ) -> Shaped[np.ndarray, "blocks lanes *rest"]:
        """Put each sentence's value in its place."""
        return _spread(values, (self.block, self.lane), self.numbers.shape)

    def stack(
        self,
        block: Int[np.ndarray, " rows"],
        columns: Sequence[Shaped[np.ndarray, "rows *bundle"]],
    ) -> list[Shaped[np.ndarray, "blocks *bundle room"]]:
        """Put each block's rows along the last axis, in their order and padded with zeros."""
        place = ranks(block)
        shape = (len(self.numbers), round_up(place.max(initial=0) + 1))
        stacked = (_spread(column, (block, place), shape) for column in columns)
        return [np.ascontiguousarray(np.moveaxis(column, 1, -1)) for column in stacked]


def bundle(
    groups: Int[np.ndarray, " rows"], columns: Sequence[Shaped[np.ndarray, " rows"]], size: int
) -> tuple[Int[np.ndarray, " bundles"], list[Shaped[np.ndarray, "bundles size"]]]:
    """Cut each group's rows into bundles, padded with zeros. Returns each bundle's group first.

    A sweep combines a bundle's rows in one pass over the topics, and stores none of them.
    """
    counts = -(-np.bincount(groups) // size)
    number, place = np.divmod(ranks(groups), size)
    number += (counts.cumsum() - counts)[groups]
    bundled = [_spread(column, (number, place), (counts.sum(), size)) for column in columns]
    return np.repeat(np.arange(len(counts)), counts), bundled


def ranks(groups: Int[np.ndarray, " rows"]) -> Int[np.ndarray, " rows"]:
    """How many earlier rows are of each row's group."""
    sizes, earlier = np.bincount(groups), np.empty(len(groups), int)
    starts = np.repeat(sizes.cumsum() - sizes, sizes)
    earlier[np.argsort(groups, kind="stable")] = np.arange(len(groups)) - starts
    return earlier


def round_up(length: int) -> int:
    """A length at most a sixteenth greater, or a multiple of 8, which suits vector units."""
    step = 2 ** max(int(length).bit_length() - 5, 3)
    return max(step, -(-int(length) // step) * step)


def _spread(rows: np.ndarray, index: tuple[np.ndarray, ...], shape: tuple[int, ...]) -> np.ndarray:
    spread = np.zeros(shape + rows.shape[1:], np.float32 if rows.dtype.kind == "f" else np.int32)
    spread[index] = rows
    return spread
