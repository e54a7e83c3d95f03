"""The infinite HMM's transitions: a hierarchical Dirichlet process (Teh et al., 2006).

Each state's row of transition probabilities is a Dirichlet process around shared weights, with
concentration alpha. The weights are a stick-breaking process with concentration gamma. The end of
a sequence is one more dish of that process.
"""

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from cohjax.numerics import cells, noise
from cohjax.numerics.cells import Values
from cohjax.numerics.hmm import BOUNDARY_STATE
from cohjax.numerics.special import draw_gamma, log_rising, quick_log


def transition_probability(
    count: Values, departures: Values, weight: Values, alpha: Values | float
) -> Values:
    """The predictive probability of a transition: (n(j, k) + alpha beta(k)) / (n(j) + alpha)."""
    return (count + alpha * weight) / (departures + alpha)


def draw_weights(
    seed: noise.Seed, dish_tables: Float[Array, " states"], gamma: Float[Array, ""]
) -> tuple[Float[Array, " states"], Float[Array, ""]]:
    """Draw the shared weight of each state in use, and of all the others together."""
    masses = draw_gamma(seed, jnp.append(gamma, dish_tables))
    weights = masses / masses.sum()
    return weights[1:], weights[0]


def draw_dish_tables(
    seed: noise.Seed,
    counts: Float[Array, "states states"],
    prior: Float[Array, " states"],
    most: int,
) -> Float[Array, " states"]:
    """Draw the number of tables that serve each state, over all rows.

    Args:
        seed: Fixes the draw.
        counts: The transition counts.
        prior: alpha times the shared weights.
        most: A bound on the number of transitions.
    """
    sizes = counts.T.astype(jnp.int32)
    starts = sizes.cumsum() - sizes.ravel()
    cell = jnp.repeat(jnp.arange(sizes.size), sizes.ravel(), total_repeat_length=most)
    earlier, dish_prior = jnp.arange(most) - starts[cell], prior[cell // len(prior)]
    opens = noise.uniform(seed, 0, most) * (dish_prior + earlier) <= dish_prior
    so_far = jnp.pad(opens.cumsum(), (1, 0))[sizes.sum(axis=1).cumsum()]
    return jnp.diff(so_far, prepend=0).astype(jnp.float32)


def log_between(
    counts: Float[Array, "states states"],
    weights: Float[Array, " states"],
    alpha: Float[Array, ""],
    before: Int[Array, ""],
    current: Int[Array, ""],
    after: Int[Array, ""],
) -> Float[Array, " states"]:
    """The log probability of the two transitions through each state, in place of the current."""
    states = jnp.arange(len(weights))
    removed, repeats = states == current, states == before
    into = counts[before] - removed - (before == current) * (states == after)
    onward = cells.rows(cells.unfused(counts.T), after) - removed - (after == current) * repeats
    departures = cells.unfused(counts.sum(axis=1)) - removed - repeats
    # The second transition is drawn with the first one already counted.
    first = transition_probability(into, departures[before], weights, alpha)
    second = transition_probability(
        onward + (repeats & (before == after)), departures + repeats, weights[after], alpha
    )
    return jnp.where(
        (states == BOUNDARY_STATE) | (weights == 0), -jnp.inf, quick_log(first * second)
    )


def log_concentration_likelihood(
    alpha: Float[Array, ""],
    gamma: Float[Array, ""],
    departures: Float[Array, " states"],
    dish_tables: Float[Array, " states"],
) -> Float[Array, ""]:
    """The terms of the joint probability of states and tables that involve alpha and gamma."""
    tables, dishes = dish_tables.sum(), (dish_tables > 0).sum()
    rows = tables * jnp.log(alpha) - log_rising(alpha, departures).sum()
    return rows + dishes * jnp.log(gamma) - log_rising(gamma, tables)
