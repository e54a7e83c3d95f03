"""The best order under a grid, for certain, by dynamic programming over subsets.

For grids, and for one chain under Viterbi, the set of sentences placed, the last two of them and
the topic are a sufficient state. Forward scores and averages of chains have no such state.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from cohjax.numerics.hmm import BOUNDARY_STATE
from cohjax.scoring.grid_hmm import GridHmmScorer
from cohjax.scoring.scorer import BOUNDARY, Context, ContextScorer, Scorer
from cohjax.scoring.weighted import WeightedScorer
from cohjax.search.layout import Constraints

MAX_SUBSET_SENTENCES = 13
_CHUNK = 2048


class _Layer(NamedTuple):
    """The states with equally many sentences placed.

    Attributes:
        states: The set placed as a bit mask, the last sentence but one, and the last.
        values: The best score of each state, by the topic of its last sentence.
    """

    states: Int[np.ndarray, "states 3"]
    values: Float[np.ndarray, "states topics"]


def can_solve(scorer: Scorer, limits: Constraints) -> bool:
    """Whether `best_order` takes this scorer and these limits."""
    is_free = len(limits.items) == len(limits.members) and len(limits.groups) == 1
    return is_free and len(limits.items) <= MAX_SUBSET_SENTENCES and has_sufficient_state(scorer)


def has_sufficient_state(scorer: Scorer) -> bool:
    """Whether `best_order` can solve this scorer."""
    if isinstance(scorer, GridHmmScorer):
        chains, states, _ = scorer.transitions.shape
        # With one topic there is one path, so forward is Viterbi.
        return chains == 1 and (scorer.viterbi or states == 2)
    if isinstance(scorer, WeightedScorer):
        return all(isinstance(part, ContextScorer) for part in scorer.parts)
    return isinstance(scorer, ContextScorer)


def best_order(scorer: Scorer) -> Int[np.ndarray, " sentences"]:
    """The order with the highest score. Time and memory double with each sentence."""
    count = int(scorer.count)
    transitions = np.asarray(_log_transitions(scorer))
    start = np.where(np.arange(len(transitions)) == BOUNDARY_STATE, 0, -np.inf).astype(np.float32)
    layers = [_Layer(np.array([[0, BOUNDARY, BOUNDARY]], np.int32), start[None])]
    for _ in range(count):
        states, values = layers[-1]
        source, sentence = np.nonzero((states[:, :1] >> np.arange(count)) & 1 == 0)
        reached = np.column_stack([states[source, 0] | 1 << sentence, states[source, 2], sentence])
        scores = _extend(scorer, states[source], values[source], sentence)
        codes = (reached[:, 0] * (count + 1) + reached[:, 1]) * (count + 1) + reached[:, 2]
        order = np.argsort(codes, kind="stable")
        _, firsts = np.unique(codes[order], return_index=True)
        layers.append(_Layer(reached[order[firsts]], np.maximum.reduceat(scores[order], firsts)))

    # Walk back from the end, finding each time the state and topic that gave the best score.
    backwards, topic = [BOUNDARY], BOUNDARY_STATE
    matches = np.ones(len(layers[-1].states), bool)
    for layer, earlier in zip(layers[:0:-1], layers[-2::-1], strict=True):
        states, values = layer.states[matches], layer.values[matches]
        following = np.full(len(states), backwards[-1])
        row = _extend(scorer, states, values, following)[:, topic].argmax()
        topic = (values[row] + transitions[:, topic]).argmax()
        placed, two_back, last = states[row]
        backwards.append(last)
        matches = (earlier.states[:, 0] == placed ^ 1 << last) & (earlier.states[:, 2] == two_back)
    return np.array(backwards[:0:-1])


def _log_transitions(scorer: Scorer) -> Float[Array, "topics topics"]:
    if isinstance(scorer, GridHmmScorer):
        return jnp.log(scorer.transitions[0])
    return jnp.zeros((1, 1), jnp.float32)


def _extend(scorer: Scorer, *rows: np.ndarray) -> Float[np.ndarray, "rows topics"]:
    """The best score of each state and next sentence, by that sentence's topic."""
    chunks = []
    for first in range(0, len(rows[0]), _CHUNK):
        indices = np.arange(first, first + _CHUNK).clip(max=len(rows[0]) - 1)
        chunks.append(_extend_chunk(scorer, *(column[indices] for column in rows)))
    return np.concatenate(chunks)[: len(rows[0])]


@jax.jit
def _extend_chunk(scorer: Scorer, states: Array, values: Array, sentences: Array) -> Array:
    def extend(state: Array, value: Array, sentence: Array) -> Array:
        bits = jnp.arange(scorer.capacity).clip(max=31)
        context = Context((state[0] >> bits) & 1 == 1, state[1], state[2])
        arrived = (value[:, None] + _log_transitions(scorer)).max(axis=0)
        return arrived + _emission(scorer, context, sentence)

    return jax.vmap(extend)(states, values, sentences)


def _emission(
    scorer: Scorer, context: Context, sentence: Int[Array, ""]
) -> Float[Array, "#topics"]:
    if isinstance(scorer, ContextScorer):
        return scorer.term(context, sentence)
    if isinstance(scorer, WeightedScorer):
        return scorer.combine([_emission(part, context, sentence) for part in scorer.parts])
    assert isinstance(scorer, GridHmmScorer)
    known = (context.placed[:, None] & (scorer.roles[:-1] > 0)).any(axis=0)
    emission = scorer.log_emission(known, context.two_back, context.previous, sentence)[0]
    ends = jnp.arange(emission.size) == BOUNDARY_STATE
    return jnp.where(ends == (sentence == BOUNDARY), jnp.where(ends, 0, emission), -jnp.inf)
