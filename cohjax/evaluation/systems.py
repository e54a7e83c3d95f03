"""What can be evaluated: a model or a user's function, behind one interface."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache
from numbers import Real
from typing import Any, Protocol, Self, TypeAlias

import numpy as np
from jaxtyping import Float, Int

from cohjax.errors import InputError
from cohjax.evaluation import TASKS
from cohjax.evaluation.permutations import checked_orders
from cohjax.evaluation.shared_features import SharedFeatures
from cohjax.evaluation.trials import sentences_of
from cohjax.models.domain import Domain
from cohjax.models.estimator import Estimator
from cohjax.ordering import OrderOptions
from cohjax.results import Ordering, Score
from cohjax.scoring.orders import tolerance
from cohjax.text.document import Document

# From a list of sentences to a score, or to an order of them.
Function: TypeAlias = Callable[[list[str]], Any]
Orders: TypeAlias = Sequence[Int[np.ndarray, "_orders _sentences"]]
Scores: TypeAlias = list[Float[np.ndarray, " _orders"]]
OnError: TypeAlias = Callable[[InputError], object]

_SCORE_TASKS = tuple(task for task in TASKS if task not in ("ordering", "calibration"))


class Evaluable(Protocol):
    """The members of `cohjax.Model` that evaluation uses."""

    @property
    def estimator(self) -> Estimator: ...
    @property
    def pipeline(self) -> str: ...
    @property
    def needs_syntax(self) -> bool: ...
    @property
    def domain(self) -> Domain: ...
    @property
    def decoder(self) -> str: ...
    def with_estimator(self, estimator: Estimator) -> Self: ...
    def score_all(self, texts: Iterable[Document]) -> Iterator[Score]: ...
    def order_all(self, texts: Iterable[Document], **options: Any) -> Iterator[Ordering]: ...
    def warnings(self, document: Document) -> tuple[str, ...]: ...


class ModelSystem:
    """A model with its search options, for one batch of documents."""

    def __init__(self, model: Evaluable, options: OrderOptions) -> None:
        self._model, self._options = model, options
        self._features = SharedFeatures(model.estimator)
        self.tolerance = tolerance
        # Sampling searches further, so other decoders are measured in a run without it.
        self.always_samples = (options.decode or model.decoder) == "consensus"

    def order(
        self, documents: Sequence[Document], confidence: bool, top: int, on_error: OnError
    ) -> Iterator[Ordering]:
        """The ordering of each document that can be ordered, with its `top` best orders."""
        options = {name: getattr(self._options, name) for name in ("decode", "effort", "seed")}
        model = self._model.with_estimator(self._features.estimator)
        return model.order_all(
            documents, on_error=on_error, top=top, confidence=confidence, **options
        )

    def score_orders(self, documents: Sequence[Document], orders: Orders) -> Scores:
        """The scores of some orders of each document."""
        return self._features.score_orders(documents, orders)

    def coherence(self, documents: Sequence[Document]) -> list[float | None]:
        """The figure that compares different texts."""
        return [score.coherence for score in self._model.score_all(documents)]


class FunctionSystem:
    """A user's function, with the methods of `ModelSystem`, for one batch of documents."""

    always_samples = False

    def __init__(self, function: Function) -> None:
        # Tasks share texts, such as the true order, and a call may be costly.
        self._call = cache(lambda sentences: _plain(function(list(sentences))))

    @staticmethod
    def tolerance(score: float) -> float:
        """Float32 rounding alone, since the scores may be as small as a text's probability."""
        return 2e-6 * abs(score)

    def suitable_tasks(self, document: Document) -> Collection[str]:
        """The tasks that the function can do, to judge by what it returns for one document."""
        is_order = isinstance(self._call(tuple(sentences_of(document))), list)
        return ("ordering",) if is_order else _SCORE_TASKS

    def order(
        self, documents: Sequence[Document], confidence: bool, top: int, on_error: OnError
    ) -> Iterator[Ordering]:
        """The function's order of each document. Leaving out a bad one would flatter it."""
        if confidence:
            raise InputError("A function gives no confidences, so it cannot do calibration.")
        for document in documents:
            sentences = sentences_of(document)
            order, name = self._call(tuple(sentences)), _about(document)
            if not isinstance(order, list):
                raise InputError(f"{name}: the task ordering needs an order, not {order!r}.")
            if all(isinstance(item, str) for item in order):
                if sorted(order) != sorted(sentences):
                    raise InputError(f"{name}: it returned other sentences than it was given.")
                by_text = np.argsort(np.array(sentences, object), kind="stable")
                order = by_text[np.argsort(np.argsort(np.array(order, object), kind="stable"))]
            (checked,) = checked_orders([order], len(document), name).tolist()
            yield Ordering(document, checked, math.nan, math.nan, False)

    def score_orders(self, documents: Sequence[Document], orders: Orders) -> Scores:
        """The function's scores for some orders of each document."""
        return [
            np.array([self._score(document, order) for order in rows.tolist()])
            for document, rows in zip(documents, orders, strict=True)
        ]

    def coherence(self, documents: Sequence[Document]) -> list[float | None]:
        """The function's score for each document. It need give none for a single sentence."""
        return [self._score(document, range(len(document))) for document in documents]

    def _score(self, document: Document, order: Iterable[int]) -> float | None:
        score = self._call(tuple(document.sentences[index].text for index in order))
        if isinstance(score, Real) and math.isfinite(score):
            return float(score)
        if len(document) == 1 and (score is None or score != score):
            return None
        raise InputError(
            f"{_about(document)}: a score must be a finite number, not {score!r}. "
            "A function that returns an order can do only the task ordering."
        )


System: TypeAlias = ModelSystem | FunctionSystem


def _plain(result: Any) -> Any:
    """A number or a list, whichever library's array or iterable the function returned."""
    if hasattr(result, "tolist"):
        return result.tolist()
    if isinstance(result, Sequence | Iterator) and not isinstance(result, str):
        return [_plain(item) for item in result]
    return result


def _about(document: Document) -> str:
    return f"The function, on {document.source or f'text {document.id}'}"
