"""Computing a document's features once, for search and for the orders that it is tested on."""

import copy
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int

from cohjax.models.estimator import Estimator, Features
from cohjax.scoring.orders import score_orders
from cohjax.scoring.padding import Size
from cohjax.text.document import Document

# Features grow with the square of a text's length, so those of longer texts are not kept.
_LONGEST = 64

_Key = tuple[tuple[str, int], ...]


class SharedFeatures:
    """Remembers the features that an estimator computes.

    Search describes the sentences in an order of its choosing. No score depends on the order in
    which they were described, so later orders are renumbered to suit those features.

    Attributes:
        estimator: A copy of the estimator that remembers.
    """

    def __init__(self, estimator: Estimator) -> None:
        known: dict[tuple[_Key, Size], Features] = {}
        described: dict[_Key, Document] = {}

        def features(document: Document, size: Size) -> Features:
            if len(document) > _LONGEST:
                return estimator.features(document, size)
            key = _key(document)
            if (key, size) not in known:
                described[tuple(sorted(key))] = document
                known[key, size] = estimator.features(document, size)
            return known[key, size]

        self._described, self.estimator = described, copy.copy(estimator)
        object.__setattr__(self.estimator, "features", features)

    def score_orders(
        self, documents: Sequence[Document], orders: Sequence[Int[np.ndarray, "_orders _sentences"]]
    ) -> list[Float[np.ndarray, " _orders"]]:
        """The scores of some orders of each document."""
        versions = [self._described.get(tuple(sorted(_key(d))), d) for d in documents]
        renumbered = [
            _sorting(version)[np.argsort(_sorting(document))][rows]
            for document, version, rows in zip(documents, versions, orders, strict=True)
        ]
        return score_orders(self.estimator, versions, renumbered)


def _key(document: Document) -> _Key:
    # Rearranging a document keeps its `Parse` objects, whose identity is quick to compare.
    return tuple((sentence.text, id(sentence.parse)) for sentence in document.sentences)


def _sorting(document: Document) -> Int[np.ndarray, " sentences"]:
    return np.array(sorted(range(len(document)), key=_key(document).__getitem__))
