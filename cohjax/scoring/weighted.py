"""Weighted sums of scorers."""

from typing import Any

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from cohjax.scoring.scorer import Scorer, State, pytree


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

    def combine(self, terms: list[Float[Array, "..."]]) -> Float[Array, "..."]:
        """The weighted sum of one term from each part."""
        return sum((self.weights[i] * term for i, term in enumerate(terms)), jnp.float32(0))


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
