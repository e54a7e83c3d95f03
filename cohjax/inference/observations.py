"""What the Gibbs sampler learns from: numbered words and grid events, by sentence."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from jaxtyping import Float, Int

# These are NumPy arrays as they are built, and JAX arrays inside a sweep.
AnyArray: TypeAlias = Any

# The word models of a topic: other words, and new entities.
WORD_MODELS = 2


class Words(NamedTuple):
    """The distinct words of each sentence.

    Attributes:
        sentence: The sentence's index.
        word: The word's number. The word models number theirs in one series.
        copies: How often the sentence has it.
    """

    sentence: Int[np.ndarray, " words"]
    word: Int[np.ndarray, " words"]
    copies: Float[np.ndarray, " words"]


class Chances(NamedTuple):
    """The chances that the known entities of each sentence had to take a role.

    Attributes:
        sentence: The sentence: its index in `Observations`, and its lane in a block.
        key: The number of the context and word. Key 0 stands for all that only one sentence has.
        slot: The kind of slot.
        competitors: How many entities with this key competed for the slot. Zero in the naive grid.
        hits: How many took the role.
        chances: How many chances they had.
        prior: The rate of hits to back off to.
    """

    sentence: Int[AnyArray, "*events"]
    key: Int[AnyArray, "*events"]
    slot: Int[AnyArray, "*events"]
    competitors: Float[AnyArray, "*events"]
    hits: Float[AnyArray, "*events"]
    chances: Float[AnyArray, "*events"]
    prior: Float[AnyArray, "*events"]


class Observations(NamedTuple):
    """A corpus, with its sentences numbered in one series.

    Attributes:
        lengths: The number of sentences in each document.
        word_model: The word model that each word belongs to.
        words: The words of each sentence.
        chances: The grid events of each sentence. Leave them empty for the proper model alone.
    """

    lengths: Int[np.ndarray, " documents"]
    word_model: Int[np.ndarray, " vocabulary"]
    words: Words
    chances: Chances


def neighbours(lengths: Int[np.ndarray, " documents"]) -> tuple[np.ndarray, np.ndarray]:
    """The sentence before and after each one. They count from 1, and 0 is the boundary."""
    numbers, ends = np.arange(lengths.sum() + 1), lengths.cumsum()
    before, after = numbers - 1, numbers + 1
    before[0] = before[ends - lengths + 1] = after[0] = after[ends] = 0
    return before, after
