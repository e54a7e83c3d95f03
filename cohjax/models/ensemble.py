"""A weighted sum of parts, whose weights are fitted on the parts' out-of-fold scores."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import or_
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from cohjax.errors import InputError
from cohjax.models.estimator import CrossFit, Estimator, Needs, Training
from cohjax.models.folds import Fold
from cohjax.models.held_out import held_out_scores
from cohjax.models.storage import check_shape
from cohjax.numerics.optimise import minimise, pad_rows
from cohjax.numerics.precision import EXACT
from cohjax.scoring.padding import Size
from cohjax.scoring.weighted import WeightedFeatures
from cohjax.text.document import Document

# How hard the weights are pulled to their prior, against one passage's loss. It keeps them finite
# when a few passages are all ranked rightly.
_SHRINKAGE = 0.02


@dataclass(frozen=True, eq=False)
class FittedPart:
    """A trained part, and what it takes to weight it.

    Attributes:
        estimator: The part.
        out_of_fold: For each fold, a model like it that has not seen the fold. A part that is
            trained only once holds out the first few folds, and lists itself for each of those.
        prior: The usual weight of each of its `components`.
        optimistic: Whether the out-of-fold models still owe something to their folds.
    """

    estimator: Estimator
    out_of_fold: Sequence[Estimator]
    prior: tuple[float, ...]
    optimistic: bool = False


@dataclass(frozen=True, eq=False)
class Stacking:
    """What the parts of an ensemble are trained from.

    Attributes:
        documents: The corpus.
        training: The settings, with the grid options chosen.
        folds: The folds that the weights are fitted on. A tiny corpus has none.
    """

    documents: Sequence[Document]
    training: Training
    folds: Sequence[Fold]

    def refit(
        self, estimate: Callable[[list[Document]], Estimator], prior: float, stage: str
    ) -> FittedPart:
        """Train a cheap part on the corpus, and again for each fold."""
        subsets: list[Iterable[int]] = [range(len(self.documents))]
        subsets += [] if self.training.dev else [fold.kept for fold in self.folds]
        models = []
        for subset in subsets:
            models.append(estimate([self.documents[index] for index in subset]))
            self.training.progress(stage, len(models), len(subsets), {})
        return FittedPart(models[0], models if self.training.dev else models[1:], (prior,))


# A part of an ensemble is a function that trains it.
Part = Callable[[Stacking], FittedPart]


@dataclass(frozen=True, eq=False)
class Ensemble(Estimator):
    """A weighted sum of parts. The parameters are those of `WeightedFeatures`.

    Attributes:
        names: The name of each part.
        shells: The parts without their parameters or each other, so that nothing is stored twice.
    """

    names: tuple[str, ...]
    shells: tuple[Estimator, ...]

    @classmethod
    @abstractmethod
    def available_parts(cls, training: Training) -> Mapping[str, Part]:
        """The parts by name, in the order in which they are trained."""

    @classmethod
    @abstractmethod
    def prepare(cls, documents: Sequence[Document], training: Training) -> Stacking:
        """Choose the grid options and the folds that all the parts share."""

    @classmethod
    def fit(
        cls, documents: Sequence[Document], training: Training, without: Collection[str] = ()
    ) -> Self:
        """Learn from documents in their true order. `without` adds to `training.without`."""
        training = replace(training, without=(*training.without, *without))
        return cls.cross_fit(documents, training).estimator

    @classmethod
    def cross_fit(cls, documents: Sequence[Document], training: Training) -> CrossFit[Self]:
        cls.check_ablations(training.without)
        available = cls.available_parts(training)
        names = tuple(name for name in available if name not in training.without)
        if not names:
            raise InputError(f"Cannot train without {', '.join(available)}: one part must remain.")
        stacking = cls.prepare(documents, training)
        fitted = [available[name](stacking) for name in names]
        # Only the folds that every part has held out can weigh them against each other.
        by_fold = zip(*(part.out_of_fold for part in fitted), strict=False)
        out_of_fold = list(zip(by_fold, stacking.folds, strict=False))
        scores = []
        for parts, fold in out_of_fold:
            scores.append(component_scores(parts, fold))
            training.progress("Weighting the parts", len(scores), len(out_of_fold), {})
        shares = _weights_by_part(fitted, scores)

        def assemble(parts: Sequence[Estimator]) -> Any:
            weighted = (part.weighted(share) for part, share in zip(parts, shares, strict=True))
            weights, parts = zip(*weighted, strict=True)
            parameters = {
                "weights": np.array(weights, np.float32),
                "parts": tuple(part.parameters for part in parts),
            }
            shells = tuple(part.linked(()).with_parameters(None) for part in parts)
            assert stacking.training.grid is not None
            return cls(stacking.training.grid, parameters, names, shells)

        estimator = assemble([part.estimator for part in fitted])
        return CrossFit(estimator, [(assemble(parts), fold) for parts, fold in out_of_fold])

    @cached_property
    def parts(self) -> tuple[Estimator, ...]:
        """The models that `names` lists, each of which can also score alone."""
        pairs = zip(self.shells, self.parameters["parts"], strict=True)
        parts = [shell.with_parameters(parameters) for shell, parameters in pairs]
        return tuple(part.linked(parts) for part in parts)

    @property
    def needs(self) -> Needs:
        return reduce(or_, (part.needs for part in self.parts))

    def check_arrays(self) -> None:
        check_shape("weights", self.parameters["weights"], len(self.names))
        for part in self.parts:
            part.check_arrays()

    def calibrated_temperature(self) -> float:
        # The weights were fitted as a log probability.
        return 1.0

    def size(self, document: Document) -> Size:
        return Size.union(*(part.size(document) for part in self.parts))

    def features(self, document: Document, size: Size) -> WeightedFeatures:
        return WeightedFeatures(tuple(part.features(document, size) for part in self.parts))


@dataclass(frozen=True, eq=False)
class ScaledTables(Estimator):
    """A part that sums several tables, each multiplied by its entry of `parameters["scales"]`."""

    def components(self) -> list[Self]:
        return [self.weighted(scales)[1] for scales in np.eye(len(self.parameters["scales"]))]

    def weighted(self, weights: Float[np.ndarray, " components"]) -> tuple[float, Self]:
        return 1.0, self.with_parameters({**self.parameters, "scales": weights.astype(np.float32)})


def component_scores(
    parts: Sequence[Estimator], fold: Fold
) -> Float[np.ndarray, "passages orders components"]:
    """The score of each of a fold's orders under each component of these parts."""
    components = [component for part in parts for component in part.components()]
    return np.stack([held_out_scores([(component, fold)]) for component in components], axis=-1)


