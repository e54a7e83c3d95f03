"""What every kind of model provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from enum import Flag, auto
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Protocol, Self, TypeVar

import jax
import numpy as np
from jaxtyping import Float, PyTree

from cohjax.errors import InputError, check_seed
from cohjax.models.folds import Fold, make_folds
from cohjax.models.memo import grid_of
from cohjax.models.pairs.settings import NetworkSettings
from cohjax.models.storage import check_shape
from cohjax.scoring.edits import score_edits
from cohjax.scoring.padding import Size, size_for_count, size_for_grid
from cohjax.scoring.scorer import Scorer
from cohjax.text.document import Document
from cohjax.text.grid import GridOptions

if TYPE_CHECKING:
    from cohjax.models.encoder.pretrained import Pretrained

ORDER_FEATURES = 10
# An out-of-fold model serves to fit a few numbers, so a sample of the corpus will do to train it.
_OUT_OF_FOLD_DOCUMENTS = 2000

_Estimator = TypeVar("_Estimator", bound="Estimator", covariant=True)

# Called with the stage, the steps done, the steps in all, and figures worth showing.
Progress = Callable[[str, int, int, dict[str, float]], None]


def no_progress(stage: str, done: int, total: int, figures: dict[str, float]) -> None:
    """Show nothing."""


@dataclass(frozen=True)
class Training:
    """The settings of a training run. A kind ignores those that it has no use for.

    Attributes:
        seed: Fixes every random choice.
        dev: Documents to choose settings on. Without them, training documents are held out.
        grid: The grid options, or None to choose them on held-out documents.
        chains: The number of Gibbs chains, or None for the kind's default.
        sweeps: The number of Gibbs sweeps, or None for a number that suits the corpus.
        viterbi: Score the best path of topics, as the paper does, rather than all paths.
        checkpoint: A folder where long stages keep their state, and resume from.
        progress: Receives reports of progress.
        without: The parts or groups of cues to leave out, from the kind's `ablations`.
        network: How pair networks are trained, or None to choose that on held-out documents.
        encoder: A pretrained encoder to fine-tune as one more part of `full`.
    """

    seed: int = 0
    dev: Sequence[Document] = ()
    grid: GridOptions | None = None
    chains: int | None = None
    sweeps: int | None = None
    viterbi: bool = False
    checkpoint: Path | None = None
    progress: Progress = no_progress
    without: Collection[str] = ()
    network: NetworkSettings | None = None
    encoder: "Pretrained | None" = None

    def __post_init__(self) -> None:
        check_seed(self.seed)
        for name, value in (("chains", self.chains), ("sweeps", self.sweeps)):
            if value is not None and value < 1:
                raise InputError(f"The number of {name} must be at least 1, not {value}.")

    def silent(self) -> Self:
        """The same settings, for a side run that reports nothing and keeps no checkpoint."""
        return replace(self, checkpoint=None, progress=no_progress)


class Needs(Flag):
    """What an estimator needs in order to score a text."""

    WORDS = auto()  # The normalised words of each sentence.
    SYNTAX = auto()  # Tags, dependencies and mentions, from a parser.


class CrossFit(NamedTuple, Generic[_Estimator]):
    """A trained estimator, and models like it for calibrating it.

    Attributes:
        estimator: The estimator.
        out_of_fold: Pairs of a model and a fold that it has not seen. A tiny corpus gives none.
    """

    estimator: _Estimator
    out_of_fold: Sequence[tuple[_Estimator, Fold]]


class Evidence(NamedTuple):
    """What an estimator says of the order in which a text stands.

    Attributes:
        score: The log score.
        order: `ORDER_FEATURES` numbers about each sentence's place, each of about unit size.
        order_fit: The share of small edits that the text beats, if that came at no extra cost.
    """

    score: float
    order: Float[np.ndarray, "sentences features"]
    order_fit: float | None = None


class Features(Protocol):
    """A pytree of padded arrays that describes one document."""

    def scorer(self, parameters: Any) -> Scorer:
        """Build the document's scorer, in pure JAX."""
        ...


