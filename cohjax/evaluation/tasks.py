"""Putting a batch of documents through the tasks."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from jaxtyping import Float, Int

from cohjax.errors import InputError
from cohjax.evaluation import metrics, negatives
from cohjax.evaluation.metrics import Tally
from cohjax.evaluation.permutations import Permutations
from cohjax.evaluation.summary import DocumentResult
from cohjax.ordering import OrderOptions
from cohjax.results import Ordering
from cohjax.scoring.batching import ScorerSource
from cohjax.scoring.orders import score_orders
from cohjax.text.document import Document
from cohjax.text.limits import ORDERING, SCORING


class Evaluable(Protocol):
    """The members of `cohjax.Model` that evaluation uses."""

    @property
    def estimator(self) -> ScorerSource: ...
    @property
    def pipeline(self) -> str: ...
    @property
    def decoder(self) -> str: ...
    def order_all(self, texts: Iterable[Document], **options: Any) -> Iterator[Ordering]: ...
    def warnings(self, document: Document) -> tuple[str, ...]: ...


@dataclass
class _Case:
    """A document on its way through the tasks.

    Attributes:
        document: The text in its true order.
        negatives: The orders to score against the true one, by metric.
    """

    document: Document
    negatives: dict[str, Int[np.ndarray, "_orders sentences"]] = field(default_factory=dict)
    tallies: dict[str, Tally] = field(default_factory=dict)
    order: list[int] | None = None


@dataclass(frozen=True)
class TaskRunner:
    """Runs the tasks, and collects the errors of documents that it cannot take."""

    model: Evaluable
    tasks: Collection[str]
    options: OrderOptions
    permutations: Permutations | None
    errors: list[InputError] = field(default_factory=list)

    def run(self, documents: Sequence[Document]) -> list[DocumentResult]:
        """The result for each document. One that no task can take has no tallies."""
        cases = [_Case(document) for document in documents]
        usable = [case for case in cases if self._can_score(case.document)]
        if usable:
            self._order(usable)
            for case in usable:
                self._draw_negatives(case)
            self._score(usable)
        return [
            DocumentResult(document.id, len(document), case.tallies, case.order, document.fields)
            for document, case in zip(documents, cases, strict=True)
        ]

    def _can_score(self, document: Document) -> bool:
        try:
            SCORING.check(document)
        except InputError as error:
            self.errors.append(error)
            return False
        return len(document) > 1

    def _order(self, cases: Sequence[_Case]) -> None:
        orders, calibrates = "ordering" in self.tasks, "calibration" in self.tasks
        # Sampling searches further, so other decoders are measured in a run without it.
        samples = (self.options.decode or self.model.decoder) == "consensus"
        found = self._search(cases, samples) if orders else []
        for case, truth, ordering in found:
            case.order = truth[ordering.order].tolist()
            case.tallies |= metrics.order_tallies(truth[ordering.order])
            case.negatives["search_errors"] = truth[[ordering.order, ordering.best[0].order]]
        if calibrates and not (orders and samples):
            found = self._search([case for case, _, _ in found] if orders else cases, True)
        for case, truth, ordering in found if calibrates else ():
            case.tallies |= _calibration(ordering, truth)

    def _search(
        self, cases: Sequence[_Case], confidence: bool
    ) -> list[tuple[_Case, Int[np.ndarray, " _sentences"], Ordering]]:
        """Each case that can be ordered, the true positions in its shuffle, and that ordered."""
        # The model gets a flat shuffle, so that neither layout nor a tie gives the answer away.
        seed = self.options.seed
        truths = [
            negatives.generator(case.document, seed, "ordering").permutation(len(case.document))
            for case in cases
        ]
        texts = [case.document.select(truth) for case, truth in zip(cases, truths, strict=True)]
        orderings = self.model.order_all(
            texts,
            on_error=self.errors.append,
            decode=self.options.decode,
            effort=self.options.effort,
            seed=seed,
            top=1,
            confidence=confidence,
        )
        index = {id(text): number for number, text in enumerate(texts)}
        numbered = [(index[id(ordering.document)], ordering) for ordering in orderings]
        return [(cases[number], truths[number], ordering) for number, ordering in numbered]

    def _draw_negatives(self, case: _Case) -> None:
        document, seed = case.document, self.options.seed
        if "discrimination" in self.tasks:
            try:
                fixed = self.permutations
                orders = fixed.of(document) if fixed else negatives.shuffles(document, seed)
                case.negatives["discrimination"] = orders
            except InputError as error:
                self.errors.append(error)
        if "blocks" in self.tasks:
            for size in negatives.BLOCK_SIZES:
                case.negatives[f"blocks_{size}"] = negatives.shuffles(document, seed, size)
        if "insertion" in self.tasks:
            try:
                ORDERING._replace(verb="try insertion in").check(document)
                case.negatives["insertion"] = negatives.insertions(document, seed)
            except InputError as error:
                self.errors.append(error)

    def _score(self, cases: Sequence[_Case]) -> None:
        orders = [np.vstack([np.arange(len(c.document)), *c.negatives.values()]) for c in cases]
        documents = [case.document for case in cases]
        for case, scores in zip(
            cases, score_orders(self.model.estimator, documents, orders), strict=True
        ):
            start = 1
            for name, wrong in case.negatives.items():
                if len(wrong):
                    theirs = scores[start : start + len(wrong)]
                    case.tallies[name] = _tally(name, float(scores[0]), theirs, len(case.document))
                start += len(wrong)


def _tally(name: str, true: float, scores: Float[np.ndarray, " negatives"], count: int) -> Tally:
    if name == "search_errors":
        return metrics.share(float(metrics.beats(true, scores).all()))
    if name == "insertion":
        return metrics.share(metrics.beats(true, scores.reshape(-1, count - 1)).all(axis=1).mean())
    return metrics.outcomes(true, scores)


def _calibration(ordering: Ordering, truth: Int[np.ndarray, " sentences"]) -> dict[str, Tally]:
    """The order's claims, that each pair stands this way round and each sentence in this place."""
    assert ordering.precedence is not None and ordering.confidence is not None
    order = np.array(ordering.order)
    earlier, later = (order[places] for places in np.triu_indices(len(order), 1))
    return {
        "pair_calibration": metrics.reliability(
            ordering.precedence[earlier, later], truth[earlier] < truth[later]
        ),
        "position_calibration": metrics.reliability(
            np.array(ordering.confidence), truth[order] == np.arange(len(order))
        ),
    }