def _weights_by_part(parts: Sequence[FittedPart], scores: Sequence[np.ndarray]) -> list[np.ndarray]:
    prior, sizes = np.concatenate([part.prior for part in parts]), [len(p.prior) for p in parts]
    weights = fit_weights(scores, prior)
    honest = np.repeat([not part.optimistic for part in parts], sizes)
    if honest.any() and not honest.all():
        # Optimism about doubles a part's weight, so go half way to the weights without the part.
        weights[honest] += fit_weights([fold[..., honest] for fold in scores], prior[honest])
        weights /= 2
    return np.split(weights, np.cumsum(sizes)[:-1])


def fit_weights(
    scores: Sequence[Float[np.ndarray, "_passages orders components"]],
    prior: Sequence[float] | np.ndarray,
) -> Float[np.ndarray, " components"]:
    """The weights w ≥ 0 that minimise the logistic loss log(1 + exp(w · (negative - true))).

    Negative orders come from symmetric moves, which makes this conditional noise-contrastive
    estimation: the weighted sum is fitted as a log probability of orders.

    Args:
        scores: The `component_scores` of each fold, with the true order first.
        prior: The weights to use without evidence, and to shrink towards with little.
    """
    start = np.array(prior, np.float32)
    if not len(scores):
        return start
    joined = np.concatenate(scores)
    margins = joined[:, :1] - joined[:, 1:]
    # In units of its usual margin, every component suits the same step size. The floor keeps one
    # that cannot tell orders apart from being weighted by its rounding errors.
    units = np.maximum(np.abs(margins).mean(axis=(0, 1)), 0.01).astype(np.float32)
    data = (pad_rows(margins / units, 64), start * units, units)
    weights = minimise(_loss, start * units, data, 0.3, steps=1000, b2=0.95, non_negative=True)
    return np.asarray(weights) / units


def _loss(weights: Float[Array, " components"], data: tuple[Array, Array, Array]) -> Array:
    margins, prior, units = data
    misranked = jax.nn.softplus(-jnp.dot(margins, weights, precision=EXACT))
    return misranked.mean(axis=1).sum() + _SHRINKAGE * (((weights - prior) / units) ** 2).sum()
