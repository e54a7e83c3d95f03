"""A training corpus as a sweep reads it: dealt into blocks of sentences that move together."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from cohjax.inference.layout.grid import BlockGrid, find_contenders, pack
from cohjax.inference.layout.places import Places, round_up
from cohjax.inference.layout.words import BlockWords
from cohjax.inference.observations import AnyArray, Observations, neighbours


class Block(NamedTuple):
    """Sentences that are resampled at the same time, one a lane. No two are neighbours.

    Attributes:
        sentence: Each lane's sentence. Sentence 0 is the boundary, and marks an empty lane.
        before: The sentence before it.
        after: The sentence after it.
        words: Their words.
        grid: Their grid events.
    """

    sentence: Int[AnyArray, "*blocks lanes"]
    before: Int[AnyArray, "*blocks lanes"]
    after: Int[AnyArray, "*blocks lanes"]
    words: BlockWords
    grid: BlockGrid


class Corpus(NamedTuple):
    """All that a sweep reads.

    Attributes:
        blocks: The stacked blocks.
        used: How many of them are not padding.
        events: All grid events, from `pack`.
        word_model: Which word model each word belongs to.
        keys: An array as long as there are keys, for its shape.
        hit_keys: Likewise for the keys up to the last that has a hit, and one for all beyond.
        concentrations: The topics' concentration in each word model.
        grid_concentration: The weight of the backoff in the grid.
    """

    blocks: Block
    used: Int[AnyArray, ""]
    events: Int[AnyArray, "bundles fields*bundle"]
    word_model: Int[AnyArray, " vocabulary"]
    keys: Bool[AnyArray, " keys"]
    hit_keys: Bool[AnyArray, " hit_keys"]
    concentrations: Float[AnyArray, " 2"]
    grid_concentration: Float[AnyArray, ""]


def default_lanes(sentences: int) -> int:
    """How many sentences to resample at once: at most 1 in 32, so that counts stay fresh."""
    return int(np.clip(2 ** np.floor(np.log2(max(sentences, 1) / 32)), 1, 256))


def deal(
    observations: Observations,
    concentrations: tuple[float, float],
    grid_concentration: float,
    lanes: int | None = None,
) -> Corpus:
    """Deal a corpus into blocks of equal work.

    Args:
        observations: The corpus.
        concentrations: The topics' concentration in each word model.
        grid_concentration: The weight of the backoff in the grid.
        lanes: The sentences in a block. With 1 the sampler is exact. The default suits the corpus.
    """
    lengths, word_model, words, events = observations
    count = int(lengths.sum())
    word_model = np.pad(word_model, (0, round_up(len(word_model) + 1) - len(word_model)))
    contends = find_contenders(events, grid_concentration)
    tokens = np.bincount(words.sentence, words.copies, count)
    work = np.column_stack([tokens, np.bincount(events.sentence, contends, count)])
    places = Places.assign(lengths, work, lanes or default_lanes(count))
    before, after = (places.by_lane(side[1:]) for side in neighbours(lengths))
    return Corpus(
        Block(
            places.numbers,
            before,
            after,
            BlockWords.of(words, word_model, places),
            BlockGrid.of(events, contends, places),
        ),
        np.asarray(places.block.max() + 1, np.int32),
        pack(events, places),
        word_model.astype(np.int32),
        np.zeros(round_up(events.key.max(initial=0) + 1), bool),
        np.zeros(round_up(events.key[events.hits > 0].max(initial=0) + 2), bool),
        np.asarray(concentrations, np.float32),
        np.asarray(grid_concentration, np.float32),
    )
