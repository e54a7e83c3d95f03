"""One Gibbs sweep over the topics of a corpus, as a pure function.

A sentence moves many words and two transitions at once, so a product of predictive probabilities
is only a proposal. Its topic and seating are proposed together, then accepted or refused by
Metropolis-Hastings (Blunsom and Cohn, 2011).

The sentences of a block move at the same time, each seeing all counts but its own as they stood
before the block. With one lane that is no approximation.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from cohjax.inference import hdp
from cohjax.inference.corpus import Block, Corpus
from cohjax.inference.moves.grid import GridCounts, GridMove, add_events
from cohjax.inference.moves.words import Seating, WordMove
from cohjax.numerics import cells, noise
from cohjax.numerics.hmm import BOUNDARY_STATE
from cohjax.numerics.special import draw_categorical


class TopicState(NamedTuple):
    """The latent variables of one chain. The last axis has room for `states` hidden states.

    Attributes:
        topics: Each sentence's topic. Entry 0 is the boundary.
        tables: Each word's Pitman-Yor tables in each topic.
        dish_tables: The tables of the transition process that serve each state.
    """

    topics: Int[Array, " sentences+1"]
    tables: Float[Array, "vocabulary states"]
    dish_tables: Float[Array, " states"]


class SweepInfo(NamedTuple):
    """What a sweep saw.

    Attributes:
        departures: The transitions out of each state afterwards.
        log_grid: The log pseudo-likelihood of the grids, as the proposals had it.
        acceptance: The share of proposals that were accepted.
        overflowed: Whether the room for new topics ever ran short. If so, the sweep is void:
            `grow` the state that it started from, and run it again.
    """

    departures: Float[Array, " states"]
    log_grid: Float[Array, ""]
    acceptance: Float[Array, ""]
    overflowed: Bool[Array, ""]


class Counts(NamedTuple):
    """What follows from the topics, kept up to date during a sweep."""

    transitions: Float[Array, "states states"]
    customers: Float[Array, "vocabulary states"]
    hits: Float[Array, "hit_keys states"]
    chances: Float[Array, "keys states"]


class _SweepState(NamedTuple):
    topics: Int[Array, " sentences+1"]
    transitions: Float[Array, "states states"]
    seating: Seating
    grid: GridCounts
    weights: Float[Array, " states"]
    unused_weight: Float[Array, ""]
    log_grid: Float[Array, " lanes"]
    accepted: Float[Array, " lanes"]
    overflowed: Bool[Array, ""]


def start(rng: np.random.Generator, corpus: Corpus, topics: int, states: int) -> TopicState:
    """An uninformed start: each sentence in one of this many topics, at random."""
    blocks = corpus.blocks
    drawn = rng.integers(1, topics + 1, blocks.sentence.size + 1, np.int32)
    drawn[0] = BOUNDARY_STATE
    topic = drawn[blocks.sentence]
    customers = np.zeros((len(corpus.word_model), states), np.float32)
    owners = np.take_along_axis(topic, blocks.words.bag % topic.shape[1], axis=1)
    np.add.at(customers, (blocks.words.word, owners), blocks.words.copies)
    sizes = np.bincount(topic[blocks.sentence > 0], minlength=states).astype(np.float32)
    sizes[BOUNDARY_STATE] = np.count_nonzero((blocks.sentence > 0) & (blocks.after == 0))
    return TopicState(drawn, np.ceil(np.sqrt(customers)), np.ceil(np.sqrt(sizes)))  # type: ignore[arg-type]


def split_largest(rng: np.random.Generator, state: TopicState, corpus: Corpus) -> TopicState:
    """Give half of the largest topic, at random, to a new one. It is for warming up only."""
    topics, tables, dish_tables = (np.array(array) for array in state)
    real = corpus.blocks.sentence[corpus.blocks.sentence > 0]
    largest, free = np.bincount(topics[real]).argmax(), dish_tables.argmin()
    members = rng.permutation(np.sort(real[topics[real] == largest]))
    if len(members) > 1:
        topics[members[::2]] = free
        for counts in (tables, dish_tables):
            counts[..., largest] = counts[..., free] = np.ceil(counts[..., largest] / 2)
    return TopicState(topics, tables, dish_tables)  # type: ignore[arg-type]


def grow(state: TopicState, states: int) -> TopicState:
    """The same state, with room for this many hidden states."""

    def widen(array: Array) -> np.ndarray:
        return np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, states - array.shape[-1])])

    return TopicState(state.topics, widen(state.tables), widen(state.dish_tables))  # type: ignore[arg-type]


def count(corpus: Corpus, topics: Int[Array, " sentences+1"], states: int) -> Counts:
    """Count a corpus under these topics."""
    rows = (states, len(corpus.word_model), len(corpus.hit_keys), len(corpus.keys))

    def add(index: Int[Array, ""], counts: Counts) -> Counts:
        block = _block(corpus, index)
        topic, real = topics[block.sentence], (block.sentence > 0).astype(jnp.float32)
        transitions = counts.transitions.at[topics[block.before], topic].add(real)
        transitions = transitions.at[topic, BOUNDARY_STATE].add(real * (block.after == 0))
        words = block.words
        customers = cells.add(
            counts.customers, words.word, topic[words.bag % len(topic)], words.copies
        )
        grid = GridCounts(counts.hits, counts.chances)
        grid = add_events(grid, corpus, block.grid, real > 0, topic[None], real[None])
        return Counts(transitions, customers, *grid)

    empty = Counts(*(jnp.zeros((length, states), jnp.float32) for length in rows))
    return jax.lax.fori_loop(0, corpus.used, add, empty)


def sweep(
    key: PRNGKeyArray,
    state: TopicState,
    counts: Counts,
    corpus: Corpus,
    alpha: Float[Array, ""],
    gamma: Float[Array, ""],
) -> tuple[TopicState, Counts, SweepInfo]:
    """Resample the shared weights and corpus models, every sentence, and the transition tables."""
    weights_seed, corpus_seed, blocks_seed, tables_seed = jax.random.bits(key, (4,), jnp.uint32)
    alpha, gamma = jnp.float32(alpha), jnp.float32(gamma)
    corpus = jax.tree.map(jnp.asarray, corpus)  # NumPyro closes over it, as NumPy arrays.

    def move(index: Int[Array, ""], carry: _SweepState) -> _SweepState:
        seed = noise.branch(blocks_seed, index)
        return _move_block(seed, carry, _block(corpus, index), corpus, alpha, gamma)

    by_lane = jnp.zeros(corpus.blocks.sentence.shape[1], jnp.float32)
    carry = _SweepState(
        state.topics,
        counts.transitions,
        Seating.draw(corpus_seed, corpus, counts.customers, state.tables),
        GridCounts(counts.hits, counts.chances),
        *hdp.draw_weights(weights_seed, state.dish_tables, gamma),
        by_lane,
        by_lane,
        jnp.bool(False),
    )
    carry = jax.lax.fori_loop(0, corpus.used, move, carry)

    transitions, (customers, tables) = carry.transitions, carry.seating.counts()
    # Each sentence has one transition into it, and at most one to the end.
    most = 2 * len(state.topics)
    dish_tables = hdp.draw_dish_tables(tables_seed, transitions, alpha * carry.weights, most)
    departures = transitions.sum(axis=1)
    acceptance = carry.accepted.sum() / (departures.sum() - departures[BOUNDARY_STATE])
    return (
        TopicState(carry.topics, tables, dish_tables),
        Counts(transitions, customers, *carry.grid),
        SweepInfo(departures, carry.log_grid.sum(), acceptance, carry.overflowed),
    )


def _move_block(
    seed: noise.Seed,
    carry: _SweepState,
    block: Block,
    corpus: Corpus,
    alpha: Float[Array, ""],
    gamma: Float[Array, ""],
) -> _SweepState:
    """Move each sentence of a block by one Metropolis-Hastings step."""
    lanes, states = jnp.arange(len(block.sentence)), jnp.arange(len(carry.weights))
    for_accept, for_stick = noise.uniform(seed, 0, 2, len(lanes))

    # 1. Take each sentence's counts out of its old topic.
    old, before, after = (
        cells.rows(carry.topics, side) for side in (block.sentence, block.before, block.after)
    )
    words = WordMove(noise.branch(seed, 1), carry.seating, corpus, block.words, old)
    grid = GridMove(carry.grid, corpus, block.grid, old)

    # 2. Propose topic k in proportion to p(words | k) p(grid | k) p(k | before) p(after | k).
    # The first free state stands for all the topics not yet born.
    free = carry.weights == 0
    unborn = free & (states == free.argmax())
    weights = jnp.where(unborn, carry.unused_weight, carry.weights)
    between = jax.vmap(partial(hdp.log_between, carry.transitions, weights, alpha))
    log_grid = grid.log_proposal()
    logits = words.log_proposal() + log_grid + between(before, old, after)
    new = draw_categorical(noise.branch(seed, 2), logits)

    # 3. Seat the words there, and accept by the ratio of the true probabilities to the proposal's.
    opened, log_ratio = words.seat(new)
    accepted = (jnp.log(for_accept) < log_ratio + grid.log_correction(new)) & (block.sentence > 0)

    # 4. A block bears at most one topic, which takes a Beta(1, gamma) share of the unused weight.
    births = accepted & unborn[new]
    accepted &= ~births | (lanes == births.argmax())
    stick = births.any() * carry.unused_weight * jnp.maximum(1 - for_stick[0] ** (1 / gamma), 1e-7)

    # 5. Move the counts of the accepted sentences.
    both, signs = jnp.stack([old, new]), jnp.array([[-1.0], [1.0]], jnp.float32) * accepted
    transitions = cells.add(carry.transitions, before, both, signs)
    topic = jnp.where(accepted, new, old)
    return _SweepState(
        topics=carry.topics.at[block.sentence].set(topic),
        transitions=cells.add(transitions, both, after, signs),
        seating=words.moved(new, opened, accepted),
        grid=add_events(carry.grid, corpus, block.grid, new != old, both, signs),
        weights=carry.weights + unborn * stick,
        unused_weight=jnp.maximum(carry.unused_weight - stick, 1e-20),
        log_grid=carry.log_grid + log_grid[lanes, topic],
        accepted=carry.accepted + accepted,
        overflowed=carry.overflowed | (free.sum() < 2),
    )


def _block(corpus: Corpus, index: Int[Array, ""]) -> Block:
    return jax.tree.map(lambda stacked: jnp.asarray(stacked)[index], corpus.blocks)
