"""Simulated annealing and posterior sampling with many chains, for texts of any length.

In each round every chain walks on a surrogate, the scorer accepts or refuses the order that it
arrives at, and the surrogate learns from the new scores.
"""

from math import ceil

import numpy as np
from jaxtyping import Float

from cohjax.search.consensus import Marginals, tally
from cohjax.search.layout import Constraints, Orders
from cohjax.search.moves import CHAINS, Visited, Walker
from cohjax.search.objective import Objective, best_distinct
from cohjax.search.surrogate import Surrogate, Tables, Terms

# The first and last temperature, in units of the spread of a term among random orders.
_HOT, _COLD = 0.2, 0.05
# After each round of annealing, this many of the worst chains start again from the best orders.
_RESTARTS = 10
# How much of its evidence the surrogate keeps each round. It should fit where the chains are now.
_MEMORY = 0.96
# A fit takes time in the cube of the length, so it waits a round for each this many items.
_ITEMS_A_FIT = 40
# A surrogate that is only fitted is flattened for sampling, so that its errors rule nothing out.
_FLATTENING = 1.4
# Sampling keeps this many orders of each chain, after a burn-in as long as for `_BURN_IN` of them.
_SAMPLES, _BURN_IN = 12, 8
# With the scorer's own tables in the surrogate, a round gains far more. Annealing then takes this
# share of the rounds, and at most this many in a run.
_GUIDED_SHARE, _MOST_GUIDED = 1 / 4, 40


