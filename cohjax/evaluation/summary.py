"""What an evaluation found, for each document and over all of them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cohjax.evaluation.metrics import BINS, Tally, calibration_error, first_share
from cohjax.evaluation.negatives import BLOCK_SIZES
from cohjax.evaluation.resampling import Statistic, bootstrap_interval


class Metric(NamedTuple):
    """How a metric is named, written and computed from its tally."""

    label: str
    style: str = ".1%"
    statistic: Statistic = first_share
    is_contest: bool = False


METRICS = {
    "tau": Metric("Kendall's tau", ".3f"),
    "exact_match": Metric("Exact match"),
    "neighbours": Metric("Correct neighbours"),
    "search_errors": Metric("Search errors"),
    "discrimination": Metric("Discrimination", is_contest=True),
    **{f"blocks_{size}": Metric(f"Blocks of {size}", is_contest=True) for size in BLOCK_SIZES},
    "insertion": Metric("Insertion"),
    "pair_calibration": Metric("Calibration error, pairs", ".3f", calibration_error),
    "position_calibration": Metric("Calibration error, positions", ".3f", calibration_error),
}


class Estimate(NamedTuple):
    """A figure, its 95% bootstrap interval over documents, and how many documents gave it."""

    value: float
    low: float
    high: float
    documents: int


class Outcomes(NamedTuple):
    """How true orders fared against shuffles. Only a win counts as right."""

    wins: int
    ties: int
    losses: int


class Bin(NamedTuple):
    """The claims made with a confidence from `low` to `high`, and the share that were right."""

    low: float
    high: float
    claims: int
    confidence: float
    accuracy: float


@dataclass(frozen=True, eq=False)
class DocumentResult:
    """One document's part in an evaluation.

    Attributes:
        id: The document's id.
        sentences: Its length.
        tallies: Its tally for each metric that it counts in.
        order: The order that the model chose, as true positions.
        fields: Columns carried through from a table.
    """

    id: str
    sentences: int
    tallies: dict[str, Tally] = field(repr=False)
    order: list[int] | None = None
    fields: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def values(self) -> dict[str, float]:
        """Each metric on this document alone."""
        return {
            name: float(metric.statistic(self.tallies[name]))
            for name, metric in METRICS.items()
            if name in self.tallies
        }


@dataclass(frozen=True, eq=False)
class Evaluation:
    """How well a model knows the true order of some texts.

    `evaluation["tau"]` is an `Estimate`. The metrics are `tau`, `exact_match`, `neighbours`,
    `search_errors`, `discrimination`, `blocks_2` to `blocks_5`, `insertion`, `pair_calibration`
    and `position_calibration`, as far as the tasks gave them.

    Attributes:
        documents: The result for each document, in the order given.
        errors: Why some documents are missing from some tasks.
        warnings: What else to know before quoting the figures.
    """

    documents: tuple[DocumentResult, ...]
    errors: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @classmethod
    def pooled(cls, evaluations: Iterable["Evaluation"]) -> "Evaluation":
        """One evaluation of the documents of several, such as the folds of a corpus."""
        parts = list(evaluations)
        return cls(
            tuple(document for part in parts for document in part.documents),
            tuple(error for part in parts for error in part.errors),
            tuple(warning for part in parts for warning in part.warnings),
        )

    @cached_property
    def metrics(self) -> dict[str, Estimate]:
        """Every metric that was measured."""
        estimates = {}
        for name, metric in METRICS.items():
            if len(tallies := self._tallies(name)):
                value = float(metric.statistic(tallies.sum(axis=0)))
                low, high = bootstrap_interval(metric.statistic, tallies)
                estimates[name] = Estimate(value, low, high, len(tallies))
        return estimates

    def __getitem__(self, name: str) -> Estimate:
        return self.metrics[name]

    def outcomes(self, name: str = "discrimination") -> Outcomes:
        """The wins, ties and losses in discrimination, or in a block shuffle."""
        return Outcomes(*map(int, self._total(name)))

    def reliability(self, name: str = "pair_calibration") -> list[Bin]:
        """The bins of confidence that hold any claims, for pairs or for positions."""
        return [
            Bin(index / BINS, (index + 1) / BINS, int(claims), confidence / claims, right / claims)
            for index, (claims, confidence, right) in enumerate(
                self._total(name).reshape(3, BINS).T.tolist()
            )
            if claims
        ]

    def to_dict(self, per_document: bool = False) -> dict[str, Any]:
        """The fields that `cohjax evaluate --json` prints."""
        record: dict[str, Any] = {
            "documents": len(self.documents),
            "sentences": sum(document.sentences for document in self.documents),
        }
        for name, estimate in self.metrics.items():
            record[name] = estimate._asdict()
            if METRICS[name].is_contest:
                record[name] |= self.outcomes(name)._asdict()
            if METRICS[name].statistic is calibration_error:
                record[name]["bins"] = [each._asdict() for each in self.reliability(name)]
        if per_document:
            record["per_document"] = [
                {"id": d.id, "sentences": d.sentences, "order": d.order, **d.values}
                for d in self.documents
            ]
        return record | {"errors": list(self.errors), "warnings": list(self.warnings)}

    def __repr__(self) -> str:
        rows = [["", "Value", "95% interval", "Documents", ""]]
        for name, (value, low, high, documents) in self.metrics.items():
            label, style, _, is_contest = METRICS[name]
            detail = "wins {:,}, ties {:,}, losses {:,}"
            detail = detail.format(*self.outcomes(name)) if is_contest else ""
            interval = f"{low:{style}} to {high:{style}}"
            rows.append([label, f"{value:{style}}", interval, f"{documents:,}", detail])
        if self.errors:
            return f"{aligned(rows)}\nNot every document is counted: see the errors."
        return aligned(rows)

    def _tallies(self, name: str) -> np.ndarray:
        return np.array([d.tallies[name] for d in self.documents if name in d.tallies])

    def _total(self, name: str) -> Tally:
        if name not in self.metrics:
            raise KeyError(name)
        return self._tallies(name).sum(axis=0)


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """A table of a label, figures and a remark."""
    first, *widths, _ = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([label.ljust(first), *map(str.rjust, figures, widths), remark]).rstrip()
        for label, *figures, remark in rows
    )
