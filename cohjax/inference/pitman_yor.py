"""Hierarchical Pitman-Yor word models: a topic backs off to the corpus, and that to uniform.

A topic keeps two counts for each word: its customers (occurrences) and their tables. Table counts
are latent, and sampled. With a discount of one half, the generalised Stirling numbers that this
takes have a closed form, so it is exact at any count and needs no seating lists.

The uniform base is over an unbounded vocabulary, which keeps mass for unseen words.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, UInt

from cohjax.numerics import cells, noise
from cohjax.numerics.cells import Values
from cohjax.numerics.special import draw_gamma

DISCOUNT = 0.5
CORPUS_CONCENTRATION = 100.0
# The most copies of one word that a sentence can move: one bit each.
MAX_COPIES = 32
# A turn of a loop costs more than its arithmetic.
_COPIES_A_TURN = 4

_State = TypeVar("_State")


def word_mass(customers: Values, tables: Values, backoff: Values | float) -> Values:
    """The numerator c - d t + (theta + d T) G(w) of a word's probability, over theta + C."""
    return customers - DISCOUNT * tables + backoff


def new_table_mass(concentration: Values | float, all_tables: Values) -> Values:
    """The mass theta + d T, which a topic shares among words in proportion to the corpus model."""
    return concentration + DISCOUNT * all_tables


def corpus_masses(tables: Values) -> tuple[Values, Values]:
    """The Dirichlet posterior of the corpus model, given all topics' tables for each word.

    Returns the parameter of each word, and that of all unseen words together.
    """
    seen = tables > 0
    return seen * (tables - DISCOUNT), new_table_mass(CORPUS_CONCENTRATION, seen.sum(axis=-1))


def draw_corpus_models(
    seed: noise.Seed, tables: Float[Array, "models words"]
) -> Float[Array, "models words"]:
    """Draw each corpus model's word probabilities from their posterior."""
    seen, unseen = corpus_masses(tables)
    masses = draw_gamma(seed, jnp.column_stack([seen, unseen]))
    return masses[:, :-1] / masses.sum(axis=1, keepdims=True)


def closes_table(customers: Float[Array, " words"], tables: Float[Array, " words"]) -> Array:
    """The probability that a word's last customer sits alone: S(n-1, t-1) / S(n, t)."""
    return jnp.where(customers > 1, (tables - 1) / (2 * customers - tables - 1), 1.0)


def later_mass(mass: Values | float, copies: Values) -> Values:
    """Roughly the mass that each copy of a word meets after the first. Proposals use it."""
    return mass + 0.35 * copies


class Seats(NamedTuple):
    """How the copies of each word in a sentence sit.

    Attributes:
        tables: How many of them opened a table.
        openers: Which did: bit i stands for the copy that came i-th.
    """

    tables: Float[Array, " words"]
    openers: UInt[Array, " words"]


def unseat(
    seed: noise.Seed,
    customers: Float[Array, " words"],
    tables: Float[Array, " words"],
    copies: Float[Array, " words"],
    repeats: int,
) -> Seats:
    """Draw how the copies of each word sat in a topic, by taking them out, last first.

    Only the first `repeats` words may have several copies.
    """

    def leave(step: Array, seats: Seats, copies: Array, customers: Array, tables: Array) -> Seats:
        uniform, present = noise.uniform(seed, step, len(copies)), step < copies
        closes = present & (uniform < closes_table(customers - step, tables - seats.tables))
        openers = jnp.where(present, 2 * seats.openers + closes, seats.openers)
        return Seats(seats.tables + closes, openers)

    return _seat_each_copy(leave, repeats, copies, customers, tables)


def seat(
    seed: noise.Seed,
    mass: Float[Array, " words"],
    backoff: Float[Array, " words"],
    copies: Float[Array, " words"],
    repeats: int,
) -> Seats:
    """Seat the copies of each word in a topic, one by one.

    Args:
        seed: Fixes the seating.
        mass: `word_mass` without these copies.
        backoff: The part of it that opens a table.
        copies: How many of each word there are.
        repeats: Only this many words, the first, may have several.
    """

    def arrive(step: Array, seats: Seats, copies: Array, mass: Array, backoff: Array) -> Seats:
        uniform = noise.uniform(seed, step, len(copies))
        opens = (step < copies) & (uniform * word_mass(step, seats.tables, mass) <= backoff)
        return Seats(seats.tables + opens, seats.openers | (opens * _bit(step)))

    return _seat_each_copy(arrive, repeats, copies, mass, backoff)


def log_surplus(
    mass: Float[Array, "*topics words"],
    copies: Float[Array, " words"],
    openers: UInt[Array, "*topics words"],
) -> Float[Array, "*topics words"]:
    """The log of the masses that each word's later copies met as they sat, over `later_mass`."""

    def arrive(step: Array, surplus: Array) -> Array:
        tables = jax.lax.population_count(openers & (_bit(step) - 1))
        met = word_mass(step, tables, mass)
        return surplus * jnp.where(step < copies, met / later_mass(mass, copies), 1)

    return jnp.log(_for_later_copies(arrive, copies, jnp.ones_like(mass)))


def _seat_each_copy(visit: Callable[..., Seats], repeats: int, *given: Array) -> Seats:
    """Visit every word's first copy, and then the later ones. `given` starts with the copies."""
    empty = Seats(jnp.zeros_like(given[0]), jnp.zeros(given[0].shape, jnp.uint32))
    seats = jax.tree.map(cells.unfused, visit(jnp.int32(0), empty, *given))
    few, few_given = jax.tree.map(lambda array: array[:repeats], (seats, given))
    few = _for_later_copies(lambda step, few: visit(step, few, *few_given), few_given[0], few)
    return jax.tree.map(lambda whole, part: whole.at[:repeats].set(part), seats, few)


def _for_later_copies(
    visit: Callable[[Array, _State], _State], copies: Float[Array, " words"], state: _State
) -> _State:
    def visit_several(turn: Int[Array, ""], state: _State) -> _State:
        for step in range(1, _COPIES_A_TURN + 1):
            state = visit(turn * _COPIES_A_TURN + step, state)
        return state

    turns = jnp.ceil((copies.max() - 1) / _COPIES_A_TURN).astype(jnp.int32)
    return jax.lax.fori_loop(0, turns, visit_several, state)


def _bit(place: Int[Array, ""]) -> UInt[Array, ""]:
    return jnp.uint32(1) << place.astype(jnp.uint32)


def log_joint(
    customers: Float[np.ndarray, "words topics"],
    tables: Float[np.ndarray, "words topics"],
    concentration: float,
) -> float:
    """The log probability of the words and table counts, but for the uniform base's constant."""
    from scipy.special import gammaln  # Slow to import, and scoring has no use for it.

    def restaurants(n: np.ndarray, t: np.ndarray, concentration: float) -> float:
        n, t = n.astype(np.float64), t.astype(np.float64)
        all_n, all_t, steps = n.sum(axis=0), t.sum(axis=0), concentration / DISCOUNT
        opening = all_t * np.log(DISCOUNT) + gammaln(steps + all_t) - gammaln(steps)
        arriving = gammaln(concentration + all_n) - gammaln(concentration)
        n, t = n[n > 0], t[n > 0]
        stirling = gammaln(2 * n - t) - gammaln(t) - gammaln(n - t + 1) - (n - t) * np.log(4)
        return float((opening - arriving).sum() + stirling.sum())

    corpus = tables.sum(axis=1, keepdims=True)
    return restaurants(customers, tables, concentration) + restaurants(
        corpus, corpus > 0, CORPUS_CONCENTRATION
    )