class Chains:
    """Orders of the items, with the surrogate that moves them. They start afresh, at random."""

    def __init__(self, objective: Objective, limits: Constraints, rng: np.random.Generator) -> None:
        self._objective, self._limits, self._rng = objective, limits, rng
        self._guided, self._items = objective.has_tables, len(limits.items)
        self._walker = Walker(limits, rng, self._guided)
        self._learns = not objective.is_tables or self._items < len(limits.members)
        self._unfitted: list[tuple[Orders, Terms]] = []
        known = objective.tables.by_item(limits)
        self._orders, self._scores = limits.random_orders(CHAINS, rng), np.zeros(CHAINS)
        if self._guided:
            self._surrogate, terms = Surrogate(known, ridge=2.0), known.terms(self._orders)
        else:
            self._surrogate = Surrogate(known, ridge=0.02, reach=2, centred=False)
            for _ in range(min(2 + self._items // 16, _SAMPLES)):
                self._orders = limits.random_orders(CHAINS, rng)
                self._scores, terms = self._score(self._orders)
        self._spread = np.sqrt(terms.var(axis=0).sum() / self._items) + 1e-9

    def settle(self, temperature: float | None = None) -> None:
        """Bring the chains near their target by the scorer's own tables, if it has any."""
        temperature = temperature or self._spread * _HOT
        for number, heats in enumerate([(3, 2, 1.4, 1), (1, 1)] if self._guided else []):
            for heat in heats:
                self._orders, _ = self._walk(heat * temperature, np.full(CHAINS, self._items))
            self._scores, _ = self._score(self._orders)
            if number:
                self._fit()

    def anneal(self, rounds: int) -> None:
        """Cool the chains. The objective keeps the best orders that they meet."""
        visited, elite = Visited(), best_distinct(self._orders, self._scores)
        visited.add(self._orders)
        for progress in np.linspace(0, 1, rounds):
            temperature = self._spread * _HOT * (_COLD / _HOT) ** progress
            orders, _ = self._walk(temperature, self._draw_moves() - 1, visited)
            scores, _ = self._score(orders)
            visited.add(orders)
            self._accept(orders, scores, (scores - self._scores) / temperature)
            elite = best_distinct(np.vstack([elite[0], orders]), np.append(elite[1], scores))
            worst = np.argsort(self._scores, kind="stable")[: min(_RESTARTS, len(elite[0]))]
            self._orders[worst], self._scores[worst] = (rows[: len(worst)] for rows in elite)

    def sample(self, temperature: float, burn_in: int, samples: int, thinning: int) -> Marginals:
        """The marginals of exp(score / temperature), from this many orders of each chain."""
        flatter, kept = temperature * (1 if self._guided else _FLATTENING), []
        for number in range(-burn_in, samples * thinning):
            # The surrogate adapts during the burn-in, and then stays fixed.
            orders, gain = self._walk(flatter, self._draw_moves())
            scores, _ = self._score(orders, learn=number < 0)
            # Discounting the surrogate's gain makes a chain exact for the posterior (Liu, 2001).
            self._accept(orders, scores, (scores - self._scores) / temperature - gain / flatter)
            if number >= 0 and (number + 1) % thinning == 0:
                kept.append(self._limits.expand(self._orders))
        return tally(np.vstack(kept), np.full(samples * CHAINS, 1 / (samples * CHAINS)))

    def _draw_moves(self) -> np.ndarray:
        """Some chains look next door and some far away, the more so with a better surrogate."""
        exponents = self._rng.random(CHAINS) * (1 + self._guided) + (not self._learns)
        return (self._items ** exponents.clip(max=1)).astype(int)

    def _walk(
        self, temperature: float, moves: np.ndarray, avoid: Visited | None = None
    ) -> tuple[Orders, Float[np.ndarray, " chains"]]:
        tables, apart = self._surrogate.tables, self._surrogate.apart
        return self._walker.walk(tables, self._orders, temperature, moves, apart, avoid)

    def _score(self, orders: Orders, learn: bool = True) -> tuple[np.ndarray, Terms]:
        sentences = self._limits.expand(orders)
        scores, terms = self._objective.evaluate(sentences)
        terms = self._limits.by_item(sentences, terms)
        if learn and self._learns:
            self._unfitted.append((orders.copy(), terms))
            if len(self._unfitted) * _ITEMS_A_FIT >= self._items:
                self._fit()
        return scores, terms

    def _fit(self) -> None:
        if self._unfitted:
            orders, terms = map(np.vstack, zip(*self._unfitted, strict=True))
            self._surrogate.fit(orders, terms, _MEMORY ** len(self._unfitted))
            self._unfitted = []

    def _accept(self, orders: Orders, scores: np.ndarray, log_ratios: np.ndarray) -> None:
        accepted = log_ratios > -self._rng.exponential(size=CHAINS)
        self._orders[accepted], self._scores[accepted] = orders[accepted], scores[accepted]


def optimise(
    objective: Objective, limits: Constraints, effort: float, rng: np.random.Generator, once: bool
) -> None:
    """Anneal, from several starts unless `once`. The objective keeps the best orders met."""
    items, effort = len(limits.items), _effort(limits, effort)
    runs, length = 1, min(items**2 / 5, 100 + items)
    if not once:
        # From about a dozen items on, a run often settles on a lower peak, however long it is.
        length = min(length, max(20, items**2 / 10))
        runs = int(np.clip(min((items - 8) // 2, 300 // length), 1, 4))
    # Past a point, several short runs find more than one long one.
    cycles = max(1, round(runs * effort**0.75))
    if objective.has_tables:
        length = min(_GUIDED_SHARE * length, _MOST_GUIDED)
    for _ in range(cycles):
        chains = Chains(objective, limits, rng)
        chains.settle()
        chains.anneal(ceil(effort / cycles * runs * length))


def sample(
    objective: Objective,
    limits: Constraints,
    temperature: float,
    effort: float,
    rng: np.random.Generator,
) -> Marginals:
    """Estimate the marginals of exp(score / temperature)."""
    items, effort, chains = (
        len(limits.items),
        _effort(limits, effort),
        Chains(objective, limits, rng),
    )
    if not objective.has_tables:
        thinning = ceil(effort * min(items / 8, 4))
        return chains.sample(temperature, _BURN_IN * thinning, _SAMPLES, thinning)
    # A long text's rounds cost far more, so it gets fewer.
    rounds = effort * np.clip(480 / items, 4, 2 * _SAMPLES)
    samples = min(ceil(rounds), 8 * _SAMPLES)
    chains.settle(temperature)
    return chains.sample(temperature, int(rounds / 4), samples, ceil(rounds / samples))


def maximise(
    tables: Tables, objective: Objective, limits: Constraints, rng: np.random.Generator
) -> Orders:
    """One order that scores well under tables of probabilities, found by annealing on them."""
    walker, by_item = Walker(limits, rng, objective.has_tables), tables.by_item(limits)
    # Sorting by the expected number of earlier items already comes close.
    earlier = by_item.before.sum(axis=0) / limits.members.sum(axis=0)
    orders = limits.contract(objective.best_orders[np.zeros(CHAINS, int)])
    orders[1:] = np.lexsort((earlier, limits.ranks))
    for heat in (0.2, 0.1, 0):
        # The first chains are always cold, so the result is no worse than their starts.
        temperatures = heat * np.linspace(-0.1, 1, CHAINS).clip(0) + 1e-4
        orders, _ = walker.walk(by_item, orders, temperatures, np.full(CHAINS, 2 * len(earlier)))
    orders = limits.expand(orders)
    return orders[[tables.terms(orders).sum(axis=1).argmax()]]


def _effort(limits: Constraints, effort: float) -> float:
    # The surrogate cannot see which items end up beside a pin, so it guides search less well.
    return effort * (4 if limits.pins else 1)
