"""Whether one model really does better than another."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cohjax.errors import InputError
from cohjax.evaluation import TASKS
from cohjax.evaluation.evaluate import evaluate
from cohjax.evaluation.resampling import bootstrap_interval, swap_test
from cohjax.evaluation.summary import METRICS, DocumentResult, Evaluation, sample
from cohjax.evaluation.systems import Evaluable, Function
from cohjax.render.tables import aligned
from cohjax.text.reading import Text


class Difference(NamedTuple):
    """One metric for two models, on the documents that count for both.

    Attributes:
        first: The first model's figure.
        second: The second's.
        difference: The first less the second.
        low: The lower end of the difference's 95% paired bootstrap interval.
        high: Its upper end.
        p_value: The chance of so large a difference, either way, between equal models.
        documents: How many documents were compared.
    """

    first: float
    second: float
    difference: float
    low: float
    high: float
    p_value: float
    documents: int


@dataclass(frozen=True)
class Comparison:
    """Two models, metric by metric. `comparison["tau"]` is a `Difference`."""

    metrics: dict[str, Difference]

    def __getitem__(self, name: str) -> Difference:
        return self.metrics[name]

    def to_dict(self) -> dict[str, Any]:
        """Each metric's difference, as plain data."""
        return {name: difference._asdict() for name, difference in self.metrics.items()}

    def __repr__(self) -> str:
        rows = [["", "First", "Second", "Difference", "95% interval", "p", ""]]
        for name, (first, second, difference, low, high, p_value, _) in self.metrics.items():
            label, style = METRICS[name].label, METRICS[name].style
            figures = (f"{first:{style}}", f"{second:{style}}", f"{difference:+{style}}")
            interval = METRICS[name].interval(low, high, "+")
            rows.append([label, *figures, interval, f"{p_value:.4f}", ""])
        return aligned(rows)


def compare(
    first: Evaluation | Evaluable | Function,
    second: Evaluation | Evaluable | Function,
    texts: Iterable[Text] | None = None,
    **options: Any,
) -> Comparison:
    """Test the differences between two systems on the same documents.

    It is a paired permutation test over documents, or over groups for grouped ratings, with no
    correction for the number of metrics.

    Args:
        first: An evaluation, or a model or function to evaluate on `texts`.
        second: Likewise. Two evaluations must have the same seed, so that they met the same
            shuffles and damage.
        texts: The texts, unless both have been evaluated.
        options: Those of `evaluate`.

    Examples:
        >>> texts = [["The engine quit in cruise.", "The pilot landed in a field."]]
        >>> result = cohjax.load("aviation").evaluate(texts, tasks=["discrimination"])
        >>> cohjax.compare(result, result)["discrimination"].p_value
        1.0
    """
    results = _evaluations([first, second], texts, options)
    ours, theirs = (sorted(result.documents, key=lambda d: d.id) for result in results)
    if [(d.id, d.sentences) for d in ours] != [(d.id, d.sentences) for d in theirs]:
        raise InputError("A paired test needs two evaluations of the same documents.")
    differences = {}
    for name in METRICS:
        pairs = zip(ours, theirs, strict=True)
        if counted := [(a, b) for a, b in pairs if name in a.tallies and name in b.tallies]:
            differences[name] = _difference(name, counted)
    if not differences:
        raise InputError("The two evaluations have no task in common.")
    return Comparison(differences)


def _evaluations(
    systems: list[Any], texts: Iterable[Text] | None, options: dict[str, Any]
) -> list[Evaluation]:
    texts = list(texts) if isinstance(texts, Iterator) else texts
    # Functions go first, so that a model can skip the tasks that the other side lacks.
    for index in sorted(range(2), key=lambda index: not callable(systems[index])):
        system, other = systems[index], systems[1 - index]
        if isinstance(system, Evaluation):
            continue
        if texts is None:
            raise InputError("To compare a model or a function, give the texts to evaluate it on.")
        shared: dict[str, Any] = {}
        if isinstance(other, Evaluation) and not callable(system):
            done = {METRICS[name].task for name in other.metrics}
            shared["tasks"] = [task for task in TASKS if task in done] or None
        systems[index] = evaluate(system, texts, **shared | options)
    return systems


def _difference(name: str, pairs: list[tuple[DocumentResult, DocumentResult]]) -> Difference:
    if METRICS[name].task == "ratings" and any(a.group != b.group for a, b in pairs):
        raise InputError("A paired test of ratings needs the same groups in both evaluations.")
    (statistic, ours), (_, theirs) = (sample(name, side) for side in zip(*pairs, strict=True))

    def gap(weights: np.ndarray, _: np.ndarray) -> np.ndarray:
        return statistic(weights, ours) - statistic(weights, theirs)

    first, second = (float(statistic(np.ones(len(rows)), rows)) for rows in (ours, theirs))
    low, high = bootstrap_interval(gap, ours)
    p_value = swap_test(statistic, ours, theirs)
    return Difference(first, second, first - second, low, high, p_value, len(pairs))
