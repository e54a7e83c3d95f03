"""Short texts under a scorer that is more than tables: exact draws from a surrogate, corrected."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations

import numpy as np
from jaxtyping import Float

from cohjax.scoring.orders import BLOCK
from cohjax.search.consensus import Marginals, tally
from cohjax.search.layout import Constraints, Orders
from cohjax.search.objective import Objective, distinct
from cohjax.search.subsets import Layer, Posterior, lattice
from cohjax.search.surrogate import Surrogate, Tables

_BATCH = 2 * BLOCK
_RIDGE, _MEMORY = 0.3, 0.7
# The surrogate is fitted this often at most, or until this share of a batch is effective.
_MOST_FITS, _GOOD_SHARE = 2, 0.7
# At the default effort, sampling ends once its noise is that of this many independent samples of
# the posterior itself, or after this many draws.
_INDEPENDENT, _MOST_DRAWS = 500, 2048
# This many draws are shared by several temperatures.
_REWEIGHTED = 512
# Each round of climbing looks around this many of the best orders.
_PARENTS = 4


def sample(
    objective: Objective,
    limits: Constraints,
    layers: Sequence[Layer],
    temperature: float,
    effort: float,
    rng: np.random.Generator,
) -> tuple[Marginals, Tables]:
    """Estimate the marginals by importance sampling. Also returns the surrogate's tables.

    For draws from the surrogate's posterior q, with normalised weights w ∝ p / q, the estimate of
    an event f is E_q[f] + Σ (w - 1/N) f. The first term is exact, so only the correction is noisy.
    """
    surrogate = Surrogate(objective.tables, _RIDGE)

    def draw(count: int) -> tuple[Orders, np.ndarray, np.ndarray]:
        orders = proposal.sample(count, rng)
        scores, terms = objective.evaluate(orders)
        return orders, terms, (scores - surrogate.tables.terms(orders).sum(axis=1)) / temperature

    if not objective.has_tables:
        orders = limits.expand(limits.random_orders(_BATCH, rng))
        surrogate.fit(orders, objective.evaluate(orders)[1], _MEMORY)
    for fits in range(_MOST_FITS + 1):
        proposal = Posterior(layers, surrogate.tables.scaled(1 / temperature))
        orders, terms, log_ratios = draw(_BATCH)
        if fits == _MOST_FITS or 1 / (normalised(log_ratios) ** 2).sum() > _GOOD_SHARE * _BATCH:
            break
        surrogate.fit(orders, terms, _MEMORY)

    while True:
        corrections = normalised(log_ratios) - 1 / len(orders)
        if (corrections**2).sum() * _INDEPENDENT * effort < 1 or len(
            orders
        ) >= _MOST_DRAWS * effort:
            break
        more, _, more_ratios = draw(_BATCH * min(-(-len(orders) // (2 * _BATCH)), 32))
        orders, log_ratios = np.vstack([orders, more]), np.append(log_ratios, more_ratios)
    estimates = np.add(proposal.marginals(), tally(orders, corrections))
    return Marginals(*estimates.clip(0, 1)), surrogate.tables


def marginals_by_temperature(
    objective: Objective, temperatures: Float[np.ndarray, " temperatures"], rng: np.random.Generator
) -> list[Marginals]:
    """The marginals of a short text at nearby temperatures, by reweighting one set of draws."""
    limits, middle = Constraints.none(len(objective.tables.before)), float(np.median(temperatures))
    layers = lattice(limits)
    # With no effort, sampling stops as soon as it has fitted its surrogate.
    proposal = sample(objective, limits, layers, middle, 0, rng)[1].scaled(1 / middle)
    orders = Posterior(layers, proposal).sample(_REWEIGHTED, rng)
    first, copies = distinct(orders)
    orders = orders[first]
    scores = objective.terms(orders).sum(axis=1)
    offsets = np.log(np.bincount(copies)) - proposal.terms(orders).sum(axis=1)
    return [tally(orders, normalised(scores / each + offsets)) for each in temperatures]


def climb(objective: Objective, limits: Constraints, surrogate: Tables, patience: int) -> None:
    """Score the neighbours of the best orders met, until `patience` rounds find no better order.

    A neighbour swaps two adjacent blocks. The surrogate chooses which are worth scoring.
    """
    swaps = _block_swaps(len(limits.items))
    ranks = np.array(limits.ranks)
    swaps = swaps[(ranks[swaps] == ranks).all(axis=1)]
    expanded: set[bytes] = set()
    scored, idle = objective.best_orders, 0
    while idle < patience:
        fresh = [
            n for n, order in enumerate(objective.best_orders) if order.tobytes() not in expanded
        ]
        if not fresh:
            return
        parents, scores = (
            objective.best_orders[fresh[:_PARENTS]],
            objective.best_scores[fresh[:_PARENTS]],
        )
        expanded.update(parent.tobytes() for parent in parents)
        children = limits.expand(limits.contract(parents)[:, swaps].reshape(-1, len(ranks)))
        errors = scores - surrogate.terms(parents).sum(axis=1)
        predicted = surrogate.terms(children).sum(axis=1) + errors.repeat(len(swaps))
        children = children[np.argsort(-predicted, kind="stable")]
        first = np.sort(distinct(np.vstack([scored, children]))[0]) - len(scored)
        chosen, best = children[first[first >= 0][:BLOCK]], objective.best_scores[0]
        if len(chosen):
            objective.evaluate(chosen)
        scored, idle = (
            np.vstack([scored, chosen]),
            0 if objective.best_scores[0] > best else idle + 1,
        )


def normalised(log_ratios: Float[np.ndarray, " draws"]) -> Float[np.ndarray, " draws"]:
    """The softmax of log weights."""
    ratios = np.exp(log_ratios - log_ratios.max())
    return ratios / ratios.sum()


@cache
def _block_swaps(count: int) -> Orders:
    cuts = combinations(range(count + 1), 3)
    return np.array([[*range(a), *range(b, c), *range(a, b), *range(c, count)] for a, b, c in cuts])
