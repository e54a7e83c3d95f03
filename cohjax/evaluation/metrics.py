"""The formulas. An order lists each sentence's true position, so the true order is 0, 1, 2, ...

A document's result on a metric is a *tally*: a row of numbers. A *statistic* computes the metric
from all the rows and a weight for each, so resampling documents only draws other weights.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from jaxtyping import Bool, Float, Int

from cohjax.scoring.orders import tolerance

Order: TypeAlias = Sequence[int] | Int[np.ndarray, " sentences"]
Tally: TypeAlias = Float[np.ndarray, " parts"]
Tallies: TypeAlias = Float[np.ndarray, "documents parts"]
Weights: TypeAlias = Float[np.ndarray, "*samples documents"]
Figures: TypeAlias = Float[np.ndarray, "*samples"]
Statistic: TypeAlias = Callable[[Weights, Tallies], Figures]
# How far from a score another can be and still tie with it.
Tolerance: TypeAlias = Callable[[float], float | np.ndarray]

BINS = 10


def kendall_tau(order: Order) -> float:
    """From 1 for the true order to -1 for its reverse.

    Examples:
        >>> round(kendall_tau([1, 2, 0]), 2)
        -0.33
    """
    positions = np.asarray(order)
    first, second = np.triu_indices(len(positions), 1)
    return float(np.sign(positions[second] - positions[first]).mean())


def correct_neighbours(order: Order) -> float:
    """The share of sentences that directly follow the one that they should."""
    return float((np.diff(order) == 1).mean())


def share(value: float) -> Tally:
    """The tally of a value from which the mean over documents is taken."""
    return np.array([value, 1 - value], float)


def order_tallies(order: Order) -> dict[str, Tally]:
    """How near an order is to the true one."""
    neighbours = correct_neighbours(order)
    return {
        "tau": share(kendall_tau(order)),
        "exact_match": share(neighbours == 1),
        "neighbours": share(neighbours),
    }


def beats(
    score: float, others: Float[np.ndarray, "*others"], tolerance: Tolerance = tolerance
) -> Bool[np.ndarray, "*others"]:
    """Whether a score is higher than each negative order's, beyond rounding."""
    return score - others > tolerance(score)


def outcomes(
    score: float, others: Float[np.ndarray, " others"], tolerance: Tolerance = tolerance
) -> Tally:
    """A score's wins, ties and losses against the scores of negative orders."""
    wins, losses = beats(score, others, tolerance).sum(), beats(-score, -others, tolerance).sum()
    return np.array([wins, len(others) - wins - losses, losses], float)


def first_share(weights: Weights, tallies: Tallies) -> Figures:
    """The first part of the summed tallies, as a share of the whole."""
    totals = weights @ tallies
    return totals[..., 0] / totals.sum(axis=-1)


def reliability(
    confidences: Float[np.ndarray, " claims"], right: Bool[np.ndarray, " claims"]
) -> Tally:
    """For each bin of confidence: the claims, their summed confidence, and the right ones."""
    bins = np.minimum((confidences * BINS).astype(int), BINS - 1)
    return np.concatenate([np.bincount(bins, each, BINS) for each in (None, confidences, right)])


def calibration_error(weights: Weights, tallies: Tallies) -> Figures:
    """The expected gap between confidence and accuracy, from `reliability` tallies."""
    claims, confidence, right = np.split(weights @ tallies, 3, axis=-1)
    return abs(confidence - right).sum(axis=-1) / claims.sum(axis=-1)


def ranks(weights: Weights, values: Float[np.ndarray, " documents"]) -> Weights:
    """For each value, the weight of all lower values plus half the weight of equal ones."""
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    tied = np.add.reduceat(weights[..., np.argsort(level)], counts.cumsum() - counts, axis=-1)
    return (tied.cumsum(axis=-1) - tied / 2)[..., level]


def auc(weights: Weights, tallies: Tallies) -> Figures:
    """P(intact > damaged) + P(intact = damaged) / 2, over all pairs of texts.

    A tally holds the scores of a document's intact text and of its damaged one.
    """
    pooled = ranks(np.concatenate([weights, weights], axis=-1), tallies.T.ravel())
    rank_sum = (weights * pooled[..., : len(tallies)]).sum(axis=-1)
    return rank_sum / weights.sum(axis=-1) ** 2 - 0.5


def spearman(weights: Weights, tallies: Tallies) -> Figures:
    """The correlation between the ranks of two columns, or 0 if either is constant."""
    middle = weights.sum(axis=-1, keepdims=True) / 2
    x, y = (ranks(weights, column) - middle for column in tallies.T)
    xy, xx, yy = ((weights * product).sum(axis=-1) for product in (x * y, x * x, y * y))
    return xy / np.sqrt(np.where(xx * yy > 0, xx * yy, 1))
