"""Which method of search suits a document."""

from math import ceil
from typing import Literal

import numpy as np
from jaxtyping import Int

from cohjax.scoring.scorer import Scorer
from cohjax.search import annealing, exact, importance, subsets
from cohjax.search.consensus import Marginals, agreement, tally
from cohjax.search.layout import Constraints, Orders
from cohjax.search.objective import KEPT, Objective
from cohjax.search.surrogate import Tables

Decoder = Literal["best", "consensus", "exact"]

# With no more allowed orders than this, as for six sentences, scoring them all is quickest.
_FEW_ORDERS = 768


class Search:
    """Orders one document, by the cheapest methods that suit its scorer and its length."""

    def __init__(
        self,
        scorer: Scorer,
        limits: Constraints,
        temperature: float,
        effort: float,
        rng: np.random.Generator,
    ) -> None:
        self._scorer, self._limits, self._rng = scorer, limits, rng
        self._temperature, self._effort = temperature, effort
        self.objective = Objective(scorer)
        self._layers = subsets.lattice(limits) if subsets.is_feasible(limits) else []
        # With more items than this, a surrogate's errors add up to too much for importance weights.
        self._is_short = bool(self._layers) and len(limits.items) <= subsets.MAX_SENTENCES
        self._is_solvable = bool(self._layers) and self.objective.is_tables
        self._reweighted: tuple[Marginals, Tables] | None = None

    def run(
        self, decoder: Decoder, samples: bool, top: bool
    ) -> tuple[Int[np.ndarray, " sentences"], Marginals | None]:
        """The decoder's order, and the marginals if `samples`. The objective keeps the best."""
        objective, limits = self.objective, self._limits
        is_few = limits.count_orders() <= _FEW_ORDERS
        proves = decoder == "exact" and not self._is_solvable
        by_subsets = proves and not is_few and exact.can_solve(self._scorer, limits)
        enumerates = (is_few or proves) and not (self._is_solvable or by_subsets)

        marginals = self._enumerate() if enumerates else self._marginals() if samples else None
        agreed = self._consensus(marginals) if marginals and decoder == "consensus" else None
        if not enumerates and (top or agreed is None):
            self._optimise(thoroughly=decoder == "best")
        if by_subsets:
            objective.evaluate(exact.best_order(self._scorer)[None])
        return (objective.best_orders if agreed is None else agreed)[
            0
        ], marginals if samples else None

    def _enumerate(self) -> Marginals:
        orders = self._limits.expand(self._limits.all_orders())
        parts = np.array_split(orders, ceil(len(orders) / _FEW_ORDERS))
        scores = np.concatenate([self.objective.evaluate(part)[0] for part in parts])
        return tally(orders, importance.normalised(scores / self._temperature))

    def _marginals(self) -> Marginals:
        if self._is_solvable:
            tables = self.objective.tables.scaled(1 / self._temperature)
            return subsets.Posterior(self._layers, tables).marginals()
        if self._is_short:
            return self._reweight()[0]
        return annealing.sample(
            self.objective, self._limits, self._temperature, self._effort, self._rng
        )

    def _consensus(self, marginals: Marginals) -> Orders:
        if self._layers:
            return subsets.best_orders(self._layers, agreement(marginals), 1)
        return annealing.maximise(agreement(marginals), self.objective, self._limits, self._rng)

    def _optimise(self, thoroughly: bool) -> None:
        objective, limits = self.objective, self._limits
        if self._is_solvable:
            objective.evaluate(subsets.best_orders(self._layers, objective.tables, KEPT))
        elif self._is_short and objective.has_tables:
            _, surrogate = self._reweight()
            objective.evaluate(subsets.best_orders(self._layers, surrogate, KEPT))
            importance.climb(
                objective, limits, surrogate, ceil(self._effort * (1 + 2 * thoroughly))
            )
        else:
            annealing.optimise(objective, limits, self._effort, self._rng, once=not thoroughly)

    def _reweight(self) -> tuple[Marginals, Tables]:
        self._reweighted = self._reweighted or importance.sample(
            self.objective, self._limits, self._layers, self._temperature, self._effort, self._rng
        )
        return self._reweighted
