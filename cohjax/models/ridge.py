"""A baseline: ridge regression from a sentence's tf-idf vector to its relative position."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import LinearOperator, lsqr

from cohjax.models.estimator import Estimator, Needs, Training
from cohjax.models.folds import make_folds
from cohjax.models.held_out import choose_by_coordinate
from cohjax.models.storage import check_shape, stored
from cohjax.scoring.padding import Size, pad_to
from cohjax.scoring.scorer import pytree
from cohjax.scoring.tables import PairScorer
from cohjax.text.document import Document, Parse
from cohjax.text.grid import GridOptions

_WORD = re.compile(r"\w\w+")


@dataclass(frozen=True)
class _Settings:
    penalty: float = 1.0


def _terms(parse: Parse) -> list[str]:
    """A sentence's words and bigrams. In a grid file, which has no words, entities stand in."""
    words = _WORD.findall(" ".join(parse.words).lower())
    return (
        [*words, *map(" ".join, pairwise(words))] if words else [m.entity for m in parse.mentions]
    )


def _tf_idf(documents: Sequence[Document], columns: dict[str, int], idf: np.ndarray) -> csr_array:
    """A row of unit length for each sentence, in proportion to (1 + log count) · idf."""
    rows = [
        [columns[term] for term in _terms(sentence.parse) if term in columns]
        for document in documents
        for sentence in document.sentences
    ]
    cells = np.repeat(np.arange(len(rows)), [*map(len, rows)]), [c for row in rows for c in row]
    vectors = csr_array((np.ones(len(cells[0])), cells), shape=(len(rows), len(idf)))
    vectors.data = (1 + np.log(vectors.data)) * idf[vectors.indices]
    return diags_array(np.maximum(vectors.power(2).sum(axis=1), 1) ** -0.5) @ vectors


@pytree
class PositionFeatures:
    """The predicted position p of each sentence, up to a constant."""

    count: Int[np.ndarray, ""]
    positions: Float[np.ndarray, " capacity"]

    def scorer(self, scale: Float[Array, ""]) -> PairScorer:
        """Score an order by -Σ (p - place / (n - 1))², up to a constant, times `scale`.

        That equals the sum of (p[b] - p[a]) / (n - 1) over the pairs with a before b.
        """
        count, positions = jnp.asarray(self.count), jnp.asarray(self.positions)
        real = jnp.arange(len(positions)) < count
        gaps = jnp.where(real & real[:, None], positions - positions[:, None], 0)
        before = scale * gaps / jnp.maximum(count - 1, 1)
        return PairScorer(count, jnp.zeros((len(real) + 1,) * 2, jnp.float32), before)


@stored("ridge")
@dataclass(frozen=True, eq=False)
class Ridge(Estimator):
    """Places each sentence by its own words. The parameter is a factor on the score.

    Attributes:
        terms: The words and bigrams that at least two training sentences have.
        idf: Each term's 1 + log((1 + sentences) / (1 + sentences that have it)).
        coefficients: Each term's coefficient.
    """

    terms: tuple[str, ...]
    idf: Float[np.ndarray, " terms"]
    coefficients: Float[np.ndarray, " terms"]

    @classmethod
    def fit(cls, documents: Sequence[Document], training: Training) -> Self:
        options = training.grid or GridOptions()
        samples = [([documents[i] for i in f.kept], f) for f in make_folds(documents, training)]
        chosen = choose_by_coordinate(
            _Settings(),
            {"penalty": (0.3, 3.0, 10.0)},
            lambda settings: ((cls.estimate(s, options, settings.penalty), f) for s, f in samples),
            training,
            "Choosing the penalty",
        )
        return cls.estimate(documents, options, chosen.penalty)

    @classmethod
    def estimate(cls, documents: Sequence[Document], options: GridOptions, penalty: float) -> Self:
        """Minimise ‖X w + b - positions‖² + penalty · ‖w‖², with positions from 0 to 1."""
        documents = [document for document in documents if len(document) > 1]
        counts = Counter(t for d in documents for s in d.sentences for t in set(_terms(s.parse)))
        terms = tuple(sorted(term for term, count in counts.items() if count > 1))
        idf = 1 + np.log((1 + sum(map(len, documents))) / np.array([1 + counts[t] for t in terms]))
        weights = np.zeros(0)
        if terms:
            vectors = _tf_idf(documents, {term: i for i, term in enumerate(terms)}, idf)
            targets = np.concatenate([np.linspace(-0.5, 0.5, len(d)) for d in documents])
            # Centring the columns fits the intercept, and this way they stay sparse.
            mean = vectors.mean(axis=0)
            centred = LinearOperator(
                vectors.shape,
                lambda w: vectors @ w - mean @ w,
                lambda r: r @ vectors - mean * r.sum(),
            )
            weights = lsqr(centred, targets, damp=penalty**0.5)[0]
        scale = np.ones((), np.float32)
        return cls(options, scale, terms, idf.astype(np.float32), weights.astype(np.float32))

    @property
    def needs(self) -> Needs:
        return Needs.WORDS

    def parameter_shapes(self) -> np.ndarray:
        return np.empty(())

    def check_arrays(self) -> None:
        super().check_arrays()
        check_shape("idf", self.idf, len(self.terms))
        check_shape("coefficients", self.coefficients, len(self.terms))

    def features(self, document: Document, size: Size) -> PositionFeatures:
        positions = _tf_idf([document], self._columns, self.idf) @ self.coefficients
        padded = pad_to(positions.astype(np.float32), size.sentences)
        return PositionFeatures(np.asarray(len(document), np.int32), padded)

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {term: column for column, term in enumerate(self.terms)}
