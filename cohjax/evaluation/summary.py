"""What an evaluation found, for each document and over all of them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cohjax.evaluation import DAMAGE_TASKS
from cohjax.evaluation.metrics import (
    BINS,
    Statistic,
    Tallies,
    Tally,
    auc,
    calibration_error,
    first_share,
    ranks,
    spearman,
)
from cohjax.evaluation.negatives import BLOCK_SIZES
from cohjax.evaluation.ratings import correlation_rows
from cohjax.evaluation.resampling import bootstrap_interval
from cohjax.render.tables import aligned


class Metric(NamedTuple):
    """How a metric is named, written and computed.

    `parts` names the numbers in a tally, for a metric that has no value on one document alone.
    """

    label: str
    task: str
    style: str = ".1%"
    statistic: Statistic = first_share
    parts: tuple[str, ...] = ()

    @property
    def is_contest(self) -> bool:
        """Whether its tally is of wins, ties and losses."""
        return self.task in ("discrimination", "blocks")

    def interval(self, low: float, high: float, sign: str = "") -> str:
        """An interval, as it is displayed."""
        return f"{low:{sign}{self.style}} to {high:{sign}{self.style}}"


METRICS = {
    "tau": Metric("Kendall's tau", "ordering", ".3f"),
    "exact_match": Metric("Exact match", "ordering"),
    "neighbours": Metric("Correct neighbours", "ordering"),
    "search_errors": Metric("Search errors", "ordering"),
    "discrimination": Metric("Discrimination", "discrimination"),
    **{f"blocks_{size}": Metric(f"Blocks of {size}", "blocks") for size in BLOCK_SIZES},
    "insertion": Metric("Insertion", "insertion"),
    **{
        f"{claim}_calibration": Metric(
            f"Calibration error, {claim}s", "calibration", ".3f", calibration_error
        )
        for claim in ("pair", "position")
    },
    **{
        task: Metric(f"AUC, {task}", task, ".3f", auc, ("coherence", f"{task}_coherence"))
        for task in DAMAGE_TASKS
    },
    "ratings": Metric("Spearman's rho", "ratings", ".3f", spearman, ("coherence", "rating")),
    "word_count": Metric(
        "The same for word count", "ratings", ".3f", spearman, ("words", "rating")
    ),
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
        group: Its group, if the texts were grouped.
    """

    id: str
    sentences: int
    tallies: dict[str, Tally] = field(repr=False)
    order: list[int] | None = None
    fields: Mapping[str, str] = field(default_factory=dict, repr=False)
    group: str | None = None

    @property
    def values(self) -> dict[str, float | None]:
        """Each metric on this document alone, or for an AUC or correlation, what went into it."""
        values: dict[str, float | None] = {}
        for name, metric in METRICS.items():
            if (tally := self.tallies.get(name)) is None:
                continue
            if metric.parts:
                numbers = (None if np.isnan(number) else number for number in tally.tolist())
                values.update(zip(metric.parts, numbers, strict=True))
            else:
                values[name] = float(metric.statistic(np.ones(1), tally[None]))
        return values


def sample(name: str, documents: Sequence[DocumentResult]) -> tuple[Statistic, Tallies]:
    """A metric's statistic, and the rows that are resampled: one a document, or one a group."""
    statistic = METRICS[name].statistic
    tallies = np.array([document.tallies[name] for document in documents])
    if statistic is spearman:
        return correlation_rows(tallies, [document.group for document in documents])
    if statistic is auc:
        # A paired test swaps rows between two models, whose scores have different scales.
        tallies = ranks(np.ones(tallies.size), tallies.ravel()).reshape(tallies.shape)
    return statistic, tallies


@dataclass(frozen=True, eq=False)
class Evaluation:
    """How well a model knows the true order of some texts.

    `evaluation["tau"]` is an `Estimate`. The metrics are `tau`, `exact_match`, `neighbours`,
    `search_errors`, `discrimination`, `blocks_2` to `blocks_5`, `insertion`, `pair_calibration`,
    `position_calibration`, `shuffle`, `intruder`, `splice`, `repeat`, `ratings` and `word_count`,
    as far as the tasks gave them.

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
        for name in METRICS:
            if counted := [document for document in self.documents if name in document.tallies]:
                statistic, rows = sample(name, counted)
                value = float(statistic(np.ones(len(rows)), rows))
                estimates[name] = Estimate(
                    value, *bootstrap_interval(statistic, rows), len(counted)
                )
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
            metric, detail = METRICS[name], "wins {:,}, ties {:,}, losses {:,}"
            detail = detail.format(*self.outcomes(name)) if metric.is_contest else ""
            figures = f"{value:{metric.style}}", metric.interval(low, high), f"{documents:,}"
            rows.append([metric.label, *figures, detail])
        if self.errors:
            return f"{aligned(rows)}\nNot every document is counted: see the errors."
        return aligned(rows)

    def _total(self, name: str) -> Tally:
        if name not in self.metrics:
            raise KeyError(name)
        return np.sum([d.tallies[name] for d in self.documents if name in d.tallies], axis=0)
