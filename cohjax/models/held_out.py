"""Choosing settings on documents that a model did not train on."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any, TypeVar

import numpy as np
from jaxtyping import Float

from cohjax.models.estimator import Estimator, Training
from cohjax.models.folds import Fold, make_folds
from cohjax.scoring.orders import score_orders, tolerance
from cohjax.text.document import Document
from cohjax.text.grid import GridOptions

_Settings = TypeVar("_Settings")


def held_out_scores(
    out_of_fold: Iterable[tuple[Estimator, Fold]],
) -> Float[np.ndarray, "passages orders"]:
    """The scores of each fold's orders, under the estimator that is paired with the fold."""
    return np.array([s for e, f in out_of_fold for s in score_orders(e, f.held_out, f.orders)])


def ranking_loss(scores: Float[np.ndarray, "passages orders"]) -> float:
    """The mean of log(1 + exp((negative - true) / T)) at the best T. Column 0 is the true order.

    It is far less noisy than a count of wins.
    """
    return _least_loss(scores)[0]


def best_temperature(scores: Float[np.ndarray, "passages orders"]) -> float:
    """The T at which `ranking_loss` is taken, or 1 if the scores tell no orders apart."""
    return _least_loss(scores)[1]


def _least_loss(scores: Float[np.ndarray, "passages orders"]) -> tuple[float, float]:
    scores = np.atleast_2d(scores)
    margins = (scores[:, :1] - scores[:, 1:]).astype(np.float64)
    if (abs(margins) <= tolerance(scores[:, :1])).all():
        return float(np.log(2)), 1.0
    temperatures = np.abs(margins).mean() / np.geomspace(0.03, 30, 80)
    return min((float(np.logaddexp(0, -margins / t).mean()), float(t)) for t in temperatures)


def choose_by_coordinate(
    start: _Settings,
    candidates: Mapping[str, Sequence[Any]],
    out_of_fold: Callable[[_Settings], Iterable[tuple[Estimator, Fold]]],
    training: Training,
    stage: str,
) -> _Settings:
    """Lower the ranking loss one field of a dataclass at a time. A tie keeps the earlier value."""
    changes = [{}, *({name: value} for name, values in candidates.items() for value in values)]
    best, lowest = start, np.inf
    for done, change in enumerate(changes, 1):
        settings = replace(best, **change)  # type: ignore[type-var]
        loss = ranking_loss(held_out_scores(out_of_fold(settings)))
        if loss < lowest:
            best, lowest = settings, loss
        training.progress(stage, done, len(changes), {})
    return best


def choose_grid_options(
    estimate: Callable[[Sequence[Document], GridOptions], Estimator],
    documents: Sequence[Document],
    training: Training,
) -> GridOptions:
    """The user's grid options, or those under which a quickly trained model ranks best."""
    if training.grid is not None:
        return training.grid
    rng = np.random.default_rng(training.seed)
    # A grid has few parameters, so a sample trains it well enough to choose by.
    samples = [
        ([documents[i] for i in rng.permutation(fold.kept)[:1000]], fold)
        for fold in make_folds(documents, training)
    ]
    return choose_by_coordinate(
        GridOptions(),
        {option.name: (True,) for option in fields(GridOptions)},
        lambda options: ((estimate(sample, options), fold) for sample, fold in samples),
        training,
        "Choosing grid options",
    )
