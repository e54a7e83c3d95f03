"""Weighted sums of scorers."""

from collections.abc import Iterator
from types import ModuleType
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from cohjax.scoring.scorer import Scorer, State, pytree
from cohjax.scoring.tables import NearnessScorer, PairScorer


@pytree
class WeightedScorer(Scorer):
    """A log-linear mixture of scorers of the same document.

    Attributes:
        parts: The scorers.
        weights: What each one's score is multiplied by.
    """

    parts: tuple[Scorer, ...]
    weights: Float[Array, " parts"]

    @property
    def capacity(self) -> int:
        return self.parts[0].capacity

    def start(self) -> tuple[State, ...]:
        return tuple(part.start() for part in self.parts)

    def step(
        self, state: tuple[State, ...], sentence: Int[Array, ""]
    ) -> tuple[tuple[State, ...], Float[Array, ""]]:
        steps = [part.step(s, sentence) for part, s in zip(self.parts, state, strict=True)]
        return tuple(s for s, _ in steps), self.combine([term for _, term in steps])

    def finish(self, state: tuple[State, ...]) -> Float[Array, ""]:
        return self.combine([part.finish(s) for part, s in zip(self.parts, state, strict=True)])

    def terms(
        self, order: Int[Array, " length"], *, skip_padding: bool = False
    ) -> Float[Array, " length+1"]:
        return self.combine([part.terms(order, skip_padding=skip_padding) for part in self.parts])

    def soft_log_score(self, assignment: Float[Array, "length length"]) -> Float[Array, ""]:
        """`PairScorer.soft_log_score`, if every part is a table scorer."""
        return require_tables(self).soft_log_score(assignment)

    def combine(self, terms: list[Float[Array, "..."]]) -> Float[Array, "..."]:
        """The weighted sum of one term from each part."""
        return sum((self.weights[i] * term for i, term in enumerate(terms)), jnp.float32(0))


def split_tables(scorer: Scorer, xp: ModuleType) -> tuple[NearnessScorer | None, Scorer | None]:
    """A scorer as the sum of its tables and of its other parts. Either is None if there are none.

    Args:
        scorer: Any scorer.
        xp: `jax.numpy`, or `numpy` to compile nothing and to drop the parts that have no weight.
    """
    tables, others = [], []
    for weight, part in _weighted_parts(scorer, xp.float32(1), xp):
        if isinstance(part, PairScorer) and type(part) in (PairScorer, NearnessScorer):
            near = getattr(part, "near", np.zeros(part.before.shape, np.float32))
            tables.append([weight * xp.asarray(t) for t in (part.adjacent, part.before, near)])
        elif xp is not np or weight != 0:
            others.append((weight, part))
    sums: list[Any] = [sum(same) for same in zip(*tables, strict=True)]
    summed = NearnessScorer(scorer.count, *sums) if tables else None
    if not others:
        return summed, None
    weights, parts = zip(*others, strict=True)
    return summed, WeightedScorer(scorer.count, parts, xp.stack(weights))


def require_tables(scorer: Scorer) -> NearnessScorer:
    """A scorer that is only tables, as one `NearnessScorer`."""
    tables, others = split_tables(scorer, jnp)
    if tables is None or others is not None:
        raise TypeError(
            "This needs a table scorer: a PairScorer, a NearnessScorer or a weighted sum of them. "
            "Topics and grids are not tables over pairs of sentences."
        )
    return tables


def _weighted_parts(scorer: Scorer, weight: Any, xp: ModuleType) -> Iterator[tuple[Any, Scorer]]:
    if type(scorer) is WeightedScorer:
        for factor, part in zip(xp.asarray(scorer.weights), scorer.parts, strict=True):
            yield from _weighted_parts(part, weight * factor, xp)
    else:
        yield weight, scorer


@pytree
class WeightedFeatures:
    """The features of each part of a mixture.

    Its parameters are `{"weights": one a part, "parts": each part's own parameters}`.
    """

    parts: tuple[Any, ...]

    def scorer(self, parameters: dict[str, Any]) -> WeightedScorer:
        """The weighted sum of the parts' scorers."""
        pairs = zip(self.parts, parameters["parts"], strict=True)
        parts = tuple(features.scorer(arrays) for features, arrays in pairs)
        return WeightedScorer(parts[0].count, parts, jnp.asarray(parameters["weights"]))
