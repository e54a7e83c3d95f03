"""Simulated annealing and posterior sampling, as one loop over many chains.

In each round every chain walks on a surrogate of the scorer, the scorer itself judges where it
arrived, and the surrogate learns from that judgement.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, UInt

from cohjax.numerics import noise
from cohjax.scoring.orders import BLOCK, batch_terms
from cohjax.scoring.scorer import Scorer
from cohjax.search.layout import Layout
from cohjax.search.moves import random_walk
from cohjax.search.surrogate import Regression

CHAINS = BLOCK
# Room for this many orders a chain: all 720 orders of six sentences, or samples of more.
SAMPLES = 12
# How many of the best orders are kept.
KEPT = 64

# The first and last temperature, in units of the spread of a term among random orders.
_HOT, _COLD = 0.2, 0.05
# After each round of annealing, this many of the worst chains start again from the best orders.
_RESTARTS = 10
# How much of its evidence the surrogate keeps each round. It should fit where the chains are now.
_MEMORY = 0.96
# Samples are proposed from a flatter surrogate, so that its errors rule out no likely order.
_FLATTENING = 1.4
# Sampling waits this many times `thinning` rounds before it keeps a sample.
_BURN_IN = 8
# Scored orders are remembered in a hash table, so that annealing does not score them again.
_HASH_BITS = 14


class Schedule(NamedTuple):
    """How long each phase lasts. These are data, so that no effort compiles again.

    Attributes:
        opening: Rounds that score the given orders.
        annealing: Rounds that anneal.
        cycles: How often to open and anneal, each time afresh.
        thinning: Rounds for each sample of the posterior, or 0 for no sampling.
        moves: Moves on the surrogate in a round.
        temperature: The posterior is proportional to exp(score / temperature).
    """

    opening: Int[Array, ""]
    annealing: Int[Array, ""]
    cycles: Int[Array, ""]
    thinning: Int[Array, ""]
    moves: Int[Array, ""]
    temperature: Float[Array, ""]


class Scored(NamedTuple):
    """Orders of items with their scores."""

    orders: Int[Array, "*batch capacity"]
    scores: Float[Array, " *batch"]


class _State(NamedTuple):
    chains: Scored
    elite: Scored
    best: Scored
    seen: Scored
    regression: Regression
    spread: Float[Array, ""]
    scored: UInt[Array, " slots"]


def anneal(
    seed: noise.Seed,
    scorer: Scorer,
    layout: Layout,
    opening: Int[Array, "samples chains capacity"],
    schedule: Schedule,
) -> tuple[Scored, Scored]:
    """Search for the best orders, then sample the posterior.

    Returns:
        The best distinct orders met, best first, and then the samples, or the opening orders if
        nothing was sampled.
    """
    cycle_rounds = schedule.opening + schedule.annealing
    searching = schedule.cycles * cycle_rounds
    # Sampling opens afresh too: chains and a surrogate that start at a peak are slow to leave it.
    sampling_from = searching + schedule.opening + _BURN_IN * schedule.thinning
    capacity = opening.shape[-1]

    def play(number: Int[Array, ""], state: _State) -> _State:
        for_reach, for_accept = noise.uniform(seed, 2 * number, 2, CHAINS)
        cycle, turn = jnp.divmod(number, cycle_rounds)
        opens = (turn < schedule.opening) & (cycle <= schedule.cycles)
        anneals, samples = ~opens & (number < searching), ~opens & (number >= searching)
        progress = (turn - schedule.opening) / jnp.maximum(schedule.annealing - 1, 1)
        cooled = state.spread * _HOT * (_COLD / _HOT) ** progress
        temperature = jnp.where(samples, schedule.temperature, cooled)

        def stale(orders: Array) -> Bool[Array, " chains"]:
            hashes = _hash(orders)
            return anneals & (state.scored[_slot(hashes)] == hashes)

        # Some chains look next door and some far away.
        reach = schedule.moves**for_reach
        orders, surrogate_gain = random_walk(
            noise.branch(seed, 2 * number + 1),
            state.regression.surrogate(layout.items),
            layout.ranks,
            state.chains.orders,
            jnp.full(CHAINS, temperature * jnp.where(samples, _FLATTENING, 1)),
            ~opens * (reach.astype(jnp.int32) - anneals),
            stale,
        )
        orders = jnp.where(opens, opening[(cycle * schedule.opening + turn) % SAMPLES], orders)
        sentences = jax.vmap(layout.expand)(orders)
        terms = batch_terms(scorer, sentences)
        proposed = Scored(orders, terms.sum(axis=1))

        # Discounting the surrogate's own gain makes a chain exact for the posterior (Liu, 2001).
        gain = (
            proposed.scores
            - state.chains.scores
            - jnp.where(samples, surrogate_gain / _FLATTENING, 0)
        )
        allowance = -temperature * jnp.log(for_accept)
        chains = _where(opens | (gain > -allowance), proposed, state.chains)
        # A cycle builds on its own best orders only, so that it can find another peak.
        afresh = opens & (turn == 0)
        elite = state.elite._replace(scores=jnp.where(afresh, -jnp.inf, state.elite.scores))
        elite, best = _merge(elite, proposed), _merge(state.best, proposed)
        standing = (chains.scores < chains.scores[:, None]).sum(axis=1)
        restarts = jax.tree.map(lambda rows: rows[standing], elite)
        chains = _where(anneals & (standing < _RESTARTS), restarts, chains)

        by_item = jax.vmap(layout.by_item)(sentences, terms)
        regression = jax.lax.cond(
            # The surrogate adapts to the posterior during the burn-in, and then stays fixed.
            (number >= sampling_from) | (schedule.annealing == 0),
            lambda: state.regression,
            lambda: state.regression.observe(
                orders, by_item, layout.items, ~afresh * _MEMORY
            ).improve(),
        )
        spread = jnp.sqrt(by_item.var(axis=0).sum() / jnp.maximum(layout.items, 1)) + 1e-9

        sample = (number - sampling_from) // jnp.maximum(schedule.thinning, 1)
        row = jnp.where(opens, turn, sample.clip(0))
        seen = jax.tree.map(
            lambda rows, new: rows.at[row].set(jnp.where(anneals, rows[row], new)),
            state.seen,
            chains,
        )
        scored = (~afresh * state.scored).at[_slot(_hash(orders))].set(_hash(orders))
        return _State(
            chains, elite, best, seen, regression, jnp.where(opens, spread, state.spread), scored
        )

    def unscored(orders: Array) -> Scored:
        return Scored(orders, jnp.full(orders.shape[:-1], -jnp.inf, jnp.float32))

    start = _State(
        unscored(opening[0]),
        unscored(opening[0, :KEPT]),
        unscored(opening[0, :KEPT]),
        unscored(opening),
        Regression.empty(capacity),
        jnp.float32(1),
        jnp.zeros(2**_HASH_BITS, jnp.uint32),
    )
    rounds = jnp.where(
        schedule.thinning > 0, sampling_from + SAMPLES * schedule.thinning, searching
    )
    end = jax.lax.fori_loop(0, rounds, play, start)
    return end.best, end.seen


def _where(condition: Bool[Array, " chains"], chosen: Scored, other: Scored) -> Scored:
    return Scored(
        jnp.where(condition[:, None], chosen.orders, other.orders),
        jnp.where(condition, chosen.scores, other.scores),
    )


def _merge(best: Scored, more: Scored) -> Scored:
    """The best distinct orders of both."""
    orders, scores = (jnp.concatenate(pair) for pair in zip(best, more, strict=True))
    hashes, rows = _hash(orders), jnp.arange(len(orders))
    repeats = (hashes == hashes[:, None]) & (rows < rows[:, None]) & (scores > -jnp.inf)
    scores, top = jax.lax.top_k(jnp.where(repeats.any(axis=1), -jnp.inf, scores), KEPT)
    return Scored(orders[top], scores)


def _hash(orders: Int[Array, "batch capacity"]) -> UInt[Array, " batch"]:
    multipliers = np.random.default_rng(0).integers(2**32, size=orders.shape[1], dtype=np.uint32)
    return (orders.astype(jnp.uint32) * multipliers).sum(axis=1, dtype=jnp.uint32)


def _slot(hashes: UInt[Array, " batch"]) -> UInt[Array, " batch"]:
    return hashes >> (32 - _HASH_BITS)