@dataclass(frozen=True, eq=False)
class Estimator(ABC):
    """What a kind of model has learned.

    Its fields are what the model file stores: see `cohjax.models.storage` for the types allowed.

    Attributes:
        grid_options: How it reads a document's entities.
        parameters: The arrays that `Features.scorer` takes.
    """

    # The names that `Training.without` can hold.
    ablations: ClassVar[tuple[str, ...]] = ()

    grid_options: GridOptions
    parameters: PyTree

    @classmethod
    @abstractmethod
    def fit(cls, documents: Sequence[Document], training: Training) -> Self:
        """Learn from documents whose sentences are in their true order."""

    @abstractmethod
    def features(self, document: Document, size: Size) -> Features:
        """Describe a document in arrays of this size. Nothing may depend on its order."""

    @classmethod
    def cross_fit(cls, documents: Sequence[Document], training: Training) -> CrossFit[Self]:
        """Fit an estimator, and another without one fold. Dev documents need no second one."""
        estimator, folds = cls.fit(documents, training), make_folds(documents, training)[:1]
        if training.dev or not folds:
            return CrossFit(estimator, [(estimator, fold) for fold in folds])
        kept = folds[0].kept[:: -(-len(folds[0].kept) // _OUT_OF_FOLD_DOCUMENTS)]
        again = replace(training.silent(), grid=estimator.grid_options)
        return CrossFit(estimator, [(cls.fit([documents[i] for i in kept], again), folds[0])])

    @classmethod
    def check_ablations(cls, without: Collection[str]) -> None:
        """Refuse to leave out anything that this kind does not have."""
        if unknown := sorted(set(without) - set(cls.ablations)):
            raise InputError(
                f"Cannot train without {', '.join(unknown)}. "
                f"What this kind can leave out is {', '.join(cls.ablations) or 'nothing'}."
            )

    @property
    def needs(self) -> Needs:
        """What scoring needs. Without `SYNTAX`, a text does not have to be parsed."""
        return Needs.WORDS | Needs.SYNTAX

    def size(self, document: Document) -> Size:
        """The size that a document needs."""
        if Needs.SYNTAX not in self.needs:
            return size_for_count(len(document))
        return size_for_grid(grid_of(document, self.grid_options))

    def evidence(self, documents: Sequence[Document], temperature: float) -> list[Evidence]:
        """The evidence for each text's links. By default it is the margins of small edits."""
        evidence = []
        for document, edits in zip(documents, score_edits(self, documents), strict=True):
            order = np.zeros((len(document), ORDER_FEATURES), np.float32)
            order[:, :6] = edits.margins(len(document), temperature) / 2
            order[:, 6:8] = 4 * (edits.order_fit or 0) - 3, 1
            evidence.append(Evidence(edits.score, order, edits.order_fit))
        return evidence

    def sentence_vectors(
        self, documents: Sequence[Document]
    ) -> Sequence[Float[np.ndarray, "_sentences width"] | None]:
        """Vectors that are close for sentences on one subject, or None for a kind without any."""
        return [None] * len(documents)

    def calibrated_temperature(self) -> float | None:
        """The T that makes exp(score / T) a posterior over orders, if fitting has found it."""
        return None

    def with_parameters(self, parameters: PyTree) -> Self:
        """A copy with other parameters."""
        return replace(self, parameters=parameters)

    def parameter_shapes(self) -> PyTree:
        """Arrays with the shapes that the parameters must have, or None to leave them unchecked."""
        return None

    def check_arrays(self) -> None:
        """Raise `ValueError` if the arrays that a file gave do not fit together."""
        if self.parameters is not None and (expected := self.parameter_shapes()) is not None:
            jax.tree.map(
                lambda like, array: check_shape("a parameter", array, *np.shape(like)),
                expected,
                self.parameters,
            )

    def components(self) -> Sequence[Self]:
        """The terms of its score that an ensemble weights separately, each as an estimator."""
        return [self]

    def weighted(self, weights: Float[np.ndarray, " components"]) -> tuple[float, Self]:
        """A factor and an estimator whose product is the weighted sum of the components."""
        return weights[0], self

    def linked(self, parts: Sequence["Estimator"]) -> Self:
        """A copy that reads from these parts of its ensemble, if it reads from any."""
        return self
